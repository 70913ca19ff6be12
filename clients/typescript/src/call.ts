// One call or stream, through all its attempts: deadlines, back-off, the next address and a new ticket.

import type { DescMessage, DescMethodStreaming, DescMethodUnary } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Connection } from "./connections.js";
import { ChessError, Closed, fromConnect, Refused, Unavailable } from "./errors.js";
import type { CallOptions } from "./options.js";
import type { Session } from "./session.js";
import { Stream } from "./stream.js";
import { jitter, pause } from "./waiting.js";

const FIRST_PAUSE_MS = 50;
const LONGEST_PAUSE_MS = 1000;
const SHORTEST_ATTEMPT_MS = 100;
const MOST_DOUBLINGS = 3;
/** After these the server has certainly changed nothing. */
const WITHOUT_EFFECT = ["OVERLOADED", "NO_TICKET", "TICKET_EXPIRED", "BAD_TOKEN"];

export class Call {
  /** Whether it reports a missed deadline and goes on, instead of giving up. */
  isEndless = false;
  mayHaveApplied = false;
  failures = 0;
  /** When the last unary attempt left, by `performance.now()`. */
  sentAt = 0;
  private readonly headers: Record<string, string>;
  private readonly timeoutMs: number;
  private deadline: number | undefined;
  private doublings = 0;
  private secret: string | undefined;
  /** The server's word on `secret`, until that has been replaced. */
  private refusal: Refused | undefined;
  private hadBadToken = false;

  constructor(
    readonly session: Session,
    private readonly options: CallOptions = {},
    isTraced = true,
  ) {
    this.headers = session.headers(isTraced);
    this.timeoutMs = options.timeoutMs ?? session.timeoutMs;
  }

  get attemptTimeoutMs(): number {
    return this.session.attemptTimeoutMs * 2 ** this.doublings;
  }

  /** A call that is not safe to repeat is only tried again if it has certainly had no effect. */
  async repeat<T>(attempt: () => Promise<T>, isSafe = true): Promise<T> {
    this.deadline = performance.now() + this.timeoutMs;
    for (;;) {
      try {
        const result = await attempt();
        this.noteProgress();
        return result;
      } catch (error) {
        await this.recover(error, isSafe);
      }
    }
  }

  /** Each attempt must go on where the last one stopped. The deadline counts from a failure. */
  async *resume<T>(attempt: () => AsyncGenerator<T, void>): AsyncGenerator<T, void> {
    for (;;) {
      try {
        for await (const item of attempt()) {
          this.noteProgress();
          yield item;
        }
        return;
      } catch (error) {
        await this.recover(error, true);
      }
    }
  }

  noteProgress(): void {
    if (this.failures > 0) this.options.onRecover?.();
    this.failures = this.doublings = 0;
    this.deadline = undefined;
    this.hadBadToken = false;
  }

  /** Makes one attempt. */
  async send<I extends DescMessage, O extends DescMessage>(
    method: DescMethodUnary<I, O>,
    request: MessageInitShape<I>,
  ): Promise<MessageShape<O>> {
    if (this.needsTicket()) await this.getTicket();
    const headers = this.authorize();
    const connection = this.session.connections.acquire();
    const scope = this.session.scope(this.options.signal);
    this.sentAt = performance.now();
    try {
      return (await connection.transport.unary(method, scope.signal, this.timeForAttempt(), headers, request)).message;
    } catch (caught) {
      throw this.judge(connection, fromConnect(caught, connection.address));
    } finally {
      scope.release();
      this.session.connections.release(connection);
    }
  }

  /** Makes one attempt at a stream, which must be closed. */
  async open<I extends DescMessage, O extends DescMessage>(
    method: DescMethodStreaming<I, O>,
    requests: Iterable<MessageInitShape<I>> | AsyncIterable<MessageInitShape<I>>,
  ): Promise<Stream<MessageShape<O>>> {
    if (this.needsTicket()) await this.getTicket();
    const headers = this.authorize();
    const connection = this.session.connections.acquire();
    const scope = this.session.scope(this.options.signal);
    async function* sent() {
      yield* requests;
    }
    async function* replies() {
      yield* (await connection.transport.stream(method, scope.signal, undefined, headers, sent())).message;
    }
    return new Stream(replies(), connection.address, {
      fail: (error) => this.judge(connection, error),
      close: () => {
        scope.abort();
        scope.release();
        this.session.connections.release(connection);
      },
    });
  }

