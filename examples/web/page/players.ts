// The two rows beside the board: each side's name, lead, pocket and clock.

import { type Color, durationMs, type Game, type PieceType, type PlayedMove, Ruleset, type TimeLeft } from "chessrules";
import { element, make, write } from "./dom.js";
import { LETTERS, materialLead, type Position, showPiece } from "./position.js";
import { clockText, pieceName, playerName, sideName, SIDES } from "./words.js";

/** In the others, having more pieces says little. */
const WITH_MATERIAL = [Ruleset.STANDARD, Ruleset.CHESS960, Ruleset.KING_OF_THE_HILL, Ruleset.KING_CAPTURE];

function rowOf(color: Color): HTMLElement {
  return element(`#${sideName(color).toLowerCase()}`);
}

export function showPlayers(game: Game, position: Position, sides: Color[]): void {
  for (const color of SIDES) {
    const lead = WITH_MATERIAL.includes(game.ruleset) ? materialLead(position, color) : 0;
    const checksLeft = position.checksLeft?.[sideName(color)];
    const notes = [
      sides.includes(color) ? `${sideName(color)} (you)` : sideName(color),
      lead > 0 && `+${lead}`,
      checksLeft !== undefined && `${3 - checksLeft} of 3 checks`,
    ];
    write(".name", playerName(game, color), rowOf(color));
    write(".notes", notes.filter(Boolean).join(" · "), rowOf(color));
  }
}

/** `dropper` is the side that may pick from its pocket now, if any. */
export function showPockets(position: Position, dropper: Color | undefined, selected: string | undefined): void {
  for (const color of SIDES) {
    const held = position.pockets.filter((piece) => piece.color === color).map((piece) => piece.type);
    const button = (type: PieceType): HTMLButtonElement => {
      const made = make("button");
      showPiece(made, { color, type });
      made.dataset.place = `${LETTERS.charAt(type)}@`;
      made.dataset.count = String(held.filter((each) => each === type).length);
      made.ariaLabel = `${pieceName(color, type)}, ${made.dataset.count} to drop`;
      return made;
    };
    const pocket = element(".pocket", rowOf(color));
    // Buttons that are made again would lose the focus.
    if (pocket.dataset.held !== String(held)) {
      pocket.dataset.held = String(held);
      pocket.replaceChildren(...[...new Set(held)].map(button));
    }
    for (const each of pocket.querySelectorAll("button")) {
      each.ariaDisabled = String(color !== dropper);
      each.ariaPressed = String(color === dropper && each.dataset.place === selected);
      each.classList.toggle("movable", color === dropper);
    }
  }
}

/** The clocks as they run. */
export function showLiveClocks({ board }: Game, { whiteMs, blackMs, running, untilDeadlineMs }: TimeLeft): void {
  for (const color of SIDES) {
    // A deadline with no clock running is the limit on a first move.
    const firstMoveLeft = !running && board?.turn === color ? untilDeadlineMs : undefined;
    showClock(color, { White: whiteMs, Black: blackMs }[sideName(color)], running === color, firstMoveLeft);
  }
}

/** What each side had left after its last of `moves`. A relayed game has no other clocks. */
export function showRecordedClocks(game: Game, moves: PlayedMove[]): void {
  for (const color of SIDES) {
    const recorded = moves.findLast((move) => move.color === color && move.clock)?.clock;
    const { stages = [], blackStages = [], perMove } = game.timeControl ?? {};
    const firstStage = { White: stages[0], Black: blackStages[0] ?? stages[0] }[sideName(color)];
    const left = recorded ?? firstStage?.time ?? perMove;
    showClock(color, left && durationMs(left), false, undefined);
  }
}

function showClock(color: Color, left: number | undefined, isRunning: boolean, firstMove: number | undefined): void {
  write(".clock", left === undefined ? "" : clockText(left), rowOf(color));
  write(".limit", firstMove === undefined ? "" : `First move within ${clockText(firstMove)}`, rowOf(color));
  element(".clock", rowOf(color)).classList.toggle("running", isRunning);
}
