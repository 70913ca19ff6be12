// What the page says about the game, and which of its buttons can be pressed.

import { ChangeKind, Color, type Game, OfferKind, Ruleset } from "chessrules";
import { element, enable, write } from "./dom.js";
import type { LiveGame } from "./live-game.js";
import { offerText, promptsFor, type Reply, showPrompts } from "./prompt.js";
import { endingText, isInvitation, outcomeText, sideName } from "./words.js";

function isWaiting(game: Game): boolean {
  return !game.outcome && isInvitation(game);
}

function headline(game: Game, sides: Color[]): string {
  if (game.outcome) return outcomeText(game.outcome);
  if (game.clock?.paused) return "The game is paused";
  const turn = game.board?.turn ?? Color.WHITE;
  const whose = sides.length === 1 && sides[0] === turn ? "Your move" : `${sideName(turn)} to move`;
  return game.board?.inCheck ? `${whose}, in check` : whose;
}

/** Everything that stands or has just happened. Nothing here hides anything else. */
function news(game: Game, live: LiveGame, asked: string[]): string {
  const { drawOffer, takebackOffer, lastChange, outcome } = game;
  const declined = lastChange?.offerKind === OfferKind.DRAW ? "draw" : "takeback";
  const items = [
    live.wasCorrected && "The broadcast has corrected its moves.",
    endingText(game),
    lastChange?.kind === ChangeKind.DECLINE && `${sideName(lastChange.player)} declines the ${declined}.`,
    lastChange?.kind === ChangeKind.TAKEBACK && "The move was taken back.",
    ...asked,
    !outcome && drawOffer && offerText(OfferKind.DRAW, drawOffer),
    !outcome && takebackOffer && offerText(OfferKind.TAKEBACK, takebackOffer),
  ];
  return [...new Set(items.filter(Boolean))].join(" ");
}

/** What to say when there is no news. It gives way to a refusal. */
function hint(game: Game, sides: Color[]): string {
  if (game.outcome) return game.ply > 0 ? "Step through the game with the arrows." : "";
  if (isWaiting(game)) return "Send this link. The first to open it in another browser plays you, and others watch.";
  const notes = [
    sides.length === 0 && "You are watching.",
    sides.length > 0 && game.ruleset === Ruleset.CHESS960 && "To castle, move the king onto its rook.",
    game.clock?.deadline && !game.clock.running && "A late first move calls the game off.",
  ];
  return notes.filter(Boolean).join(" ");
}

export function showPanel(game: Game, live: LiveGame, isBusy: boolean, onReply: (reply: Reply) => void): void {
  const { sides } = live;
  const prompts = promptsFor(game, live);
  const latest = news(
    game,
    live,
    prompts.map((prompt) => prompt.text),
  );
  write("#headline", headline(game, sides));
  element("#headline").classList.toggle("long", headline(game, sides).length > 24);
  write("#news", latest || hint(game, sides));
  element("#news").classList.toggle("hint", !latest);
  document.title = `${headline(game, sides)} · chess-rules`;
  element("#game").classList.toggle("waiting", isWaiting(game));
  element("#game").classList.toggle("watching", sides.length === 0);
  element("#game").classList.toggle("over", game.outcome !== undefined);
  showPrompts(prompts, isBusy, onReply);

  const canAct = sides.length > 0 && !game.outcome && !isBusy;
  const canAsk = canAct && !isWaiting(game);
  const hasMoved = game.ply > 1 || (game.lastMove !== undefined && sides.includes(game.lastMove.color));
  write("#takeback", sides.length === 2 ? "Take back" : "Ask to take back");
  write("#resign", game.ply < 2 ? "Call off" : "Resign");
  // An offer that meets the opponent's like offer accepts it, which is not what these buttons say.
  enable("#takeback", canAsk && hasMoved && !game.takebackOffer);
  enable("#draw", canAsk && game.ply > 1 && !game.drawOffer);
  enable("#resign", canAct);
}
