// Making moves by mouse, finger and key, in every variant and on every size of screen.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Ruleset, RulesetSchema } from "chessrules";
import { RULESETS } from "../page/words.js";
import { alone, DESK, newVisitor, PHONE, PHONE_ON_ITS_SIDE, Tab } from "./browser.js";
import { games, origin, play } from "./servers.js";

const KNIGHTS_OUT_AND_BACK = "Nf3 Nf6 Ng1 Ng8";

for (const [name, device] of Object.entries({ desk: DESK, upright: PHONE, sideways: PHONE_ON_ITS_SIDE })) {
  test(`${name}: pieces are dragged, and refusals, offers and results are in sight`, async () => {
    const tab = await alone({ clock: { time: 300, increment: 0 } }, device);
    const board = await tab.page.locator("#board").boundingBox();
    await tab.drag("f2", "f3");
    await tab.shows("#moves", "1.f3");
    await tab.drag("e7", "e5");
    await tab.shows("#moves", "1.f3e5");
    await tab.drag("a2", "b3");
    await tab.shows("#alert", "A pawn goes diagonally only to capture, and there is nothing to take on b3.");
    await tab.hasInSight(["#board", "#alert", "#headline", "#white .clock", "#black .clock", "#resign", "#new"]);
    await tab.picture(`refusal-${name}`);
    await tab.press("Offer a draw");
    await tab.shows("#news", "White offers a draw.");
    await tab.hasInSight(["#news", "#prompt button"]);
    await tab.tap("g2 g4 d8 h4");
    await tab.shows("#headline", "Black wins by checkmate");
    await tab.marks("check", "e1");
    await tab.hasInSight(["#headline", "#previous"]);
    assert.deepEqual(await tab.page.locator("#board").boundingBox(), board);
    await tab.picture(`result-${name}`);
    await tab.press("New game");
    await tab.hasInSight(["#start"]);
  });
}

test("every ruleset of the schema can be named in an address, and played", async () => {
  assert.equal(RULESETS.length, RulesetSchema.values.length - 1);
  const tab = await Tab.open(await newVisitor());
  for (const { ruleset, key, name } of RULESETS) {
    await tab.page.goto(`${origin}/?ruleset=${key}`, { waitUntil: "commit" });
    await tab.shows("#about", name);
    const { game } = await games.status({ gameId: tab.gameId });
    assert.equal(game?.ruleset, ruleset);
    // A pawn's move is never castling.
    const move = game.legalMoves.find((uci) => !uci.startsWith("1", 1)) ?? "";
    await tab.tap(`${move.slice(0, 2)} ${move.slice(2, 4)}`);
    await tab.shows("#headline", "Black to move");
  }
});

test("an address gives a position with its ruleset, and a broken one stays text", async () => {
  const tab = await Tab.open(await newVisitor());
  await tab.page.goto(`${origin}/?ruleset=THREE_CHECK&fen=4k3/8/8/8/8/8/8/R3K3 w - - 1+3 0 30`, {
    waitUntil: "commit",
  });
  await tab.shows("#white .notes", "White (you) · 2 of 3 checks");
  await tab.tap("a1 a8");
  await tab.shows("#headline", "White wins with the third check");
  await tab.shows("#moves", "30.Ra8#");

  await tab.page.goto(`${origin}/?ruleset=checkers`);
  await tab.shows("#setup-alert", "This site does not know those rules. Choose from the list.");
  await tab.page.goto(`${origin}/?fen=<b>bold</b>`);
  await tab.shows("#setup-alert", /^That position cannot be played: (?!fen)/i);
  assert.equal(await tab.page.inputValue("#fen"), "<b>bold</b>");
  assert.equal(await tab.page.locator("b").count(), 0);
  await tab.page.fill("#fen", "");
  await tab.press("Start");
  await tab.shows("#headline", "White to move");
});

test("Chess960 castling is explained and marked, and a refusal of it says why", async () => {
  const tab = await alone({ ruleset: Ruleset.CHESS960, fen: "rk5r/8/8/8/8/8/8/RKN4R b KQk - 0 1" });
  await tab.shows("#news", "To castle, move the king onto its rook.");
  await tab.tap("b8");
  // White's rook guards a7.
  await tab.marks("target", "b7 c7 c8 g8 h8");
  await tab.tap("a8");
  await tab.shows("#alert", "Black cannot castle on that side: the king or the rook has moved or is gone.");
  await tab.drag("b8", "g8");
  await tab.shows("#moves", "1.…O-O");
  await tab.tap("b1 h1");
  await tab.shows("#alert", /^The piece on c1 is in the way of castling\.$/);
  await tab.marks("fault", "c1");
  await play(tab.gameId, "Nd3 Kg7");
  await tab.shows("#moves", /Kg7$/);
  await tab.tap("b1 a1");
  await tab.shows("#moves", /O-O-O$/);
});

test("a captured piece is dropped by tap and by drag", async () => {
  const tab = await alone({ ruleset: Ruleset.CRAZYHOUSE }, PHONE);
  await tab.tap("e2 e4 d7 d5 e4 d5 d8 d5");
  await tab.shows("#moves", /Qxd5$/);
  await tab.press("white pawn, 1 to drop");
  await tab.page.locator("#board .target").nth(32).waitFor();
  await tab.picture("crazyhouse");
  await tab.tap("e4");
  await tab.shows("#moves", /P@e4$/);
  await tab.drag("P@", "h3");
  await tab.shows("#moves", /P@h3$/);
});

test("a repetition can be claimed", async () => {
  const tab = await alone();
  await play(tab.gameId, `${KNIGHTS_OUT_AND_BACK} ${KNIGHTS_OUT_AND_BACK}`);
  await tab.shows("#news", "You can claim a draw by threefold repetition.");
  const [list, newest] = await Promise.all(
    ["#moves", "#moves [aria-current]"].map((selector) => tab.page.locator(selector).boundingBox()),
  );
  assert.ok(list && newest && newest.y + newest.height <= list.y + list.height, "the newest move is in sight");
  await tab.press("Claim the draw");
  await tab.shows("#headline", "Drawn by threefold repetition");
});

test("a promotion is chosen or cancelled, and a double tap chooses nothing", async () => {
  const tab = await alone({ fen: "7k/3P3p/8/8/8/8/8/K7 w" }, PHONE);
  await tab.tap("d7 d8");
  await tab.page.getByRole("dialog").waitFor();
  await tab.tap("d8");
  assert.equal(await tab.page.locator("#choices .white:visible").count(), 4);
  await tab.press("Cancel");
  await tab.drag("d7", "d8");
  await tab.press("white knight");
  await tab.shows("#moves", "1.d8=N");
});

test("a game is started, played and resigned by keyboard alone, and its moves are announced", async () => {
  const tab = await Tab.open(await newVisitor());
  await tab.type("Tab Tab Tab Enter Tab Tab End Tab Enter");
  await tab.shows("#black .notes", "Black (you)");
  await tab.type("Tab Tab Tab Tab Enter");
  await tab.marks("selected", "e2");
  await tab.type("Escape");
  await tab.marks("selected", "");
  await tab.type("Enter ArrowUp ArrowUp Enter");
  await tab.shows("[role=status]", /White played e4\.\s+Black to move/);
  await tab.type("ArrowUp ArrowUp ArrowUp Space ArrowDown Space");
  await tab.shows("#moves", "1.e4e6");
  await tab.type("Tab Tab Tab Enter");
  await tab.shows("#question", "Resign the game for White?");
  await tab.type("Tab Enter");
  await tab.shows("#headline", "Black wins by resignation");
});
