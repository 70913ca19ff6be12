// The page says what is wrong, and recovers by itself with the true clocks.

import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Seat, timestampMs } from "chessrules";
import { alone, eventually, newVisitor, Tab, twoPlayers } from "./browser.js";
import { folder, games, origin, play, proxy, server, settings } from "./servers.js";

const UNREACHABLE = "The game server cannot be reached.";
const FIVE_MINUTES = { clock: { time: 300, increment: 0 } };

const hasStreams = (count: number): Promise<void> => eventually(() => assert.equal(proxy.openStreams, count));

/** The page rounds down to whole seconds, and is read a moment after the server. */
async function showsTrueClock(tab: Tab, side: "white" | "black"): Promise<void> {
  await eventually(async () => {
    const { game, serverTime } = await games.status({ gameId: tab.gameId });
    assert.ok(game?.clock?.deadline && serverTime);
    const left = (timestampMs(game.clock.deadline) - timestampMs(serverTime)) / 1000;
    assert.equal(await tab.seconds(side), Math.floor(left));
  });
}

test("after a crash, players and spectator get the lost time back, and the lobby goes on", async () => {
  const [white, black] = await twoPlayers();
  const spectator = await Tab.open(await newVisitor(), white.link);
  const lobby = await Tab.open(spectator.page.context());
  await play(white.gameId, "e4 e5");
  for (const tab of [white, black, spectator]) await tab.shows("#moves", "1.e4e5");

  await server.stop("SIGKILL");
  const atCrash = await white.seconds("white");
  for (const tab of [white, black, spectator]) await tab.shows("#alert", `${UNREACHABLE} Trying again…`);
  await lobby.shows("#lobby-alert", `${UNREACHABLE} Trying again…`);
  // Only an outage of over 3 s is given back.
  await eventually(async () => assert.ok((await white.seconds("white")) <= atCrash - 5));
  const atRestart = await white.seconds("white");
  await server.start();

  await eventually(async () => assert.ok((await white.seconds("white")) > atRestart));
  for (const tab of [white, black, spectator]) {
    await tab.shows("#alert", "");
    await showsTrueClock(tab, "white");
  }
  await white.tap("g1 f3");
  for (const tab of [black, spectator]) await tab.shows("#moves", /Nf3$/);
  await lobby.shows(`[data-game="${white.gameId}"] .progress`, /^2\. Nf3/);
  await lobby.shows("#lobby-alert", "");
});

test("a move made during a restart is played after it, and a page opened then loads", async () => {
  const tab = await alone();
  await server.stop();
  await tab.tap("e2 e4");
  await tab.shows("#alert", `${UNREACHABLE} Still sending your move…`);
  await tab.marks("pending", "e2 e4");
  const late = await Tab.open(tab.page.context(), tab.link);
  await late.shows("#alert", `${UNREACHABLE} Trying again…`);
  await server.start();
  for (const each of [tab, late]) {
    await each.shows("#moves", "1.e4");
    await each.shows("#alert", "");
  }
});

test("while a proxy answers 502 the page says so, and then shows what it missed", async () => {
  const tab = await alone(FIVE_MINUTES);
  await hasStreams(1);
  proxy.isDown = true;
  proxy.cutStreams();
  await tab.shows("#alert", `${UNREACHABLE} Trying again…`);
  await play(tab.gameId, "e4 e5 Nf3");
  proxy.isDown = false;
  await tab.shows("#moves", "1.e4e52.Nf3");
  await tab.shows("#alert", "");
  await showsTrueClock(tab, "black");

  proxy.isDown = true;
  await tab.press("Resign");
  await tab.press("Yes, resign");
  await tab.shows("#alert", `${UNREACHABLE} Still sending your resignation…`);
  proxy.isDown = false;
  await tab.shows("#headline", "White wins by resignation");
  await tab.shows("#alert", "");
});

test("when only the replies are lost, each move is played once and no complaint stays", async () => {
  const tab = await alone();
  proxy.loseReplies("Move", Infinity);
  await tab.tap("e2 e4 e7 e5");
  await tab.shows("#moves", "1.e4e5");
  await tab.marks("pending", "");
  await tab.shows("#alert", "");
  assert.equal((await games.status({ gameId: tab.gameId })).game?.revision, 3);
});

