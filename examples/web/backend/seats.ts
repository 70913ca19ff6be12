// Starts games and hands out tickets. Who has a seat is kept in the game's labels, so the site needs no database,
// and any number of backends can serve it.

import { createHash } from "node:crypto";
import { type Client, type Game, Privilege, Refused, Ruleset, Seat } from "chessrules";
import { z } from "zod";

const SIDES = ["White", "Black"] as const;
const SEATS = { White: Seat.WHITE, Black: Seat.BLACK, Spectator: Seat.SPECTATOR };
/** These labels are private, and the service itself holds each ticket to them. */
const OCCUPANTS = { White: "ticket.white", Black: "ticket.black" };
/** A label that begins with a capital is public, so pages can show that a seat is open. */
const OPEN_SEAT = "OpenSeat";
/** A player can claim this much on every move, so it is small. */
const MAX_LAG_MS = 300;

export const USUAL_TIMES = { ticketSeconds: 3600, firstMoveSeconds: 600, leaveSeconds: 30 };
export type SeatSettings = typeof USUAL_TIMES & { serviceUrl: string };
type Side = (typeof SIDES)[number];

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

export function sidesOf({ gameId, labels }: Game, visitor: string): Side[] {
  const subject = digest(gameId, visitor);
  return SIDES.filter((side) => labels[OCCUPANTS[side]] === subject);
}

export class Seats {
  constructor(
    private readonly chess: Client,
    private readonly settings: SeatSettings,
  ) {}

  async start(visitor: string, { key, name, sides, ruleset, fen, clock }: z.infer<typeof NewGame>) {
    const gameId = digest("game", visitor, key);
    const labels: Record<string, string> = {};
    for (const side of SIDES) {
      const taken = { [side]: name, [OCCUPANTS[side]]: digest(gameId, visitor) };
      Object.assign(labels, sides.includes(side) ? taken : { [OPEN_SEAT]: side });
    }
    const times = clock && {
      clock: `${(clock.time / 60).toFixed(6)}+${clock.increment}`,
      // No clock runs until both sides have moved, which leaves time to send the link.
      firstMoveTimeMs: this.settings.firstMoveSeconds * 1000,
      leaveTimeMs: OPEN_SEAT in labels ? this.settings.leaveSeconds * 1000 : undefined,
      maxLagMs: MAX_LAG_MS,
    };
    await this.chess.start({ gameId, ruleset, fen, labels, ...times });
    return { gameId };
  }

  async visit(visitor: string, { gameId, name }: z.infer<typeof Visit>): Promise<Admission> {
    const sides = await this.seat(gameId, visitor, name);
    const lifetime = { seconds: BigInt(this.settings.ticketSeconds) };
    const tickets: Admission["tickets"] = {};
    for (const role of sides.length > 0 ? sides : (["Spectator"] as const)) {
      const may = role === "Spectator" ? [] : [Privilege.ABORT, Privilege.TAKEBACK];
      const request = { gameId, seat: SEATS[role], subject: digest(gameId, visitor), may, lifetime };
      tickets[role] = (await this.chess.games.createTicket(request)).ticket;
    }
    return { serviceUrl: this.settings.serviceUrl, tickets };
  }

  /** Gives the sides that this person has, or else the open one if nobody else gets it first. */
  private async seat(gameId: string, visitor: string, name: string): Promise<Side[]> {
    const { games } = this.chess;
    const subject = digest(gameId, visitor);
    const game = (await games.status({ gameId })).game as Game;
    const own = sidesOf(game, visitor);
    const open = SIDES.find((side) => game.labels[OPEN_SEAT] === side && !(OCCUPANTS[side] in game.labels));
    if (game.outcome) return own;
    try {
      for (const side of own.filter((side) => game.labels[side] !== name)) {
        await games.setLabels({ gameId, set: { [side]: name }, expect: { [OCCUPANTS[side]]: subject } });
      }
      if (own.length > 0 || !open) return own;
      const set = { [open]: name, [OCCUPANTS[open]]: subject };
      await games.setLabels({ gameId, set, remove: [OPEN_SEAT], expectAbsent: [OCCUPANTS[open]] });
      return [open];
    } catch (error) {
      // Someone else was quicker, on any backend, or this same person in another tab.
      if (error instanceof Refused && error.reason === "LABEL_MISMATCH") return this.seat(gameId, visitor, name);
      throw error;
    }
  }
}
