// A library in a process of its own, which the scenarios call as if it were the TypeScript one.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import type { Client, Game, GameHandle, Listing, Options } from "chessrules";
import { type Answer, type Command, decode, encode } from "./drivers/wire.js";

export interface RemoteStream<Item> {
  /** Gives nothing at the end. */
  next(): Promise<(Item extends Listing ? Omit<Item, "games"> & { games: Record<string, Game> } : Item) | undefined>;
  return(): Promise<void>;
}

type Result<T> = T extends GameHandle ? RemoteGame : T extends AsyncGenerator<infer Item> ? RemoteStream<Item> : T;

/** Each method gives a promise, and each property is read by calling it. */
type Remote<T> = {
  [Name in keyof T]: T[Name] extends (...args: infer Args) => infer Returned
    ? (...args: Args) => Promise<Result<Awaited<Returned>>>
    : () => Promise<T[Name]>;
};

export type RemoteGame = Remote<GameHandle>;
/** The driver keeps the reasons that `onRetry` and `onError` were given. */
export type RemoteClient = Remote<Omit<Client, "games" | "rules"> & { retries: string[]; errors: string[] }> & {
  games: Remote<Client["games"]>;
  rules: Remote<Client["rules"]>;
};
export type RemoteOptions = Pick<Options, "token" | "tls" | "timeoutMs" | "attemptTimeoutMs"> & {
  /** The ticket callback fetches this. */
  ticketUrl?: string;
  headers?: Record<string, string>;
};

export interface Kind {
  name: string;
  command: string[];
  /** The browser's entry speaks Connect over HTTP/1.1, and cannot upload, choose certificates or use OpenTelemetry. */
  isBrowser?: boolean;
}

/** In every scenario, the library's machine has a wrong clock. */
const A_DAY_FAST = ["-m", "--exclude-monotonic", "-f", "+1d"];
const PYTHON = [process.env.PYTHON ?? "python3", "-W", "error", "drivers/driver.py"];
const NODE = [process.execPath, "--import", "tsx", "drivers/driver.ts"];
export const KINDS: Kind[] = [
  { name: "Python", command: [...PYTHON, "Client"] },
  { name: "asyncio", command: [...PYTHON, "AsyncClient"] },
  { name: "Node", command: [...NODE, "chessrules"] },
  { name: "fetch", command: [...NODE, "chessrules/fetch"], isBrowser: true },
];

export class Library {
  private readonly child;
  private readonly waiting = new Map<number, (answer: Answer) => void>();
  private lastId = 0;
  private traceId: string | undefined;
  private complaints = "";

  constructor(readonly kind: Kind) {
    this.child = spawn("faketime", [...A_DAY_FAST, ...kind.command], {
      env: { ...process.env, GRPC_VERBOSITY: "NONE" },
    });
    this.child.stderr.on("data", (text) => (this.complaints += String(text)));
    createInterface(this.child.stdout).on("line", (line) => {
      const answer = decode(line) as Answer;
      this.waiting.get(answer.id)?.(answer);
      this.waiting.delete(answer.id);
    });
    this.child.on("close", () => {
      for (const [id, settle] of this.waiting) settle({ id, error: { name: "Exit", message: this.complaints } });
    });
  }

  connect(address: string | string[], options: RemoteOptions): Promise<RemoteClient> {
    return this.ask({ path: [], args: [address, options] }) as Promise<RemoteClient>;
  }

  /** The driver makes the call within that trace. */
  inTrace<T>(traceId: string, call: () => Promise<T>): Promise<T> {
    this.traceId = traceId;
    const result = call();
    this.traceId = undefined;
    return result;
  }

  /** Ends its input. It must then exit by itself, having written no warning. */
  async finish(patienceMs: number): Promise<{ status: unknown; complaints: string }> {
    const timer = setTimeout(() => this.child.kill("SIGKILL"), patienceMs);
    this.child.stdin.end();
    if (this.child.exitCode === null) await once(this.child, "close");
    clearTimeout(timer);
    return { status: this.child.exitCode, complaints: this.complaints };
  }

  private async ask(command: Omit<Command, "id">): Promise<unknown> {
    const id = ++this.lastId;
    this.child.stdin.write(`${encode({ id, traceId: this.traceId, ...command })}\n`);
    const { value, error } = await new Promise<Answer>((resolve) => this.waiting.set(id, resolve));
    if (error) throw Object.assign(new Error(error.message), error);
    const target = (value as { $held?: number } | undefined)?.$held;
    return target === undefined ? value : this.remote(target, []);
  }

  private remote(target: number, path: string[]): unknown {
    const portable = (arg: unknown): unknown =>
      typeof arg === "function" ? { $source: (arg as () => unknown)() } : arg;
    return new Proxy(() => {}, {
      get: (_, name: string) => (name === "then" ? undefined : this.remote(target, [...path, name])),
      apply: (_, __, args: unknown[]) => this.ask({ target, path, args: args.map(portable) }),
    });
  }
}
