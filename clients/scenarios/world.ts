// What one scenario has to itself: a server, a proxy before it, and clients of the library under test.

import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { PlayedMove, Seat } from "chessrules";
import type { Library, RemoteClient, RemoteGame, RemoteOptions, RemoteStream } from "./library.js";
import { Proxy } from "./proxy.js";
import { Server, TOKEN } from "./server.js";

export type Scenarios = Record<string, (world: World) => Promise<void>>;

export class World {
  readonly folder = mkdtempSync(join(tmpdir(), "chess-scenario-"));
  readonly server = new Server(this.folder);
  readonly proxy: Proxy;
  /** The site that gives out tickets. */
  readonly backend = { isDown: false, ticketSeconds: 3600, tickets: 0 };
  private proxyUrl = "";
  private readonly cleanUps: (() => unknown)[] = [];

  constructor(readonly library: Library) {
    this.proxy = new Proxy(library.kind.isBrowser ? 1 : 2);
  }

  async open(): Promise<void> {
    await this.server.start();
    this.proxy.target = this.server.address;
    this.proxyUrl = await this.proxy.listen();
  }

  async close(): Promise<void> {
    for (const cleanUp of this.cleanUps.reverse()) await cleanUp();
    this.proxy.close();
    await this.server.stop();
    rmSync(this.folder, { recursive: true });
  }

  /** By default it has a token, and goes through the proxy. */
  async client(options: RemoteOptions = {}, address: string | string[] = this.proxyUrl): Promise<RemoteClient> {
    const token = options.ticketUrl ? undefined : TOKEN;
    const client = await this.library.connect(address, { token, attemptTimeoutMs: 20_000, ...options });
    this.cleanUps.push(() => client.close());
    return client;
  }

  /** A client whose tickets come from the backend. */
  async holder(gameId: string, seat: Seat, subject = ""): Promise<RemoteClient> {
    const http = createServer((_, response) => {
      if (this.backend.isDown) return void response.writeHead(502).end();
      this.backend.tickets++;
      const lifetime = { seconds: BigInt(this.backend.ticketSeconds) };
      this.server.games.createTicket({ gameId, seat, subject, lifetime }).then(
        ({ ticket }) => response.end(ticket),
        () => response.writeHead(503).end(),
      );
    });
    await once(http.listen(0, "127.0.0.1"), "listening");
    this.cleanUps.push(() => http.close().closeAllConnections());
    return this.client({ ticketUrl: `http://127.0.0.1:${(http.address() as AddressInfo).port}` });
  }

  /** Another server on the same store. */
  async replica(flags: string[] = []): Promise<Server> {
    const replica = new Server(this.folder, flags);
    this.cleanUps.push(() => replica.stop());
    await replica.start();
    return replica;
  }
}

export function sans(moves: readonly PlayedMove[]): string {
  return moves.map(({ san }) => san).join(" ");
}

export async function all<Item>(stream: Pick<RemoteStream<Item>, "next">) {
  const items = [];
  for (let item; (item = await stream.next());) items.push(item);
  return items;
}

/** Opens a watch, and takes the state that it begins with. Each step then gives a line such as "3: e4 e5". */
export async function watching(game: RemoteGame, options: { pastEnd?: boolean } = {}): Promise<() => Promise<string>> {
  const states = await game.watch(options);
  await states.next();
  return async () => {
    const state = await states.next();
    return state ? `${state.revision}: ${sans(await game.moves())}`.trim() : "closed";
  };
}
