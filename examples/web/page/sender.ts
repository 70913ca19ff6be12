// Sends a player's changes, and repeats each until the service has answered. Every one of them is safe to repeat.

import type { Game } from "../gen/chessrules/v1/game_service_pb.js";
import type { Color } from "../gen/chessrules/v1/types_pb.js";
import type { LiveGame } from "./live-game.js";
import { Problem } from "./problems.js";
import type { Call } from "./tickets.js";
import { pause } from "./waiting.js";

const RETRY_MS = 500;

export class Sender {
  /** For each change that has had no answer yet, why not. */
  private readonly outages = new Map<object, string>();

  constructor(
    private readonly live: LiveGame,
    private readonly onChange: () => void,
  ) {}

  /** What to tell the player while a change is being repeated. */
  get notice(): string | undefined {
    return [...this.outages.values()][0];
  }

  /**
   * Throws the Problem of a refusal. `isSettled` says whether the game itself shows what became of the change, in
   * which case its reply is not waited for.
   */
  async send(what: string, side: Color, call: Call<{ game?: Game }>, isSettled = (): boolean => false): Promise<void> {
    const settled = new AbortController();
    const { signal } = settled;
    this.live.addEventListener("change", () => isSettled() && settled.abort(), { signal });
    try {
      while (!signal.aborted) {
        try {
          const { game } = await this.live.tickets.call(side, signal, call);
          return await this.live.accept(game, undefined, signal);
        } catch (caught) {
          if (signal.aborted) return;
          const problem = Problem.from(caught);
          if (!problem.mayPass) throw problem;
          this.outages.set(settled, `${problem.message} Still sending your ${what}…`);
          this.onChange();
          await pause(RETRY_MS, signal);
        }
      }
    } finally {
      settled.abort();
      this.outages.delete(settled);
      this.onChange();
    }
  }
}
