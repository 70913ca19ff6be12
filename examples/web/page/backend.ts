// Calls to the site's own backend. They fail with the library's errors, so that a page has one kind to deal with.

import { Refused, Unavailable } from "chessrules";
import type { z } from "zod";
import type { LobbyReply } from "../backend/lobby.js";
import type { Admission, NewGame } from "../backend/seats.js";
import { visitorName } from "./preferences.js";

/** A little longer than the backend waits for the game server. */
const TIMEOUT_MS = 5000;

export type NewGameRequest = z.input<typeof NewGame>;

async function call<Reply>(path: string, request?: object, signal?: AbortSignal): Promise<Reply> {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) };
  let response: Response;
  let reply: { reason?: string; message?: string };
  try {
    response = await fetch(path, { ...(request && post), signal: signal ?? AbortSignal.timeout(TIMEOUT_MS) });
    reply = response.status === 413 ? { reason: "LIMIT_EXCEEDED" } : ((await response.json()) as typeof reply);
  } catch {
    throw new Unavailable("SITE_UNAVAILABLE", "the backend cannot be reached");
  }
  if (response.ok) return reply as Reply;
  const Failure = response.status < 500 && reply.reason ? Refused : Unavailable;
  throw new Failure(reply.reason ?? "SITE_UNAVAILABLE", reply.message ?? "");
}

export function startGame(request: NewGameRequest): Promise<{ gameId: string }> {
  return call("api/start", request);
}

/** The backend knows the visitor by a cookie, so tickets are in no address and are never stored. */
export function visitGame(gameId: string, signal?: AbortSignal): Promise<Admission> {
  return call("api/visit", { gameId, name: visitorName() }, signal);
}

export function readLobby(count: number): Promise<LobbyReply> {
  return call(`api/lobby?count=${count}`);
}
