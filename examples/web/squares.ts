// The 64 buttons, the keys that go between them, and the chooser for a promotion.

import { ask, element, make } from "./dom.js";
import type { Game } from "./gen/chessrules/v1/game_service_pb.js";
import { Color } from "./gen/chessrules/v1/types_pb.js";
import { GLYPHS, LETTERS, pieceName } from "./words.js";

/** The squares that have each CSS class. */
export type Marks = Record<"last" | "selected" | "target" | "tried" | "fault", (string | undefined)[]>;

const STEPS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const board = element("#board");
const buttons = Array.from({ length: 64 }, () => board.appendChild(make("button")));

export function listen(pick: (square: string) => void): void {
  for (const [place, button] of buttons.entries()) {
    // The board is one stop for Tab, at first on the king's pawn.
    button.tabIndex = place === 52 ? 0 : -1;
    button.classList.toggle("dark", (place + Math.floor(place / 8)) % 2 === 1);
    button.onfocus = () => buttons.forEach((each) => (each.tabIndex = each === button ? 0 : -1));
    button.onclick = () => pick(button.dataset.square ?? "");
    button.onkeydown = (event) => {
      const [across, down] = STEPS[event.key] ?? [];
      if (across === undefined || down === undefined) return;
      event.preventDefault();
      const column = (place % 8) + across;
      if (column >= 0 && column < 8) buttons[place + across + 8 * down]?.focus();
    };
  }
}

export function draw(game: Game | undefined, isFlipped: boolean, marks: Marks): void {
  for (const [place, button] of buttons.entries()) {
    const seen = isFlipped ? 63 - place : place;
    const [file, rank] = ["abcdefgh".charAt(seen % 8), String(8 - Math.floor(seen / 8))];
    const square = file + rank;
    const piece = game?.board?.pieces.find((piece) => piece.square === square);
    button.dataset.square = square;
    button.dataset.edge = (place >= 56 ? file : "") + (place % 8 === 0 ? rank : "");
    button.textContent = GLYPHS[piece?.type ?? 0] ?? "?";
    button.ariaLabel = piece ? `${square}, ${pieceName(piece.color, piece.type)}` : square;
    button.ariaPressed = marks.selected.includes(square) ? "true" : null;
    button.classList.toggle("white", piece?.color === Color.WHITE);
    for (const [mark, squares] of Object.entries(marks)) button.classList.toggle(mark, squares.includes(square));
  }
}

/** Gives one of `letters`, or "". */
export function choosePromotion(letters: string[], color: Color): Promise<string> {
  const choice = (letter: string): HTMLButtonElement => {
    const type = LETTERS.indexOf(letter.toUpperCase());
    const button = make("button", GLYPHS[type]);
    button.value = letter;
    button.ariaLabel = pieceName(color, type);
    button.className = color === Color.WHITE ? "white" : "";
    return button;
  };
  element("#choices").replaceChildren(...[..."qrbnk"].filter((letter) => letters.includes(letter)).map(choice));
  // In the middle of the board, where a second tap on the last rank cannot reach it.
  const dialog = element<HTMLDialogElement>("#promotion");
  const { left, top, width, height } = board.getBoundingClientRect();
  Object.assign(dialog.style, { left: `${left + width / 2}px`, top: `${top + height / 2}px` });
  return ask(dialog);
}
