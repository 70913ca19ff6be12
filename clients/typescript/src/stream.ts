// One attempt at a stream, whose reads have a time-out.

import { Code } from "@connectrpc/connect";
import { fromConnect, Unavailable } from "./errors.js";
import { TIMED_OUT, within } from "./waiting.js";

interface Owner {
  /** Learns of a failure, and gives it back. */
  fail(error: Error): Error;
  close(): void;
}

export class Stream<Reply> {
  private reading: Promise<IteratorResult<Reply, void>> | undefined;

  constructor(
    private readonly replies: AsyncIterator<Reply, void>,
    private readonly address: string,
    private readonly owner: Owner,
  ) {}

  /** Gives `undefined` at the end. After TIMED_OUT, which `interrupt` brings forward, it can be read again. */
  async read(timeoutMs: number, interrupt?: AbortSignal): Promise<Reply | undefined | typeof TIMED_OUT> {
    try {
      const result = await within((this.reading ??= this.replies.next()), timeoutMs, interrupt);
      if (result === TIMED_OUT) return result;
      this.reading = undefined;
      return result.done ? undefined : result.value;
    } catch (caught) {
      throw this.owner.fail(fromConnect(caught, this.address));
    }
  }

  /** As `read`, where silence means that the connection is dead. */
  async expect(timeoutMs: number): Promise<Reply | undefined> {
    const reply = await this.read(timeoutMs);
    if (reply === TIMED_OUT) throw this.abandon();
    return reply;
  }

  /** Gives up the stream's connection as dead. */
  abandon(): Error {
    const message = `${this.address}: the stream has fallen silent`;
    return this.owner.fail(new Unavailable("DEADLINE_EXCEEDED", message, Code.DeadlineExceeded));
  }

  /** Gives each message, and closes the stream. */
  async *all(timeoutMs: number): AsyncGenerator<Reply, void> {
    try {
      for (let reply; (reply = await this.expect(timeoutMs)) !== undefined;) yield reply;
    } finally {
      this.close();
    }
  }

  close(): void {
    this.owner.close();
  }
}
