// A real chess-server behind a proxy, and the site, for the tests of one file.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { Proxy } from "../../../clients/scenarios/proxy.js";
import { USUAL_TIMES } from "../backend/seats.js";
import { ChessServer } from "../launch/chess-server.js";
import { bundlePage, connect, Site } from "../launch/site.js";

export const folder = mkdtempSync(join(tmpdir(), "chess-site-"));
export const proxy = new Proxy(1);
/** The backend reads it at each visit, so a test can shorten its times. */
export const settings = { serviceUrl: await proxy.listen(), ...USUAL_TIMES };

const site = new Site();
export const origin = await site.listen("127.0.0.1", 0);
export const server = new ChessServer({ folder, listen: "127.0.0.1:0", origins: [origin], warn: console.error });
process.on("exit", () => void server.stop("SIGKILL"));
await server.start();
proxy.target = server.address;
const url = `http://${server.address}`;
/** With the backend's token. */
export const { games } = connect(url, server.token, { timeoutMs: 30_000 });
site.serve(connect(url, server.token), await bundlePage(), settings);

afterEach(() => {
  proxy.reset();
  Object.assign(settings, USUAL_TIMES);
});
after(async () => {
  site.close();
  proxy.close();
  await server.stop("SIGKILL");
  rmSync(folder, { recursive: true });
});

/** Plays moves with the backend's token, behind the pages' backs. */
export async function play(gameId: string, moves: string): Promise<void> {
  for (const text of moves.split(" ")) await games.move({ gameId, move: { text } });
}
