// `Watch`, with no gap and no repeat.
//
// Each stream begins one revision early. That message shows at once that the stream is alive, and that the store still
// has the revision as we saw it. So to open a new stream also stands in for the heartbeat that `Watch` lacks.

import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { timestampMs } from "@bufbuild/protobuf/wkt";
import type { Call } from "./call.js";
import { lostRevision, required } from "./errors.js";
import { isSameRevision, type Standing } from "./standing.js";
import type { Stream } from "./stream.js";
import { type Game, GameService, type WatchRequest, WatchRequestSchema } from "./v1/game_service_pb.js";
import type { WatchResponse } from "./v1/game_service_pb.js";
import { jitter, TIMED_OUT } from "./waiting.js";

const PLAYER_SILENCE_MS = 2000;
/** Anyone else waits for this many attempts' time. */
const SPECTATOR_PATIENCE = 3;
/** By then a flag has fallen, unless an outage has put the deadline off. */
const FLAG_MS = 3000;

async function readAnchor(call: Call, stream: Stream<WatchResponse>, revision: number, seen?: Game): Promise<Game> {
  const first = (await stream.expect(call.timeForAttempt()))?.game;
  if (!first || (seen && !isSameRevision(first, seen))) throw lostRevision(revision);
  return first;
}

/** Makes one attempt to learn that the server has this very revision. It is REVISION_MISMATCH if not. */
export async function confirm(call: Call, seen: Game): Promise<void> {
  const request = { gameId: seen.gameId, afterRevision: seen.revision - 1, untilCurrent: true, brief: true };
  const stream = await call.open(GameService.method.watch, [request]);
  await readAnchor(call, stream, seen.revision, seen).finally(() => stream.close());
}

export class Revisions {
  private readonly request: WatchRequest;
  private revision: number;

  /** `interrupt` ends it early, with no error. */
  constructor(
    private readonly call: Call,
    request: MessageInitShape<typeof WatchRequestSchema>,
    private readonly standing: Standing,
    private last?: Game,
    private readonly interrupt?: AbortSignal,
  ) {
    this.request = create(WatchRequestSchema, request);
    this.revision = this.request.afterRevision;
  }

  read(): AsyncGenerator<WatchResponse, void> {
    return this.call.resume(() => this.attempt());
  }

  private async *attempt(): AsyncGenerator<WatchResponse, void> {
    const { call, standing } = this;
    if (call.failures > 0 && this.revision > 0) {
      if (required((await standing.read(call)).game).revision < this.revision) throw lostRevision(this.revision);
    }
    while (!this.interrupt?.aborted) {
      const afterRevision = this.revision > 0 ? this.revision - 1 : this.revision;
      const stream = await call.open(GameService.method.watch, [{ ...this.request, afterRevision }]);
      try {
        if (this.revision > 0) {
          this.last = await readAnchor(call, stream, this.revision, this.last);
          this.noteLife();
        }
        for (let response; (response = await this.next(stream)) !== TIMED_OUT;) {
          if (!response) return;
          this.last = required(response.game);
          this.revision = this.last.revision;
          standing.note(this.last, timestampMs(required(response.serverTime)));
          this.noteLife();
          yield response;
        }
        // A delayed spectator may rightly get nothing at first, so this is no failure.
        if (!this.last) stream.abandon();
      } finally {
        stream.close();
      }
    }
  }

  private noteLife(): void {
    this.call.noteProgress();
    this.call.isEndless ||= !this.request.untilCurrent;
  }

  /** Gives TIMED_OUT if the stream is to be replaced. */
  private async next(stream: Stream<WatchResponse>): Promise<WatchResponse | undefined | typeof TIMED_OUT> {
    const { standing } = this;
    standing.listeners++;
    try {
      for (;;) {
        const response = await stream.read(this.longestSilence(), this.interrupt);
        if (response !== TIMED_OUT || !this.last || this.interrupt?.aborted) return response;
        // Spectators share a tight limit on calls, so they ask only when their clocks are in doubt.
        if (!standing.player && this.untilDeadline() !== 0) return TIMED_OUT;
        if (!isSameRevision((await standing.read(this.call)).game, this.last)) return TIMED_OUT;
      }
    } finally {
      standing.listeners--;
    }
  }

  private untilDeadline(): number | undefined {
    return this.call.session.serverTime.offset === undefined ? undefined : this.standing.timeLeft()?.untilDeadlineMs;
  }

  private longestSilence(): number {
    if (this.standing.player) return PLAYER_SILENCE_MS;
    const longest = jitter(SPECTATOR_PATIENCE * this.call.session.attemptTimeoutMs, 0.8);
    return Math.min(longest, (this.untilDeadline() ?? Infinity) + FLAG_MS);
  }
}
