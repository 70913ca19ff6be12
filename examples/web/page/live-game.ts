// One game as the page shows it. The library keeps it right; this takes the newest of what its seats have been told.

import { ChangeKind, type ChangeOptions, type Color, type Game, type GameHandle, type Opening } from "chessrules";
import { type PlayedMove, Ruleset, type TimeLeft } from "chessrules";
import { problemText } from "./problems.js";
import { reloadIfUnseated, type Seat, takeSeats } from "./seats.js";

/** No opening is named later than this. */
const OPENING_PLIES = 40;
const READ_TIMEOUT_MS = 5000;

export type Change = (handle: GameHandle, options: ChangeOptions) => Promise<{ game?: Game }>;

/** Sends the event `change`. */
export class LiveGame extends EventTarget {
  game: Game | undefined;
  /** Each has the `fen` of the position after it. */
  moves: readonly PlayedMove[] = [];
  opening: Opening | undefined;
  /** Whether this revision of a broadcast has withdrawn moves, and not only given them clocks. */
  wasCorrected = false;
  /** Why the game may be out of date. */
  trouble: { text: string; isFinal: boolean } | undefined;
  /** For each change that is being repeated, what to tell the player. */
  readonly delays = new Map<object, string>();
  private seats: Seat[] = [];
  private isOpeningDue = false;

  constructor(readonly gameId: string) {
    super();
  }

  /** None for a spectator, and both for someone who plays alone. */
  get sides(): Color[] {
    return this.seats.map(({ handle }) => handle.player).filter(Boolean);
  }

  get opponentHasLeft(): boolean {
    return this.seats.length === 1 && this.watched.handle.opponentHasLeft;
  }

  private get watched(): Seat {
    return this.seats[0] as Seat;
  }

  clocks(): TimeLeft | undefined {
    return this.watched.handle.clocks();
  }

  pgn(): Promise<string> {
    return this.watched.handle.pgn({ timeoutMs: READ_TIMEOUT_MS });
  }

  async follow(): Promise<void> {
    const report = (trouble: LiveGame["trouble"]): void => {
      this.trouble = trouble;
      this.announce();
    };
    const onRetry = (error: unknown): void => report({ text: `${problemText(error)} Trying again…`, isFinal: false });
    try {
      this.seats = await takeSeats(this.gameId, onRetry);
      this.trouble = undefined;
      const { handle } = this.watched;
      let { restores } = handle;
      // A relayed game's result can be taken back.
      const options = { pastEnd: handle.state.relayed, onRetry, onRecover: () => report(undefined) };
      for await (const state of handle.watch(options)) {
        this.take(state, handle.moves, handle.restores > restores);
        restores = handle.restores;
      }
    } catch (error) {
      reloadIfUnseated(error);
      report({ text: problemText(error), isFinal: true });
    }
  }

  /** Runs `use` with a signal that is aborted as soon as the game makes `holds` true. */
  async until<T>(holds: (game: Game) => boolean, use: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const held = new AbortController();
    this.addEventListener("change", () => this.game && holds(this.game) && held.abort(), { signal: held.signal });
    return use(held.signal).finally(() => held.abort());
  }

  /** Makes a change with that side's ticket. Once the game itself shows that it `isSettled`, no reply is waited for. */
  send(what: string, side: Color, change: Change, isSettled = (game: Game) => Boolean(game.outcome)): Promise<void> {
    const { handle } = this.seats.find((seat) => seat.handle.player === side) ?? this.watched;
    return this.until(isSettled, async (signal) => {
      const onRetry = (error: unknown): void => {
        this.delays.set(signal, `${problemText(error)} Still sending your ${what}…`);
        this.announce();
      };
      try {
        const { game } = await change(handle, { signal, onRetry });
        this.take(handle.state, handle.moves);
        if ((game?.revision ?? 0) > (this.game?.revision ?? 0)) await this.refresh(signal);
      } catch (error) {
        reloadIfUnseated(error);
        if (!signal.aborted) throw error;
      } finally {
        this.delays.delete(signal);
        this.announce();
      }
    });
  }

  async refresh(signal?: AbortSignal): Promise<void> {
    const { game, moves } = await this.watched.handle.refresh({ signal });
    if (game) this.take(game, moves);
  }

  /** Replies and the watch overtake each other, so an older revision counts only after a restore of the store. */
  private take(game: Game, moves: readonly PlayedMove[], wasRestored = false): void {
    if (game.revision <= (this.game?.revision ?? 0) && !wasRestored) return;
    const hasLostMoves = this.moves.some((move, ply) => move.uci !== moves[ply]?.uci);
    this.wasCorrected = game.lastChange?.kind === ChangeKind.RELAY && hasLostMoves;
    const mayHaveNewName = !this.game || hasLostMoves || (game.ply !== this.game.ply && game.ply <= OPENING_PLIES);
    if (mayHaveNewName && game.ruleset === Ruleset.STANDARD) this.readOpeningSoon(this.game === undefined);
    this.game = game;
    this.moves = moves;
    this.announce();
  }

  /** Only `Status` names the opening. Spectators share a limit on calls, so they spread theirs out. */
  private readOpeningSoon(isFirst: boolean): void {
    if (this.isOpeningDue) return;
    this.isOpeningDue = true;
    const read = async (): Promise<void> => {
      this.isOpeningDue = false;
      const request = { gameId: this.gameId, includeMoves: true };
      this.opening = (await this.watched.chess.games.status(request, { timeoutMs: READ_TIMEOUT_MS })).opening;
      this.announce();
    };
    const wait = isFirst || this.sides.length > 0 ? 300 : Math.random() * 5000;
    setTimeout(() => void read().catch(console.warn), wait);
  }

  private announce(): void {
    this.dispatchEvent(new Event("change"));
  }
}
