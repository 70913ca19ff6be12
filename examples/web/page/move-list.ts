// The list of moves, and the buttons and keys that step through them.

import { Color, type PlayedMove } from "chessrules";
import { element, enable, make } from "./dom.js";
import { readFen } from "./position.js";

const list = element("#moves");
let listed: readonly PlayedMove[] | undefined;
let shownPly = 0;

/** `goTo` may get a ply beyond either end. */
export function listenToSteps(goTo: (ply: number) => void): void {
  const steps = [
    { button: "#first", key: "Home", ply: () => 0 },
    { button: "#previous", key: "ArrowLeft", ply: () => shownPly - 1 },
    { button: "#next", key: "ArrowRight", ply: () => shownPly + 1 },
    { button: "#last", key: "End", ply: () => Infinity },
  ];
  for (const { button, ply } of steps) element(button).onclick = () => goTo(ply());
  addEventListener("keydown", (event) => {
    const step = steps.find(({ key }) => key === event.key);
    const isTaken = event.defaultPrevented || event.altKey || (event.target as Element).closest("input, dialog");
    if (!step || isTaken) return;
    event.preventDefault();
    goTo(step.ply());
  });
  list.onclick = (event) => {
    const ply = (event.target as HTMLElement).dataset.ply;
    if (ply) goTo(Number(ply));
  };
}

function makeRows(moves: readonly PlayedMove[], initialFen: string): HTMLElement[] {
  const cells: HTMLElement[] = moves.map(({ san }, index) => {
    const button = make("button", san);
    button.dataset.ply = String(index + 1);
    // The list is one stop for Tab, and the arrow keys step through it.
    button.tabIndex = -1;
    return button;
  });
  if (moves[0]?.color === Color.BLACK) cells.unshift(make("span", "…"));
  const firstNumber = readFen(initialFen).moveNumber;
  return Array.from({ length: Math.ceil(cells.length / 2) }, (_, index) => {
    const row = make("li");
    row.append(make("span", `${firstNumber + index}.`), ...cells.slice(2 * index, 2 * index + 2));
    return row;
  });
}

export function showMoves(moves: readonly PlayedMove[], initialFen: string, ply: number): void {
  if (moves === listed && ply === shownPly) return;
  if (moves !== listed) list.replaceChildren(...makeRows(moves, initialFen));
  listed = moves;
  shownPly = ply;
  for (const button of ["#first", "#previous"]) enable(button, ply > 0);
  for (const button of ["#next", "#last"]) enable(button, ply < moves.length);

  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const current = list.querySelector<HTMLElement>(`[data-ply="${ply}"]`);
  current?.setAttribute("aria-current", "true");
  // `scrollIntoView` would scroll the page too, and move the board.
  list.scrollTop = current ? current.offsetTop - (list.clientHeight - current.offsetHeight) / 2 : 0;
}
