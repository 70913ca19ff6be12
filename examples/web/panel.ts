// What is beside the board: the players, the state of the game, the buttons and the moves.

import { durationMs, timestampMs } from "@bufbuild/protobuf/wkt";
import { element, make, write } from "./dom.js";
import { ChangeKind, type Game, OfferKind, type StatusReply } from "./gen/chessrules/v1/game_service_pb.js";
import { Color, Ending, type PieceType, Ruleset } from "./gen/chessrules/v1/types_pb.js";
import { capital, clockText, GLYPHS, LETTERS, outcomeText, pieceName, SIDES, sideName, words } from "./words.js";

function player(color: Color, part: string): string {
  return `#${words(Color[color])} ${part}`;
}

function news(game: Game): string {
  const { drawOffer, takebackOffer, claimableDraws, lastChange } = game;
  const declined = lastChange?.kind === ChangeKind.DECLINE ? lastChange : undefined;
  return [
    drawOffer && `${sideName(drawOffer)} offers a draw.`,
    takebackOffer && `${sideName(takebackOffer)} asks for a takeback.`,
    declined && `${sideName(declined.player)} declines the ${words(OfferKind[declined.offerKind])}.`,
    claimableDraws.length && `A draw can be claimed: ${claimableDraws.map((why) => words(Ending[why])).join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

/** `side` is unspecified for a player of both. */
export function showState(game: Game, side: Color): void {
  const { board, outcome, lastMove, drawOffer, takebackOffer } = game;
  const turn = board?.turn ?? Color.WHITE;
  write("#last-move", lastMove ? `${sideName(lastMove.color)} played ${lastMove.san}.` : "");
  write("#turn", outcome ? outcomeText(outcome) : `${sideName(turn)} to move${board?.inCheck ? ", in check" : ""}`);
  write("#news", news(game));
  const isToUs = (offer: Color): boolean => offer !== Color.UNSPECIFIED && offer !== side;
  write("#draw", isToUs(drawOffer) ? "Accept the draw" : "Offer a draw");
  write("#takeback", isToUs(takebackOffer) ? "Accept the takeback" : side ? "Ask to take back" : "Take back");
  const shown = {
    claim: game.claimableDraws.length > 0 && (side || turn) === turn,
    takeback: game.ply > 0,
    draw: game.ply > 1,
    decline: isToUs(drawOffer) || isToUs(takebackOffer),
    resign: true,
    invitation: side !== Color.UNSPECIFIED && game.ply < 2,
  };
  for (const [id, isShown] of Object.entries(shown)) element(`#${id}`).hidden = !isShown || outcome !== undefined;
  element("#export").hidden = false;
}

/** A piece is picked by the start of its drop, such as "N@". */
export function showPockets(game: Game, selected: string | undefined, pick: (drop: string) => void): void {
  for (const color of SIDES) {
    const held = (color === Color.WHITE ? game.board?.whitePocket : game.board?.blackPocket) ?? [];
    const pocket = element(player(color, ".pocket"));
    const button = (type: PieceType): HTMLButtonElement => {
      const made = make("button", GLYPHS[type]);
      made.value = `${LETTERS.charAt(type)}@`;
      made.dataset.count = String(held.filter((each) => each === type).length);
      made.ariaLabel = `${pieceName(color, type)}, ${made.dataset.count} to drop`;
      made.className = color === Color.WHITE ? "white" : "";
      made.disabled = color !== game.board?.turn;
      made.onclick = () => pick(made.value);
      return made;
    };
    // Buttons that are made again would lose the focus.
    if (pocket.dataset.state !== String([game.board?.turn, held])) {
      pocket.dataset.state = String([game.board?.turn, held]);
      pocket.replaceChildren(...[...new Set(held)].map(button));
    }
    for (const each of pocket.querySelectorAll("button")) {
      each.ariaPressed = String(each.value === selected && !each.disabled);
    }
  }
}

/** `now` is by the server's clock. */
export function showClocks({ clock }: Game, now: number): void {
  for (const color of SIDES) {
    const stored = color === Color.WHITE ? clock?.white : clock?.black;
    const deadline = clock?.running === color ? clock.deadline : undefined;
    const left = stored && Math.min(durationMs(stored), deadline ? timestampMs(deadline) - now : Infinity);
    write(player(color, ".clock"), left === undefined ? "" : clockText(Math.max(0, left)));
    element(player(color, ".clock")).classList.toggle("running", deadline !== undefined);
  }
}

export function showRecord({ game, moves, opening, whiteScore, blackScore }: StatusReply): void {
  const ruleset = game?.ruleset ?? Ruleset.STANDARD;
  for (const [color, score, checks] of [
    [Color.WHITE, whiteScore, game?.board?.whiteChecks],
    [Color.BLACK, blackScore, game?.board?.blackChecks],
  ] as const) {
    const extra = ruleset === Ruleset.THREE_CHECK ? `checks ${checks}` : `material ${score?.points}`;
    write(player(color, ".extra"), extra);
  }
  write("#opening", opening ? `${opening.eco} ${opening.name}` : capital(words(Ruleset[ruleset])));

  const texts = moves.map((move) => move.san);
  if (moves[0]?.color === Color.BLACK) texts.unshift("…");
  const firstNumber = Number(game?.initialFen.split(" ").at(-1));
  const rows = Array.from({ length: Math.ceil(texts.length / 2) }, (_, row) => {
    const item = make("li");
    item.append(...[`${firstNumber + row}.`, ...texts.slice(2 * row, 2 * row + 2)].map((text) => make("span", text)));
    return item;
  });
  const list = element("#moves");
  list.replaceChildren(...rows);
  list.scrollTop = list.scrollHeight;
}
