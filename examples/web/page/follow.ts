// Keeps a game or the lobby up to date, through any outage and with any number of tabs.
//
// A browser has six HTTP/1.1 connections to a host, for all its tabs together, and a stream keeps one. So only three
// tabs in sight have a stream, and the others poll. A page in the back/forward cache does neither.

import { Problem } from "./problems.js";
import { pause } from "./waiting.js";

const STREAMS = 3;
const POLL_MS = 1000;
const HIDDEN_POLL_MS = 5000;

export interface Source {
  /** Sources of one kind are on one host, and share its streams. */
  kind: string;
  /** Gets the present state. */
  read(signal: AbortSignal): Promise<void>;
  /** Applies changes as they come, for as long as the stream lasts. */
  stream(signal: AbortSignal): Promise<void>;
  /** Whether nothing can change any more. */
  isFinal(): boolean;
  /** Gets each failure to read, and `undefined` after a success. */
  report(problem: Problem | undefined): void;
}

/** Runs `stream` if one of the browser's streams is free. There are no locks without HTTPS, except on loopback. */
async function streamIfFree(kind: string, stream: () => Promise<void>): Promise<void> {
  if (document.hidden || !("locks" in navigator)) return;
  for (let place = 0; place < STREAMS; place++) {
    const wasFree = await navigator.locks.request(`${kind} stream ${place}`, { ifAvailable: true }, async (lock) => {
      if (lock) await stream();
      return lock !== null;
    });
    if (wasFree) return;
  }
}

async function run(source: Source, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    // The chance part keeps a crowd from coming back all at once.
    const nextRound = pause((document.hidden ? HIDDEN_POLL_MS : POLL_MS) * (0.75 + Math.random() / 2), signal);
    try {
      await source.read(signal);
      source.report(undefined);
      if (source.isFinal()) return;
      // However the stream ends, the next read shows whether anything is wrong.
      await streamIfFree(source.kind, () => source.stream(signal)).catch(() => undefined);
    } catch (caught) {
      if (signal.aborted) return;
      const problem = Problem.from(caught);
      source.report(problem);
      if (!problem.mayPass) return;
    }
    await nextRound;
  }
}

export function follow(source: Source): void {
  let running = new AbortController();
  let isCached = false;
  const restart = (): void => {
    running.abort();
    running = new AbortController();
    if (!isCached) void run(source, running.signal);
  };
  addEventListener("pagehide", () => {
    isCached = true;
    restart();
  });
  addEventListener("pageshow", ({ persisted }) => {
    isCached = false;
    if (persisted) restart();
  });
  addEventListener("online", restart);
  document.addEventListener("visibilitychange", restart);
  restart();
}
