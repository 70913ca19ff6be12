// A game that is played elsewhere, and relayed.

import assert from "node:assert/strict";
import { test } from "node:test";
import { newVisitor, Tab } from "./browser.js";
import { games, origin } from "./servers.js";

const OPENING = "1. e4 {[%clk 1:30:55]} e5 {[%clk 1:30:40]}";

async function relay(moves: string, result = "*", black = "Second"): Promise<void> {
  const tags = `[Event "Open"]\n[White "First"]\n[Black "${black}"]\n[Result "${result}"]`;
  await games.relay({ gameId: "round1-1", pgn: `${tags}\n\n${moves} ${result}\n` });
}

test("a relayed game shows in the lobby and on its board, with its clocks and its corrections", async () => {
  const visitor = await newVisitor();
  const lobby = await Tab.open(visitor);
  const card = '[data-game="round1-1"]';
  await relay(OPENING);
  await lobby.shows(`#broadcasts ${card}`, /First\s+Second\s+Broadcast: Open · Standard\s+1… e5, with 1:30:40 left/);
  const board = await Tab.open(visitor, `${origin}/?game=round1-1`);
  await board.shows("#white .clock", "1:30:55");
  await board.shows("#black .clock", "1:30:40");

  await relay(`${OPENING} 2. Nf3 {[%clk 1:29:00]}`);
  await board.shows("#white .clock", "1:29:00");
  await relay(`${OPENING} 2. Nf3 {[%clk 1:29:00]} Nc6 {[%clk 1:28:00]} 3. Bb5 {[%clk 1:27:00]}`);
  await board.shows("#moves", "1.e4e52.Nf3Nc63.Bb5");

  // A wrong move that leaves the number of moves, and the last of them, as they were.
  const corrected = `${OPENING} 2. Nc3 {[%clk 1:29:00]} Nc6 {[%clk 1:28:00]} 3. Bb5`;
  await relay(`${corrected} {[%clk 1:27:00]}`);
  await board.shows("#moves", "1.e4e52.Nc3Nc63.Bb5");
  await board.shows("#news", "The broadcast has corrected its moves.");
  await board.holds("g1", "white knight");
  await relay(`${corrected} {[%clk 1:26:00]}`, "*", "Third");
  await board.shows("#white .clock", "1:26:00");
  await board.shows("#black .name", "Third");
  await lobby.shows(`#broadcasts ${card}`, /Third[^]*3\. Bb5, with 1:26:00 left/);
  await board.picture("relay");

  await relay(`${corrected} {[%clk 1:26:00]}`, "1-0");
  await board.shows("#headline", "White wins");
  await lobby.shows(`#finished ${card} .progress`, "White wins");
  await relay(OPENING);
  await board.shows("#headline", "White to move");
  await board.shows("#moves", "1.e4e5");
  await board.shows("#white .clock", "1:30:55");
  await lobby.shows(`#broadcasts ${card} .progress`, /^1… e5/);
  await lobby.shows(`#finished ${card}`, "");
});

test("a relay that only adds or changes clocks is no correction", async () => {
  const relay = (pgn: string) => games.relay({ gameId: "clocks", pgn: `${pgn} *` });
  await relay("1. e4 e5");
  const board = await Tab.open(await newVisitor(), `${origin}/?game=clocks`);
  for (const [pgn, clock] of [
    [OPENING, "1:30:55"],
    ["1. e4 {[%clk 1:30:50]} e5 2. Nf3 Nc6", "1:30:50"],
  ] as const) {
    await relay(pgn);
    await board.shows("#white .clock", clock);
    assert.equal(await board.text("#news"), "You are watching.");
  }
  await board.page.reload();
  await board.shows("#news", "You are watching.");
});
