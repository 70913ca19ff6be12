// Whole games between people: seats, the lobby, offers and endings.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Color, EndReason, OfferKind } from "chessrules";
import { alone, eventually, newVisitor, PHONE, Tab, twoPlayers } from "./browser.js";
import { games, origin, play, proxy } from "./servers.js";

const clipboard = (tab: Tab): Promise<string> => tab.page.evaluate(() => navigator.clipboard.readText());

test("two players and a spectator, from the lobby to the PGN", async () => {
  const spectator = await Tab.open(await newVisitor());
  const white = await Tab.open(await newVisitor());
  const sitePaths = new Set<string>();
  white.page.on("request", (request) => {
    if (request.method() === "POST" && request.url().startsWith(origin)) sitePaths.add(new URL(request.url()).pathname);
  });
  await white.page.fill("#name", "Host");
  await white.newGame({ time: "5 min + 3 s" });
  await white.shows("#white .limit", /^First move within (10:00|9:\d\d)$/);
  await white.picture("waiting");
  await white.press("Copy link");
  const link = await clipboard(white);
  assert.equal(link, white.link);
  const card = `[data-game="${white.gameId}"]`;
  assert.ok(!(await (await fetch(`${origin}/api/lobby`)).text()).includes(white.gameId), "an invitation is not listed");

  const black = await Tab.open(await newVisitor(PHONE), link);
  await black.page.fill("#name", "Guest");
  await black.type("Enter");
  await white.shows("#black .name", "Guest");
  assert.equal(await black.page.locator("#board button").first().getAttribute("data-place"), "h1");
  await spectator.shows(`#playing ${card}`, /Host\s+Guest\s+Standard · 5 min \+ 3 s\s+No moves yet/);
  await black.tap("e7 e5");
  await black.shows("#alert", "It is White's turn.");
  await black.tap("e2");
  await black.shows("#alert", "You play Black.");

  for (const [ply, squares] of "d2 d4,e7 e6,c2 c4,g8 f6,b1 c3,f8 b4".split(",").entries()) {
    const mover = ply % 2 ? black : white;
    await mover.shows("#headline", "Your move");
    await mover.tap(squares);
  }
  await spectator.shows(`#playing ${card} .progress`, /^3… Bb4, with \d:\d\d left$/);
  await spectator.picture("lobby");
  await spectator.page.click(`${card} a`);
  await spectator.shows("#news", "You are watching.");
  await spectator.tap("e2 e4");
  await spectator.shows("#alert", "You are watching this game.");
  assert.equal(await spectator.page.isVisible("#resign"), false);

  await white.shows("#about", "Standard · 5 min + 3 s · E20 Nimzo-Indian Defense");
  const before = await spectator.seconds("white");
  await eventually(async () => assert.ok((await spectator.seconds("white")) < before));
  await white.tap("c3 e4");
  await white.shows("#alert", "The knight on c3 is pinned: White's king would be in check from b4.");
  await white.marks("fault", "b4");
  await white.picture("board");

  await black.press("Ask to take back");
  await white.press("Accept the takeback");
  await spectator.shows("#moves", /3\.Nc3$/);
  await white.press("Offer a draw");
  await black.shows("#news", "White offers a draw.");
  await black.picture("phone");
  await black.press("Decline");
  await white.shows("#news", "Black declines the draw.");
  await white.press("Offer a draw");
  await white.shows("#alert", "You can ask that after the next move.");

  await black.page.reload();
  await black.shows("#moves", "1.d4e62.c4Nf63.Nc3");
  await black.press("Resign");
  await black.press("Yes, resign");
  for (const tab of [white, black, spectator]) await tab.shows("#headline", "White wins by resignation");
  await white.press("PGN");
  await white.press("Copy PGN");
  const pgn = await clipboard(white);
  assert.match(pgn, /\[White "Host"\]\n\[Black "Guest"\][^]*\[TimeControl "300\+3"\][^]*Nc3[^]* 1-0/);
  assert.doesNotMatch(pgn, /seat/);
  assert.deepEqual([...sitePaths], ["/api/start", "/api/visit"]);
  await spectator.page.click("#home");
  await spectator.shows(`#finished ${card} .progress`, "White wins by resignation");
  assert.equal(await spectator.page.locator(`#playing ${card}`).count(), 0);
});

