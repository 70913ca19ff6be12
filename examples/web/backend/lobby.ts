// Every active game and the last finished ones, kept up to date from the feed.

import { setTimeout as sleep } from "node:timers/promises";
import { type Client, EventKind, type Game, GameState, type Listing } from "chessrules";
import { type Shelves, shelve, byLatestEnding } from "./shelves.js";

/** More are kept than are shown, for those that are deleted and for the invitations that have lapsed. */
const FINISHED_KEPT = 200;

export interface LobbyReply {
  /** If not, the games may be out of date. */
  isLive: boolean;
  /** Absent until the games have been listed. */
  shelves?: Shelves;
}

export class Lobby {
  private active: Listing["games"] | undefined;
  private finished: Game[] = [];
  private isLive = false;

  /** Each shelf has up to `count` games. */
  show(visitor: string, count: number): LobbyReply {
    const shelves = this.active && shelve([...this.active.values()], this.finished, visitor, count);
    return { isLive: this.isLive, shelves };
  }

  /** Runs until `signal` is aborted. The library rides out every outage, so only a refusal starts it again. */
  async follow(chess: Client, signal: AbortSignal): Promise<void> {
    const onRetry = (error: Error): void => {
      if (this.isLive && !signal.aborted) console.error(`The lobby has lost the feed: ${error.message}`);
      this.isLive = false;
    };
    const options = { signal, timeoutMs: Infinity, onRetry, onRecover: () => (this.isLive = true) };
    while (!signal.aborted) {
      try {
        for await (const { games, event } of chess.follow({ state: GameState.ACTIVE, brief: true, ...options })) {
          if (!event) {
            const request = { state: GameState.OVER, pageSize: FINISHED_KEPT, brief: true };
            this.finished = (await chess.games.listGames(request, options)).games.sort(byLatestEnding);
          } else if (event.game || event.kind === EventKind.DELETED) {
            this.noteFinished(event.gameId, event.game);
          }
          this.active = games;
          this.isLive = true;
        }
      } catch (error) {
        onRetry(error as Error);
        await sleep(1000);
      }
    }
  }

  private noteFinished(gameId: string, game: Game | undefined): void {
    this.finished = this.finished.filter((each) => each.gameId !== gameId);
    if (game?.outcome) this.finished = [...this.finished, game].sort(byLatestEnding).slice(0, FINISHED_KEPT);
  }
}
