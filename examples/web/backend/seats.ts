// Starts games and hands out tickets. Who has a seat is kept in the game's labels, so the site needs no database.

import { createHash } from "node:crypto";
import type { Client } from "@connectrpc/connect";
import { z } from "zod";
import { type Game, type GameService, Privilege, Seat } from "../gen/chessrules/v1/game_service_pb.js";
import { Ruleset } from "../gen/chessrules/v1/types_pb.js";

const SIDES = ["White", "Black"] as const;
const SEATS = { White: Seat.WHITE, Black: Seat.BLACK, Spectator: Seat.SPECTATOR };
const OPEN = "open";
const CALL = { timeoutMs: 10_000 };
const seconds = (count: number) => ({ seconds: BigInt(count) });

const Name = z.string().regex(/^\P{Cc}{1,40}$/u);
export const Visit = z.object({ gameId: z.string(), name: Name });
export const NewGame = z.object({
  /** Random text from the page, which makes the request safe to repeat. */
  key: z.string().min(16),
  name: Name,
  sides: z.array(z.enum(SIDES)).min(1),
  ruleset: z.enum(Ruleset),
  fen: z.string(),
  clock: z.object({ time: z.int().min(1).max(10_800), increment: z.int().min(0).max(180) }).optional(),
});
export type Admission = { serviceUrl: string; tickets: Partial<Record<keyof typeof SEATS, string>> };

/** Everyone who watches can read a label, so it holds a hash of the visitor's cookie and never the cookie. */
function digest(...parts: string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 24);
}

export function hasOpenSeat(game: Game): boolean {
  return SIDES.some((side) => game.labels[`seat.${side}`] === OPEN);
}

export class Seats {
  /** The last visit under way to each game. */
  private readonly visits = new Map<string, Promise<unknown>>();

  constructor(
    private readonly games: Client<typeof GameService>,
    private readonly settings: { serviceUrl: string; ticketSeconds: number },
  ) {}

  async start(visitor: string, { key, name, sides, ruleset, fen, clock }: z.infer<typeof NewGame>) {
    const gameId = digest("game", visitor, key);
    const labels: Record<string, string> = { "seat.White": OPEN, "seat.Black": OPEN };
    for (const side of sides) Object.assign(labels, { [side]: name, [`seat.${side}`]: digest(gameId, visitor) });
    const stage = clock && { time: seconds(clock.time), increment: seconds(clock.increment) };
    // No clock runs until both sides have moved, which leaves time to send the link.
    const timeControl = stage && { stages: [stage], firstMoveTime: seconds(600) };
    await this.games.start({ gameId, ruleset, fen, timeControl, labels }, CALL);
    return { gameId };
  }

  async visit(visitor: string, { gameId, name }: z.infer<typeof Visit>): Promise<Admission> {
    // Visits to one game take turns, or two people could both find the seat open.
    const seat = () => this.seat(gameId, digest(gameId, visitor), name);
    const visit = (this.visits.get(gameId) ?? Promise.resolve()).then(seat, seat);
    this.visits.set(gameId, visit);
    const sides = await visit.finally(() => this.visits.get(gameId) === visit && this.visits.delete(gameId));

    const tickets: Admission["tickets"] = {};
    for (const role of sides.length > 0 ? sides : (["Spectator"] as const)) {
      const may = role === "Spectator" ? [] : [Privilege.ABORT, Privilege.TAKEBACK];
      const request = { gameId, seat: SEATS[role], may, lifetime: seconds(this.settings.ticketSeconds) };
      tickets[role] = (await this.games.createTicket(request, CALL)).ticket;
    }
    return { serviceUrl: this.settings.serviceUrl, tickets };
  }

  /** Gives the sides that this holder has, or else the open one if there is any. */
  private async seat(gameId: string, holder: string, name: string) {
    const { game } = await this.games.status({ gameId }, CALL);
    const heldBy = (value: string) => SIDES.filter((side) => game?.labels[`seat.${side}`] === value);
    if (game?.outcome) return heldBy(holder);
    const sides = heldBy(holder).length > 0 ? heldBy(holder) : heldBy(OPEN);
    for (const side of sides.filter((side) => game?.labels[side] !== name)) {
      await this.games.setLabels({ gameId, set: { [side]: name, [`seat.${side}`]: holder } }, CALL);
    }
    return sides;
  }
}
