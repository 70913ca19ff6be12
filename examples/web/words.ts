// The schema's values in plain words.

import { Color, Ending, GameResult, type Outcome, PieceType } from "./gen/chessrules/v1/types_pb.js";

// Indexed by PieceType. U+FE0E keeps the pawn from being drawn as an emoji.
export const GLYPHS = ["", "♟\uFE0E", "♞", "♝", "♜", "♛", "♚"];
export const LETTERS = " PNBRQK";
export const SIDES = [Color.WHITE, Color.BLACK];

export function other(color: Color): Color {
  return color === Color.WHITE ? Color.BLACK : Color.WHITE;
}

/** `KING_OF_THE_HILL` as "king of the hill". */
export function words(name: string | undefined): string {
  return (name ?? "unknown").toLowerCase().replaceAll("_", " ");
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function sideName(color: Color): string {
  return capital(words(Color[color]));
}

export function pieceName(color: Color, type: PieceType): string {
  return `${words(Color[color])} ${words(PieceType[type])}`;
}

export function outcomeText({ result, ending }: Outcome): string {
  return capital(`${words(GameResult[result])}: ${words(Ending[ending])}`);
}

/** With tenths in the last ten seconds. */
export function clockText(millis: number): string {
  const seconds = Math.floor(millis / 1000);
  const tenths = seconds < 10 ? `.${Math.floor(millis / 100) % 10}` : "";
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}${tenths}`;
}
