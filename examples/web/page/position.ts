// Reads a FEN, for drawing. The page has no rules: the service says which moves are legal.

import { Color, PieceType } from "chessrules";

/** Indexed by PieceType, like GLYPHS. */
export const LETTERS = " PNBRQK";
/** U+FE0E keeps the pawn from being drawn as an emoji. */
export const GLYPHS = ["", "♟\uFE0E", "♞", "♝", "♜", "♛", "♚"];
/** The values that players count by, which are not those of the service's `Score`. */
const VALUES = [0, 1, 3, 3, 5, 9, 0];

export interface Piece {
  color: Color;
  type: PieceType;
}

export interface Position {
  /** By square. */
  pieces: Map<string, Piece>;
  pockets: Piece[];
  turn: Color;
  moveNumber: number;
  /** In Three-check, how many more each side must give. */
  checksLeft?: { White: number; Black: number };
}

function readPiece(letter: string): Piece {
  const upper = letter.toUpperCase();
  return { color: letter === upper ? Color.WHITE : Color.BLACK, type: LETTERS.indexOf(upper) };
}

export function readFen(fen: string): Position {
  const fields = fen.split(" ");
  const [placement = "", pockets = ""] = (fields[0] ?? "").replaceAll("~", "").split(/[[\]]/);
  const pieces = new Map<string, Piece>();
  for (const [row, text] of placement.split("/").entries()) {
    const letters = text.replace(/\d/g, (count) => ".".repeat(Number(count)));
    for (const [column, letter] of [...letters].entries()) {
      if (letter !== ".") pieces.set(`${"abcdefgh".charAt(column)}${8 - row}`, readPiece(letter));
    }
  }
  const checks = / (\d)\+(\d) /.exec(fen);
  return {
    pieces,
    pockets: [...pockets].map(readPiece),
    turn: fields[1] === "b" ? Color.BLACK : Color.WHITE,
    moveNumber: Number(fields.at(-1)),
    checksLeft: checks ? { White: Number(checks[1]), Black: Number(checks[2]) } : undefined,
  };
}

export function kingSquare({ pieces }: Position, color: Color): string | undefined {
  return [...pieces].find(([, piece]) => piece.color === color && piece.type === PieceType.KING)?.[0];
}

/** Negative for the side that is behind. */
export function materialLead({ pieces }: Position, color: Color): number {
  const worth = (piece: Piece): number => (VALUES[piece.type] ?? 0) * (piece.color === color ? 1 : -1);
  return [...pieces.values()].reduce((lead, piece) => lead + worth(piece), 0);
}

export function showPiece(holder: HTMLElement, piece: Piece | undefined): void {
  const glyph = GLYPHS[piece?.type ?? PieceType.UNSPECIFIED] ?? "";
  if (holder.textContent !== glyph) holder.textContent = glyph;
  holder.classList.toggle("white", piece?.color === Color.WHITE);
}
