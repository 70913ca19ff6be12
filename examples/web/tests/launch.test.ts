// `npm start`: starting, stopping, and starting again.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { test, type TestContext } from "node:test";
import { promisify } from "node:util";
import { connect, Site } from "../launch/site.js";
import { eventually, newVisitor, Tab } from "./browser.js";
import { folder, origin, server } from "./servers.js";

const NPM_START = ["npm", "start", "--silent"];
const newFolder = (): string => join(folder, randomUUID());
const isGone = (url: string): Promise<void> => eventually(() => assert.rejects(fetch(url)));

function launch(context: TestContext, settings: Record<string, string>, [program = "", ...args] = NPM_START) {
  const env = { ...process.env, CHESS_SERVER: "", SITE_PORT: "0", SITE_DATA: newFolder(), ...settings };
  const child = spawn(program, args, { env });
  const exit = once(child, "exit");
  context.after(() => child.kill() && exit);
  return child;
}

async function addressesOf(child: ReturnType<typeof launch>): Promise<[string, string]> {
  for await (const line of createInterface(child.stdout)) return line.match(/http:\/\/[\d.]+:\d+/g) as [string, string];
  throw new Error(await text(child.stderr));
}

/** The site's server takes the port after the site's. These are below the ports that the system gives out. */
async function freePorts(): Promise<string> {
  const port = 10_000 + Math.floor(Math.random() * 20_000);
  const sites = [new Site(), new Site()];
  const results = await Promise.allSettled(sites.map((site, place) => site.listen("127.0.0.1", port + place)));
  for (const site of sites) site.close();
  return results.every(({ status }) => status === "fulfilled") ? String(port) : freePorts();
}

/** As examples/README.md reads it. */
async function tokenIn(data: string): Promise<string> {
  return (await promisify(execFile)("cut", ["-d", " ", "-f", "3", join(data, "tokens")])).stdout.trim();
}

test("a request that comes while the site starts is answered", async (context) => {
  const site = new Site();
  context.after(() => site.close());
  const reply = await fetch(await site.listen("127.0.0.1", 0));
  assert.deepEqual([reply.status, reply.headers.get("refresh")], [503, "1"]);
});

test("a restart keeps the token and the tickets, and a move that is made during it is played", async (context) => {
  const settings = { SITE_PORT: await freePorts(), SITE_DATA: newFolder() };
  const first = launch(context, settings);
  const [site, service] = await addressesOf(first);
  const token = await tokenIn(settings.SITE_DATA);
  assert.equal(statSync(join(settings.SITE_DATA, "tokens")).mode & 0o077, 0);
  const tab = await Tab.open(await newVisitor(), site.replace("127.0.0.1", "localhost"));
  await tab.newGame();
  // With this, only the ticket from before the restart can make the move.
  await tab.page.route("**/api/visit", (route) => route.abort());

  first.kill("SIGTERM");
  await once(first, "exit");
  for (const url of [site, service]) await assert.rejects(fetch(url));
  await tab.tap("e2 e4");
  await tab.shows("#alert", /Still sending your move…$/);
  await addressesOf(launch(context, settings));
  await tab.shows("#moves", "1.e4");

  // A relay goes on with the same token, which can also delete a mistaken broadcast.
  const { games } = connect(service, token, { timeoutMs: 30_000 });
  const lobby = await Tab.open(await newVisitor(), site);
  await games.relay({ gameId: "mistake", pgn: "1. e4 *" });
  await lobby.shows('[data-game="mistake"] .progress', "1. e4");
  await games.delete({ gameId: "mistake" });
  await lobby.shows('[data-game="mistake"]', "");
});

test("a second start leaves the first alone, on its port or on another", async (context) => {
  const settings = { SITE_PORT: await freePorts(), SITE_DATA: newFolder() };
  // An earlier version of the site wrote this, with no scope to delete.
  const token = "5".repeat(64);
  mkdirSync(settings.SITE_DATA);
  writeFileSync(join(settings.SITE_DATA, "tokens"), `site read,write,tickets ${token}\n`, { mode: 0o600 });
  const [site, service] = await addressesOf(launch(context, settings));
  const secrets = (): string[] =>
    ["tokens", "ticket-keys"].map((name) => readFileSync(join(settings.SITE_DATA, name), "utf8"));
  const before = secrets();

  assert.match(await text(launch(context, settings).stderr), /^Port \d+ is in use/);
  const [otherSite] = await addressesOf(launch(context, { ...settings, SITE_PORT: "0" }));
  assert.deepEqual(secrets(), before);
  const tab = await Tab.open(await newVisitor(), site);
  await tab.newGame();
  const elsewhere = await Tab.open(tab.page.context(), `${otherSite}/?game=${tab.gameId}`);
  await elsewhere.tap("e2 e4");
  await tab.shows("#moves", "1.e4");
  await connect(service, token).games.delete({ gameId: tab.gameId });
  await tab.shows("#alert", /^There is no such game/);
});

for (const [whom, signal, command] of [
  ["npm", "SIGINT", NPM_START],
  ["npm", "SIGKILL", NPM_START],
  ["the site", "SIGKILL", [process.execPath, "--import", "tsx", "launch/main.ts"]],
] as const) {
  test(`${signal} to ${whom} leaves nothing running`, async (context) => {
    const child = launch(context, {}, [...command]);
    const addresses = await addressesOf(child);
    child.kill(signal);
    await Promise.all(addresses.map(isGone));
  });
}

test("a given server is used, and one that would refuse the site's pages stops the start", async (context) => {
  const given = { CHESS_SERVER: server.address, CHESS_TOKEN: server.token };
  const allowed = launch(context, { ...given, SITE_ORIGIN: origin });
  const refused = launch(context, given);
  const exit = once(refused, "exit");
  assert.match(await text(refused.stderr), /The site needs --cors-origin http:\/\/127\.0\.0\.1:\d+/);
  assert.deepEqual(await exit, [1, null]);
  assert.deepEqual(await addressesOf(allowed), [origin, `http://${server.address}`]);
});
