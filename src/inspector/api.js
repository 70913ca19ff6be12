// Calls the server's public API, in JSON by the Connect protocol.

/** @import * as Schema from "#schema" */
import { pause } from "./time.js";

const TOKEN_KEY = "chess-rules-token";
const CALL_TIME = 8000;
const POLL_INTERVAL = 1000;
const ENVELOPE_BYTES = 5;
const END_OF_STREAM = 2;

/** @typedef {{ code?: string, message?: string, details?: { debug?: { reason?: string } }[] }} WireError */

export class CallError extends Error {
  /** @param {WireError} error */
  constructor({ code = "unavailable", message = "it does not answer", details = [] }) {
    super(message);
    this.code = code;
    this.reason = details[0]?.debug?.reason ?? "";
  }

  /** Whether trying again may help. */
  get isTransient() {
    return ["unavailable", "resource_exhausted", "deadline_exceeded"].includes(this.code);
  }

  get needsOtherToken() {
    return this.code === "unauthenticated" || ["MISSING_SCOPE", "BEYOND_TICKET"].includes(this.reason);
  }
}

/** It stays in the tab's own storage, and travels only in a header. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} text */
  set: (text) => sessionStorage.setItem(TOKEN_KEY, text),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** @param {unknown} error */
export function asCallError(error) {
  if (error instanceof CallError) return error;
  if (error instanceof TypeError || error instanceof DOMException) return new CallError({});
  throw error;
}

/**
 * The server is trusted to send what its schema says.
 * @template T
 * @param {Response} response
 * @returns {Promise<T>}
 */
function json(response) {
  return response.json();
}

/**
 * @param {string} path
 * @param {RequestInit & { headers?: Record<string, string> }} options
 */
async function send(path, options) {
  const bearer = token.get();
  const headers = { ...options.headers, ...(bearer && { authorization: `Bearer ${bearer}` }) };
  const response = await fetch(new URL(path, location.href), { ...options, headers });
  if (response.ok) return response;
  // Only chess-server gives a reason. Any other answer is a proxy's.
  if (!response.headers.has("chess-reason")) throw new CallError({ message: `a proxy answers ${response.status}` });
  throw new CallError(await json(response));
}

/**
 * @typedef {{
 *   "RulesService/ValidateMove": [Schema.ValidateMoveRequest, Schema.ValidateMoveResponse],
 *   "GameService/Status": [Schema.StatusRequest, Schema.StatusReply],
 *   "GameService/ListGames": [Schema.ListGamesRequest, Schema.ListGamesResponse],
 *   "GameService/ListRefusals": [Schema.ListRefusalsRequest, Schema.ListRefusalsResponse],
 * }} Calls
 */

/**
 * @template {keyof Calls} Method
 * @param {Method} method
 * @param {Calls[Method][0]} request
 * @param {AbortSignal} signal
 * @returns {Promise<Calls[Method][1]>}
 */
export async function call(method, request, signal) {
  const response = await send(`../chessrules.v1.${method}`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(request),
    signal: AbortSignal.any([signal, AbortSignal.timeout(CALL_TIME)]),
  });
  return json(response);
}

/**
 * @param {AbortSignal} signal
 * @returns {Promise<{ traceUrl: string | null }>}
 */
export async function settings(signal) {
  const response = await send("settings.json", { signal: AbortSignal.any([signal, AbortSignal.timeout(CALL_TIME)]) });
  return json(response);
}

/**
 * Gives a game's revisions, as many at a time as have arrived.
 * @param {Schema.WatchRequest} request
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Schema.Game[]>}
 */
export async function* watch(request, signal) {
  const message = new TextEncoder().encode(JSON.stringify(request));
  const envelope = new DataView(new ArrayBuffer(ENVELOPE_BYTES));
  envelope.setUint32(1, message.length);
  const response = await send("../chessrules.v1.GameService/Watch", {
    method: "POST",
    headers: { "content-type": "application/connect+json" },
    body: new Blob([envelope, message]),
    signal,
  });
  const chunks = response.body?.getReader();
  const decoder = new TextDecoder();
  let unread = new Uint8Array();
  for (let chunk; (chunk = (await chunks?.read())?.value);) {
    const joined = new Uint8Array(unread.length + chunk.length);
    joined.set(unread);
    joined.set(chunk, unread.length);
    unread = joined;
    const games = [];
    while (unread.length >= ENVELOPE_BYTES) {
      const end = ENVELOPE_BYTES + new DataView(unread.buffer, unread.byteOffset).getUint32(1);
      if (unread.length < end) break;
      const parsed = /** @type {unknown} */ (JSON.parse(decoder.decode(unread.subarray(ENVELOPE_BYTES, end))));
      if (unread[0] === END_OF_STREAM) {
        yield games;
        const { error } = /** @type {{ error?: WireError }} */ (parsed);
        if (error) throw new CallError(error);
        return;
      }
      games.push(/** @type {Schema.WatchResponse} */ (parsed).game);
      unread = unread.subarray(end);
    }
    yield games;
  }
  throw new CallError({ message: "its stream broke off" });
}

/**
 * What a page is given to run by.
 * @typedef {object} Session
 * @property {AbortSignal} signal It is aborted when the page is left.
 * @property {(error?: CallError) => void} report Tells how the latest call went.
 */

/**
 * Runs `refresh` every second while the tab can be seen, until the page is left.
 * @param {Session} session
 * @param {() => Promise<void>} refresh
 */
export async function poll({ signal, report }, refresh) {
  for (; !signal.aborted; await pause(POLL_INTERVAL, signal)) {
    if (document.hidden) continue;
    const failure = await refresh().then(() => undefined, asCallError);
    if (!signal.aborted) report(failure);
  }
}
