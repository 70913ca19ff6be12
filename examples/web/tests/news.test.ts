// Refusals, offers, claims and results are all in sight, and none hides another, down to the smallest phones.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Color, EndReason, OfferKind } from "chessrules";
import { alone, DESK, newVisitor, SMALL_PHONE, SMALL_PHONE_ON_ITS_SIDE, Tab, twoPlayers } from "./browser.js";
import { games, play, proxy, settings } from "./servers.js";

const LONG_REFUSALS = [
  ["4r1k1/8/8/8/1b6/8/7P/4K3 w - - 0 1", "h2 h3", /^The move ignores the check/],
  ["4k3/8/8/8/8/8/8/R3K2R w - - 0 1", "e1 g1", /^White cannot castle on that side/],
] as const;

async function offer(gameId: string, player: Color, kind: OfferKind): Promise<void> {
  await games.offer({ gameId, expectedRevision: (await games.status({ gameId })).game?.revision, player, kind });
}

for (const [name, device] of Object.entries({ small: SMALL_PHONE, "small-sideways": SMALL_PHONE_ON_ITS_SIDE })) {
  test(`${name}: long refusals are whole, at the board and in the form`, async () => {
    const visitor = await newVisitor(device);
    for (const [fen, squares, refusal] of LONG_REFUSALS) {
      const tab = await Tab.start(visitor, { fen });
      await tab.tap(squares);
      await tab.shows("#alert", refusal);
      await tab.hasInSight(["#board", "#headline", "#alert"]);
      await tab.picture(`long-refusal-${name}`);
    }
    const tab = await Tab.start(visitor);
    await tab.press("New game");
    await tab.page.fill("#fen", "4k3/8/8/8/8/8/8/1R2K3 w B - 0 1");
    await tab.page.click("#start");
    await tab.shows("#setup-alert", /^That position cannot be played/);
    await tab.hasInSight(["#setup-alert", "#start"]);
    await tab.picture(`form-refusal-${name}`);
  });
}

for (const [name, device] of Object.entries({ desk: DESK, small: SMALL_PHONE, sideways: SMALL_PHONE_ON_ITS_SIDE })) {
  test(`${name}: a draw to claim, a draw offer and a takeback request are shown together`, async () => {
    const [white, black] = await twoPlayers(device);
    await play(white.gameId, "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8");
    for (const kind of [OfferKind.DRAW, OfferKind.TAKEBACK]) await offer(white.gameId, Color.BLACK, kind);
    const offers = "Black offers a draw. Black asks to take a move back.";
    await black.shows("#news", offers);
    await white.shows("#news", `${offers} You can claim a draw by threefold repetition.`);
    await white.hasInSight(["#news", "#prompt button"]);
    await white.picture(`prompts-${name}`);

    await white.page.getByRole("group", { name: "Black offers a draw." }).getByRole("button", { name: "No" }).click();
    await black.shows("#news", "White declines the draw. Black asks to take a move back.");
    await white.press("Accept the takeback");
    await black.shows("#moves", /Ng1$/);
  });
}

test("a refusal gives way to later news and to the result, and an outage covers neither", async () => {
  const [white] = await twoPlayers(SMALL_PHONE);
  const { gameId } = white;
  const beRefused = async (): Promise<void> => {
    await white.tap("a2 a5");
    await white.shows("#alert", /pawn/i);
  };
  await play(gameId, "e4 e5");
  await white.shows("#moves", /e5$/);
  await beRefused();
  await offer(gameId, Color.BLACK, OfferKind.DRAW);
  await white.shows("#news", "Black offers a draw.");
  await white.shows("#alert", "");

  proxy.isDown = true;
  proxy.cutStreams();
  await white.shows("#alert", /Trying again…$/);
  await white.hasInSight(["#news", "#alert", "#prompt button"]);
  proxy.isDown = false;
  await white.shows("#alert", "");

  await beRefused();
  await white.hasInSight(["#news", "#alert"]);
  await games.end({ gameId, reason: EndReason.RESIGNATION, player: Color.BLACK });
  await white.shows("#headline", "White wins by resignation");
  await white.shows("#alert", "");
});

test("an opponent who has left is shown, may come back, and can be claimed against", async () => {
  settings.leaveSeconds = 3;
  const [white, black] = await twoPlayers(SMALL_PHONE);
  const { link } = black;
  await play(white.gameId, "e4 e5 Nf3");
  await black.page.goto("about:blank");
  await white.shows("#news", "Black seems to have left.");
  await white.hasInSight(["#news", "#prompt button"]);
  await white.picture("left");

  await black.page.goto(link);
  await white.shows("#news", "");
  assert.equal(await white.button("Claim the game").count(), 0);
  await black.page.close();
  await white.press("Claim the game");
  await white.shows("#headline", "White wins as the opponent left");
});

test("a game that nobody begins says why it has ended", async () => {
  settings.firstMoveSeconds = 1;
  const tab = await alone({ clock: { time: 300, increment: 0 } });
  await tab.shows("#headline", "The game was called off");
  await tab.shows("#news", "White made no first move in time.");
});
