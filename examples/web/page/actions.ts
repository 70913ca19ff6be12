// What a player can do besides moving: offers and their answers, claims, and resigning.

import { EndReason, type Game, OfferKind } from "../gen/chessrules/v1/game_service_pb.js";
import { Color } from "../gen/chessrules/v1/types_pb.js";
import { confirmThat } from "./dom.js";
import type { LiveGame } from "./live-game.js";
import { Problem } from "./problems.js";
import type { Sender } from "./sender.js";
import { other, sideName } from "./words.js";

export class Actions {
  constructor(
    private readonly live: LiveGame,
    private readonly sender: Sender,
  ) {}

  offerDraw(game: Game): Promise<void> {
    const side = this.actingSide(game);
    return this.despiteMoves(game, (current) => this.offer(current, side, OfferKind.DRAW));
  }

  /** A ticket cannot undo moves outright, so someone who has both seats asks with one and accepts with the other. */
  async takeBack(game: Game): Promise<void> {
    const isAlone = this.live.tickets.sides.length === 2;
    const asker = isAlone ? other(this.actingSide(game)) : this.actingSide(game);
    await this.offer(game, asker, OfferKind.TAKEBACK);
    if (isAlone && this.live.game) await this.answer(this.live.game, OfferKind.TAKEBACK, true);
  }

  answer(game: Game, kind: OfferKind, accept: boolean): Promise<void> {
    const side = other(kind === OfferKind.DRAW ? game.drawOffer : game.takebackOffer);
    const send = ({ gameId, revision }: Game): Promise<void> =>
      this.sender.send("answer", side, (games, options) =>
        games.answerOffer({ gameId, expectedRevision: revision, kind, accept }, options),
      );
    return kind === OfferKind.DRAW ? this.despiteMoves(game, send) : send(game);
  }

  claimDraw(game: Game): Promise<void> {
    return this.end(game, "claim", EndReason.DRAW_CLAIM);
  }

  /** Until both sides have moved, the game is called off instead. */
  async resign(game: Game): Promise<void> {
    if (game.ply < 2) {
      if (await confirmThat("Call the game off, with no result?", "Call it off")) {
        await this.end(game, "request", EndReason.ABORT);
      }
    } else if (await confirmThat(`Resign the game for ${sideName(this.actingSide(game))}?`, "Yes, resign")) {
      await this.end(game, "resignation", EndReason.RESIGNATION);
    }
  }

  /** With both seats, it is the side to move. */
  private actingSide(game: Game): Color {
    const { sides } = this.live.tickets;
    return (sides.length === 1 ? sides[0] : game.board?.turn) ?? Color.WHITE;
  }

  private offer({ gameId, revision }: Game, side: Color, kind: OfferKind): Promise<void> {
    const request = { gameId, expectedRevision: revision, kind };
    return this.sender.send("offer", side, (games, options) => games.offer(request, options));
  }

  /** It names no revision, so that it holds whatever the opponent has played meanwhile. */
  private end(game: Game, what: string, reason: EndReason): Promise<void> {
    const request = { gameId: game.gameId, reason };
    return this.sender.send(what, this.actingSide(game), (games, options) => games.end(request, options));
  }

  /** A draw is still meant if the opponent's move crossed it. A takeback is not, as it would undo other moves. */
  private async despiteMoves(game: Game, send: (game: Game) => Promise<void>): Promise<void> {
    try {
      await send(game);
    } catch (caught) {
      if (Problem.from(caught).reason !== "REVISION_MISMATCH") throw caught;
      await this.live.read(new AbortController().signal);
      await send(this.live.game ?? game);
    }
  }
}