test("the starter's other tab leaves the seat open, and of many who come at once, one gets it", async () => {
  const host = await newVisitor();
  const first = await Tab.start(host, { sides: ["Black"] });
  const second = await Tab.open(host, first.link);
  await second.shows("#black .notes", "Black (you)");
  await second.shows("#white .name", "Open seat");

  const visit = async (cookie: string): Promise<string[]> => {
    const body = JSON.stringify({ gameId: first.gameId, name: "Guest" });
    const headers = { "content-type": "application/json", cookie: `visitor=${cookie}` };
    const reply = await fetch(`${origin}/api/visit`, { method: "POST", headers, body });
    return Object.keys(((await reply.json()) as { tickets: object }).tickets);
  };
  const roles = await Promise.all([..."abcdef"].map(visit));
  assert.deepEqual(roles.flat().sort(), [...Array<string>(5).fill("Spectator"), "White"]);

  // Neither a seat's label nor the address of the player's tab gives a stranger the seat.
  const { game } = await games.status({ gameId: first.gameId });
  assert.deepEqual(await visit(game?.labels["ticket.black"] ?? ""), ["Spectator"]);
  const stranger = await Tab.open(await newVisitor(), `${second.link}&as=black`);
  await stranger.shows("#news", "You are watching.");
});

test("names stay text, in the lobby and at the board", async () => {
  const name = '<img src=x onerror="throw 1"><b>bold</b>';
  const lobby = await Tab.open(await newVisitor(PHONE));
  await games.start({ gameId: "names", labels: { White: name, Black: "W".repeat(250) } });
  await lobby.shows('[data-game="names"] .white-name', name);
  for (const view of ["#lobby", "#game"]) {
    await lobby.page.locator(view).waitFor();
    assert.equal(await lobby.page.locator("img, b").count(), 0);
    assert.equal(await lobby.page.evaluate(() => document.documentElement.scrollWidth), PHONE.viewport.width);
    if (view === "#lobby") await lobby.page.click('[data-game="names"] a');
    await lobby.shows("#white .name", name);
  }
});

test("the lobby keeps the last twelve finished games, and drops the rest", async () => {
  const lobby = await Tab.open(await newVisitor());
  for (let number = 1; number <= 13; number++) {
    await games.start({ gameId: `short-${number}`, history: ["f3", "e5", "g4", "Qh4#"] });
  }
  await eventually(async () => {
    const listed = await lobby.page.locator("#finished li").evaluateAll((all) => all.map((card) => card.dataset.game));
    assert.deepEqual(
      listed,
      Array.from({ length: 12 }, (_, index) => `short-${13 - index}`),
    );
  });
});

test("a finished game is stepped through by button, key and move", async () => {
  await games.start({ gameId: "steps", timeControl: { stages: [{ time: { seconds: 7200n } }] } });
  await play("steps", "f3 e5 g4 Qh4#");
  const tab = await Tab.open(await newVisitor(), `${origin}/?game=steps`);
  await tab.shows("#headline", "Black wins by checkmate");
  await tab.marks("check", "e1");
  await tab.press("Previous move");
  await tab.holds("d8", "black queen");
  await tab.marks("check", "");
  await tab.marks("last", "g2 g4");
  await tab.shows("#white .clock", /^1:59:5\d$/);
  await tab.type("Home");
  await tab.holds("f2", "white pawn");
  await tab.shows("#white .clock", "2:00:00");
  await tab.type("ArrowRight ArrowRight");
  await tab.shows("#moves [aria-current]", "e5");
  await tab.press("f3");
  await tab.holds("e7", "black pawn");
  await tab.press("Latest position");
  await tab.holds("h4", "black queen");
});

test("an offer moves no button, and a double click on its answer does one thing", async () => {
  const [white, black] = await twoPlayers();
  await play(white.gameId, "e4 e5 Nf3 Nc6");
  await white.shows("#moves", /Nc6$/);
  const places = (): Promise<string[]> =>
    white.page
      .locator("button:visible:not(#prompt *, #moves *)")
      .evaluateAll((all) => all.map((button) => button.textContent + JSON.stringify(button.getBoundingClientRect())));
  const before = await places();

  // The click comes in the very moment in which the button appears.
  await white.page.evaluate(() => {
    const prompt = document.querySelector("#prompt") as HTMLElement;
    const hasty = new MutationObserver(() => {
      hasty.disconnect();
      prompt.querySelector("button")?.click();
    });
    hasty.observe(prompt, { attributeFilter: ["hidden"] });
  });
  await black.press("Offer a draw");
  await white.shows("#prompt .primary", "Accept the draw");
  assert.deepEqual(await places(), before);
  await white.press("Decline");
  await black.shows("#news", "White declines the draw.");

  await black.press("Ask to take back");
  await white.button("Accept the takeback").dblclick();
  await black.shows("#moves", "1.e4e52.Nf3");
  await black.tap("g8 f6");
  await white.shows("#moves", /Nf6$/);
  const sent = proxy.calls.filter((call) => /Offer/.test(call));
  assert.deepEqual(sent, ["Offer", "AnswerOffer", "Offer", "AnswerOffer"]);
});

