// Calls to the site's own backend.

import type { z } from "zod";
import type { Admission, NewGame, Visit } from "../backend/seats.js";
import { Problem } from "./problems.js";
import { withTimeout } from "./waiting.js";

export type NewGameRequest = z.input<typeof NewGame>;

async function call<Reply>(path: string, request: object | undefined, signal?: AbortSignal): Promise<Reply> {
  const post = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) };
  let reply: { reason?: string; message?: string };
  try {
    const response = await fetch(path, { ...(request && post), signal: withTimeout(10_000, signal) });
    reply = response.status === 413 ? { reason: "LIMIT_EXCEEDED" } : ((await response.json()) as typeof reply);
    if (response.ok) return reply as Reply;
  } catch {
    throw new Problem("SITE_UNAVAILABLE");
  }
  if (reply.reason === "INVALID_FEN") throw Problem.ofPosition(reply.message ?? "");
  throw new Problem(reply.reason ?? "SITE_UNAVAILABLE");
}

export function startGame(request: NewGameRequest): Promise<{ gameId: string }> {
  return call("api/start", request);
}

export function visitGame(request: z.input<typeof Visit>, signal?: AbortSignal): Promise<Admission> {
  return call("api/visit", request, signal);
}

export function readLobby(signal: AbortSignal): Promise<unknown> {
  return call("api/lobby", undefined, signal);
}
