// A game's revisions with their moves, through takebacks, relays and restores.

import type { Call } from "./call.js";
import { isRefusal, required } from "./errors.js";
import { movesAfter, movesUpTo, type View, viewOf } from "./moves.js";
import type { StreamPermit } from "./options.js";
import { Revisions } from "./revisions.js";
import { isSameRevision, type Standing } from "./standing.js";
import type { Game } from "./v1/game_service_pb.js";

export class Watch {
  /** The last that was read with all its moves, which serves every revision up to it. */
  private ahead: View;

  /** It gives each view after `view`, but for revisions up to `after`. */
  constructor(
    private readonly call: Call,
    private readonly standing: Standing,
    private view: View,
    private after: number,
    private readonly onRestore: () => void,
  ) {
    this.ahead = view;
  }

  /** It polls while it has no stream: a browser has few, and the server closes that of a finished game. */
  async *views(pastEnd: boolean): AsyncGenerator<View, void> {
    const { platform, connections, maxStreams } = this.call.session;
    for (let isBehind = true; ;) {
      const permit = this.view.state.outcome ? undefined : await platform.takeStream(connections.address, maxStreams);
      let wasInterrupted: boolean | undefined;
      try {
        if (permit || isBehind) yield* this.stream(permit);
        wasInterrupted = permit?.signal?.aborted;
      } catch (error) {
        if (!isRefusal(error, "REVISION_MISMATCH")) throw error;
        yield await this.startAfresh();
        isBehind = true;
        continue;
      } finally {
        permit?.release();
      }
      if (this.view.state.outcome && !pastEnd && !wasInterrupted) return;
      if (!wasInterrupted) await this.call.wait((signal) => platform.pauseBetweenPolls(signal));
      const { state } = await this.read(false);
      isBehind = !isSameRevision(state, this.view.state);
      if (state.revision < this.view.state.revision) yield await this.startAfresh();
    }
  }

  /** With no permit, it only catches up. */
  private async *stream(permit: StreamPermit | undefined): AsyncGenerator<View, void> {
    const last = this.view.state;
    const request = { gameId: this.standing.gameId, afterRevision: last.revision, untilCurrent: !permit };
    const revisions = new Revisions(
      this.call,
      request,
      this.standing,
      last.revision ? last : undefined,
      permit?.signal,
    );
    for await (const { game } of revisions.read()) {
      this.view = await this.advance(required(game));
      if (this.view.state.revision > this.after) yield this.view;
    }
  }

  private async startAfresh(): Promise<View> {
    this.view = this.ahead = await this.read(true);
    this.after = 0;
    this.onRestore();
    return this.view;
  }

  private async read(includePositions: boolean): Promise<View> {
    return viewOf(await this.call.repeat(() => this.standing.read(this.call, includePositions)));
  }

  private async advance(state: Game): Promise<View> {
    const moves = movesAfter(this.view, state);
    if (moves.length === state.ply) return { state, moves };
    if (this.ahead.state.revision < state.revision) this.ahead = await this.read(true);
    // Moves that were withdrawn before they could be read are gone. The list then stays short, and is never wrong.
    return { state, moves: movesUpTo(state, this.ahead.moves) ?? moves };
  }
}
