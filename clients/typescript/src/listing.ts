// Pages through `ListGames`, and keeps a copy of a set of games by listing and then following the feed.

import { create, type MessageInitShape } from "@bufbuild/protobuf";
import { Code } from "@connectrpc/connect";
import { Call } from "./call.js";
import { isRefusal, Refused } from "./errors.js";
import type { CallOptions } from "./options.js";
import { callUnary } from "./rpcs.js";
import type { Session } from "./session.js";
import { watchGames } from "./streams.js";
import { EventKind, type Game, GameService, GameState, ListGamesRequestSchema } from "./v1/game_service_pb.js";
import type { ListGamesRequest, WatchGamesResponse } from "./v1/game_service_pb.js";

const PAGE_SIZE = 500;

export type ListInit = MessageInitShape<typeof ListGamesRequestSchema>;
export type Selection = Pick<
  ListInit & { $typeName?: undefined },
  "state" | "ruleset" | "labels" | "anyLabels" | "brief"
>;

export interface Listing {
  /** By id. It is the library's own copy, which the next step changes. */
  games: ReadonlyMap<string, Game>;
  /** What has just been applied, or nothing if the games have just been listed. */
  event: WatchGamesResponse | undefined;
}

export async function* listGames(call: Call, init: ListInit): AsyncGenerator<Game, void> {
  const request = { ...create(ListGamesRequestSchema, init) };
  request.pageSize ||= PAGE_SIZE;
  do {
    const page = await callUnary(call, GameService.method.listGames, request);
    for (const gameId of page.damagedGameIds) {
      call.session.onError(new Refused("DATA_LOSS", `the game ${gameId} is damaged, and left out`, Code.DataLoss));
    }
    yield* page.games;
    request.pageToken = page.nextPageToken;
  } while (request.pageToken);
}

function belongs(game: Game, { state, ruleset, labels, anyLabels }: ListGamesRequest): boolean {
  return (
    (!state || state === (game.outcome ? GameState.OVER : GameState.ACTIVE)) &&
    (!ruleset || ruleset === game.ruleset) &&
    Object.entries(labels).every(([key, value]) => game.labels[key] === value) &&
    (anyLabels.length === 0 || anyLabels.some(({ key, value }) => game.labels[key] === value))
  );
}

function apply(games: Map<string, Game>, { kind, gameId, game }: WatchGamesResponse, wanted: ListGamesRequest): void {
  if (kind === EventKind.DELETED) games.delete(gameId);
  // The list may have been newer. The same revision still counts, as new labels of a finished game come that way.
  if (!game || game.revision < (games.get(gameId)?.revision ?? 0)) return;
  if (belongs(game, wanted)) games.set(gameId, game);
  else games.delete(gameId);
}

export async function* follow(
  session: Session,
  chosen: Selection,
  options?: CallOptions,
): AsyncGenerator<Listing, void> {
  const { state, ruleset, labels, anyLabels, brief } = chosen;
  const wanted = create(ListGamesRequestSchema, { state, ruleset, labels, anyLabels, brief });
  const call = new Call(session, options);
  for (;;) {
    let games: Map<string, Game> | undefined;
    try {
      for await (const event of watchGames(call, { labels, anyLabels, brief })) {
        if (games) {
          apply(games, event, wanted);
          yield { games, event };
        } else {
          // This is the opening bookmark. Whatever changes while we list comes after it.
          games = new Map();
          for await (const game of listGames(call, wanted)) games.set(game.gameId, game);
          yield { games, event: undefined };
        }
      }
    } catch (error) {
      if (!isRefusal(error, "CURSOR_EXPIRED", "CURSOR_LOST")) throw error;
    }
  }
}