  /** Runs a pause that the caller's signal and the client's closing cut short, and throws if they have. */
  async wait(pausing: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const scope = this.session.scope(this.options.signal);
    await pausing(scope.signal);
    scope.release();
    this.throwIfEnded();
  }

  timeForAttempt(): number {
    if (this.deadline === undefined || this.isEndless) return Math.ceil(this.attemptTimeoutMs);
    return Math.ceil(Math.min(this.attemptTimeoutMs, Math.max(this.deadline - performance.now(), SHORTEST_ATTEMPT_MS)));
  }

  private throwIfEnded(): void {
    this.options.signal?.throwIfAborted();
    if (this.session.isClosed) throw new Closed();
  }

  private needsTicket(): boolean {
    const { source, secret } = this.session.credentials;
    return source !== undefined && (secret === undefined || this.refusal !== undefined);
  }

  private async getTicket(): Promise<void> {
    this.throwIfEnded();
    await this.session.renewTicket(this.secret, this.timeForAttempt());
    if (this.refusal && this.session.credentials.secret === this.secret) throw this.refusal;
    this.refusal = undefined;
  }

  private authorize(): Headers {
    this.throwIfEnded();
    const headers = new Headers(this.headers);
    this.secret = this.session.credentials.secret;
    if (this.secret) headers.set("authorization", `Bearer ${this.secret}`);
    return headers;
  }

  private judge(connection: Connection, error: Error): Error {
    const { connections } = this.session;
    if (!(error instanceof Unavailable) || this.options.signal?.aborted) return error;
    // A move that the store has failed keeps its time of arrival only on the same server.
    const isWorthStaying = error.reason === "STORE_UNAVAILABLE" && this.failures === 0;
    const hasNoChoice = error.reason === "OVERLOADED" && connections.addresses.length === 1;
    if (!isWorthStaying && !hasNoChoice) connections.moveOn(connection);
    return error;
  }

  private wantsNewTicket(error: Refused): boolean {
    // Our own `refusal` comes back if the callback gave the same ticket again.
    if (!this.session.credentials.source || error === this.refusal) return false;
    return error.reason === "TICKET_EXPIRED" || (error.reason === "BAD_TOKEN" && !this.hadBadToken);
  }

  /** Waits for the next attempt, or throws the error if there is to be none. */
  private async recover(error: unknown, isSafe: boolean): Promise<void> {
    this.throwIfEnded();
    if (!(error instanceof ChessError)) throw error;
    const hadNoEffect = WITHOUT_EFFECT.includes(error.reason);
    if (error instanceof Refused && this.wantsNewTicket(error)) {
      this.refusal = error;
      this.hadBadToken ||= error.reason === "BAD_TOKEN";
    } else if (!(error instanceof Unavailable) || !(isSafe || hadNoEffect)) {
      throw error;
    }
    this.mayHaveApplied ||= !hadNoEffect;
    if (error.reason === "DEADLINE_EXCEEDED") this.doublings = Math.min(this.doublings + 1, MOST_DOUBLINGS);
    const rounds = Math.floor(this.failures++ / this.session.connections.addresses.length);
    if (error === this.refusal && this.failures === 1) return;

    const millis = jitter(Math.min(FIRST_PAUSE_MS * 2 ** rounds, LONGEST_PAUSE_MS), 0.5);
    const now = performance.now();
    this.deadline ??= now + this.timeoutMs;
    if (now + millis + SHORTEST_ATTEMPT_MS > this.deadline) {
      if (!this.isEndless) throw new Unavailable(error.reason, error.message, error.code, { cause: error.cause });
      this.deadline = undefined;
      this.session.onError(error);
    }
    this.session.onRetry?.(error);
    this.options.onRetry?.(error);
    await this.wait((signal) => pause(millis, signal));
  }
}
