// Plays on the page, at a desk and on a phone.

import assert from "node:assert/strict";
import { test } from "node:test";
import { call, DESK, otherOrigin, pageUrl, PHONE, server, startServer, stopServer, Tab } from "./harness.js";

const KNIGHTS_OUT_AND_BACK = "g1 f3 g8 f6 f3 g1 f6 g8";

for (const [name, first, second] of [
  ["a desk against a phone", DESK, PHONE],
  ["a phone against a desk", PHONE, DESK],
] as const) {
  test(`${name}: clocks, offers, a reload and the PGN`, async () => {
    const white = await Tab.open(pageUrl(), first);
    const black = await Tab.open(await white.newGame("Standard", "5 min + 3 s"), second);
    assert.equal(await black.page.locator("#board button").first().getAttribute("data-square"), "h1");
    await black.tap("e2 e4");
    await black.shows("#message", "turn");
    const turns = "d2 d4,e7 e6,c2 c4,g8 f6,b1 c3,f8 b4".split(",");
    for (const [ply, squares] of turns.entries()) {
      const tab = ply % 2 ? black : white;
      await tab.shows("#turn", ply % 2 ? "Black to move" : "White to move");
      await tab.tap(squares);
    }
    await white.shows("#opening", "E20 Nimzo-Indian");
    const before = await black.page.innerText("#white .clock");
    await black.page.locator("#white .clock.running", { hasNotText: before }).waitFor();

    await white.tap("c3 e4");
    await white.shows("#message", /^White's king would be in check from b4\.$/);
    assert.deepEqual(await white.marked("fault"), ["b4"]);
    if (process.env.SCREENSHOT)
      await white.page.screenshot({ path: `${process.env.SCREENSHOT}/${first === DESK ? "board" : "phone"}.png` });

    await black.press("Ask to take back");
    await white.press("Accept the takeback");
    await black.shows("#moves", /3\.Nc3$/);
    await white.press("Offer a draw");
    await black.press("Decline");
    await white.shows("#news", "Black declines the draw.");
    await black.page.reload();
    await black.shows("#moves", /^1\.d4e62\.c4Nf63\.Nc3$/);
    await black.press("Resign");
    await white.shows("#turn", "White wins: resignation");
    await white.press("PGN");
    await white.shows("#pgn", /\[TimeControl "300\+3"\][^]*Nc3.* 1-0/);
  });
}

test("a flag falls by itself", async () => {
  await call("Start", { gameId: "short", timeControl: { stages: [{ time: "3s" }] } });
  const tab = await Tab.open(pageUrl({ game: "short", as: "black" }), DESK, "Black wins: timeout");
  await tab.shows("#white .clock", "0:00.0");
});

test("a captured piece is dropped", async () => {
  const white = await Tab.open(pageUrl(), PHONE);
  const both = await Tab.open((await white.newGame("Crazyhouse", "No clock")).replace("&as=black", ""));
  await both.tap("e2 e4 d7 d5 e4 d5 d8 d5");
  await white.shows("#moves", "Qxd5");
  await white.press("white pawn, 1 to drop");
  assert.equal((await white.marked("target")).length, 33);
  await white.tap("e4");
  await both.shows("#moves", "P@e4");
});

test("a repetition can be claimed, and a fifth ends the game for good", async () => {
  const tab = await Tab.open(pageUrl());
  await tab.tap(`${KNIGHTS_OUT_AND_BACK} ${KNIGHTS_OUT_AND_BACK}`);
  await tab.shows("#news", "A draw can be claimed: threefold repetition.");
  assert.ok(await tab.page.isVisible("#claim"));
  await tab.tap(`${KNIGHTS_OUT_AND_BACK} ${KNIGHTS_OUT_AND_BACK} e2 e4`);
  await tab.shows("#message", "over");
  await tab.shows("#turn", "Draw: fivefold repetition");

  const claiming = await Tab.open(pageUrl({ fen: "4k3/8/8/8/8/8/8/4K2R b - - 100 80" }));
  await claiming.press("Claim the draw");
  await claiming.shows("#turn", "Draw: fifty moves");
});

test("the newest moves stay in sight, numbered from the FEN", async () => {
  const history = "Kd8 O-O Ke8 a3 a6 b3 b6 c3 c6 d3 d6 e3 e6 a4 a5 b4 b5 c4 c5 d4 d5 e4 e5".split(" ");
  await call("Start", { gameId: "long", fen: "4k3/ppppp3/8/8/8/8/PPPPP3/4K2R b K - 0 30", history });
  const tab = await Tab.open(pageUrl({ game: "long" }), PHONE);
  await tab.shows("#moves", /^30\.…Kd831\.O-O.*41\.e4e5$/);
  const hidden = await tab.page
    .locator("#moves")
    .evaluate((list) => [list.scrollTop, list.scrollHeight - list.clientHeight]);
  assert.ok(hidden[0] && Math.abs(hidden[0] - Number(hidden[1])) <= 1, String(hidden));
  await tab.shows("#white", "material 10");
});

test("on a phone the board stays where it is, and a double tap promotes to nothing", async () => {
  for (const [fen, from, to, color] of [
    ["7k/3P3p/8/8/8/8/8/K7 w", "d7", "d8", "white"],
    ["7k/8/8/8/8/8/P3p3/K7 b", "e2", "e1", "black"],
  ] as const) {
    const tab = await Tab.open(pageUrl({ fen }), PHONE);
    const place = await tab.page.locator("#board").boundingBox();
    await tab.tap(`${from} a5`);
    await tab.shows("#message", /./);
    assert.deepEqual(await tab.page.locator("#board").boundingBox(), place);

    const target = await tab.page.locator(`[data-square="${to}"]`).boundingBox();
    await tab.tap(`${from} ${to}`);
    await tab.page.getByRole("dialog").waitFor();
    await tab.page.touchscreen.tap(Number(target?.x) + 20, Number(target?.y) + 20);
    assert.deepEqual(await tab.page.locator("#board").boundingBox(), place);
    assert.equal(await tab.page.locator("#choices .white").count(), color === "white" ? 4 : 0);
    if (process.env.SCREENSHOT) await tab.page.screenshot({ path: `${process.env.SCREENSHOT}/promotion-${color}.png` });
    await tab.press("Cancel");
    await tab.tap(`${from} ${to}`);
    await tab.page.getByRole("dialog").getByLabel(`${color} knight`).tap();
    await tab.shows("#moves", `${to}=N`);
  }
});

test("clicks during a slow call are kept, and the wait is shown", async () => {
  const tab = await Tab.open(pageUrl());
  let release = (): void => {};
  const held = new Promise<void>((resolve) => (release = resolve));
  await tab.page.route("**/Move", (route) => held.then(() => route.continue()));
  await tab.tap("e2 e4 e7 e5 g1");
  await tab.shows("#waiting", "Waiting");
  release();
  await tab.shows("#moves", "1.e4e5");
  assert.deepEqual(await tab.marked("target"), ["f3", "h3", "e2"]);
});

test("the keys play a move, and it is announced", async () => {
  const tab = await Tab.open(pageUrl());
  const type = async (keys: string): Promise<void> => {
    for (const key of keys.split(" ")) await tab.page.keyboard.press(key);
  };
  await type("Tab Enter");
  assert.deepEqual(await tab.marked("selected"), ["e2"]);
  await type("Escape");
  assert.deepEqual(await tab.marked("selected"), []);
  await type("Enter ArrowUp ArrowUp Enter");
  await tab.shows("[role=status]", /White played e4\.\s+Black to move/);
});

test("a broken FEN stays text, and a new game can be started", async () => {
  const tab = await Tab.open(pageUrl({ fen: "<b>bold</b>" }), DESK, "No game");
  await tab.shows("#message", "<b>bold</b>");
  assert.equal(await tab.page.locator("b").count(), 0);
  await tab.newGame("Horde", "1 min");
  await tab.shows("#opening", "Horde");
});

test("a page of another origin is refused", async () => {
  const tab = await Tab.open(pageUrl({}, otherOrigin), DESK, "No game");
  await tab.shows("#message", `--cors-origin ${otherOrigin}`);
});

test("the page and an EventSource ride out a restart and a crash", async () => {
  await call("Start", { gameId: "lasting", history: ["e4"] });
  const tab = await Tab.open(pageUrl({ game: "lasting" }));
  const revisions = tab.page.evaluate(
    (url) =>
      new Promise<string[]>((resolve) => {
        const [source, seen] = [new EventSource(url), [] as string[]];
        source.onmessage = (event) => (document.title = String(seen.push(event.lastEventId)));
        source.onerror = () => source.readyState === EventSource.CLOSED && resolve(seen);
      }),
    `${server}/events?game_id=lasting`,
  );
  for (const [seen, signal, text] of [
    ["1", "SIGTERM", "e5"],
    ["2", "SIGKILL", "Nf3"],
  ] as const) {
    await tab.page.waitForFunction((seen) => document.title === seen, seen);
    await stopServer(signal);
    const late = await Tab.open(pageUrl(), DESK, "No game");
    await late.shows("#message", "Trying again");
    await startServer();
    await call("Move", { gameId: "lasting", move: { text } });
    await Promise.all([tab.shows("#moves", text), late.shows("#turn", "White to move")]);
  }
  await call("End", { gameId: "lasting" });
  assert.deepEqual(await revisions, ["1", "2", "3", "4"]);
});
