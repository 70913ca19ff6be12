// What a call shows the server: a token, or a ticket that is renewed before it expires.

import { Code } from "@connectrpc/connect";
import { Refused, Unavailable } from "./errors.js";
import type { Options, TicketSource } from "./options.js";
import type { ServerTime } from "./server-time.js";
import { pause, TIMED_OUT, within } from "./waiting.js";

const RENEWAL_SHARE = 2 / 3;
const CHECK_MS = 1000;
const LONGEST_PAUSE_MS = 30_000;

interface Claims {
  exp?: number;
  delay?: number;
  seat?: string;
}

/** A ticket's claims, unverified. A token has none. */
function claimsOf(secret: string): Claims {
  const payload = (secret.split(".")[1] ?? "").replaceAll("-", "+").replaceAll("_", "/");
  try {
    return { ...(JSON.parse(atob(payload)) as Claims) };
  } catch {
    return {};
  }
}

async function ask(source: TicketSource, timeoutMs: number, closed: AbortSignal): Promise<unknown> {
  const giveUp = new AbortController();
  try {
    const ticket = await within(Promise.resolve(source(giveUp.signal)), timeoutMs, closed);
    if (ticket !== TIMED_OUT) return ticket;
    giveUp.abort();
    throw new Error("it took too long");
  } catch (cause) {
    if (cause instanceof Refused) throw cause;
    throw new Unavailable("NO_TICKET", `the ticket callback failed: ${String(cause)}`, Code.Unavailable, { cause });
  }
}

export class Credentials {
  readonly source: TicketSource | undefined;
  claims: Claims = {};
  // It is private at run time too, so that logging a client does not show it.
  #secret: string | undefined;
  private takenAt = 0;
  private renewal: Promise<void> | undefined;

  constructor(
    { token, ticket }: Options,
    private readonly serverTime: ServerTime,
  ) {
    if (token !== undefined && ticket !== undefined) throw new TypeError("give `token` or `ticket`, not both");
    if (ticket !== undefined && typeof ticket !== "function") {
      throw new TypeError("`ticket` is a function that gives a new ticket; pass a fixed one as `token`");
    }
    this.source = ticket;
    if (token !== undefined) this.take(token);
  }

  get secret(): string | undefined {
    return this.#secret;
  }

  /** Asks for a new ticket, unless another call has replaced `old` meanwhile. */
  async replace(old: string | undefined, timeoutMs: number, closed: AbortSignal): Promise<void> {
    if (!this.source || this.#secret !== old) return;
    this.renewal ??= ask(this.source, timeoutMs, closed)
      .then((ticket) => this.take(ticket))
      .finally(() => (this.renewal = undefined));
    await this.renewal;
  }

  async keepRenewing(timeoutMs: number, closed: AbortSignal, report: (error: unknown) => void): Promise<void> {
    let pauseMs = CHECK_MS;
    while (!closed.aborted) {
      const wait = this.millisUntilRenewal();
      if (wait > 0) {
        pauseMs = CHECK_MS;
        await pause(Math.min(wait, CHECK_MS), closed, true);
        continue;
      }
      try {
        await this.replace(this.#secret, timeoutMs, closed);
      } catch (error) {
        if (!closed.aborted) report(error);
        await pause(pauseMs, closed, true);
        pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS);
      }
    }
  }

  private take(secret: unknown): void {
    if (typeof secret !== "string" || !/^[!-~]+$/.test(secret.trim())) {
      throw new TypeError("a token or ticket is a string of printable ASCII, with no space in it");
    }
    this.#secret = secret.trim();
    this.claims = claimsOf(this.#secret);
    this.takenAt = performance.now();
  }

  private millisUntilRenewal(): number {
    const { exp, delay } = this.claims;
    const { offset } = this.serverTime;
    // A delayed spectator is told a time that is behind by the delay.
    const trueOffset = offset === undefined ? Date.now() - performance.now() : offset + (delay ?? 0) * 1000;
    const lifetime = (exp ?? Infinity) * 1000 - trueOffset - this.takenAt;
    // Only a wrong clock makes a new ticket look expired. The server will say when it is.
    if (!(lifetime > 0)) return Infinity;
    return this.takenAt + Math.max(lifetime * RENEWAL_SHARE, CHECK_MS / 2) - performance.now();
  }
}
