// Checks a player in, which also measures their lag.

import { durationMs } from "@bufbuild/protobuf/wkt";
import { Call } from "./call.js";
import { Unavailable } from "./errors.js";
import { callUnary } from "./rpcs.js";
import type { Session } from "./session.js";
import type { Standing } from "./standing.js";
import { GameService } from "./v1/game_service_pb.js";
import { pause } from "./waiting.js";

const LONGEST_INTERVAL_MS = 5000;
/** The server asks for three in each `leave_time`. One more leaves room for a failure. */
const CHECK_INS_PER_LEAVE_TIME = 4;
const SHORTEST_TIMEOUT_MS = 1000;

export function needsCheckIns({ player, state }: Standing): boolean {
  return Boolean(player && (state.timeControl?.leaveTime ?? state.timeControl?.maxLag));
}

/** Runs until the game ends. A refusal ends it too, since it would only come again. */
export async function keepCheckingIn(session: Session, standing: Standing, isWanted: () => boolean): Promise<void> {
  const leaveTime = standing.state.timeControl?.leaveTime;
  const interval = Math.min(
    leaveTime ? durationMs(leaveTime) / CHECK_INS_PER_LEAVE_TIME : Infinity,
    LONGEST_INTERVAL_MS,
  );
  const request = { gameId: standing.gameId, player: standing.player };
  while (isWanted() && !standing.state.outcome) {
    const began = performance.now();
    const call = new Call(session, { timeoutMs: Math.max(interval, SHORTEST_TIMEOUT_MS) }, false);
    try {
      const reply = await callUnary(call, GameService.method.checkIn, request);
      standing.notePresence(reply.revision, reply);
      // With no watch open, this is the only way to learn that the game has ended.
      if (reply.revision !== standing.state.revision) await call.repeat(() => standing.read(call));
    } catch (error) {
      if (!(error instanceof Unavailable)) throw error;
      session.onError(error);
    }
    await call.wait((signal) => pause(Math.max(0, began + interval - performance.now()), signal, true));
  }
}
