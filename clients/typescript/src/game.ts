// One game, as its caller has seen it.

import { create, type DescMessage, type DescMethodUnary, isMessage } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { durationFromMs } from "@bufbuild/protobuf/wkt";
import { Call } from "./call.js";
import { required } from "./errors.js";
import { isSamePosition, type Moves, movesUpTo, type View, viewOf, withLastMove } from "./moves.js";
import type { CallOptions } from "./options.js";
import { keepCheckingIn, needsCheckIns } from "./presence.js";
import { confirm } from "./revisions.js";
import { callUnary } from "./rpcs.js";
import type { Session } from "./session.js";
import type { Standing, TimeLeft } from "./standing.js";
import * as pb from "./v1/game_service_pb.js";
import { EndReason, type Game, OfferKind } from "./v1/game_service_pb.js";
import { ClockAction, Color, type GameResult, type MoveSchema } from "./v1/types_pb.js";
import { Watch } from "./watch.js";

const METHODS = pb.GameService.method;
const OPPONENTS = { [Color.WHITE]: Color.BLACK, [Color.BLACK]: Color.WHITE, [Color.UNSPECIFIED]: Color.UNSPECIFIED };
/** These are meant whatever the opponent has played meanwhile. */
const UNCONDITIONAL_ENDS = [EndReason.RESIGNATION, EndReason.ABORT, EndReason.STOP, EndReason.FORFEIT];

export type MoveInit = string | MessageInitShape<typeof MoveSchema>;

export interface ChangeOptions extends CallOptions {
  /** The revision that the change is made for, by default `state`. */
  seen?: Game;
}
type ForPlayer = ChangeOptions & { player?: Color };

export interface WatchOptions extends CallOptions {
  /** Gives the revisions after this one, in place of `state` and those after it. */
  after?: number;
  /** Goes on after the end, for a result that is overruled or that a relay takes back. */
  pastEnd?: boolean;
}

interface ChangeReply {
  game?: Game;
  replayed?: boolean;
}

export function toMove(move: MoveInit): MessageInitShape<typeof MoveSchema> {
  return typeof move === "string" ? { text: move } : move;
}

/** Each change is made for `seen`, by default `state`, and is REVISION_MISMATCH if the position has moved on. */
export class GameHandle {
  readonly id: string;
  readonly player: Color;
  /** How often a watch has found the store restored, and gone on from the game as it then was. */
  restores = 0;
  private isOpen = true;

  constructor(
    private readonly session: Session,
    private readonly standing: Standing,
    private view: View,
    /** What was skipped or assumed in the PGN that started the game. */
    readonly warnings: readonly string[] = [],
  ) {
    this.id = standing.gameId;
    this.player = standing.player;
    if (needsCheckIns(standing)) session.spawn(keepCheckingIn(session, standing, () => this.isOpen));
  }

  /** The revision that the caller was last given. Nothing in the background changes it. */
  get state(): Game {
    return this.view.state;
  }

  /** The moves that stand in `state`, each with the `fen` after it. */
  get moves(): Moves {
    return this.view.moves;
  }

  /** Whether the player can move in `state`, and no later revision is known. */
  get myTurn(): boolean {
    const { outcome, clock, board, revision } = this.standing.state;
    return !outcome && !clock?.paused && this.player === board?.turn && this.state.revision === revision;
  }

  /** Whether the player could end the game with `EndReason.DESERTION`, when the server was last heard. */
  get opponentHasLeft(): boolean {
    return this.standing.opponentHasLeft;
  }

  /** The time left, counted down from what was last heard, with no call. An open watch keeps it right. */
  clocks(): TimeLeft | undefined {
    return this.standing.timeLeft();
  }

  /** Asks the server for the time left, and leaves `state` alone. An untimed game has none. */
  async timeLeft(options?: CallOptions): Promise<TimeLeft | undefined> {
    const call = new Call(this.session, options);
    await call.repeat(() => this.standing.read(call));
    return this.clocks();
  }

  /** Reads the game as it is now, and makes that `state`. */
  async refresh(options?: CallOptions): Promise<pb.StatusReply> {
    const call = new Call(this.session, options);
    const status = await call.repeat(() => this.standing.read(call, true));
    this.view = viewOf(status);
    return status;
  }

  /** Gives `state` and each later revision, until the game ends. */
  async *watch(options: WatchOptions = {}): AsyncGenerator<Game, void> {
    const { after, pastEnd = false } = options;
    if (after !== undefined && !(after >= 0)) throw new RangeError("`after` is a revision, or 0 for all");
    let start = this.view;
    if (after === undefined) yield start.state;
    // The moves of an earlier revision are known only by going through the game from its start.
    else if (after < start.state.revision) start = { state: create(pb.GameSchema), moves: [] };
    const call = new Call(this.session, options);
    call.isEndless = true;
    for await (const view of new Watch(call, this.standing, start, after ?? 0, () => this.restores++).views(pastEnd)) {
      this.view = view;
      yield view.state;
    }
  }

