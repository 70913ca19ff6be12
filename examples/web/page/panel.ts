// What the page says about the game, and which of its buttons can be pressed.

import { ChangeKind, type Game, OfferKind } from "../gen/chessrules/v1/game_service_pb.js";
import { Color, Ruleset } from "../gen/chessrules/v1/types_pb.js";
import { element, enable, write } from "./dom.js";
import { promptFor, showPrompt } from "./prompt.js";
import { hasOpenSeat, outcomeText, sideName, SIDES } from "./words.js";

function isWaiting(game: Game): boolean {
  return !game.outcome && SIDES.some((color) => hasOpenSeat(game, color));
}

function headline(game: Game, sides: Color[]): string {
  if (game.outcome) return outcomeText(game.outcome);
  if (game.clock?.paused) return "The game is paused";
  const turn = game.board?.turn ?? Color.WHITE;
  const whose = sides.length === 1 && sides[0] === turn ? "Your move" : `${sideName(turn)} to move`;
  return game.board?.inCheck ? `${whose}, in check` : whose;
}

/** The one thing most worth knowing, when the player is not being asked anything. */
function news(game: Game, sides: Color[]): string {
  const { drawOffer, takebackOffer, lastChange, clock } = game;
  if (lastChange?.kind === ChangeKind.RELAY && lastChange.plies > 0) return "The broadcast has corrected its moves.";
  if (game.outcome) return game.ply > 0 ? "Step through the game with the arrows." : "";
  if (isWaiting(game)) return "Send this link. The first to open it in another browser plays you, and others watch.";
  if (drawOffer) return `${sideName(drawOffer)} offers a draw.`;
  if (takebackOffer) return `${sideName(takebackOffer)} asks to take a move back.`;
  if (lastChange?.kind === ChangeKind.DECLINE) {
    const offer = lastChange.offerKind === OfferKind.DRAW ? "draw" : "takeback";
    return `${sideName(lastChange.player)} declines the ${offer}.`;
  }
  if (lastChange?.kind === ChangeKind.TAKEBACK) return "The move was taken back.";
  const notes = [
    sides.length === 0 && "You are watching.",
    sides.length > 0 && game.ruleset === Ruleset.CHESS960 && "To castle, move the king onto its rook.",
    clock?.deadline && !clock.running && "A late first move calls the game off.",
  ];
  return notes.filter(Boolean).join(" ");
}

export function showPanel(game: Game, sides: Color[], isBusy: boolean): void {
  const prompt = promptFor(game, sides);
  write("#headline", headline(game, sides));
  element("#headline").classList.toggle("long", headline(game, sides).length > 28);
  write("#news", prompt?.text ?? news(game, sides));
  document.title = `${headline(game, sides)} · chess-rules`;
  element("#game").classList.toggle("waiting", isWaiting(game));
  element("#game").classList.toggle("watching", sides.length === 0);
  showPrompt(prompt);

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
