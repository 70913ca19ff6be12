// The row that asks the player something: the opponent's offers, and what can be claimed. All that stand are shown.
//
// It has a place of its own, so nothing moves when it appears. Its buttons also ignore the first moment after any
// change, in which a click can only have been meant for what was there before.

import { type Color, type Game, OfferKind } from "chessrules";
import type { Actions } from "./actions.js";
import { element, make } from "./dom.js";
import type { LiveGame } from "./live-game.js";
import { claimText, other, sideName } from "./words.js";

const ARMING_MS = 600;

export type Reply = (actions: Actions, seen: Game) => Promise<void>;

export interface Prompt {
  text: string;
  label: string;
  yes: Reply;
  /** A claim has none. */
  no?: Reply;
}

const row = element("#prompt");
let shownText = "";
let isArmed = false;
let arming: ReturnType<typeof setTimeout> | undefined;

export function offerText(kind: OfferKind, offerer: Color): string {
  return `${sideName(offerer)} ${kind === OfferKind.DRAW ? "offers a draw" : "asks to take a move back"}.`;
}

export function promptsFor(game: Game, { sides, opponentHasLeft }: LiveGame): Prompt[] {
  const turn = game.board?.turn;
  if (game.outcome || !turn) return [];
  const prompts: Prompt[] = [];
  if (opponentHasLeft) {
    const text = `${sideName(turn)} seems to have left.`;
    prompts.push({ text, label: "Claim the game", yes: (actions, seen) => actions.claimWin(seen) });
  }
  for (const [kind, offerer, label] of [
    [OfferKind.DRAW, game.drawOffer, "Accept the draw"],
    [OfferKind.TAKEBACK, game.takebackOffer, "Accept the takeback"],
  ] as const) {
    const answer =
      (accept: boolean): Reply =>
      (actions, seen) =>
        actions.answer(seen, kind, accept);
    const isToUs = offerer && sides.includes(other(offerer));
    if (isToUs) prompts.push({ text: offerText(kind, offerer), label, yes: answer(true), no: answer(false) });
  }
  const [claim] = game.claimableDraws;
  if (claim && sides.includes(turn)) {
    prompts.push({ text: claimText(claim), label: "Claim the draw", yes: (actions, seen) => actions.claimDraw(seen) });
  }
  return prompts;
}

function makeGroup({ text, label, yes, no }: Prompt, isCrowded: boolean, onReply: (reply: Reply) => void): HTMLElement {
  const group = Object.assign(make("span"), { className: "row", role: "group", ariaLabel: text });
  group.append(Object.assign(make("button", label), { className: "primary", onclick: () => onReply(yes) }));
  if (no) group.append(Object.assign(make("button", isCrowded ? "No" : "Decline"), { onclick: () => onReply(no) }));
  return group;
}

export function showPrompts(prompts: Prompt[], isBusy: boolean, onReply: (reply: Reply) => void): void {
  const enableButtons = (): void => {
    for (const button of row.querySelectorAll("button"))
      button.ariaDisabled = String(!isArmed || row.ariaBusy === "true");
  };
  const text = prompts.map((prompt) => prompt.text).join();
  if (text !== shownText) {
    shownText = text;
    row.replaceChildren(...prompts.map((prompt) => makeGroup(prompt, prompts.length > 1, onReply)));
    row.classList.toggle("crowded", prompts.length > 1);
    row.hidden = prompts.length === 0;
    isArmed = false;
    clearTimeout(arming);
    arming = setTimeout(() => {
      isArmed = true;
      enableButtons();
    }, ARMING_MS);
  }
  row.ariaBusy = String(isBusy);
  enableButtons();
}
