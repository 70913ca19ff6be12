// The inspector in Chromium. With PICTURE set, one test also takes the picture that the README shows.
/* global document, window */

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { after, afterEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { chromium } from "playwright-core";
import { guarded, Server, ticket, TOKEN } from "./server.mjs";

const PATIENCE = 30_000;
const DESK = { viewport: { width: 1180, height: 800 } };
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid?.() !== 0,
});
const servers = [];
const faults = [];

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  await Promise.all(servers.splice(0).map((server) => server.kill()));
  assert.deepEqual(faults.splice(0), []);
});
after(() => browser.close());

async function serve(flags) {
  servers.push(await Server.start(flags));
  return servers.at(-1);
}

/** Every page must throw nothing, break no rule of its policy, call only its server, and keep tokens out of addresses. */
async function open(server, path, { token, device = DESK } = {}) {
  const page = await (await browser.newContext(device)).newPage();
  page.setDefaultTimeout(PATIENCE);
  page.on("pageerror", (error) => faults.push(error));
  page.on("console", (line) => /Content.Security.Policy|Trusted/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => {
    if (!request.url().startsWith(server.origin) || request.url().includes(TOKEN)) faults.push(request.url());
  });
  await page.goto(server.origin + path);
  if (token) await enter(page, "#token", token);
  return page;
}

async function enter(page, field, text) {
  await page.fill(field, text);
  await page.press(field, "Enter");
}

const shows = (page, place, hasText) => page.locator(place, { hasText }).first().waitFor();
const fenOf = (page) => page.getAttribute(".board", "data-fen");
const marked = (page) => page.locator(".board .fault").evaluateAll((all) => all.map((mark) => mark.dataset.square));
const clock = (white, black = white) => ({ stages: [{ time: white }], blackStages: [{ time: black }] });

test("a newcomer lands on the page, and sees why a move is refused", async () => {
  const page = await open(await serve(), "/");
  assert.match(page.url(), /\/ui\/$/);
  await shows(page, "#verdict", "PATH_BLOCKED The bishop on f1 is blocked by the piece on e2.");
  assert.deepEqual(await marked(page), ["e2"]);
  await shows(page, "#active", "No game is being played");
  const drawn = () =>
    [...document.querySelectorAll(".board use")].filter((use) => use.getBBox().width > 0).length === 32;
  await page.waitForFunction(drawn);

  await enter(page, "#move", "e4");
  await shows(page, "#verdict", "e4 is legal");
  for (const square of ["g8", "f6"]) await page.locator(`.board [data-square=${square}]`).last().click();
  await shows(page, "#verdict", "Nf6 is legal");
  await enter(page, "#fen", "nonsense");
  await shows(page, "#verdict", "INVALID_FEN");
});