test("a resignation holds if the opponent moves while it is being confirmed", async () => {
  const [white, black] = await twoPlayers();
  await play(white.gameId, "e4 e5 Nf3");
  await white.shows("#moves", /Nf3$/);
  await white.press("Resign");
  await black.shows("#headline", "Your move");
  await black.tap("b8 c6");
  await white.shows("#moves", /Nc6$/);
  await white.press("Yes, resign");
  await black.shows("#headline", "Black wins by resignation");
  await white.shows("#alert", "");
});

test("a draw is accepted even if the offerer's move crosses the answer", async () => {
  const tab = await Tab.start(await newVisitor(), { sides: ["Black"] });
  const { gameId } = tab;
  await games.setLabels({ gameId, remove: ["OpenSeat"] });
  await play(gameId, "e4 e5");
  await games.offer({ gameId, expectedRevision: 4, player: Color.WHITE, kind: OfferKind.DRAW });
  const release = proxy.hold("AnswerOffer");
  await tab.press("Accept the draw");
  await play(gameId, "Nf3");
  release();
  await tab.shows("#headline", "Drawn by agreement");
});

test("one person plays both sides, takes moves back one at a time, and agrees on a draw", async () => {
  const tab = await Tab.open(await newVisitor());
  await tab.newGame({ side: "Both sides", time: "1 min" });
  await tab.tap("e2 e4 d7 d5 e4 d5");
  await tab.shows("#white .notes", "White (you) · +1");
  await tab.shows("#black .notes", "Black (you)");
  await tab.button("Take back").dblclick({ delay: 100 });
  await tab.shows("#moves", "1.e4d5");
  await tab.press("Offer a draw");
  await tab.press("Accept the draw");
  await tab.shows("#headline", "Drawn by agreement");
  await tab.shows("#moves", "1.e4d5");
});

test("the form remembers its choices, and leaving a running game needs a second word", async () => {
  const tab = await Tab.open(await newVisitor());
  await tab.newGame({ ruleset: "Atomic", time: "3 min + 2 s", side: "Black" });
  const { link } = tab;
  await tab.press("New game");
  const choices = await Promise.all(["#ruleset", "#time", "#side"].map((id) => tab.page.inputValue(id)));
  assert.deepEqual(choices, ["atomic", "180+2", "black"]);
  await tab.shows("#setup-warning", "You are still in this game, and its clock will not stop.");
  await tab.shows("#start", "Leave it and start");
  await tab.picture("form");
  await tab.press("Cancel");
  await tab.page.click("#home");
  await tab.shows("#question", /^You are still in this game/);
  await tab.press("Cancel");
  assert.equal(tab.link, link);

  await tab.press("Call off");
  await tab.press("Call it off");
  await tab.shows("#headline", "The game was called off");
  await tab.press("New game");
  await tab.shows("#start", "Start");
  await tab.shows("#setup-warning", "");
});

test("flags, missing games and late moves are put in a player's words", async () => {
  const timeControl = { stages: [{ time: { seconds: 1n } }] };
  await games.start({ gameId: "flag", fen: "4k3/8/8/8/8/8/8/Q3K3 w", timeControl });
  const tab = await Tab.open(await newVisitor(), `${origin}/?game=flag`);
  await tab.shows("#headline", "Drawn: time ran out, but no win was possible");
  await tab.shows("#white .clock", "0:00.0");
  await tab.page.goto(`${origin}/?game=missing`);
  await tab.shows("#alert", "There is no such game. The link may be cut short, or the game deleted.");
  await tab.page.goto(`${origin}/?game=not an id`);
  await tab.shows("#alert", "The link or the form has something in it that this site cannot use.");

  const player = await alone();
  await games.end({ gameId: player.gameId, reason: EndReason.STOP });
  await player.shows("#headline", "The game was stopped with no result");
  await player.tap("e2 e4");
  await player.shows("#alert", /^The game is (already )?over\.$/);
});
