// Turns picks and drags into moves.

import type { Game } from "../gen/chessrules/v1/game_service_pb.js";
import type { Color } from "../gen/chessrules/v1/types_pb.js";
import { choosePromotion } from "./board.js";
import { castlingMeant, promotionsOf } from "./gestures.js";
import type { LiveGame } from "./live-game.js";
import { type Position, readFen } from "./position.js";
import { Problem } from "./problems.js";
import type { Sender } from "./sender.js";
import { sideName } from "./words.js";

const MOST_QUEUED = 40;

export class Mover {
  /** A square, or a piece in a pocket such as "N@". */
  selected: string | undefined;
  /** The move that is on its way. */
  pending: { source: string; target: string; isLegal: boolean } | undefined;
  private queue = Promise.resolve();
  private queued = 0;

  constructor(
    private readonly live: LiveGame,
    private readonly sender: Sender,
    /** Gets a refusal and the squares of the refused move, or nothing when there is only something new to draw. */
    private readonly onChange: (refusal?: Problem, tried?: string[]) => void,
  ) {}

  get isBusy(): boolean {
    return this.queued > 0;
  }

  pick(place: string): void {
    this.enqueue(async (game, position) => {
      const source = this.selected;
      const owner = this.ownerOf(place, position);
      const isOwn = owner !== undefined && this.live.tickets.sides.includes(owner);
      const mover = source && this.ownerOf(source, position);
      if (source && mover && this.live.tickets.sides.includes(mover)) {
        if (owner !== mover || castlingMeant(game, position, source, place)) return this.move(game, source, place);
      }
      this.selected = isOwn && place !== source ? place : undefined;
      const isWatching = this.live.tickets.sides.length === 0;
      if (isWatching || (owner && !isOwn)) throw new Problem("NOT_YOURS", this.whoseText());
    });
  }

  drop(source: string, target: string): void {
    this.enqueue((game) => this.move(game, source, target));
  }

  letGo(): void {
    this.enqueue(() => void (this.selected = undefined));
  }

  /** Gestures wait their turn, so that none is lost and none is judged on an old position. */
  private enqueue(step: (game: Game, position: Position) => Promise<void> | void): void {
    if (this.queued >= MOST_QUEUED) return;
    this.queued++;
    this.onChange();
    this.queue = this.queue.then(async () => {
      const { game } = this.live;
      try {
        if (game?.board) await step(game, readFen(game.board.fen));
      } catch (caught) {
        this.onChange(Problem.from(caught), this.pending && [this.pending.source, this.pending.target]);
      }
      this.pending = undefined;
      this.queued--;
      this.onChange();
    });
  }

  /** Only the side to move can pick from its pocket. */
  private ownerOf(place: string, position: Position): Color | undefined {
    return place.endsWith("@") ? position.turn : position.pieces.get(place)?.color;
  }

  private whoseText(): string {
    const [side] = this.live.tickets.sides;
    return side ? `You play ${sideName(side)}.` : "You are watching this game.";
  }

  private async move(game: Game, source: string, target: string): Promise<void> {
    this.selected = undefined;
    const position = readFen(game.board?.fen ?? "");
    const side = this.ownerOf(source, position);
    if (!side || target.endsWith("@")) return;
    const letters = promotionsOf(game, source, target);
    const promotion = letters.length > 0 ? await choosePromotion(letters, side) : "";
    if (letters.length > 0 && !promotion) return;

    const uci = source + target + promotion;
    const castling = castlingMeant(game, position, source, target);
    this.pending = { source, target, isLegal: !castling && game.legalMoves.includes(uci) };
    this.onChange();
    const request = { gameId: game.gameId, move: { text: castling ?? uci }, expectedRevision: game.revision };
    const hasArrived = (): boolean => {
      const played = this.live.moves[game.ply];
      return played?.color === side && (castling ? played.castling !== undefined : played.uci === uci);
    };
    await this.sender.send("move", side, (games, options) => games.move(request, options), hasArrived);
  }
}
