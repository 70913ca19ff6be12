// Starts games and hands out tickets. Who has a seat is kept in the game's labels, so the site needs no database.

import { createHash } from "node:crypto";
import { type Client, Code, ConnectError } from "@connectrpc/connect";
import { z } from "zod";
import { type Game, type GameService, Privilege, Seat } from "../gen/chessrules/v1/game_service_pb.js";
import { Ruleset } from "../gen/chessrules/v1/types_pb.js";

const SIDES = ["White", "Black"] as const;
const SEATS = { White: Seat.WHITE, Black: Seat.BLACK, Spectator: Seat.SPECTATOR };
/** These labels are private, and the service itself holds each ticket to them. */
const OCCUPANTS = { White: "ticket.white", Black: "ticket.black" };
/** A label that begins with a capital is public, so pages can show that a seat is open. */
const OPEN_SEAT = "OpenSeat";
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

/** A subject is stored and logged, so it is a hash of the visitor's cookie and never the cookie. */
function digest(...parts: string[]): string {
  return createHash("sha256").update(JSON.stringify(parts)).digest("hex").slice(0, 24);
}

export function hasOpenSeat(game: Game): boolean {
  return OPEN_SEAT in game.labels;
}

export class Seats {
  constructor(
    private readonly games: Client<typeof GameService>,
    private readonly settings: { serviceUrl: string; ticketSeconds: number },
  ) {}

  async start(visitor: string, { key, name, sides, ruleset, fen, clock }: z.infer<typeof NewGame>) {
    const gameId = digest("game", visitor, key);
    const labels: Record<string, string> = {};
    for (const side of SIDES) {
      const taken = { [side]: name, [OCCUPANTS[side]]: digest(gameId, visitor) };
      Object.assign(labels, sides.includes(side) ? taken : { [OPEN_SEAT]: side });
    }
    const stage = clock && { time: seconds(clock.time), increment: seconds(clock.increment) };
    // No clock runs until both sides have moved, which leaves time to send the link.
    const timeControl = stage && { stages: [stage], firstMoveTime: seconds(600) };
    await this.games.start({ gameId, ruleset, fen, timeControl, labels }, CALL);
    return { gameId };
  }

  async visit(visitor: string, { gameId, name }: z.infer<typeof Visit>): Promise<Admission> {
    const subject = digest(gameId, visitor);
    const sides = await this.seat(gameId, subject, name);

    const tickets: Admission["tickets"] = {};
    for (const role of sides.length > 0 ? sides : (["Spectator"] as const)) {
      const may = role === "Spectator" ? [] : [Privilege.ABORT, Privilege.TAKEBACK];
      const request = { gameId, seat: SEATS[role], subject, may, lifetime: seconds(this.settings.ticketSeconds) };
      tickets[role] = (await this.games.createTicket(request, CALL)).ticket;
    }
    return { serviceUrl: this.settings.serviceUrl, tickets };
  }

  /** Gives the sides that this person has, or else the open one if nobody else gets it first. */
  private async seat(gameId: string, subject: string, name: string): Promise<(typeof SIDES)[number][]> {
    const { game } = await this.games.status({ gameId }, CALL);
    const labels = game?.labels ?? {};
    const own = SIDES.filter((side) => labels[OCCUPANTS[side]] === subject);
    if (game?.outcome) return own;
    for (const side of own.filter((side) => labels[side] !== name)) {
      await this.games.setLabels({ gameId, set: { [side]: name } }, CALL);
    }
    const open = SIDES.find((side) => labels[OPEN_SEAT] === side && !(OCCUPANTS[side] in labels));
    if (own.length > 0 || !open) return own;

    const set = { [open]: name, [OCCUPANTS[open]]: subject };
    try {
      await this.games.setLabels({ gameId, set, remove: [OPEN_SEAT], expectAbsent: [OCCUPANTS[open]] }, CALL);
      return [open];
    } catch (error) {
      // Someone else was quicker, or this same person in another tab.
      if (ConnectError.from(error).code === Code.Aborted) return this.seat(gameId, subject, name);
      throw error;
    }
  }
}
