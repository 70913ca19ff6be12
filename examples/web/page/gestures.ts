// Which move a player means by taking a piece from one place to another.

import { type Game, PieceType, Ruleset } from "chessrules";
import type { Position } from "./position.js";
import { sideName } from "./words.js";

const WITHOUT_CASTLING = [Ruleset.ANTICHESS, Ruleset.RACING_KINGS, Ruleset.KING_CAPTURE];

/** The squares that the piece on `source` can go to. For castling, both the king's landing and the rook count. */
export function targetsOf(game: Game, position: Position, source: string): string[] {
  const targets = game.legalMoves.filter((uci) => uci.startsWith(source)).map((uci) => uci.slice(2, 4));
  const mover = position.pieces.get(source)?.color;
  // In Chess960, a legal move onto one's own piece is castling.
  const rooks = targets.filter((target) => mover && position.pieces.get(target)?.color === mover);
  const landings = rooks.map((rook) => (rook > source ? "g" : "c") + rook.charAt(1));
  return [...targets, ...landings.filter((landing) => castlingMeant(game, position, source, landing))];
}

/** "O-O" or "O-O-O" if the gesture tries to castle, legally or not, so that a refusal is about castling. */
export function castlingMeant(game: Game, { pieces }: Position, source: string, target: string): string | undefined {
  const king = pieces.get(source);
  if (king?.type !== PieceType.KING || WITHOUT_CASTLING.includes(game.ruleset)) return undefined;
  const homeRank = { White: "1", Black: "8" }[sideName(king.color)];
  if (!source.endsWith(homeRank) || !target.endsWith(homeRank)) return undefined;
  const isChess960 = game.ruleset === Ruleset.CHESS960;
  if (!isChess960 && !source.startsWith("e")) return undefined;

  const standing = pieces.get(target);
  if (standing?.color === king.color && standing.type === PieceType.ROOK) {
    const isCorner = /^[ah]/.test(target);
    return isChess960 || isCorner ? (target > source ? "O-O" : "O-O-O") : undefined;
  }
  const files = target.charCodeAt(0) - source.charCodeAt(0);
  if (standing?.color === king.color) return undefined;
  if (target.startsWith("g") && files >= 2) return "O-O";
  if (target.startsWith("c") && files <= -2) return "O-O-O";
  return undefined;
}

/** The letters that a pawn may become with this move, if it promotes. */
export function promotionsOf(game: Game, source: string, target: string): string[] {
  const fitting = game.legalMoves.filter((uci) => uci.startsWith(source + target));
  return fitting.map((uci) => uci.slice(4)).filter(Boolean);
}