  /** Plays the move exactly once. */
  move(
    move: MoveInit,
    options: ChangeOptions & { offerDraw?: boolean; claimDraw?: boolean } = {},
  ): Promise<pb.MoveResponse> {
    const { seen = this.state, offerDraw, claimDraw } = options;
    const hasLag = this.player && seen.timeControl?.maxLag;
    const lag = hasLag ? durationFromMs(Math.round(this.session.serverTime.lagMs)) : undefined;
    const player = this.player || seen.board?.turn;
    return this.change(METHODS.move, { move: toMove(move), player, lag, offerDraw, claimDraw }, options);
  }

  /** Offers a draw, or asks for a takeback. */
  offer(kind: OfferKind, options: ForPlayer = {}): Promise<pb.OfferResponse> {
    return this.change(METHODS.offer, { kind, player: options.player ?? this.player }, options);
  }

  /** Accepts or declines the opponent's offer. */
  answer(kind: OfferKind, accept: boolean, options: ChangeOptions = {}): Promise<pb.AnswerOfferResponse> {
    const { drawOffer, takebackOffer, board } = options.seen ?? this.state;
    const player = this.player || OPPONENTS[kind === OfferKind.DRAW ? drawOffer : takebackOffer] || board?.turn;
    return this.change(METHODS.answerOffer, { kind, accept, player }, options);
  }

  /** Undoes moves with no offer. */
  takeBack(plies = 1, options: ChangeOptions = {}): Promise<pb.TakeBackResponse> {
    return this.change(METHODS.takeBack, { plies }, options);
  }

  /** Adds time, pauses, resumes or goes berserk. */
  adjustClock(action: ClockAction, options: ForPlayer & { timeMs?: number } = {}): Promise<pb.AdjustClockResponse> {
    const namesPlayer = action === ClockAction.ADD || action === ClockAction.BERSERK;
    const player = options.player ?? (namesPlayer ? this.player : undefined);
    const time = options.timeMs === undefined ? undefined : durationFromMs(options.timeMs);
    return this.change(METHODS.adjustClock, { action, player, time }, options);
  }

  /** Ends the game. Unless `seen` is given, a resignation, forfeit, abort or stop holds in any position. */
  end(reason = EndReason.STOP, options: ForPlayer & { result?: GameResult } = {}): Promise<pb.EndResponse> {
    const turn = (options.seen ?? this.state).board?.turn;
    const usualPlayers: Partial<Record<EndReason, Color>> = {
      [EndReason.RESIGNATION]: this.player,
      [EndReason.DRAW_CLAIM]: this.player || turn,
      [EndReason.TIMEOUT]: turn,
      [EndReason.DESERTION]: OPPONENTS[this.player],
    };
    const request = { reason, player: options.player ?? usualPlayers[reason], result: options.result };
    return this.change(METHODS.end, request, options, Boolean(options.seen) || !UNCONDITIONAL_ENDS.includes(reason));
  }

  resign(options?: ForPlayer): Promise<pb.EndResponse> {
    return this.end(EndReason.RESIGNATION, options);
  }

  /** Corrects the result of a finished game. */
  overrule(result: GameResult, options: ChangeOptions = {}): Promise<pb.OverruleResponse> {
    return this.change(METHODS.overrule, { result }, options);
  }

  async pgn(options?: CallOptions): Promise<string> {
    return (await callUnary(new Call(this.session, options), METHODS.exportPgn, { gameId: this.id })).pgn;
  }

  /** Stops checking in. So does the game's end, or closing the client. */
  close(): void {
    this.isOpen = false;
  }

  private async change<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    fields: MessageInitShape<I>,
    options: ChangeOptions,
    isConditional = true,
  ): Promise<MessageShape<O>> {
    const seen = options.seen ?? this.state;
    if (seen.gameId !== this.id) throw new TypeError("`seen` is a revision of another game");
    const request = { ...fields, gameId: this.id, expectedRevision: isConditional ? seen.revision : 0 };
    const call = new Call(this.session, options);
    const reply = await call.repeat(async () => {
      // After a restore, the revision's number may have come to mean another position.
      if (isConditional && (call.mayHaveApplied || !this.standing.vouchesFor(seen))) await confirm(call, seen);
      return call.send(method, request);
    });

    const state = required((reply as ChangeReply).game);
    this.standing.note(state, this.session.serverTime.now());
    if (state.revision > this.state.revision) {
      const moves = this.movesAfterOwn(reply as ChangeReply, state, seen);
      if (moves) this.view = { state, moves };
      else if (state.outcome) await this.refresh(options);
    }
    return reply;
  }

  /** Gives nothing if someone else has changed the position too. The caller has yet to see that, in a watch. */
  private movesAfterOwn(reply: ChangeReply, state: Game, seen: Game): Moves | undefined {
    const { moves } = this;
    if (!isSamePosition(seen, this.state)) return undefined;
    if (isMessage(reply, pb.MoveResponseSchema)) {
      const isLast = state.ply === moves.length + 1 && state.lastMove?.uci === reply.played?.uci;
      return isLast ? withLastMove(moves, state) : undefined;
    }
    // A replay shows the game as it is now, so only an immediate takeback is sure to be the caller's own.
    const isOwnTakeback = !reply.replayed || state.revision === seen.revision + 1;
    return state.ply === seen.ply || isOwnTakeback ? movesUpTo(state, moves) : undefined;
  }
}
