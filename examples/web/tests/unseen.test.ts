// Nothing is done in a position that the player has not seen, and no click is held against the next.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Color, EndReason, OfferKind } from "chessrules";
import { alone, eventually, newVisitor, Tab, twoPlayers } from "./browser.js";
import { games, play, proxy } from "./servers.js";

const ABOUT_TO_PROMOTE = "7k/3P3p/8/8/8/8/8/K7 w";
const hasNoDialog = (tab: Tab): Promise<void> => tab.page.locator("dialog[open]").waitFor({ state: "detached" });

test("clicks, drags and buttons during a move that is still being sent are not played after the reply", async () => {
  const [white] = await twoPlayers();
  await play(white.gameId, "d4 d5");
  await white.shows("#moves", "1.d4d5");
  proxy.isDown = true;
  proxy.cutStreams();
  await white.tap("e2 e4");
  await white.shows("#alert", /Still sending your move…$/);
  await white.tapAtOnce("d1 h5");
  await white.drag("d1", "g4");
  await white.button("Offer a draw").click({ force: true });
  await white.holds("d1", "white queen");

  // The move had got through after all, and the opponent has answered it.
  await play(white.gameId, "e4 Nf6");
  proxy.isDown = false;
  await white.shows("#moves", /e4Nf6$/);
  await white.marks("selected", "");
  await white.tap("b1 c3");
  await white.shows("#moves", /Nf63\.Nc3$/);
  assert.equal(proxy.count("Offer"), 0);
});

test("during a slow call the move is shown, the next piece can be picked, and a second move is refused", async () => {
  const tab = await alone();
  const release = proxy.hold("Move");
  await tab.tapAtOnce("e2 e4 e7 e5");
  await tab.marks("pending", "e2 e4");
  await tab.holds("e4", "white pawn");
  await tab.shows("#alert", /still on its way, so that one was not made\.$|Still sending/);
  await tab.tapAtOnce("g8");
  release();
  await tab.marks("target", "f6 h6");
  await tab.shows("#moves", "1.e4");
});

test("a draw offer that the opponent's move has crossed is not made in the new position", async () => {
  const [white] = await twoPlayers();
  await play(white.gameId, "e4 e5 Nf3");
  await white.shows("#moves", /Nf3$/);
  const release = proxy.hold("Offer");
  await white.press("Offer a draw");
  await play(white.gameId, "Qh4");
  await white.shows("#moves", /Qh4$/);
  release();
  await white.shows("#alert", "The game had just changed, so that was not done.");
  assert.equal((await games.status({ gameId: white.gameId })).game?.drawOffer, Color.UNSPECIFIED);
});

test("the promotion chooser closes when the game ends or its position changes", async () => {
  for (const change of [(gameId: string) => games.end({ gameId }), (gameId: string) => play(gameId, "Ka2")]) {
    const tab = await alone({ fen: ABOUT_TO_PROMOTE });
    await tab.tap("d7 d8");
    await tab.button("white queen").waitFor();
    await change(tab.gameId);
    await hasNoDialog(tab);
    await tab.holds("d7", "white pawn");
  }
  assert.equal(proxy.count("Move"), 0);
});

test("no question outlives what it asks about", async () => {
  const tab = await alone();
  await tab.press("Call off");
  await tab.button("Call it off").waitFor();
  await play(tab.gameId, "e4 e5");
  await hasNoDialog(tab);
  await tab.press("Resign");
  await tab.button("Yes, resign").waitFor();
  const [leaving, starting] = [
    await Tab.open(tab.page.context(), tab.link),
    await Tab.open(tab.page.context(), tab.link),
  ];
  await leaving.page.click("#home");
  await leaving.button("Leave it").waitFor();
  await starting.press("New game");
  await starting.shows("#start", "Leave it and start");

  await games.end({ gameId: tab.gameId, reason: EndReason.AGREEMENT });
  for (const each of [tab, leaving]) await hasNoDialog(each);
  await starting.shows("#start", "Start");
  await starting.shows("#setup-warning", "");
});

test("a stray click does not swallow the next move", async () => {
  const tab = await alone();
  await tab.tap("e7");
  await tab.shows("#alert", "It is White's turn.");
  await tab.tap("e2 e4");
  await tab.shows("#moves", "1.e4");
  // On the other side's piece, on an empty square, on one's own piece, and on the king before its rook.
  await tab.tap("d2 d5 b8 h7 h5");
  await tab.shows("#moves", "1.e4h5");
  await tab.tap("a2 a3 e8 h8");
  await tab.shows("#alert", /castling/);
  await tab.tap("h6");
  await tab.shows("#moves", /a3Rh6$/);

  await tab.tap("g1");
  await tab.press("Take back");
  await tab.shows("#moves", /a3$/);
  await tab.marks("selected", "");
  await tab.tap("g8 f6");
  await tab.shows("#moves", /a3Nf6$/);
});

test("a piece that is picked while the opponent thinks is let go when it is taken", async () => {
  const [white] = await twoPlayers();
  await play(white.gameId, "e4 d5 a3");
  await white.shows("#moves", /a3$/);
  await white.tap("e4");
  await white.marks("selected", "e4");
  await play(white.gameId, "dxe4");
  await white.marks("selected", "");
});

test("an answer to a draw offer is not given to a later one", async () => {
  const tab = await Tab.start(await newVisitor(), { sides: ["Black"] });
  const { gameId } = tab;
  const offer = async (): Promise<unknown> => {
    const expectedRevision = (await games.status({ gameId })).game?.revision;
    return games.offer({ gameId, expectedRevision, player: Color.WHITE, kind: OfferKind.DRAW });
  };
  await games.setLabels({ gameId, remove: ["OpenSeat"] });
  await play(gameId, "e4 e5");
  await offer();
  const release = proxy.hold("AnswerOffer");
  await tab.press("Accept the draw");
  await eventually(() => assert.ok(proxy.count("AnswerOffer") > 0));
  await play(gameId, "Nf3 Nc6");
  await offer();
  await tab.shows("#moves", /Nc6$/);
  await tab.shows("#news", "White offers a draw.");
  release();
  await tab.shows("#alert", "The game had just changed, so that was not done.");
  await tab.shows("#headline", "White to move");
});

test("Left and Right step through the game after a move by mouse, and after a mate by keyboard", async () => {
  const tab = await alone();
  await tab.tap("f2 f3 e7 e5 g2 g4");
  await tab.shows("#moves", /g4$/);
  await tab.type("ArrowLeft");
  await tab.shows("#moves [aria-current]", "e5");
  await tab.type("ArrowRight");
  await tab.place("d8").press("Enter");
  await tab.place("h4").press("Enter");
  await tab.shows("#headline", "Black wins by checkmate");
  await tab.type("ArrowLeft ArrowLeft ArrowRight");
  await tab.shows("#moves [aria-current]", "g4");
  await tab.type("Shift+ArrowLeft");
  assert.equal(await tab.page.locator(":focus").getAttribute("data-place"), "g4");
  await tab.shows("#moves [aria-current]", "g4");
});
