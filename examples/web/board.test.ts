// Drives the page in headless Chromium against a real chess-server.

import assert from "node:assert/strict";
import { execSync, spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import * as esbuild from "esbuild";
import { chromium } from "playwright-core";

async function servePage(): Promise<string> {
  const context = await esbuild.context({});
  after(() => context.dispose());
  const { port } = await context.serve({ servedir: "public", host: "127.0.0.1", port: 0 });
  return `http://127.0.0.1:${port}`;
}

async function startServer(origin: string): Promise<string> {
  const flags = ["--listen", "127.0.0.1:0", "--store", "memory", "--log-format", "json", "--cors-origin", origin];
  const child = spawn(process.env.CHESS_SERVER_BIN ?? "../../target/debug/chess-server", flags);
  process.on("exit", () => child.kill());
  after(() => child.kill());
  for await (const line of createInterface(child.stderr)) {
    const { message, address } = JSON.parse(line) as { message: string; address: string };
    if (message === "listening") return `http://${address}`;
  }
  throw new Error("chess-server stopped before it listened");
}

const allowedOrigin = await servePage();
const otherOrigin = await servePage();
const server = await startServer(allowedOrigin);
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid?.() !== 0,
});
after(() => browser.close());
const page = await browser.newPage({ viewport: { width: 754, height: 480 } });
page.setDefaultTimeout(15_000);

async function settled(): Promise<void> {
  await page.locator('#board[aria-busy="false"]').waitFor();
}

async function open(fen = "", origin = allowedOrigin): Promise<void> {
  await page.goto(`${origin}/?${new URLSearchParams({ server, fen }).toString()}`);
  await settled();
}

async function click(squares: string): Promise<void> {
  for (const square of squares.split(" ")) {
    await settled();
    await page.click(`[data-square="${square}"]`);
  }
}

async function text(id: string): Promise<string> {
  await settled();
  return page.innerText(`#${id}`);
}

async function marked(mark: string): Promise<(string | undefined)[]> {
  await settled();
  return page.locator(`#board .${mark}`).evaluateAll((buttons) => buttons.map((button) => button.dataset.square));
}

test("a selected piece shows its legal targets", async () => {
  await open();
  await click("g1");
  assert.deepEqual(await marked("target"), ["f3", "h3"]);
  await click("e2");
  assert.deepEqual(await marked("target"), ["e4", "e3"]);
  await click("e2");
  assert.deepEqual(await marked("target"), []);
});

test("a capture changes the scores, and taking it back restores them", async () => {
  await open();
  await click("e2 e4 d7 d5 e4 d5");
  assert.deepEqual([await text("white-score"), await text("black-score")], ["37", "37"]);
  assert.equal(await text("moves"), "e4 d5 exd5");
  await page.click("#undo");
  assert.deepEqual([await text("white-score"), await text("black-score")], ["38", "38"]);
  assert.equal(await text("turn"), "White to move");
});

test("a refused move shows its message and the squares at fault", async () => {
  await open();
  await click("d2 d4 e7 e6 c2 c4 g8 f6 b1 c3 f8 b4 c3 e4");
  assert.equal(await text("reason"), "KING_IN_CHECK");
  assert.match(await text("message"), /check.* b4/);
  assert.deepEqual(await marked("fault"), ["b4"]);
  assert.equal(await text("moves"), "d4 e6 c4 Nf6 Nc3 Bb4");
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });
  await click("e2 e3");
  assert.deepEqual(await marked("fault"), []);
  assert.ok(await page.isHidden("#problem"));
});

test("a promotion asks for the piece, and can be cancelled", async () => {
  await open("7k/P6p/8/8/8/8/8/K7 w - - 0 1");
  await click("a7 a8");
  await page.getByRole("dialog").press("Escape");
  assert.equal(await text("moves"), "");
  await click("a7 a8");
  await page.getByRole("dialog").getByLabel("knight").click();
  assert.equal(await text("moves"), "a8=N");
  assert.equal(await page.getAttribute('[data-square="a8"]', "aria-label"), "a8, white knight");
});

test("checkmate ends the game", async () => {
  await open();
  await click("f2 f3 e7 e5 g2 g4 d8 h4 a2 a3");
  assert.equal(await text("turn"), "Black wins: checkmate");
  assert.equal(await text("reason"), "GAME_OVER");
});

test("markup that the server echoes stays text", async () => {
  await open("<b>bold</b>");
  assert.equal(await text("reason"), "INVALID_FEN");
  assert.match(await text("message"), /<b>bold<\/b>/);
  assert.equal(await page.locator("b").count(), 0);
});

test("a page of another origin is refused", async () => {
  const refusal = page.waitForEvent("console", (message) => message.text().includes("blocked by CORS policy"));
  await open("", otherOrigin);
  await refusal;
  assert.equal(await text("turn"), "No position");
  assert.ok((await text("message")).includes(`--cors-origin ${otherOrigin}`));
});
