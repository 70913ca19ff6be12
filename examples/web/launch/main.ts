// `npm start`: runs the site, with a chess-server of its own unless CHESS_SERVER names one.

import { fileURLToPath } from "node:url";
import { ConnectError } from "@connectrpc/connect";
import { Seat } from "../gen/chessrules/v1/game_service_pb.js";
import { ChessServer } from "./chess-server.js";
import { connect, Site } from "./site.js";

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
async function checkSetUp(games: ReturnType<typeof connect>, url: string, origin: string): Promise<void> {
  const options = { headers: { origin }, timeoutMs: 10_000 };
  try {
    await games.listGames({ pageSize: 1 }, options);
    await games.createTicket({ gameId: "check", seat: Seat.SPECTATOR }, options);
  } catch (error) {
    const needs = `--cors-origin ${origin}, --ticket-keys-file, and CHESS_TOKEN with the scopes read, write and tickets`;
    throw new Error(`${url}: ${ConnectError.from(error).rawMessage}\nThe site needs ${needs}.`, { cause: error });
  }
}

async function exit(status: number): Promise<never> {
  site.close();
  await ownServer?.stop();
  process.exit(status);
}

let isStopping = false;
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
  process.on(signal, () => {
    isStopping = true;
    void exit(0);
  });
}

try {
  const origin = await site.listen(host, port);
  const { url, token } = env.CHESS_SERVER
    ? { url: env.CHESS_SERVER.replace(/^(?!https?:)/, "http://"), token: env.CHESS_TOKEN ?? "" }
    : await startOwnServer(origin);
  const games = connect(url, token);
  await checkSetUp(games, url, env.SITE_ORIGIN ?? origin);
  site.serve(games, { serviceUrl: env.SITE_SERVICE_URL ?? url, ticketSeconds: 3600 });
  console.log(`Open ${env.SITE_ORIGIN ?? origin}. Its games are kept by the chess-server at ${url}.`);
  if (ownServer) {
    await ownServer.exited();
    if (!isStopping) throw new Error("chess-server has stopped.");
  }
} catch (error) {
  console.error((error as Error).message);
  await exit(1);
}
