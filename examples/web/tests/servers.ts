// A real chess-server behind a proxy, and the site, for the tests of one file.

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { ChessServer } from "../launch/chess-server.js";
import { connect, Site } from "../launch/site.js";
import { Proxy } from "./proxy.js";

const HOUR_S = 3600;

export const folder = mkdtempSync(join(tmpdir(), "chess-site-"));
export const proxy = new Proxy();
/** The backend reads it at each visit, so a test can shorten the tickets. */
export const settings = { serviceUrl: await proxy.listen(), ticketSeconds: HOUR_S };

const site = new Site();
export const origin = await site.listen("127.0.0.1", 0);
export const server = new ChessServer({ folder, listen: "127.0.0.1:0", origins: [origin], warn: console.error });
process.on("exit", () => void server.stop("SIGKILL"));
await server.start();
proxy.target = server.address;
/** With the backend's token. */
export const games = connect(`http://${server.address}`, server.token);
site.serve(games, settings);

afterEach(() => {
  proxy.reset();
  settings.ticketSeconds = HOUR_S;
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
