// A real chess-server on an SQLite file, which a scenario can stop, kill, back up and restore.

import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { GameService } from "chessrules";

export const TOKEN = "0123456789abcdef".repeat(4);
const PROGRAM = process.env.CHESS_SERVER_BIN ?? "../../target/debug/chess-server";

const authorize: Interceptor = (next) => (request) => {
  request.header.set("authorization", `Bearer ${TOKEN}`);
  return next(request);
};

export class Server {
  address = "127.0.0.1:0";
  private child: ChildProcess | undefined;
  private readonly store: string;

  /** Servers of one folder are replicas. */
  constructor(
    private readonly folder: string,
    private readonly flags: string[] = [],
  ) {
    this.store = join(folder, "store");
    mkdirSync(this.store, { recursive: true });
    writeFileSync(join(folder, "tokens"), `test rules,read,write,admin,tickets ${TOKEN}\n`, { mode: 0o600 });
    writeFileSync(join(folder, "keys"), `first ${"k".repeat(64)}\n`, { mode: 0o600 });
  }

  /** A plain stub, which calls the server behind the library's back. */
  get games() {
    const baseUrl = `http://${this.address}`;
    return createClient(
      GameService,
      createConnectTransport({ baseUrl, httpVersion: "1.1", nodeOptions: { agent: false }, interceptors: [authorize] }),
    );
  }

  async play(gameId: string, moves: string): Promise<void> {
    for (const text of moves.split(" ")) await this.games.move({ gameId, move: { text } });
  }

  async movesOf(gameId: string): Promise<string> {
    return (await this.games.status({ gameId, includeMoves: true })).moves.map(({ san }) => san).join(" ");
  }

  /** After `stop`, it comes back at the same address. */
  async start(): Promise<void> {
    const flags = [
      ...[`--listen=${this.address}`, `--store=${this.store}/games.db`, "--log-format=json", "--threads=1"],
      ...[`--tokens-file=${this.folder}/tokens`, `--ticket-keys-file=${this.folder}/keys`, ...this.flags],
    ];
    const child = (this.child = spawn(PROGRAM, flags, { env: { ...process.env, RUST_LOG: "info" } }));
    let last = "";
    this.address = await new Promise((resolve, reject) => {
      child.on("error", reject).on("close", () => reject(new Error(`chess-server has stopped: ${last}`)));
      createInterface(child.stderr).on("line", (line) => {
        last = line;
        if (line.includes('"listening"')) resolve((JSON.parse(line) as { address: string }).address);
      });
    });
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    if (this.child?.kill(signal)) await once(this.child, "exit");
  }

  /** Gives the function that restores the backup. Both restart the server. */
  async backUp(): Promise<() => Promise<void>> {
    const backup = join(this.folder, "backup");
    const replace = async (to: string, from: string): Promise<void> => {
      await this.stop();
      rmSync(to, { recursive: true, force: true });
      cpSync(from, to, { recursive: true });
      await this.start();
    };
    await replace(backup, this.store);
    return () => replace(this.store, backup);
  }
}
