// `npm start`: runs the site, with a chess-server of its own unless CHESS_SERVER names one.

import { fileURLToPath } from "node:url";
import { Seat } from "chessrules";
import { USUAL_TIMES } from "../backend/seats.js";
import { ChessServer } from "./chess-server.js";
import { bundlePage, connect, Site } from "./site.js";

const { env } = process;
const host = env.SITE_HOST ?? "127.0.0.1";
const port = Number(env.SITE_PORT ?? 8080);
const site = new Site();
let ownServer: ChessServer | undefined;

async function startOwnServer(origin: string): Promise<{ url: string; token: string }> {
  ownServer = new ChessServer({
    folder: env.SITE_DATA ?? fileURLToPath(new URL("../data", import.meta.url)),
    // A fixed port lets open pages find the server again after a restart.
    listen: `${host}:${port === 0 ? 0 : port + 1}`,
    // To a browser, localhost and 127.0.0.1 are different origins.
    origins: [env.SITE_ORIGIN ?? origin, origin.replace("127.0.0.1", "localhost")],
    warn: console.error,
  });
  await ownServer.start();
  return { url: `http://${ownServer.address}`, token: ownServer.token };
}

/** A page cannot tell a refused origin from a server that is down, so mistakes in the set-up are caught here. */
async function checkSetUp(url: string, token: string, origin: string): Promise<void> {
  try {
    const { games } = connect(url, token, { headers: () => ({ origin }) });
    await games.listGames({ pageSize: 1 });
    await games.createTicket({ gameId: "check", seat: Seat.SPECTATOR });
  } catch (error) {
    const needs = `--cors-origin ${origin}, --ticket-keys-file, and CHESS_TOKEN with the scopes read, write and tickets`;
    throw new Error(`${url}: ${(error as Error).message}\nThe site needs ${needs}.`, { cause: error });
  }
}

async function exit(status: number): Promise<never> {
  site.close();
  await ownServer?.stop();
  process.exit(status);
}

let isStopping = false;
function stop(): void {
  isStopping = true;
  void exit(0);
}
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
// npm passes on only the first two signals. When anything else ends it, this process gets a new parent.
const parent = process.ppid;
if (env.npm_lifecycle_event === "start") setInterval(() => process.ppid === parent || stop(), 200).unref();

try {
  const origin = await site.listen(host, port);
  const [script, { url, token }] = await Promise.all([
    bundlePage(),
    env.CHESS_SERVER
      ? { url: env.CHESS_SERVER.replace(/^(?!https?:)/, "http://"), token: env.CHESS_TOKEN ?? "" }
      : startOwnServer(origin),
  ]);
  await checkSetUp(url, token, env.SITE_ORIGIN ?? origin);
  site.serve(connect(url, token), script, { ...USUAL_TIMES, serviceUrl: env.SITE_SERVICE_URL ?? url });
  console.log(`Open ${env.SITE_ORIGIN ?? origin}. Its games are kept by the chess-server at ${url}.`);
  if (ownServer) {
    await ownServer.exited();
    if (!isStopping) throw new Error("chess-server has stopped.");
  }
} catch (error) {
  console.error((error as Error).message);
  await exit(1);
}
