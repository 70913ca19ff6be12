// Shares a browser's streams among its tabs.
//
// A browser has six HTTP/1.1 connections to a host, for all its tabs together, and a stream keeps one. With six streams,
// moves would wait for ever. So only a few watches in sight have one, and the others poll.

import type { StreamPermit } from "./options.js";
import { jitter, pause, POLL_MS } from "./waiting.js";

const HIDDEN_POLL_MS = 5000;
const isPage = typeof document !== "undefined";

/** It is aborted when the page is shown, hidden, put in the back/forward cache, or back on the network. */
function untilPageChanges(): AbortController {
  const controller = new AbortController();
  for (const event of ["visibilitychange", "pagehide", "pageshow", "online"]) {
    addEventListener(event, () => controller.abort(), { capture: true, signal: controller.signal });
  }
  return controller;
}

function tryLock(name: string): Promise<StreamPermit | undefined> {
  return new Promise((resolve) => {
    const hold = (lock: Lock | null): Promise<unknown> | void => {
      if (!lock) return resolve(undefined);
      const held = untilPageChanges();
      resolve({ signal: held.signal, release: () => held.abort() });
      return new Promise((release) => held.signal.addEventListener("abort", release));
    };
    // A sandboxed page is refused locks, and polls.
    navigator.locks.request(name, { ifAvailable: true }, hold).catch(() => resolve(undefined));
  });
}

export async function takeStream(baseUrl: string, maxStreams: number): Promise<StreamPermit | undefined> {
  if (!isPage || maxStreams === Infinity) return { release: () => {} };
  // There are no locks without HTTPS, except on loopback.
  if (document.hidden || !("locks" in navigator)) return undefined;
  for (let place = 0; place < maxStreams; place++) {
    const permit = await tryLock(`chessrules ${baseUrl} stream ${place}`);
    if (permit) return permit;
  }
  return undefined;
}

export async function pauseBetweenPolls(signal: AbortSignal): Promise<void> {
  if (!isPage) return pause(POLL_MS, signal);
  const change = untilPageChanges();
  await pause(jitter(document.hidden ? HIDDEN_POLL_MS : POLL_MS, 0.75), AbortSignal.any([signal, change.signal]));
  change.abort();
}
