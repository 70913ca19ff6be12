// Many tabs and cached pages, against the browser's six connections to a host.

import assert from "node:assert/strict";
import { test } from "node:test";
import { eventually, newVisitor, Tab } from "./browser.js";
import { games, origin, play, proxy } from "./servers.js";

const hasStreams = (count: number): Promise<void> => eventually(() => assert.equal(proxy.openStreams, count));

test("seven games in a row leave one stream open, and a page from the cache catches up", async () => {
  const visitor = await newVisitor();
  await visitor.addInitScript(() =>
    addEventListener("pageshow", ({ persisted }) => (document.body.dataset.isFromCache = String(persisted))),
  );
  const tab = await Tab.open(visitor);
  const gameIds = [];
  for (let count = 0; count < 7; count++) {
    await tab.newGame(count === 0 ? { side: "Both sides" } : {});
    gameIds.push(tab.gameId);
    await tab.tap("e2 e4");
    await tab.shows("#moves", "1.e4");
    await hasStreams(1);
  }

  const earlier = gameIds.at(-2) ?? "";
  await play(earlier, "c5");
  await tab.page.evaluate(() => history.back());
  await tab.shows("#moves", "1.e4c5");
  assert.equal(await tab.page.evaluate(() => document.body.dataset.isFromCache), "true");
  await hasStreams(1);
  await tab.tap("g1 f3");
  await tab.shows("#moves", /Nf3$/);
  await play(earlier, "d6");
  await tab.shows("#moves", /d6$/);
});

test("with eight games in sight, each sees its opponent's move and can answer", async () => {
  const visitor = await newVisitor();
  const tabs = [];
  for (let count = 0; count < 8; count++) tabs.push(await Tab.start(visitor));
  await hasStreams(3);
  for (const tab of tabs) await play(tab.gameId, "e4");
  for (const tab of tabs) {
    await tab.shows("#moves", "1.e4");
    await tab.tap("e7 e5");
    await tab.shows("#moves", "1.e4e5");
    await tab.shows("#alert", "");
  }
  for (const tab of tabs.slice(0, 3)) await tab.page.close();
  await hasStreams(3);
});

test("with seven lobbies in sight, all are live and a game can be started", async () => {
  const visitor = await newVisitor();
  const tabs = [];
  for (let count = 0; count < 7; count++) tabs.push(await Tab.open(visitor));
  await games.start({ gameId: "listed" });
  for (const tab of tabs) await tab.shows('#playing [data-game="listed"] .progress', "No moves yet");
  await tabs[0]?.newGame();
});

test("a hidden tab gives up its stream, and its title still tells of a move", async () => {
  const visitor = await newVisitor();
  await visitor.clock.install();
  const tab = await Tab.start(visitor, { sides: ["Black"] });
  await hasStreams(1);
  // A headless browser never hides a tab.
  await tab.page.evaluate(() => {
    Object.defineProperty(document, "hidden", { value: true });
    document.dispatchEvent(new Event("visibilitychange"));
  });
  await hasStreams(0);
  await play(tab.gameId, "e4");
  await visitor.clock.fastForward(7000);
  await tab.shows("title", /^Your move/);
  assert.equal(proxy.openStreams, 0);
});

test("a browser without locks, as on plain HTTP, follows the game with no stream", async () => {
  await games.start({ gameId: "polled" });
  const visitor = await newVisitor();
  await visitor.addInitScript(() => Reflect.deleteProperty(Navigator.prototype, "locks"));
  const tab = await Tab.open(visitor, `${origin}/?game=polled`);
  await play("polled", "e4 e5 Nf3");
  await tab.shows("#moves", "1.e4e52.Nf3");
  await hasStreams(0);
});
