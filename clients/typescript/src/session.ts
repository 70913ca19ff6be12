// What all the calls of one client share.

import { readAddress } from "./addresses.js";
import { Connections } from "./connections.js";
import { Credentials } from "./credentials.js";
import { type ChessError, Closed } from "./errors.js";
import type { Options, Platform } from "./options.js";
import { ServerTime } from "./server-time.js";

const HOUR_MS = 3_600_000;

/** An AbortController that also follows the client's closing and the caller's signal, until it is released. */
export interface Scope {
  signal: AbortSignal;
  abort(): void;
  release(): void;
}

export class Session {
  readonly timeoutMs: number;
  readonly attemptTimeoutMs: number;
  readonly maxStreams: number;
  readonly onRetry: ((error: ChessError) => void) | undefined;
  readonly onError: (error: unknown) => void;
  readonly serverTime = new ServerTime();
  readonly credentials: Credentials;
  readonly connections: Connections;
  /** By game, the last `SetLabels` or `Relay` that was sent, while it is under way. */
  readonly latestEdits = new Map<string, object>();
  isClosed = false;
  private readonly moreHeaders: Options["headers"];
  private readonly scopes = new Set<AbortController>();
  private readonly lifetime = this.scope();
  private isRenewing = false;

  constructor(
    readonly platform: Platform,
    address: string | readonly string[],
    options: Options,
  ) {
    this.timeoutMs = options.timeoutMs ?? 30_000;
    this.attemptTimeoutMs = options.attemptTimeoutMs ?? 5000;
    if (!(this.timeoutMs > 0 && this.attemptTimeoutMs > 0 && this.attemptTimeoutMs <= HOUR_MS)) {
      throw new RangeError("`timeoutMs` must be more than 0, and `attemptTimeoutMs` from there to an hour");
    }
    this.maxStreams = options.maxStreams ?? 3;
    this.onRetry = options.onRetry;
    this.onError = options.onError ?? ((error) => console.warn("chessrules:", error));
    this.moreHeaders = options.headers;
    this.credentials = new Credentials(options, this.serverTime);

    const { tls, transport } = options;
    if ((tls?.cert === undefined) !== (tls?.key === undefined)) {
      throw new TypeError("give both `cert` and `key`, or neither");
    }
    const hasSecret = options.token !== undefined || options.ticket !== undefined;
    const addresses = [address].flat().map((text) => readAddress(text, tls !== undefined, hasSecret));
    if (addresses.length === 0) throw new TypeError("give at least one address");
    this.connections = new Connections(addresses, (baseUrl) =>
      transport ? { transport: transport(baseUrl), close: () => {} } : platform.connect(baseUrl, tls),
    );
  }

  /** The caller's trace context, and their own headers. */
  headers(isTraced: boolean): Record<string, string> {
    const headers = {};
    if (isTraced) this.platform.injectTrace(headers);
    return Object.assign(headers, this.moreHeaders?.());
  }

  /** `AbortSignal.any` would do, but Node 20 never frees what it joins to a signal that lives long. */
  scope(outer?: AbortSignal): Scope {
    const controller = new AbortController();
    const abort = (): void => controller.abort();
    if (this.isClosed || outer?.aborted) abort();
    outer?.addEventListener("abort", abort);
    this.scopes.add(controller);
    const release = (): void => {
      outer?.removeEventListener("abort", abort);
      this.scopes.delete(controller);
    };
    return { signal: controller.signal, abort, release };
  }

  async renewTicket(old: string | undefined, timeoutMs: number): Promise<void> {
    const { signal } = this.lifetime;
    await this.credentials.replace(old, timeoutMs, signal);
    if (this.isRenewing) return;
    this.isRenewing = true;
    this.spawn(this.credentials.keepRenewing(this.attemptTimeoutMs, signal, this.onError));
  }

  spawn(job: Promise<void>): void {
    job.catch((error) => error instanceof Closed || this.onError(error));
  }

  close(): void {
    this.isClosed = true;
    for (const controller of this.scopes) controller.abort();
    this.connections.close();
  }
}
