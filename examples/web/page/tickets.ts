// The visitor's tickets to one game, and calls to the service with them.

import { type CallOptions, type Client, createClient } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-web";
import type { Admission } from "../backend/seats.js";
import { GameService } from "../gen/chessrules/v1/game_service_pb.js";
import type { Color } from "../gen/chessrules/v1/types_pb.js";
import { visitGame } from "./backend.js";
import { readEvents } from "./events.js";
import { visitorName } from "./preferences.js";
import { Problem } from "./problems.js";
import { withTimeout } from "./waiting.js";
import { sideName, SIDES } from "./words.js";

/** Short, since a call on a dead connection is given up only then, and a clock may be running. */
const CALL_TIMEOUT_MS = 4000;

export type Call<Reply> = (games: Client<typeof GameService>, options: CallOptions) => Promise<Reply>;

export class Tickets {
  private admission: Admission | undefined;

  constructor(readonly gameId: string) {}

  /** None for a spectator, and both for someone who plays alone. */
  get sides(): Color[] {
    return SIDES.filter((side) => this.admission?.tickets[sideName(side)]);
  }

  /** The backend knows the visitor by a cookie, so tickets are in no address and are never stored. */
  async renew(signal?: AbortSignal): Promise<Admission> {
    this.admission = await visitGame({ gameId: this.gameId, name: visitorName() }, signal);
    return this.admission;
  }

  /** Calls with that side's ticket, or with any. A ticket that has expired or lost its key is replaced. */
  async call<Reply>(side: Color | undefined, signal: AbortSignal, call: Call<Reply>): Promise<Reply> {
    const attempt = (admission: Admission): Promise<Reply> => {
      const games = createClient(GameService, createConnectTransport({ baseUrl: admission.serviceUrl }));
      return call(games, { headers: authorization(admission, side), signal: withTimeout(CALL_TIMEOUT_MS, signal) });
    };
    try {
      return await attempt(this.admission ?? (await this.renew(signal)));
    } catch (caught) {
      const problem = Problem.from(caught);
      if (problem.reason !== "TICKET_EXPIRED" && problem.reason !== "BAD_TOKEN") throw problem;
      const admission = await this.renew(signal).catch((failure: Problem) => {
        throw failure.mayPass ? new Problem(problem.reason, `${problem.message} ${failure.message}`) : failure;
      });
      return attempt(admission);
    }
  }

  /** Yields a WatchResponse in JSON for each later revision. */
  async *watch(afterRevision: number, signal: AbortSignal): AsyncGenerator<string> {
    const admission = this.admission ?? (await this.renew(signal));
    const query = new URLSearchParams({ game_id: this.gameId, after_revision: String(afterRevision) });
    // A spectator needs no legal moves.
    if (this.sides.length === 0) query.set("brief", "true");
    const url = `${admission.serviceUrl.replace(/\/$/, "")}/events?${query.toString()}`;
    yield* readEvents(url, authorization(admission, undefined), signal);
  }
}

function authorization({ tickets }: Admission, side: Color | undefined): HeadersInit {
  const ticket = (side && tickets[sideName(side)]) || Object.values(tickets)[0];
  return { authorization: `Bearer ${ticket}` };
}
