// What a player can do besides moving: offers and their answers, claims, and resigning.

import { Color, EndReason, type Game, OfferKind, Refused } from "chessrules";
import { confirmThat } from "./dom.js";
import type { LiveGame } from "./live-game.js";
import { Objection } from "./problems.js";
import { other, sideName } from "./words.js";

function offererOf(game: Game, kind: OfferKind): Color {
  return kind === OfferKind.DRAW ? game.drawOffer : game.takebackOffer;
}

/** Each takes the revision that the player saw, and but for a resignation holds only in that position. */
export class Actions {
  constructor(private readonly live: LiveGame) {}

  offerDraw(seen: Game): Promise<void> {
    return this.offer(seen, this.actingSide(seen), OfferKind.DRAW);
  }

  /** A ticket cannot undo moves outright, so someone who has both seats asks with one and accepts with the other. */
  async takeBack(seen: Game): Promise<void> {
    const isAlone = this.live.sides.length === 2;
    await this.offer(seen, isAlone ? other(this.actingSide(seen)) : this.actingSide(seen), OfferKind.TAKEBACK);
    if (isAlone && this.live.game?.takebackOffer) await this.answer(this.live.game, OfferKind.TAKEBACK, true);
  }

  async answer(seen: Game, kind: OfferKind, accept: boolean): Promise<void> {
    const offerer = offererOf(seen, kind);
    const send = (seen: Game): Promise<void> =>
      this.live.send("answer", other(offerer), (game, options) => game.answer(kind, accept, { ...options, seen }));
    try {
      await send(seen);
    } catch (error) {
      if (!(error instanceof Refused) || error.reason !== "REVISION_MISMATCH") throw error;
      await this.live.refresh();
      // A draw that was offered just before a move still stands after it, and the answer is still meant.
      const now = this.live.game ?? seen;
      const isSameOffer =
        now.ply === seen.ply + 1 && now.lastMove?.color === offerer && offererOf(now, kind) === offerer;
      if (!isSameOffer) throw error;
      await send(now);
    }
  }

  claimDraw(seen: Game): Promise<void> {
    return this.claim(seen, EndReason.DRAW_CLAIM);
  }

  async claimWin(seen: Game): Promise<void> {
    await this.claim(seen, EndReason.DESERTION).catch((error: unknown) => {
      throw error instanceof Refused && error.reason === "TOO_EARLY" ? new Objection("Your opponent is back.") : error;
    });
  }

  /** Until both sides have moved, the game is called off instead. */
  async resign(seen: Game): Promise<void> {
    const side = this.actingSide(seen);
    const isEarly = seen.ply < 2;
    const [question, answer, what, reason] = isEarly
      ? (["Call the game off, with no result?", "Call it off", "request", EndReason.ABORT] as const)
      : ([`Resign the game for ${sideName(side)}?`, "Yes, resign", "resignation", EndReason.RESIGNATION] as const);
    const isMoot = (game: Game): boolean => Boolean(game.outcome) || (isEarly && game.ply >= 2);
    if (await this.live.until(isMoot, (signal) => confirmThat(question, answer, signal))) {
      await this.live.send(what, side, (game, options) => game.end(reason, options));
    }
  }

  /** With both seats, it is the side to move. */
  private actingSide(game: Game): Color {
    const { sides } = this.live;
    return (sides.length === 1 ? sides[0] : game.board?.turn) ?? Color.WHITE;
  }

  private offer(seen: Game, side: Color, kind: OfferKind): Promise<void> {
    return this.live.send("offer", side, (game, options) => game.offer(kind, { ...options, seen }));
  }

  private claim(seen: Game, reason: EndReason): Promise<void> {
    return this.live.send("claim", this.actingSide(seen), (game, options) => game.end(reason, { ...options, seen }));
  }
}
