// The site's routes. Only the backend has a token, and no move passes through it.

import { randomUUID } from "node:crypto";
import { fileURLToPath } from "node:url";
import { serveStatic } from "@hono/node-server/serve-static";
import { Code, Refused } from "chessrules";
import { Hono } from "hono";
import { bodyLimit } from "hono/body-limit";
import { getCookie, setCookie } from "hono/cookie";
import { csrf } from "hono/csrf";
import { etag } from "hono/etag";
import { secureHeaders } from "hono/secure-headers";
import { z, ZodError } from "zod";
import type { Lobby } from "./lobby.js";
import { NewGame, type Seats, Visit } from "./seats.js";

const PUBLIC = fileURLToPath(new URL("../public", import.meta.url));
// With `Strict`, a link from another site would arrive without the cookie, and a new one would replace it.
const COOKIE = { httpOnly: true, sameSite: "Lax", maxAge: 365 * 24 * 3600 } as const;
const Count = z.coerce.number().int().min(1).max(10_000).default(48);
const VISITORS_FAULTS = [Code.NotFound, Code.InvalidArgument, Code.AlreadyExists];

export function createApp(seats: Seats, lobby: Lobby, script: string) {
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
  app.get("/api/lobby", etag(), (c) => {
    c.header("cache-control", "private, no-cache");
    return c.json(lobby.show(getCookie(c, "visitor") ?? "", Count.parse(c.req.query("count"))));
  });
  app.get("/site.js", etag(), (c) => c.body(script, 200, { "content-type": "text/javascript; charset=utf-8" }));
  app.get("*", serveStatic({ root: PUBLIC }));

  return app.onError((error, c) => {
    if ("getResponse" in error) return error.getResponse();
    if (error instanceof ZodError || error instanceof SyntaxError) return c.json({ reason: "INVALID_FIELD" }, 400);
    if (error instanceof Refused && VISITORS_FAULTS.includes(error.code)) {
      return c.json({ reason: error.reason, message: error.message }, 400);
    }
    console.error(`${c.req.path}: ${error.message}`);
    return c.json({ reason: "UNREACHABLE" }, 503);
  });
}
