// Turns picks and drags into moves. Nothing is queued: a move is made in the position on the screen, or not at all.

import type { Color, Game } from "chessrules";
import { choosePromotion } from "./board.js";
import { castlingMeant, promotionsOf } from "./gestures.js";
import type { LiveGame } from "./live-game.js";
import { type Position, readFen } from "./position.js";
import { Objection } from "./problems.js";
import { sideName } from "./words.js";

export class Mover {
  /** A square, or a piece in a pocket such as "N@". */
  selected: string | undefined;
  /** The move that is on its way. */
  pending: { source: string; target: string; isLegal: boolean } | undefined;

  constructor(
    private readonly live: LiveGame,
    /** Gets a refusal and the squares of the refused move, or nothing when there is only something new to draw. */
    private readonly onChange: (refusal?: unknown, tried?: string[]) => void,
  ) {}

  /** The present position. A legal move shows at once, so that a dragged piece does not jump back during the call. */
  position(game: Game): Position {
    const position = readFen(game.board?.fen ?? "");
    const { source = "", target = "", isLegal = false } = this.pending ?? {};
    const travelling = position.pieces.get(source);
    if (isLegal && travelling) position.pieces.set(target, travelling).delete(source);
    return position;
  }

  /** Whose pieces can be picked up. With both seats it is the side to move, or a stray click would hold the wrong one. */
  movers(game: Game): Color[] {
    if (game.outcome) return [];
    const { sides } = this.live;
    return sides.length === 2 && !this.pending ? sides.filter((side) => side === game.board?.turn) : sides;
  }

  pick(place: string): void {
    this.handle(async (game, position) => {
      const source = this.selected;
      const owner = ownerOf(place, position);
      const canHold = owner !== undefined && this.movers(game).includes(owner);
      const isCastling = source && castlingMeant(game, position, source, place);
      this.selected = canHold && place !== source ? place : undefined;
      // If the castling is refused, its rook stays picked, since the click on the king may have been a stray one.
      if (source && (!canHold || isCastling)) return this.move(game, source, place);
      if (!canHold && (owner || this.movers(game).length === 0)) throw new Objection(this.whyNot(game));
    });
  }

  drop(source: string, target: string): void {
    this.selected = undefined;
    this.handle((game) => this.move(game, source, target));
  }

  letGo(): void {
    this.selected = undefined;
    this.onChange();
  }

  /** Lets go of a piece that has been taken, has moved, or can no longer be played. */
  checkHold(): void {
    const { game } = this.live;
    const owner = game && this.selected && ownerOf(this.selected, this.position(game));
    if (!owner || !this.movers(game).includes(owner)) this.selected = undefined;
  }

  private handle(step: (game: Game, position: Position) => Promise<void>): void {
    const { game } = this.live;
    if (!game) return;
    step(game, this.position(game)).catch((error: unknown) => this.onChange(error));
    this.onChange();
  }

  private whyNot(game: Game): string {
    const [side, otherSide] = this.live.sides;
    if (!side) return "You are watching this game.";
    if (game.outcome) return "The game is over.";
    return otherSide ? `It is ${sideName(game.board?.turn ?? side)}'s turn.` : `You play ${sideName(side)}.`;
  }

  private async move(seen: Game, source: string, target: string): Promise<void> {
    if (this.pending) throw new Objection("Your last move was still on its way, so that one was not made.");
    const position = this.position(seen);
    const side = ownerOf(source, position);
    if (!side || target.endsWith("@")) return;
    if (!this.movers(seen).includes(side)) throw new Objection(this.whyNot(seen));
    const hasMovedOn = (game: Game): boolean => Boolean(game.outcome) || game.board?.fen !== seen.board?.fen;
    const letters = promotionsOf(seen, source, target);
    let promotion = "";
    if (letters.length > 0) {
      promotion = await this.live.until(hasMovedOn, (signal) => choosePromotion(letters, side, signal));
      if (!promotion) return;
    }

    const uci = source + target + promotion;
    const castling = castlingMeant(seen, position, source, target);
    this.pending = { source, target, isLegal: !castling && seen.legalMoves.includes(uci) };
    this.onChange();
    let refusal: unknown;
    try {
      // Once the position has changed, the move has been played or never will be, and the board shows which.
      await this.live.send(
        "move",
        side,
        (game, options) => game.move(castling ?? uci, { ...options, seen }),
        hasMovedOn,
      );
    } catch (error) {
      refusal = error;
    }
    this.pending = undefined;
    this.checkHold();
    this.onChange(refusal, [source, target]);
  }
}

/** Only the side to move can pick from its pocket. */
function ownerOf(place: string, position: Position): Color | undefined {
  return place.endsWith("@") ? position.turn : position.pieces.get(place)?.color;
}
