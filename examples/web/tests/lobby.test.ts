// The lobby forgets no game, keeps its cards in their places, and shows each visitor their own invitations.

import assert from "node:assert/strict";
import { afterEach, test } from "node:test";
import { eventually, newVisitor, SMALL_PHONE, Tab, twoPlayers } from "./browser.js";
import { games, origin, settings } from "./servers.js";

afterEach(async () => {
  for (const { gameId } of (await games.listGames({ pageSize: 500 })).games) await games.delete({ gameId });
});

function lists(lobby: Tab, shelf: string, expected: string[]): Promise<void> {
  const cards = lobby.page.locator(`#${shelf} li`);
  return eventually(async () =>
    assert.deepEqual(await cards.evaluateAll((all) => all.map((card) => card.dataset.game)), expected),
  );
}

test("games that are pushed past the first 48 are counted, can be shown, and come back", async () => {
  const lobby = await Tab.open(await newVisitor());
  await lobby.page.getByText("Nobody is playing").waitFor();
  const oldestFirst = Array.from({ length: 63 }, (_, index) => `game-${99 - index}`);
  for (const gameId of oldestFirst) await games.start({ gameId });
  const newestFirst = oldestFirst.toReversed();
  await lists(lobby, "playing", newestFirst.slice(0, 48));
  const patient = await Tab.open(lobby.page.context());
  await patient.press("Show more (15 left)");
  await lists(patient, "playing", newestFirst);

  for (const gameId of oldestFirst.slice(15)) await games.end({ gameId });
  await lists(lobby, "playing", newestFirst.slice(48));
  assert.equal(await lobby.page.getByText("Nobody is playing").isVisible(), false);
  await lists(lobby, "finished", newestFirst.slice(0, 12));
  await games.delete({ gameId: newestFirst[0] });
  await lists(lobby, "finished", newestFirst.slice(1, 13));
});

test("the lobby does not say that nobody is playing before it knows", async () => {
  const visitor = await newVisitor();
  await visitor.route("**/api/lobby?*", (route) => route.abort());
  const lobby = await Tab.open(visitor);
  await lobby.shows("#lobby-alert", "This site cannot be reached. Trying again…");
  assert.equal(await lobby.page.getByText("Nobody is playing").isVisible(), false);
});

test("a broadcast's cards show their round and board, and keep that order at each move", async () => {
  const lobby = await Tab.open(await newVisitor(SMALL_PHONE));
  const boards = { a: '[Round "3.10"]', b: '[Round "3.2"]', c: '[Round "3"]\n[Board "1"]', d: '[Round "2.1"]' };
  const relay = (gameId: keyof typeof boards, moves: string) =>
    games.relay({ gameId, pgn: `[Event "Open"]\n${boards[gameId]}\n\n${moves} *` });
  await Promise.all((["a", "b", "c", "d"] as const).map((gameId) => relay(gameId, "1. e4")));
  for (const gameId of ["b", "d", "c"] as const) {
    await relay(gameId, "1. e4 e5");
    await lobby.shows(`[data-game="${gameId}"] .progress`, "1… e5");
    await lists(lobby, "broadcasts", ["c", "b", "a", "d"]);
  }
  await lobby.shows('[data-game="a"] .place', "Round 3 · Board 10");
  await lobby.shows('[data-game="c"] .place', "Round 3 · Board 1");
  assert.equal(await lobby.page.getByText("Nobody is playing").isVisible(), false);
  await lobby.picture("broadcasts");
  await lobby.page.click('[data-game="a"] a');
  await lobby.shows("#about", /^Broadcast: Open · Standard · Round 3 · Board 10/);
});

test("tags that are unknown show nowhere", async () => {
  const tags = { Event: "?", Round: "-", Board: "?", White: "?", Black: "?, ?" };
  await games.relay({ gameId: "unknown", pgn: "1. e4 *", labels: tags });
  const tab = await Tab.open(await newVisitor());
  await tab.shows('[data-game="unknown"]', /\sWhite\s+Black\s+Broadcast · Standard\s+1\. e4\s+$/);
  await tab.page.click('[data-game="unknown"] a');
  await tab.shows("#white .name", "White");
  await tab.shows("#black .name", "Black");
  await tab.shows("#about", /^Broadcast · Standard( · B00|$)/);
});

test("a creator finds their invitation, which nobody else is shown, and is told when it has lapsed", async () => {
  const host = await newVisitor(SMALL_PHONE);
  const waiting = await Tab.start(host, { sides: ["White"] });
  settings.firstMoveSeconds = 1;
  const lapsed = await Tab.start(host, { sides: ["White"], clock: { time: 300, increment: 0 } });
  const reason = "The invitation has lapsed: nobody took the open seat in time.";
  await lapsed.shows("#news", reason);
  const lobby = await Tab.open(host);
  await lobby.shows(`#yours [data-game="${waiting.gameId}"] .progress`, "Waiting for someone to open your link");
  await lobby.shows(`#yours [data-game="${lapsed.gameId}"] .progress`, reason);
  await lobby.picture("invitations");

  const guest = await Tab.open(await newVisitor(), lapsed.link);
  await guest.shows("#news", reason);
  const guestsLobby = await (await guest.page.request.get(`${origin}/api/lobby`)).text();
  assert.ok(!guestsLobby.includes(waiting.gameId) && !guestsLobby.includes(lapsed.gameId), guestsLobby);
});

test("players find their running game, and the lobby tells nobody who has its seats", async () => {
  const [white, black] = await twoPlayers();
  const lobby = await Tab.open(black.page.context());
  await lists(lobby, "yours", [white.gameId]);
  await white.tap("e2 e4");
  await lobby.shows("#yours .progress", /^1\. e4/);
  const { labels = {} } = (await games.status({ gameId: white.gameId })).game ?? {};
  const text = await (await fetch(`${origin}/api/lobby`)).text();
  assert.ok(text.includes(white.gameId) && !text.includes(labels["ticket.white"] ?? ""), text);
});
