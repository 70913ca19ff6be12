// The backend's answers to requests that no page of the site would send, and two backends side by side.

import assert from "node:assert/strict";
import { test } from "node:test";
import { bundlePage, connect, Site } from "../launch/site.js";
import { newVisitor, Tab } from "./browser.js";
import { games, origin, server, settings } from "./servers.js";

test("the backend refuses what is malformed, too large, from another site or without a cookie", async () => {
  const usual = { "content-type": "application/json", cookie: "visitor=someone" };
  const status = async (body: string, headers: Record<string, string> = usual): Promise<number> =>
    (await fetch(`${origin}/api/start`, { method: "POST", headers, body })).status;
  const good = { key: "0123456789abcdef", name: "Host", sides: ["White"], ruleset: 1, fen: "" };
  assert.equal(await status(JSON.stringify(good)), 200);
  for (const bad of [{ sides: [] }, { name: "a\nb" }, { ruleset: 99 }, { clock: { time: -1, increment: 0 } }]) {
    assert.equal(await status(JSON.stringify({ ...good, ...bad })), 400);
  }
  assert.equal(await status("{"), 400);
  assert.equal(await status(JSON.stringify({ ...good, fen: "8".repeat(5000) })), 413);
  assert.equal(await status(JSON.stringify(good), { ...usual, cookie: "" }), 400);
  const form = { ...usual, "content-type": "text/plain", origin: "http://127.0.0.1:1" };
  assert.equal(await status(JSON.stringify(good), form), 403);
  assert.equal((await fetch(`${origin}/api/lobby?count=-1`)).status, 400);
});

test("two backends give one seat to one of many who come at once, and both know its holder", async (context) => {
  const second = new Site();
  context.after(() => second.close());
  const origins = [origin, await second.listen("127.0.0.1", 0)];
  second.serve(connect(`http://${server.address}`, server.token), await bundlePage(), settings);
  const host = await Tab.start(await newVisitor(), { sides: ["Black"] });
  const visit = async (visitor: number, backend: number): Promise<string> => {
    const body = JSON.stringify({ gameId: host.gameId, name: `Guest ${visitor}` });
    const headers = { "content-type": "application/json", cookie: `visitor=${visitor}` };
    const reply = await fetch(`${origins[backend % 2]}/api/visit`, { method: "POST", headers, body });
    return Object.keys(((await reply.json()) as { tickets: object }).tickets).join();
  };
  const visitors = [0, 1, 2, 3, 4, 5];
  const roles = await Promise.all(visitors.map((visitor) => visit(visitor, visitor)));
  assert.deepEqual(roles.toSorted(), [...Array<string>(5).fill("Spectator"), "White"]);
  assert.deepEqual(await Promise.all(visitors.map((visitor) => visit(visitor, visitor + 1))), roles);
  await host.shows("#white .name", `Guest ${roles.indexOf("White")}`);
});

test("a player whose seat is given away goes on as a spectator", async () => {
  const tab = await Tab.start(await newVisitor(), { sides: ["White"] });
  await games.setLabels({ gameId: tab.gameId, set: { "ticket.white": "substitute" }, remove: ["OpenSeat"] });
  await tab.tap("e2 e4");
  await tab.page.locator("#game.watching").waitFor();
  await tab.shows("#news", "You are watching.");
  await tab.shows("#moves", "");
});
