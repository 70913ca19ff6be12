// The site's routes. Only the backend has a token, and no move passes through it.

import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { Code, ConnectError } from "@connectrpc/connect";
import { serveStatic } from "@hono/node-server/serve-static";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { csrf } from "hono/csrf";
import { secureHeaders } from "hono/secure-headers";
import { streamSSE } from "hono/streaming";
import { ZodError } from "zod";
import type { Lobby } from "./lobby.js";
import { NewGame, type Seats, Visit } from "./seats.js";

const PUBLIC = fileURLToPath(new URL("../public", import.meta.url));
// With `Strict`, a link from another site would arrive without the cookie, and a new one would replace it.
const COOKIE = { httpOnly: true, sameSite: "Lax", maxAge: 365 * 24 * 3600 } as const;

export function createApp(seats: Seats, lobby: Lobby) {
  const app = new Hono<{ Variables: { visitor: string } }>();
  app.use(secureHeaders({ contentSecurityPolicy: { scriptSrc: ["'self'"] } }), csrf(), bodyLimit({ maxSize: 4096 }));

  // A random cookie stands in for an account. A real site would use its signed-in user.
  app.get("/", (c, next) => {
    setCookie(c, "visitor", getCookie(c, "visitor") ?? randomUUID(), COOKIE);
    c.header("cache-control", "private, no-cache");
    return next();
  });
  app.post("/api/*", async (c, next) => {
    const visitor = getCookie(c, "visitor");
    if (!visitor) return c.json({ reason: "NO_COOKIE" }, 400);
    c.set("visitor", visitor);
    await next();
  });

  app.post("/api/start", async (c) => c.json(await seats.start(c.var.visitor, NewGame.parse(await c.req.json()))));
  app.post("/api/visit", async (c) => c.json(await seats.visit(c.var.visitor, Visit.parse(await c.req.json()))));
  app.get("/api/lobby", (c) => c.body(lobby.json(), 200, { "content-type": "application/json" }));
  app.get("/api/lobby/events", (c) =>
    streamSSE(c, async (stream) => {
      // Each event is the whole lobby, so a slow reader skips some and nothing piles up.
      while (!stream.aborted) {
        const changed = lobby.nextChange();
        await stream.writeSSE({ data: lobby.json() });
        await Promise.all([changed, stream.sleep(250)]);
      }
    }),
  );
  app.get("*", serveStatic({ root: PUBLIC }));

  return app.onError((error, c) => {
    if ("getResponse" in error) return error.getResponse();
    if (error instanceof ZodError || error instanceof SyntaxError) return c.json({ reason: "INVALID_FIELD" }, 400);
    const { code, metadata, rawMessage } = ConnectError.from(error);
    if (code === Code.NotFound || code === Code.InvalidArgument || code === Code.AlreadyExists) {
      return c.json({ reason: metadata.get("chess-reason"), message: rawMessage }, 400);
    }
    console.error(`${c.req.path}: ${error.message}`);
    return c.json({ reason: "SERVICE_UNAVAILABLE" }, 503);
  });
}
