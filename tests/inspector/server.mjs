// A real chess-server on a loopback port, and calls to it in JSON.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";

export const TOKEN = "token-of-the-backend";
const SECRET = "a-secret-of-exactly-thirty-two-b";
const folder = mkdtempSync(join(tmpdir(), "inspector-"));
process.on("exit", () => rmSync(folder, { recursive: true }));

/** The flags of a server that wants tokens and takes tickets, and keeps its games in a file of this name. */
export function guarded(store) {
  const [tokens, keys] = [join(folder, "tokens"), join(folder, "keys")];
  writeFileSync(tokens, `lobby rules,read,write,admin ${TOKEN}\nreader read only-reads\nwriter write only-writes\n`);
  writeFileSync(keys, `first ${SECRET}\n`);
  return ["--tokens-file", tokens, "--ticket-keys-file", keys, "--store", join(folder, store)];
}

export function ticket(game, seat, claims = {}) {
  const header = { alg: "HS256", kid: "first" };
  const body = { aud: "chessrules", game, seat, exp: Date.now() / 1000 + 600, ...claims };
  const message = [header, body].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
  return `${message}.${createHmac("sha256", SECRET).update(message).digest("base64url")}`;
}

export class Server {
  static async start(flags = []) {
    const server = Object.assign(new Server(), { flags, address: "127.0.0.1:0" });
    await server.resume();
    return server;
  }

  async resume() {
    const env = { CHESS_STORE: "memory", CHESS_LISTEN: this.address };
    this.process = spawn(process.env.CHESS_SERVER_BIN, this.flags, { env, stdio: ["ignore", "ignore", "pipe"] });
    for await (const line of createInterface(this.process.stderr)) {
      if (!line.includes('"listening"')) continue;
      this.address = JSON.parse(line).address;
      this.origin = `http://${this.address}`;
      return void setImmediate(() => this.process.stderr.resume());
    }
    throw new Error("the server did not start");
  }

  async kill() {
    if (this.process.kill("SIGKILL")) await once(this.process, "exit");
  }

  /** Gives the reply, or the error. */
  async attempt(method, request, bearer = TOKEN) {
    const headers = { "content-type": "application/json", authorization: `Bearer ${bearer}` };
    const url = `${this.origin}/chessrules.v1.GameService/${method}`;
    return (await fetch(url, { method: "POST", headers, body: JSON.stringify(request) })).json();
  }

  async call(method, request, bearer) {
    const reply = await this.attempt(method, request, bearer);
    assert.equal(reply.code, undefined, reply.message);
    return reply;
  }

  async play(gameId, moves, bearer) {
    for (const text of moves.split(" ")) await this.call("Move", { gameId, move: { text } }, bearer);
  }
}
