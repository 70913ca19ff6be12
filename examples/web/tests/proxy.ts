// Stands between the browser and chess-server, as a site's reverse proxy would, and fails on request.

import { once } from "node:events";
import { createServer, type IncomingMessage, request, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";

export class Proxy {
  /** The service's address. */
  target = "";
  /** The last part of the path of each call, such as "Move". */
  readonly calls: string[] = [];
  /** While set, every request gets a proxy's own error page, which has no CORS headers. */
  isDown = false;
  /** Calls of this method reach the service, but their replies are lost. */
  losesRepliesTo: string | undefined;
  private readonly streams = new Map<ServerResponse, IncomingMessage>();
  private readonly holds = new Map<string, Promise<void>>();
  private readonly http = createServer((incoming, outgoing) => void this.forward(incoming, outgoing));

  get openStreams(): number {
    return this.streams.size;
  }

  async listen(): Promise<string> {
    await once(this.http.listen(0, "127.0.0.1"), "listening");
    return `http://127.0.0.1:${(this.http.address() as AddressInfo).port}`;
  }

  close(): void {
    this.http.close();
    this.http.closeAllConnections();
  }

  reset(): void {
    this.calls.length = 0;
    this.isDown = false;
    this.losesRepliesTo = undefined;
    this.holds.clear();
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

  cutStreams(): void {
    for (const outgoing of this.streams.keys()) outgoing.destroy();
  }

  private async forward(incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
    const url = new URL(incoming.url ?? "", `http://${this.target}`);
    const method = incoming.method === "OPTIONS" ? "preflight" : (url.pathname.split("/").at(-1) ?? "");
    const fail = (): void => {
      if (outgoing.headersSent) outgoing.destroy();
      else outgoing.writeHead(502, { "content-type": "text/html" }).end("<h1>Bad Gateway</h1>");
    };
    this.calls.push(method);
    if (this.isDown) return fail();
    await this.holds.get(method);

    const upstream = request(url, { method: incoming.method, headers: incoming.headers, agent: false }, (reply) => {
      if (method === this.losesRepliesTo) return void outgoing.destroy();
      outgoing.writeHead(reply.statusCode ?? 502, { ...reply.headers, connection: "keep-alive" });
      reply.on("error", fail).pipe(outgoing);
      if (method === "events" && !outgoing.destroyed) this.streams.set(outgoing, reply);
    });
    outgoing.on("close", () => {
      this.streams.delete(outgoing);
      upstream.destroy();
    });
    incoming.pipe(upstream.on("error", fail));
  }
}
