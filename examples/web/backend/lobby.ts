// The newest games and the last finished ones, kept up to date from the feed.

import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { toJson } from "@bufbuild/protobuf";
import { type Timestamp, timestampMs } from "@bufbuild/protobuf/wkt";
import type { Client } from "@connectrpc/connect";
import { EventKind, type Game, GameSchema, type GameService, GameState } from "../gen/chessrules/v1/game_service_pb.js";
import { hasOpenSeat } from "./seats.js";

function newest(games: Game[], time: (game: Game) => Timestamp | undefined, count: number): Game[] {
  const millis = (game: Game) => timestampMs(time(game) as Timestamp);
  return games.sort((a, b) => millis(b) - millis(a)).slice(0, count);
}

export class Lobby {
  private games: Game[] = [];
  private isLive = false;
  private encoded: string | undefined;
  private readonly events = new EventEmitter().setMaxListeners(0);

  json(): string {
    this.encoded ??= JSON.stringify({ isLive: this.isLive, games: this.games.map((game) => toJson(GameSchema, game)) });
    return this.encoded;
  }

  /** Bookmarks and failed attempts count too, so a reader that hears nothing for long has lost its connection. */
  nextChange(): Promise<unknown> {
    return once(this.events, "change");
  }

  /** Runs until `stop`. After any failure it lists afresh, which also deals with an expired or lost cursor. */
  async follow(service: Client<typeof GameService>, stop: AbortSignal): Promise<void> {
    while (!stop.aborted) {
      await this.listThenFollow(service, stop).catch((error: Error) => {
        if (this.isLive && !stop.aborted) console.error(`The lobby has lost the feed: ${error.message}`);
      });
      this.isLive = false;
      this.publish(this.games);
      await sleep(1000);
    }
  }

  private async listThenFollow(service: Client<typeof GameService>, stop: AbortSignal): Promise<void> {
    // The feed sends a bookmark every 5 s, so a longer silence means that the connection is dead.
    const silence = new AbortController();
    const watchdog = setTimeout(() => silence.abort(), 15_000).unref();
    const options = { signal: AbortSignal.any([stop, silence.signal]) };
    for await (const { kind, gameId, game } of service.watchGames({ brief: true }, options)) {
      watchdog.refresh();
      // The first message is a bookmark. Whatever changes while we list comes after it in the stream.
      if (!this.isLive) {
        const list = (state: GameState) => service.listGames({ state, pageSize: 200, brief: true }, options);
        this.games = [...(await list(GameState.ACTIVE)).games, ...(await list(GameState.OVER)).games];
        this.isLive = true;
      }
      const others = this.games.filter((each) => each.gameId !== gameId);
      const knownRevision = this.games.find((each) => each.gameId === gameId)?.revision ?? 0;
      if (kind === EventKind.DELETED) this.publish(others);
      else this.publish(game && game.revision >= knownRevision ? [...others, game] : this.games);
    }
  }

  private publish(games: Game[]): void {
    // The id of a game with an open seat is an invitation, so it is not for everyone's eyes.
    const seated = games.filter((game) => !hasOpenSeat(game));
    const playing = seated.filter((game) => !game.outcome);
    const finished = seated.filter((game) => game.outcome);
    this.games = [
      ...newest(playing, (game) => game.createTime, 48),
      ...newest(finished, (game) => game.updateTime, 12),
    ];
    this.encoded = undefined;
    this.events.emit("change");
  }
}
