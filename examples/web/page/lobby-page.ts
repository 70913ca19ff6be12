// The lobby: a card for each game being played, and for the last finished ones.

import { Color, durationMs, fromJson, type Game, GameSchema, Unavailable } from "chessrules";
import type { Shelves } from "../backend/shelves.js";
import { gameAddress } from "./addresses.js";
import { readLobby } from "./backend.js";
import { element, make, write } from "./dom.js";
import { readFen, showPiece } from "./position.js";
import { problemText } from "./problems.js";
import { clockText, endingText, isInvitation, kindText, outcomeText, placeText, playerName } from "./words.js";

const SQUARES = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));
const CARDS_A_STEP = 48;
/** A stream would keep one of the six connections that all the visitor's tabs share, so the lobby polls. */
const POLL_MS = 1000;

function makeCard(gameId: string): HTMLElement {
  const template = element<HTMLTemplateElement>("#card");
  const card = element("li", template.content).cloneNode(true) as HTMLElement;
  card.dataset.game = gameId;
  element<HTMLAnchorElement>("a", card).href = gameAddress(gameId);
  element(".diagram", card).append(...SQUARES.map(() => make("span")));
  return card;
}

function progressText(game: Game): string {
  const { outcome, lastMove, board } = game;
  if (outcome) return endingText(game) ?? outcomeText(outcome);
  if (isInvitation(game)) return "Waiting for someone to open your link";
  if (!lastMove) return "No moves yet";
  const { moveNumber } = readFen(board?.fen ?? "");
  const number = lastMove.color === Color.WHITE ? `${moveNumber}.` : `${moveNumber - 1}…`;
  const clock = lastMove.clock ? `, with ${clockText(durationMs(lastMove.clock))} left` : "";
  return `${number} ${lastMove.san}${clock}`;
}

function fillCard(card: HTMLElement, game: Game): void {
  write(".white-name", playerName(game, Color.WHITE), card);
  write(".black-name", playerName(game, Color.BLACK), card);
  write(".kind", kindText(game), card);
  write(".place", placeText(game), card);
  write(".progress", progressText(game), card);
  const { pieces } = readFen(game.board?.fen ?? "");
  for (const [place, cell] of card.querySelectorAll<HTMLElement>(".diagram span").entries()) {
    showPiece(cell, pieces.get(SQUARES[place] ?? ""));
  }
}

/** Cards that stay are not made again or moved, so that they keep the focus and a click under way. */
function showCards(list: HTMLElement, games: Game[]): void {
  const cards = new Map([...list.querySelectorAll("li")].map((card) => [card.dataset.game, card]));
  const ids = new Set<string | undefined>(games.map((game) => game.gameId));
  for (const [gameId, card] of cards) if (!ids.has(gameId)) card.remove();
  for (const [place, game] of games.entries()) {
    const card = cards.get(game.gameId) ?? makeCard(game.gameId);
    fillCard(card, game);
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
  }
}

function showShelves(shelves: Shelves): void {
  for (const [name, { games, total }] of Object.entries(shelves)) {
    const section = element(`#${name}`);
    showCards(
      element(".cards", section),
      games.map((game) => fromJson(GameSchema, game, { ignoreUnknownFields: true })),
    );
    write(".more", total > games.length ? `Show more (${total - games.length} left)` : "", section);
    // Only these two say so when they are empty, and nobody is idle while a broadcast is on.
    const speaksWhenEmpty = name === "finished" || (name === "playing" && shelves.broadcasts.total === 0);
    section.hidden = total === 0 && !speaksWhenEmpty;
  }
}

export function openLobby(): void {
  let count = CARDS_A_STEP;
  let isReading = false;
  const read = async (): Promise<void> => {
    if (isReading || document.hidden) return;
    isReading = true;
    try {
      const { isLive, shelves } = await readLobby(count);
      if (shelves) showShelves(shelves);
      if (!isLive) throw new Unavailable("UNREACHABLE", "the backend has lost the feed");
      write("#lobby-alert", "");
    } catch (error) {
      write("#lobby-alert", `${problemText(error)} Trying again…`);
    }
    isReading = false;
  };
  for (const button of document.querySelectorAll<HTMLElement>(".more")) {
    button.onclick = () => {
      count += CARDS_A_STEP;
      void read();
    };
  }
  element("#lobby").hidden = false;
  for (const event of ["visibilitychange", "pageshow"]) addEventListener(event, () => void read());
  setInterval(() => void read(), POLL_MS);
  void read();
}