test("a player notices a silent stream within seconds, and opens another", async () => {
  const tab = await alone(FIVE_MINUTES);
  await hasStreams(1);
  proxy.silenceStreams();
  await play(tab.gameId, "e4 e5");
  await tab.shows("#moves", "1.e4e5");
  assert.ok((await tab.seconds("white")) >= 295);
  await eventually(() => assert.ok(proxy.count("Watch") >= 2));
  await hasStreams(1);
});

test("a spectator replaces a stream that has been silent for long", async () => {
  await games.start({ gameId: "silent" });
  const visitor = await newVisitor();
  await visitor.clock.install();
  const tab = await Tab.open(visitor, `${origin}/?game=silent`);
  await hasStreams(1);
  proxy.silenceStreams();
  await play("silent", "e4");
  assert.equal(await tab.text("#moves"), "");
  await visitor.clock.fastForward(15_000);
  await tab.shows("#moves", "1.e4");
});

test("an expired ticket is replaced, and the page says so while it cannot be", async () => {
  settings.ticketSeconds = 2;
  const tab = await alone(FIVE_MINUTES);
  await tab.page.route("**/api/visit", (route) => route.fulfill({ status: 502, body: "Bad Gateway" }));
  await play(tab.gameId, "e4 e5");
  await tab.shows("#alert", "Your pass to this game has run out. This site cannot be reached. Trying again…");
  await tab.tap("g1 f3");
  await tab.shows("#alert", /^Your pass to this game has run out\..* Still sending your move…$/);
  settings.ticketSeconds = 3600;
  await tab.page.unrouteAll();
  await tab.shows("#moves", /Nf3$/);
  await tab.shows("#alert", "");
  await showsTrueClock(tab, "black");
});

test("a ticket whose key is gone is replaced with no word", async () => {
  const tab = await alone();
  const renewal = tab.page.waitForResponse("**/api/visit");
  writeFileSync(join(folder, "ticket-keys"), `next ${randomBytes(32).toString("hex")}\n`);
  await renewal;
  await tab.tap("e2 e4");
  await tab.shows("#moves", "1.e4");
  await tab.shows("#alert", "");
});

test("pressing Start again after a lost reply starts no second game", async () => {
  const tab = await Tab.open(await newVisitor());
  const count = async (): Promise<number> => (await games.listGames({})).games.length;
  const before = await count();
  await tab.page.route("**/api/start", (route) => route.fetch().then(() => route.abort()), { times: 1 });
  await tab.press("New game");
  await tab.page.selectOption("#ruleset", { label: "Chess960" });
  await tab.press("Start");
  await tab.shows("#setup-alert", "This site cannot be reached.");
  await tab.press("Start");
  await tab.shows("#headline", "Your move");
  assert.equal(await count(), before + 1);
});

test("a plain EventSource with a spectator's ticket rides out a restart and a crash", async () => {
  await games.start({ gameId: "lasting" });
  const { ticket } = await games.createTicket({ gameId: "lasting", seat: Seat.SPECTATOR });
  const tab = await Tab.open(await newVisitor());
  const revisions = tab.page.evaluate(
    (url) =>
      new Promise<string[]>((resolve) => {
        const source = new EventSource(url);
        const seen: string[] = [];
        source.onmessage = (event) => (document.title = String(seen.push(event.lastEventId)));
        source.onerror = () => source.readyState === EventSource.CLOSED && resolve(seen);
      }),
    `http://${server.address}/events?game_id=lasting&ticket=${ticket}`,
  );
  for (const [seen, signal, move] of [
    ["1", "SIGTERM", "e4"],
    ["2", "SIGKILL", "e5"],
  ] as const) {
    await tab.shows("title", seen);
    await server.stop(signal);
    await server.start();
    await play("lasting", move);
  }
  await games.end({ gameId: "lasting" });
  assert.deepEqual(await revisions, ["1", "2", "3", "4"]);
});
