// Gets the visitor into a game: one client of the library for each of their tickets.

import { ChessError, Client, type GameHandle, Refused, Unavailable } from "chessrules";
import type { Admission } from "../backend/seats.js";
import { visitGame } from "./backend.js";

/** Short, since a call on a dead connection is given up only then, and a clock may be running. */
const ATTEMPT_TIMEOUT_MS = 3000;
const VISIT_PAUSE_MS = 1000;

export interface Seat {
  chess: Client;
  handle: GameHandle;
}

/** Someone who has lost their seat is let in afresh, as a spectator. */
export function reloadIfUnseated(error: unknown): void {
  if (error instanceof ChessError && error.reason === "SEAT_TAKEN") location.reload();
}

async function admit(gameId: string, onRetry: (error: unknown) => void): Promise<Admission> {
  for (;;) {
    try {
      return await visitGame(gameId);
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      onRetry(error);
      await new Promise((resolve) => setTimeout(resolve, VISIT_PAUSE_MS));
    }
  }
}

/** A spectator gets one seat with no player, and someone who plays alone gets two. */
export async function takeSeats(gameId: string, onRetry: (error: unknown) => void): Promise<Seat[]> {
  const { serviceUrl, tickets } = await admit(gameId, onRetry);
  const roles = Object.keys(tickets) as (keyof typeof tickets)[];
  const seats = roles.map(async (role) => {
    const unused = [tickets[role]];
    const ticket = async (signal: AbortSignal): Promise<string> => {
      const next = unused.pop() ?? (await visitGame(gameId, signal)).tickets[role];
      if (!next) throw new Refused("SEAT_TAKEN", "the visitor has another role by now");
      return next;
    };
    const onError = (error: unknown): void => {
      console.warn(error);
      reloadIfUnseated(error);
    };
    const chess = new Client(serviceUrl, {
      ticket,
      onError,
      timeoutMs: Infinity,
      attemptTimeoutMs: ATTEMPT_TIMEOUT_MS,
    });
    return { chess, handle: await chess.game(gameId, { onRetry }) };
  });
  return Promise.all(seats);
}
