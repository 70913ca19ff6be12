// The row that asks the player something: an opponent's offer, or a draw that can be claimed.
//
// It has a place of its own, so nothing moves when it appears. Its buttons also ignore the first moment, in which a
// click can only have been meant for what was there before.

import { type Game, OfferKind } from "../gen/chessrules/v1/game_service_pb.js";
import { Color } from "../gen/chessrules/v1/types_pb.js";
import { element, enable, write } from "./dom.js";
import { claimText, other, sideName } from "./words.js";

const ARMING_MS = 600;

export interface Prompt {
  text: string;
  yes: string;
  /** Absent for a claim. */
  offer?: OfferKind;
}

let shownText: string | undefined;
let arming: ReturnType<typeof setTimeout> | undefined;

export function promptFor(game: Game, sides: Color[]): Prompt | undefined {
  if (game.outcome) return undefined;
  const isToUs = (offerer: Color): boolean => offerer !== Color.UNSPECIFIED && sides.includes(other(offerer));
  const [claim] = game.claimableDraws;
  if (claim && game.board && sides.includes(game.board.turn)) return { text: claimText(claim), yes: "Claim the draw" };
  if (isToUs(game.drawOffer)) {
    return { text: `${sideName(game.drawOffer)} offers a draw.`, yes: "Accept the draw", offer: OfferKind.DRAW };
  }
  if (isToUs(game.takebackOffer)) {
    const text = `${sideName(game.takebackOffer)} asks to take a move back.`;
    return { text, yes: "Accept the takeback", offer: OfferKind.TAKEBACK };
  }
  return undefined;
}

export function showPrompt(prompt: Prompt | undefined): void {
  if (prompt?.text === shownText) return;
  shownText = prompt?.text;
  element("#prompt").hidden = !prompt;
  write("#yes", prompt?.yes ?? "");
  element("#no").hidden = prompt?.offer === undefined;
  const arm = (isArmed: boolean): void => ["#yes", "#no"].forEach((button) => enable(button, isArmed));
  arm(false);
  clearTimeout(arming);
  arming = setTimeout(() => arm(true), ARMING_MS);
}
