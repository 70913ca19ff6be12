// The command behind `npm start`, and the backend's answers to requests that no page of the site would send.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { newVisitor, Tab } from "./browser.js";
import { folder, origin, server } from "./servers.js";

function launch(context: TestContext, settings: Record<string, string>) {
  const env = { ...process.env, CHESS_SERVER: "", SITE_PORT: "0", SITE_DATA: join(folder, "launched"), ...settings };
  const child = spawn(process.execPath, ["--import", "tsx", "launch/main.ts"], { env });
  context.after(() => child.kill());
  return child;
}

async function addressesOf(child: ReturnType<typeof launch>): Promise<string[]> {
  for await (const line of createInterface(child.stdout)) return line.match(/http:\/\/[\d.]+:\d+/g) ?? [];
  throw new Error(await text(child.stderr));
}

test("one command starts the site and its server, and a signal stops both", async (context) => {
  const child = launch(context, {});
  const [site = "", service] = await addressesOf(child);
  const tab = await Tab.open(await newVisitor(), site.replace("127.0.0.1", "localhost"));
  await tab.newGame();
  await tab.tap("e2 e4");
  await tab.shows("#moves", "1.e4");
  child.kill("SIGINT");
  assert.deepEqual(await once(child, "exit"), [0, null]);
  await assert.rejects(fetch(`${service}/healthz`));
});

test("a given server is used, and one that would refuse the site's pages stops the start", async (context) => {
  const given = { CHESS_SERVER: server.address, CHESS_TOKEN: server.token };
  const allowed = launch(context, { ...given, SITE_ORIGIN: origin });
  const refused = launch(context, given);
  const exit = once(refused, "exit");
  assert.match(await text(refused.stderr), /The site needs --cors-origin http:\/\/127\.0\.0\.1:\d+/);
  assert.deepEqual(await exit, [1, null]);
  assert.deepEqual(await addressesOf(allowed), [origin, `http://${server.address}`]);
});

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
});
