// The lobby: a card for each game being played, and for the last finished ones.

import { fromJson, type JsonValue } from "@bufbuild/protobuf";
import { durationMs } from "@bufbuild/protobuf/wkt";
import { type Game, GameSchema } from "../gen/chessrules/v1/game_service_pb.js";
import { Color } from "../gen/chessrules/v1/types_pb.js";
import { gameAddress } from "./addresses.js";
import { readLobby } from "./backend.js";
import { element, make, write } from "./dom.js";
import { readEvents } from "./events.js";
import { follow } from "./follow.js";
import { readFen, showPiece } from "./position.js";
import { Problem } from "./problems.js";
import { clockText, kindText, outcomeText, playerName } from "./words.js";

const SQUARES = [..."87654321"].flatMap((rank) => [..."abcdefgh"].map((file) => file + rank));

function makeCard(gameId: string): HTMLElement {
  const template = element<HTMLTemplateElement>("#card");
  const card = element("li", template.content).cloneNode(true) as HTMLElement;
  card.dataset.game = gameId;
  element<HTMLAnchorElement>("a", card).href = gameAddress(gameId);
  element(".diagram", card).append(...SQUARES.map(() => make("span")));
  return card;
}

function progressText({ outcome, lastMove, board }: Game): string {
  if (outcome) return outcomeText(outcome);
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
  write(".progress", progressText(game), card);
  const { pieces } = readFen(game.board?.fen ?? "");
  for (const [place, cell] of card.querySelectorAll<HTMLElement>(".diagram span").entries()) {
    showPiece(cell, pieces.get(SQUARES[place] ?? ""));
  }
}

/** Cards that stay are not made again or moved, so that they keep the focus and a click under way. */
function showCards(list: HTMLElement, games: Game[]): void {
  const cards = new Map([...list.querySelectorAll("li")].map((card) => [card.dataset.game, card]));
  for (const [gameId, card] of cards) {
    if (!games.some((game) => game.gameId === gameId)) card.remove();
  }
  for (const [place, game] of games.entries()) {
    const card = cards.get(game.gameId) ?? makeCard(game.gameId);
    fillCard(card, game);
    if (list.children[place] !== card) list.insertBefore(card, list.children[place] ?? null);
  }
}

/** Throws if the backend has lost the feed, as its games may then be out of date. */
function showLobby(json: unknown): void {
  const lobby = json as { isLive: boolean; games: JsonValue[] };
  const games = lobby.games.map((game) => fromJson(GameSchema, game, { ignoreUnknownFields: true }));
  const playing = games.filter((game) => !game.outcome);
  const finished = games.filter((game) => game.outcome);
  showCards(element("#playing"), playing);
  showCards(element("#finished"), finished);
  if (!lobby.isLive) throw new Problem("SERVICE_UNAVAILABLE");
}

export function openLobby(): void {
  element("#lobby").hidden = false;
  follow({
    kind: "lobby",
    read: async (signal) => showLobby(await readLobby(signal)),
    stream: async (signal) => {
      for await (const data of readEvents("api/lobby/events", {}, signal)) showLobby(JSON.parse(data));
    },
    isFinal: () => false,
    report: (problem) => write("#lobby-alert", problem ? `${problem.message} Trying again…` : ""),
  });
}
