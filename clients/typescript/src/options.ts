// What a caller can set, and what the library needs from Node or a browser.

import type { Transport } from "@connectrpc/connect";
import type { ChessError } from "./errors.js";

/** PEM: whom to trust in place of the usual authorities, and a certificate with its key for mutual TLS. */
export interface Tls {
  ca?: string;
  cert?: string;
  key?: string;
}

export type TicketSource = (signal: AbortSignal) => string | Promise<string>;

export interface Options {
  /** A token, or a ticket that is never renewed. */
  token?: string;
  /** Gives a new ticket. It is tried again after any error but `Refused`. */
  ticket?: TicketSource;
  /** In Node only. */
  tls?: Tls;
  /** For a call with all its retries: 30,000. */
  timeoutMs?: number;
  /** For one attempt: 5,000. It doubles after each attempt that runs out of it. */
  attemptTimeoutMs?: number;
  /** Gives more headers for each call, such as a `traceparent`. */
  headers?: () => Record<string, string>;
  /** Gets each failure that is followed by another attempt. */
  onRetry?: (error: ChessError) => void;
  /** Gets each failure that has no caller to be thrown to. By default it goes to `console.warn`. */
  onError?: (error: unknown) => void;
  /** Replaces gRPC in Node, or the Connect protocol in a browser. */
  transport?: (baseUrl: string) => Transport;
  /** In a browser, how many watches of all its tabs may have a stream: 3. The others poll. */
  maxStreams?: number;
}

export interface CallOptions {
  /** Ends the call, which then throws the signal's reason. */
  signal?: AbortSignal;
  timeoutMs?: number;
  /** Gets each failure that is followed by another attempt. */
  onRetry?: (error: ChessError) => void;
  /** Is called at the first answer after such failures. */
  onRecover?: () => void;
}

export interface Link {
  transport: Transport;
  close(): void;
}

/** The right to keep a stream open. */
export interface StreamPermit {
  /** Tells when it must be given up. */
  signal?: AbortSignal;
  release(): void;
}

export interface Platform {
  connect(baseUrl: string, tls: Tls | undefined): Link;
  /** Whether a request can be a stream. */
  canUpload: boolean;
  injectTrace(headers: Record<string, string>): void;
  takeStream(baseUrl: string, maxStreams: number): Promise<StreamPermit | undefined>;
  /** Waits for the next poll. It ends early when `signal` is aborted. */
  pauseBetweenPolls(signal: AbortSignal): Promise<void>;
}
