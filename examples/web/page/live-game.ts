// One game as the service has it: its state, its moves and the server's time.

import { fromJsonString } from "@bufbuild/protobuf";
import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import { type Game, type StatusReply, WatchResponseSchema } from "../gen/chessrules/v1/game_service_pb.js";
import { type Opening, type PlayedMove, Ruleset } from "../gen/chessrules/v1/types_pb.js";
import type { Source } from "./follow.js";
import type { Problem } from "./problems.js";
import type { Tickets } from "./tickets.js";
import { pause } from "./waiting.js";

/** How often a player's page makes sure that its stream has missed nothing. */
const CHECK_MS = 2000;
/** No opening is named later than this. */
const OPENING_PLIES = 40;

/** Sends the event `change`. */
export class LiveGame extends EventTarget implements Source {
  readonly kind = "game";
  game: Game | undefined;
  /** Each has the `fen` of the position after it. */
  moves: PlayedMove[] = [];
  opening: Opening | undefined;
  /** Why the game may be out of date. */
  trouble: Problem | undefined;
  /** The server's clock, less ours. */
  private clockOffset = 0;
  private isOpeningDue = false;

  constructor(readonly tickets: Tickets) {
    super();
  }

  /** By the clock that deadlines are measured on. */
  now(): number {
    return performance.now() + this.clockOffset;
  }

  /** A relayed game's result can be taken back. */
  isFinal(): boolean {
    return this.game?.outcome !== undefined && !this.game.relayed;
  }

  report(problem: Problem | undefined): void {
    this.trouble = problem;
    this.announce();
  }

  /** Only `Status` has the true clocks after an outage, so its game replaces even one of the same revision. */
  async read(signal: AbortSignal): Promise<void> {
    const known = this.game;
    if (!known) return this.readWithMoves(signal);
    const status = await this.status(false, signal);
    if (status.game?.revision === this.game?.revision) this.store(status.game, this.moves, status.serverTime);
    else if (status.game && status.game.revision < known.revision) await this.readWithMoves(signal);
    else await this.accept(status.game, status.serverTime, signal);
  }

  async stream(signal: AbortSignal): Promise<void> {
    const ending = new AbortController();
    const open = AbortSignal.any([signal, ending.signal]);
    let streamed = this.revision();
    const listen = async (): Promise<void> => {
      for await (const data of this.tickets.watch(streamed, open)) {
        const { game, serverTime } = fromJsonString(WatchResponseSchema, data, { ignoreUnknownFields: true });
        streamed = game?.revision ?? streamed;
        await this.accept(game, serverTime, open);
      }
    };
    // The heartbeat takes 20 s to be missed, which is too long for someone whose clock may be running.
    const checkUntilBehind = async (): Promise<void> => {
      for (;;) {
        const known = this.revision();
        await pause(CHECK_MS, open);
        if (open.aborted || streamed < known) return;
        if (this.tickets.sides.length > 0 || this.isFlagOverdue()) await this.read(open);
      }
    };
    await Promise.race([listen(), checkUntilBehind()]).finally(() => ending.abort());
  }

  /** Takes a revision from a reply or from the stream, which overtake each other. */
  async accept(game: Game | undefined, serverTime: Timestamp | undefined, signal: AbortSignal): Promise<void> {
    if (!game || game.revision <= this.revision()) return;
    const moves = game.revision === this.revision() + 1 ? movesAfter(this.moves, game) : undefined;
    if (!moves) return this.readWithMoves(signal);
    const isStandard = game.ruleset === Ruleset.STANDARD;
    if (moves !== this.moves && isStandard && game.ply <= OPENING_PLIES) this.readOpeningSoon();
    this.store(game, moves, serverTime);
  }

  private async readWithMoves(signal: AbortSignal): Promise<void> {
    const known = this.revision();
    const { game, moves, opening, serverTime } = await this.status(true, signal);
    // A lower revision than we had before the call is no late reply: the store has been restored.
    const wasOvertaken = this.revision() !== known && this.revision() > (game?.revision ?? 0);
    if (wasOvertaken) return;
    this.opening = opening;
    this.store(game, moves, serverTime);
  }

  /** Only `Status` names the opening. Spectators share a limit on calls, so they spread theirs out. */
  private readOpeningSoon(): void {
    if (this.isOpeningDue) return;
    this.isOpeningDue = true;
    const read = async (): Promise<void> => {
      this.isOpeningDue = false;
      this.opening = (await this.status(true, new AbortController().signal)).opening;
      this.announce();
    };
    const wait = this.tickets.sides.length > 0 ? 300 : Math.random() * 5000;
    setTimeout(() => void read().catch(() => undefined), wait);
  }

  private status(includePositions: boolean, signal: AbortSignal): Promise<StatusReply> {
    const request = { gameId: this.tickets.gameId, includePositions };
    return this.tickets.call(undefined, signal, (games, options) => games.status(request, options));
  }

  private store(game: Game | undefined, moves: PlayedMove[], serverTime: Timestamp | undefined): void {
    if (serverTime) this.clockOffset = timestampMs(serverTime) - performance.now();
    this.game = game;
    this.moves = moves;
    this.announce();
  }

  private announce(): void {
    this.dispatchEvent(new Event("change"));
  }

  private revision(): number {
    return this.game?.revision ?? 0;
  }

  private isFlagOverdue(): boolean {
    const deadline = this.game?.clock?.deadline;
    return deadline !== undefined && timestampMs(deadline) < this.now();
  }
}

/** The moves of the very next revision, unless it gains more than one, as a relayed game's can. */
function movesAfter(moves: PlayedMove[], { ply, lastMove, lastChange, board }: Game): PlayedMove[] | undefined {
  const kept = Math.min(moves.length - (lastChange?.plies ?? 0), ply);
  if (ply === kept) return kept === moves.length ? moves : moves.slice(0, kept);
  if (ply === kept + 1 && lastMove && board) return [...moves.slice(0, kept), { ...lastMove, fen: board.fen }];
  return undefined;
}
