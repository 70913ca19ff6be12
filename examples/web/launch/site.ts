// Puts the backend on a port, and connects it to a chess-server.

import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { createClient, type Interceptor } from "@connectrpc/connect";
import { createConnectTransport } from "@connectrpc/connect-node";
import { getRequestListener } from "@hono/node-server";
import { createApp } from "../backend/app.js";
import { Lobby } from "../backend/lobby.js";
import { Seats } from "../backend/seats.js";
import { GameService } from "../gen/chessrules/v1/game_service_pb.js";

export function connect(baseUrl: string, token: string) {
  const authorize: Interceptor = (next) => (request) => {
    request.header.set("authorization", `Bearer ${token}`);
    return next(request);
  };
  return createClient(GameService, createConnectTransport({ baseUrl, httpVersion: "1.1", interceptors: [authorize] }));
}

/** It listens first and serves later, because chess-server must be told the site's port. */
export class Site {
  private readonly http = createServer();
  private readonly closing = new AbortController();

  /** Gives the site's origin. */
  async listen(host: string, port: number): Promise<string> {
    await once(this.http.listen(port, host), "listening");
    return new URL(`http://${host}:${(this.http.address() as AddressInfo).port}`).origin;
  }

  serve(games: ReturnType<typeof connect>, settings: ConstructorParameters<typeof Seats>[1]): void {
    const lobby = new Lobby();
    void lobby.follow(games, this.closing.signal);
    const listener = getRequestListener(createApp(new Seats(games, settings), lobby).fetch);
    this.http.on("request", (request, response) => void listener(request, response));
  }

  close(): void {
    this.closing.abort();
    this.http.close();
    this.http.closeAllConnections();
  }
}
