// Puts the backend on a port, and connects it to a chess-server.

import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { fileURLToPath } from "node:url";
import { getRequestListener } from "@hono/node-server";
// This entry needs only HTTP/1.1, so it gets through any proxy that the pages do.
import { Client, type Options } from "chessrules/fetch";
import { build } from "esbuild";
import { createApp } from "../backend/app.js";
import { Lobby } from "../backend/lobby.js";
import { Seats, type SeatSettings } from "../backend/seats.js";

/** A page waits a little longer than this for the backend, and then asks again. */
const TIMEOUT_MS = 4000;

export function connect(url: string, token: string, options: Options = {}): Client {
  return new Client(url, { token, timeoutMs: TIMEOUT_MS, ...options });
}

/** It is kept in memory, so that a second start cannot change it under the first. */
export async function bundlePage(): Promise<string> {
  const entryPoints = [fileURLToPath(new URL("../page/main.ts", import.meta.url))];
  const { outputFiles } = await build({ entryPoints, bundle: true, minify: true, format: "esm", write: false });
  return outputFiles.map((file) => file.text).join("");
}

function answerWhileStarting(_: IncomingMessage, response: ServerResponse): void {
  const headers = { "content-type": "text/plain", "retry-after": "1", refresh: "1" };
  response.writeHead(503, headers).end("The site is starting.\n");
}

/** It listens first and serves later, because chess-server must be told the site's port. */
export class Site {
  private answer: (request: IncomingMessage, response: ServerResponse) => unknown = answerWhileStarting;
  private readonly http = createServer((request, response) => void this.answer(request, response));
  private readonly closing = new AbortController();

  /** Gives the site's origin. */
  async listen(host: string, port: number): Promise<string> {
    await once(this.http.listen(port, host), "listening").catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EADDRINUSE") throw error;
      throw new Error(`Port ${port} is in use. If the site is not running already, choose another with SITE_PORT.`);
    });
    return new URL(`http://${host}:${(this.http.address() as AddressInfo).port}`).origin;
  }

  serve(chess: Client, script: string, settings: SeatSettings): void {
    const lobby = new Lobby();
    void lobby.follow(chess, this.closing.signal);
    this.answer = getRequestListener(createApp(new Seats(chess, settings), lobby, script).fetch);
  }

  close(): void {
    this.closing.abort();
    this.http.close();
    this.http.closeAllConnections();
  }
}