test("the lists are live, and a game is found by its id or a label", async () => {
  const server = await serve();
  await server.call("Start", { gameId: "oldest", labels: { White: "Morphy, Paul", round: "1" } });
  for (let number = 0; number < 25; number++) {
    await server.call("Start", { gameId: `done-${number}`, pgn: "1. e4 1-0", labels: { round: "10" } });
  }
  const page = await open(server, "/ui/");
  await shows(page, "#active li", /^oldest.*White to move/);
  await server.play("oldest", "f3 e5 g4 Qh4");
  await shows(page, "#finished li:first-child", /^oldest.*Black wins: checkmate/);
  await shows(page, "#active", "No game is being played");

  for (const label of ["round=1", "White=Morphy"]) {
    await enter(page, "#wanted", label);
    await shows(page, "h1", label);
    await shows(page, "#found li:only-child", "oldest");
  }
  await page.click("#found a");
  await shows(page, "#story", /^The game ended at \d\d:\d\d:\d\d with Qh4#: Black won \(checkmate\)\.$/);
  await enter(page, "#wanted", "missing");
  await shows(page, "#story", "There is no game “missing”.");
});

test("it steps through revisions and refusals by key and by click, and follows the game", async () => {
  const server = await serve();
  await server.call("Start", { gameId: "g", timeControl: { ...clock("300s"), maxLag: "1s" } });
  await server.call("Move", { gameId: "g", move: { text: "e4" }, lag: "0.003s" });
  await server.attempt("Move", { gameId: "g", move: { text: "Bc5" } });
  await sleep(5);
  await server.play("g", "d5");
  await server.call("TakeBack", { gameId: "g", expectedRevision: 3 });
  await server.call("AdjustClock", { gameId: "g", expectedRevision: 4, action: 1, player: 2, time: "15s" });
  await sleep(5);
  await server.play("g", "c5");
  const page = await open(server, "/ui/#game=g");
  await shows(page, "#count", "Revisions: 6. Refusals: 1.");
  assert.deepEqual(await page.locator(".long-list strong").allTextContents(), [
    "Start",
    "1. e4",
    "Refused Bc5: PATH_BLOCKED",
    "1… d5 (taken back)",
    "Takeback to ply 1",
    "15.0 s added for Black",
    "1… c5",
  ]);
  await shows(
    page,
    ".long-list li:nth-child(2)",
    /no token · White \d:\d\d\.\d · Black 5:00\.0 · charged .* · lag 3 ms[0-9a-f]{32}/,
  );

  for (const key of ["Home", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
  await shows(page, "#detail", "The bishop on f8 is blocked by the piece on e7.");
  assert.deepEqual(await marked(page), ["e7"]);
  await page.getByLabel("Next").click();
  assert.match(await fenOf(page), /^rnbqkbnr\/ppp1pppp\/8\/3p4\/4P3/);
  await page.getByText("1. e4").click();
  await shows(page, "#detail h2", "1. e4");

  // A reader who has gone back is left there, and one at the end is taken along.
  await server.play("g", "Nf3");
  await shows(page, "#count", "Revisions: 7.");
  await shows(page, "#detail h2", "1. e4");
  await page.keyboard.press("End");
  await server.call("End", { gameId: "g", reason: "END_REASON_RESIGNATION", player: 2 });
  await shows(page, "#detail h2", "End for Black");
  await shows(page, "#story", /^Black resigned at .*, and White won\.$/);
  await server.call("Overrule", { gameId: "g", expectedRevision: 8, result: "GAME_RESULT_DRAW" });
  await shows(page, "#story", /White won\. That was overruled at .*: the game was drawn\.$/);
  await server.call("Delete", { gameId: "g" });
  await shows(page, "#story", "There is no game");
});

test("with tokens, it asks for one, and tells why a player lost on time", async () => {
  const traces = ["--trace-url", "https://traces.example/trace/{trace_id}", "--server-name", "east"];
  const server = await serve([...guarded("flag.db"), ...traces]);
  const labels = { Event: "Club championship", Round: "7" };
  await server.call("Start", { gameId: "final", labels, timeControl: clock("9s", "6s") });
  const [white, black] = [ticket("final", "white", { sub: "user-17" }), ticket("final", "black", { sub: "user-42" })];
  for (const [ply, text] of "e4 e5 Nf3 Nc6 Bc4 d6 d3".split(" ").entries()) {
    await sleep(300);
    if (text === "d6") await server.attempt("Move", { gameId: "final", move: { text: "Bg4" } }, black);
    await sleep(100);
    await server.play("final", text, ply % 2 ? black : white);
  }
  await sleep(process.env.PICTURE ? 3200 : 0);
  const lapsed = ticket("final", "black", { sub: "user-42", exp: Date.now() / 1000 - 1 });
  await server.attempt("Move", { gameId: "final", move: { text: "Qe7" } }, lapsed);

  const page = await open(server, "/ui/#game=final");
  for (const [token, why] of [
    ["wrong", "will not do"],
    ["only-writes", "the scope `read`"],
  ]) {
    await enter(page, "#token", token);
    await shows(page, "#why-token", why);
  }
  await enter(page, "#token", TOKEN);
  const told =
    /^Black lost on time at \d\d:\d\d:\d\d\. Their move Qe7 arrived \d\.\d s before that, and was refused because the ticket had expired\.$/;
  await shows(page, "#story", told);
  await page.keyboard.press("ArrowLeft");
  await shows(page, "#detail", /TICKET_EXPIRED.*ticket:black \(user-42\).*on east/);
  assert.match(await page.getAttribute("#detail a", "href"), /^https:\/\/traces\.example\/trace\/[0-9a-f]{32}$/);
  assert.equal(await page.locator(".chart line.refusal").count(), 2);
  assert.equal(await page.locator(".chart polyline").count(), 2);
  if (process.env.PICTURE) await page.screenshot({ path: process.env.PICTURE });

  await page.reload();
  await shows(page, "#story", told);
  assert.ok(!page.url().includes(TOKEN));
  await page.click("#forget");
  await enter(page, "#token", "only-reads");
  await page.getByText("Refused Black Bg4").click();
  assert.deepEqual(await marked(page), ["d7"]);
  await page.getByText("Try a move here").click();
  await shows(page, "#verdict", "MISSING_SCOPE");
  await shows(page, "#finished", "final");
});

test("each way to end has its sentence", async () => {
  const server = await serve(guarded("endings.db"));
  const page = await open(server, "/ui/", { token: TOKEN });
  const end = (reason, player) => (gameId) => server.call("End", { gameId, reason, player });
  const late = async (gameId) => {
    await sleep(20);
    await server.attempt("Move", { gameId, move: { text: "e4" } });
  };
  const abort = (gameId) =>
    server.call("End", { gameId, reason: 6 }, ticket(gameId, "black", { sub: "7", may: ["abort"] }));
  const flag = { timeControl: clock("0.001s", "60s") };
  const endings = [
    [{}, abort, /^The game was aborted at .* by ticket:black \(7\)\.$/],
    [{ timeControl: { ...clock("60s"), firstMoveTime: "1s" } }, () => {}, /when White's time for a first move ran out/],
    [flag, late, /^White lost on time at .*\. Their move e4 arrived .* too late\.$/],
    [flag, () => {}, /^White lost on time at .*\. The record has no move of theirs in that turn\.$/],
    [{ ...flag, fen: "4k3/8/8/8/8/8/8/R3K3 w - - 0 1" }, () => {}, /the game was drawn, since Black cannot win/],
    [{}, end("END_REASON_FORFEIT", 1), /^White forfeited at .*, and Black won\. The call came from lobby\.$/],
    [{}, end("END_REASON_STOP"), /^Play was stopped at .* by lobby, and the game has no result\.$/],
    [{ pgn: "1. e4 1-0" }, () => {}, /^As its PGN records, White won\.$/],
    [{}, () => {}, /^The game goes on\. White is to move\.$/],
  ];
  for (const [number, [start, act, sentence]] of endings.entries()) {
    await server.call("Start", { gameId: `g${number}`, ...start });
    await act(`g${number}`);
    await enter(page, "#wanted", `g${number}`);
    await shows(page, "h1", `g${number}`);
    await shows(page, "#story", sentence);
  }
});

test("it says when the server is away, goes on afterwards, and marks the outage", async () => {
  const server = await serve(guarded("outage.db"));
  await server.call("Start", { gameId: "g", timeControl: clock("300s") });
  const page = await open(server, "/ui/#game=g", { token: TOKEN });
  await shows(page, "#count", "Revisions: 1.");
  await server.kill();
  await shows(page, "#away", "The server is away");
  // Only an outage of over 3 s is given back.
  await sleep(4000);
  await server.resume();
  await server.play("g", "e4");
  await shows(page, ".long-list li", /given back to White for an outage.*the server/);
  await shows(page, "#detail h2", "1. e4");
  await page.locator("#away").waitFor({ state: "hidden" });
  assert.ok((await page.locator(".chart rect.outage").count()) >= 1);
});

test("labels and attempts stay text, and nothing runs off a phone's screen", async () => {
  const server = await serve();
  const markup = `<img src=x onerror="window.ran=1">${"W".repeat(200)}`;
  const gameId = "x".repeat(128);
  await server.call("Start", { gameId, labels: { White: markup }, timeControl: clock("300s") });
  await server.attempt("Move", { gameId, move: { text: "<script>window.ran=1</script>" } });
  for (const viewport of [
    { width: 320, height: 568 },
    { width: 667, height: 375 },
  ]) {
    for (const [path, place, text] of [
      ["/ui/", "#active", markup],
      [`/ui/#game=${gameId}`, "#detail", "Refused <script>window.ran=1</script>: MALFORMED"],
      [`/ui/#label=${encodeURIComponent(`White=${markup}`)}`, "#found", markup],
    ]) {
      const page = await open(server, path, { device: { viewport, isMobile: true, hasTouch: true } });
      await shows(page, place, text);
      const found = await page.evaluate(() => [
        window.ran,
        document.images.length,
        document.documentElement.scrollWidth,
      ]);
      assert.deepEqual(found, [undefined, 0, viewport.width], path);
    }
  }
});

test("a game of 20,000 plies has only a few rows on the page", async () => {
  const server = await serve();
  // No repetition ends a game under these rules.
  await server.call("Start", { gameId: "long", ruleset: "RULESET_KING_CAPTURE", timeControl: clock("9000s") });
  await server.play("long", "Nf3 Nf6 Ng1 Ng8 ".repeat(5000).trim());
  const page = await open(server, "/ui/#game=long");
  await shows(page, "#detail h2", "10000… Ng8");
  assert.ok((await page.locator("body *").count()) < 600);
  assert.ok((await page.getAttribute(".chart polyline", "points")).split(" ").length < 2100);
  await page.keyboard.press("Home");
  await shows(page, ".long-list li[aria-current=true]", "Start");
  await page.locator(".chart svg").click();
  await shows(page, ".long-list li[aria-current=true]", /\d{3,4}(\.|…) N/);
});
