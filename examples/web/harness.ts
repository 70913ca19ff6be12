// A real chess-server, the page on two origins, and headless Chromium.

import { type ChildProcess, execSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after } from "node:test";
import * as esbuild from "esbuild";
import { chromium, type Page } from "playwright-core";

export const DESK = { viewport: { width: 960, height: 620 } };
export const PHONE = { viewport: { width: 390, height: 720 }, isMobile: true, hasTouch: true };

async function servePage(): Promise<string> {
  const context = await esbuild.context({});
  after(() => context.dispose());
  const { port } = await context.serve({ servedir: "public", host: "127.0.0.1", port: 0 });
  return `http://127.0.0.1:${port}`;
}

export const allowedOrigin = await servePage();
export const otherOrigin = await servePage();
const folder = mkdtempSync(join(tmpdir(), "chess-"));
let child: ChildProcess | undefined;
let address = "127.0.0.1:0";

/** Each time at the same address, and with the same games. */
export async function startServer(): Promise<void> {
  const flags = ["--listen", address, "--store", join(folder, "games.db"), "--cors-origin", allowedOrigin];
  const started = spawn(process.env.CHESS_SERVER_BIN ?? "../../target/debug/chess-server", flags);
  child = started;
  for await (const line of createInterface(started.stderr)) {
    const entry = JSON.parse(line) as { message: string; address: string };
    if (entry.message !== "listening") continue;
    address = entry.address;
    return void setImmediate(() => started.stderr.resume());
  }
  throw new Error("chess-server stopped before it listened");
}

export async function stopServer(signal: NodeJS.Signals): Promise<void> {
  if (child?.kill(signal)) await once(child, "exit");
}

process.on("exit", () => child?.kill());
await startServer();
export const server = `http://${address}`;
const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid?.() !== 0,
});
after(async () => {
  await browser.close();
  await stopServer("SIGTERM");
  rmSync(folder, { recursive: true });
});

export function pageUrl(parameters: Record<string, string> = {}, origin = allowedOrigin): string {
  return `${origin}/?${new URLSearchParams({ server, ...parameters }).toString()}`;
}

/** Makes a call in JSON. */
export async function call(method: string, request: object): Promise<void> {
  const options = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(request) };
  const response = await fetch(`${server}/chessrules.v1.GameService/${method}`, options);
  if (!response.ok) throw new Error(await response.text());
}

export class Tab {
  constructor(
    readonly page: Page,
    readonly hasTouch: boolean,
  ) {}

  static async open(url: string, device = DESK, turn = "to move"): Promise<Tab> {
    const tab = new Tab(await browser.newPage(device), device === PHONE);
    tab.page.setDefaultTimeout(20_000);
    tab.page.on("dialog", (dialog) => void dialog.accept());
    await tab.page.goto(url);
    await tab.shows("#turn", turn);
    return tab;
  }

  /** Waits until it does. */
  async shows(selector: string, text: string | RegExp): Promise<void> {
    await this.page.locator(selector, { hasText: text }).waitFor();
  }

  /** As fast as a hand can, with no wait for an answer. */
  async tap(squares: string): Promise<void> {
    for (const square of squares.split(" ")) {
      const button = this.page.locator(`[data-square="${square}"]`);
      await (this.hasTouch ? button.tap() : button.click());
    }
  }

  async press(name: string): Promise<void> {
    await this.page.getByRole("button", { name }).click();
  }

  async marked(mark: string): Promise<(string | undefined)[]> {
    await this.page.locator('#board[aria-busy="false"]').waitFor();
    return this.page.locator(`#board .${mark}`).evaluateAll((all) => all.map((button) => button.dataset.square));
  }

  /** Gives the opponent's link. */
  async newGame(ruleset: string, time: string): Promise<string> {
    await this.press("New game");
    await this.page.selectOption("#ruleset", { label: ruleset });
    await this.page.selectOption("#time", { label: time });
    await this.press("Start");
    await this.page.locator("#link").waitFor();
    return this.page.inputValue("#link");
  }
}
