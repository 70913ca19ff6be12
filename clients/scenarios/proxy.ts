// Stands between a client and chess-server, as a reverse proxy would, and fails on request.

import { once } from "node:events";
import * as http from "node:http";
import * as http2 from "node:http2";
import type { AddressInfo, Socket } from "node:net";
import type { Readable, Writable } from "node:stream";

const BAD_GATEWAY = "<h1>Bad Gateway</h1>";

/** One call, in either version of HTTP. */
interface Exchange {
  /** The last part of its path, such as "Move". */
  method: string;
  headers: http.IncomingHttpHeaders;
  connection: object;
  outgoing: Writable;
  /** Answers with a proxy's own error page, which has no CORS headers, or breaks off a reply that has begun. */
  fail(): void;
  cut(): void;
  /** `onReply` gets the server's reply, and says whether it is passed on. */
  forward(onReply: (reply: Readable) => boolean): void;
}

export class Proxy {
  /** The service's address. */
  target = "";
  /** The method of each call. */
  readonly calls: string[] = [];
  /** By method, the headers of its last call. */
  readonly headers = new Map<string, http.IncomingHttpHeaders>();
  /** While set, every request gets a 502. */
  isDown = false;
  private readonly losses = new Map<string, number>();
  private readonly breaks = new Map<string, number>();
  private readonly holds = new Map<string, Promise<void>>();
  private readonly streams = new Map<Exchange, Readable>();
  private readonly connections = new Set<object>();
  private readonly hung = new WeakSet<object>();
  private readonly sockets = new Set<Socket>();
  private readonly server: http.Server | http2.Http2Server;

  constructor(version: 1 | 2) {
    this.server =
      version === 1
        ? http.createServer((incoming, outgoing) => void this.serve(this.inHttp1(incoming, outgoing)))
        : http2.createServer().on("stream", (stream, headers) => void this.serve(this.inHttp2(stream, headers)));
    this.server.on("connection", (socket: Socket) => {
      this.sockets.add(socket.setNoDelay().on("close", () => this.sockets.delete(socket)));
    });
  }

  /** How many calls of `Watch` and `WatchGames` are being answered. */
  get openStreams(): number {
    return this.streams.size;
  }

  count(method: string): number {
    return this.calls.filter((call) => call === method).length;
  }

  async listen(): Promise<string> {
    await once(this.server.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.server.address() as AddressInfo).port}`;
  }

  close(): void {
    this.server.close();
    for (const socket of this.sockets) socket.destroy();
  }

  reset(): void {
    this.calls.length = 0;
    this.isDown = false;
    this.losses.clear();
    this.holds.clear();
  }

  /** The next calls of this method reach the service, but their replies are lost. */
  loseReplies(method: string, count = 1): void {
    this.losses.set(method, count);
  }

  /** The next reply to this method breaks off once so many bytes of it have been passed on. */
  breakAfter(method: string, bytes: number): void {
    this.breaks.set(method, bytes);
  }

  /** Keeps calls of this method from the service, until the function that it returns is called. */
  hold(method: string): () => void {
    let release = (): void => {};
    this.holds.set(method, new Promise((resolve) => (release = resolve)));
    return release;
  }

  /** The streams that are open now stay open, and never send another byte. */
  silenceStreams(): void {
    for (const reply of this.streams.values()) reply.unpipe();
  }

  /** As `silenceStreams`, and no connection that has been used answers another call. */
  hangConnections(): void {
    this.silenceStreams();
    for (const connection of this.connections) this.hung.add(connection);
  }

  cutStreams(): void {
    for (const exchange of this.streams.keys()) exchange.cut();
  }

  /** Breaks every connection, with whatever is on it. */
  cutConnections(): void {
    for (const socket of this.sockets) socket.destroy();
  }

  private async serve(exchange: Exchange): Promise<void> {
    const { method, outgoing } = exchange;
    this.calls.push(method);
    this.headers.set(method, exchange.headers);
    this.connections.add(exchange.connection);
    outgoing.on("error", () => exchange.cut()).on("close", () => this.streams.delete(exchange));
    if (this.hung.has(exchange.connection)) return;
    if (this.isDown) return exchange.fail();
    await this.holds.get(method);
    if (outgoing.destroyed) return;

    exchange.forward((reply) => {
      const losses = this.losses.get(method) ?? 0;
      this.losses.set(method, Math.max(0, losses - 1));
      if (losses > 0) exchange.cut();
      else if (method.startsWith("Watch") && !outgoing.destroyed) this.streams.set(exchange, reply);
      this.breakIfDue(exchange, reply);
      return losses === 0 && !outgoing.destroyed;
    });
  }

  private breakIfDue(exchange: Exchange, reply: Readable): void {
    let bytesLeft = this.breaks.get(exchange.method) ?? Infinity;
    if (!this.breaks.delete(exchange.method)) return;
    reply.on("data", (data: Buffer) => {
      if (bytesLeft <= 0) exchange.cut();
      bytesLeft -= data.length;
    });
  }

  private inHttp1(incoming: http.IncomingMessage, outgoing: http.ServerResponse): Exchange {
    const url = new URL(incoming.url ?? "", `http://${this.target}`);
    const { method, headers } = incoming;
    const cut = (): void => void outgoing.destroy();
    const fail = (): void => (outgoing.headersSent ? cut() : void outgoing.writeHead(502).end(BAD_GATEWAY));
    const forward: Exchange["forward"] = (onReply) => {
      const upstream = http.request(url, { method, headers, agent: false }, (reply) => {
        reply.on("error", fail);
        if (!onReply(reply)) return;
        reply.pipe(outgoing.writeHead(reply.statusCode ?? 502, { ...reply.headers, connection: "keep-alive" }));
      });
      outgoing.on("close", () => upstream.destroy());
      incoming.pipe(upstream.on("error", fail));
    };
    const name = method === "OPTIONS" ? "preflight" : (url.pathname.split("/").at(-1) ?? "");
    return { method: name, headers, connection: incoming.socket, outgoing, fail, cut, forward };
  }

  private inHttp2(stream: http2.ServerHttp2Stream, headers: http2.IncomingHttpHeaders): Exchange {
    const cut = (): void => void stream.destroy(new Error("cut"));
    const fail = (): void => {
      if (stream.headersSent || stream.destroyed || stream.closed) return cut();
      stream.respond({ ":status": 502, "content-type": "text/html" });
      stream.resume().end(BAD_GATEWAY);
    };
    const forward: Exchange["forward"] = (onReply) => {
      const session = http2.connect(`http://${this.target}`).on("error", fail);
      const upstream = session.request(headers).on("error", fail);
      let trailers: http2.IncomingHttpHeaders | undefined;
      upstream.on("trailers", (received: http2.IncomingHttpHeaders) => (trailers = received));
      upstream.on("response", (reply) => {
        if (!onReply(upstream) || stream.closed) return;
        // An error can be all in the headers.
        if ("grpc-status" in reply) return stream.respond(reply, { endStream: true });
        stream.respond(reply, { waitForTrailers: true });
        upstream.pipe(stream.on("wantTrailers", () => (trailers ? stream.sendTrailers(trailers) : cut())));
      });
      upstream.on("close", () => stream.headersSent || fail());
      stream.on("close", () => session.destroy()).pipe(upstream);
    };
    const method = headers[":path"]?.split("/").at(-1) ?? "";
    return { method, headers, connection: stream.session ?? stream, outgoing: stream, fail, cut, forward };
  }
}
