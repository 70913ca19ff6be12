// The latest that has been heard of one game, whether or not the caller has seen it.

import { create } from "@bufbuild/protobuf";
import { durationMs, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Call } from "./call.js";
import { required } from "./errors.js";
import { sendTimed } from "./rpcs.js";
import type { ServerTime } from "./server-time.js";
import { type CheckInResponse, type Game, GameSchema, GameService, type StatusReply } from "./v1/game_service_pb.js";
import { Color } from "./v1/types_pb.js";

/** No store is restored, and then played on, within this time. */
const FRESH_MS = 500;

export interface TimeLeft {
  whiteMs: number;
  blackMs: number;
  running: Color;
  /** Until the side to move runs out, with any delay, or with the limit on a first move. */
  untilDeadlineMs: number | undefined;
}

/** A restored store gives out the same numbers again, but at other times. */
export function isSameRevision(one: Game | undefined, other: Game): boolean {
  return (
    one?.revision === other.revision &&
    one.updateTime?.seconds === other.updateTime?.seconds &&
    one.updateTime?.nanos === other.updateTime?.nanos
  );
}

export class Standing {
  state = create(GameSchema);
  /** How many streams are waiting for the next revision, and so would notice a restore. */
  listeners = 0;
  private heardAt = 0;
  private desertedRevision = 0;

  constructor(
    private readonly serverTime: ServerTime,
    readonly gameId: string,
    public player = Color.UNSPECIFIED,
  ) {}

  get opponentHasLeft(): boolean {
    const isWaiting = this.player !== Color.UNSPECIFIED && this.player !== this.state.board?.turn;
    return isWaiting && this.desertedRevision === this.state.revision;
  }

  /** Takes a revision from a reply or a stream, which overtake each other. `heardAt` is by the server's time. */
  note(state: Game, heardAt: number): void {
    if (state.revision <= this.state.revision) return;
    this.state = state;
    this.heardAt = heardAt;
  }

  /** Makes one attempt at `Status`. */
  async read(call: Call, includePositions = false): Promise<StatusReply> {
    const before = this.state;
    const status = await sendTimed(call, GameService.method.status, { gameId: this.gameId, includePositions });
    const state = required(status.game);
    // Only Status has the clocks with an outage given back, so it replaces even the same revision. One that is lower
    // than we had before the call is no late reply: the store has been restored.
    if (this.state === before || state.revision >= this.state.revision) {
      this.state = state;
      this.heardAt = timestampMs(required(status.serverTime));
      this.notePresence(state.revision, status);
    }
    return status;
  }

  notePresence(revision: number, { desertionTime, serverTime }: StatusReply | CheckInResponse): void {
    const isDue = desertionTime && timestampMs(desertionTime) <= timestampMs(required(serverTime));
    this.desertedRevision = isDue ? revision : 0;
  }

  /** Whether the server is sure to mean by that revision's number what the caller does. */
  vouchesFor(seen: Game): boolean {
    const isFresh = this.listeners > 0 || this.serverTime.now() - this.heardAt < FRESH_MS;
    return isFresh && isSameRevision(seen, this.state);
  }

  timeLeft(): TimeLeft | undefined {
    const { clock } = this.state;
    if (!clock) return undefined;
    const untilDeadlineMs = clock.deadline && Math.max(0, timestampMs(clock.deadline) - this.serverTime.now());
    // While a delay lasts, the deadline is further off than the main time.
    const most = (side: Color): number => (clock.running === side ? (untilDeadlineMs ?? Infinity) : Infinity);
    return {
      whiteMs: Math.min(durationMs(required(clock.white)), most(Color.WHITE)),
      blackMs: Math.min(durationMs(required(clock.black)), most(Color.BLACK)),
      running: clock.running,
      untilDeadlineMs,
    };
  }
}
