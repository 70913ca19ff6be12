// The 64 buttons, the keys that go between them, and the chooser for a promotion.

import type { Color } from "chessrules";
import { ask, element, make } from "./dom.js";
import { LETTERS, type Piece, showPiece } from "./position.js";
import { pieceName } from "./words.js";

/** The squares that have each CSS class. */
export type Marks = Record<
  "last" | "check" | "movable" | "selected" | "target" | "pending" | "tried" | "fault",
  (string | undefined)[]
>;

const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};
/** The board is one stop for Tab, at first on the pawn before White's king. */
const FIRST_STOP = 52;

const board = element("#board");
const buttons = Array.from({ length: 64 }, (_, place) => board.appendChild(makeSquare(place)));

function makeSquare(place: number): HTMLButtonElement {
  const button = make("button");
  button.tabIndex = place === FIRST_STOP ? 0 : -1;
  button.classList.toggle("dark", (place + Math.floor(place / 8)) % 2 === 1);
  button.onfocus = () => buttons.forEach((each) => (each.tabIndex = each === button ? 0 : -1));
  // The arrow keys go on stepping through the game, unless the keyboard itself has come to the board.
  button.onmousedown = (event) => {
    event.preventDefault();
    (document.activeElement as HTMLElement | null)?.blur();
  };
  button.onkeydown = (event) => {
    const step = STEPS[event.key];
    if (!step || event.altKey) return;
    const [across, down] = step;
    // With no move left to make, Left and Right step through the game from here too, unless Shift is held.
    if (across !== 0 && !event.shiftKey && board.closest(".over")) return;
    event.preventDefault();
    const column = (place % 8) + across;
    if (column >= 0 && column < 8) buttons[place + across + 8 * down]?.focus();
  };
  return button;
}

export function drawBoard(pieces: Map<string, Piece>, isFlipped: boolean, marks: Marks): void {
  for (const [place, button] of buttons.entries()) {
    const seen = isFlipped ? 63 - place : place;
    const file = "abcdefgh".charAt(seen % 8);
    const rank = String(8 - Math.floor(seen / 8));
    const square = file + rank;
    const piece = pieces.get(square);
    button.dataset.place = square;
    button.dataset.edge = (place >= 56 ? file : "") + (place % 8 === 0 ? rank : "");
    showPiece(button, piece);
    const notes = [marks.check.includes(square) && "in check", marks.target.includes(square) && "possible move"];
    button.ariaLabel = [square, piece && pieceName(piece.color, piece.type), ...notes].filter(Boolean).join(", ");
    button.ariaPressed = marks.selected.includes(square) ? "true" : null;
    for (const [mark, squares] of Object.entries(marks)) button.classList.toggle(mark, squares.includes(square));
  }
}

/** Gives one of `letters`, or "". */
export function choosePromotion(letters: string[], color: Color, moot: AbortSignal): Promise<string> {
  const choice = (letter: string): HTMLButtonElement => {
    const type = LETTERS.indexOf(letter.toUpperCase());
    const button = make("button");
    showPiece(button, { color, type });
    button.value = letter;
    button.ariaLabel = pieceName(color, type);
    return button;
  };
  element("#choices").replaceChildren(...[..."qrbnk"].filter((letter) => letters.includes(letter)).map(choice));
  // In the middle of the board, where a second tap on the last rank cannot reach it.
  const dialog = element<HTMLDialogElement>("#promotion");
  const { left, top, width, height } = board.getBoundingClientRect();
  Object.assign(dialog.style, { left: `${left + width / 2}px`, top: `${top + height / 2}px` });
  return ask(dialog, moot);
}
