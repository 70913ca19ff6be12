// Headless Chromium with its back/forward cache on, and tabs that are used as a person would use them.

import assert from "node:assert/strict";
import { execSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { after, afterEach } from "node:test";
import { type BrowserContext, type BrowserContextOptions, chromium, type Locator, type Page } from "playwright-core";
import { Ruleset } from "chessrules";
import { eventually, PATIENCE_MS } from "../../../clients/scenarios/eventually.js";
import type { NewGameRequest } from "../page/backend.js";
import { origin } from "./servers.js";

export const DESK = { viewport: { width: 960, height: 620 } };
export const PHONE = { viewport: { width: 390, height: 844 }, isMobile: true, hasTouch: true };
export const PHONE_ON_ITS_SIDE = { ...PHONE, viewport: { width: 844, height: 390 } };
export const SMALL_PHONE = { ...PHONE, viewport: { width: 320, height: 568 } };
export const SMALL_PHONE_ON_ITS_SIDE = { ...PHONE, viewport: { width: 667, height: 375 } };
export { eventually };

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync("command -v chromium", { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid?.() !== 0,
  ignoreDefaultArgs: ["--disable-back-forward-cache"],
});
const pageErrors: Error[] = [];

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  assert.deepEqual(pageErrors.splice(0), []);
});
after(() => browser.close());

/** One person's browser, with cookies and connections of its own. */
export async function newVisitor(device: BrowserContextOptions = DESK): Promise<BrowserContext> {
  const visitor = await browser.newContext({ ...device, permissions: ["clipboard-read", "clipboard-write"] });
  visitor.setDefaultTimeout(PATIENCE_MS);
  visitor.on("weberror", (error) => pageErrors.push(error.error()));
  return visitor;
}

export class Tab {
  private constructor(
    readonly page: Page,
    private readonly hasTouch: boolean,
  ) {}

  static async open(visitor: BrowserContext, address = origin): Promise<Tab> {
    const page = await visitor.newPage();
    await page.goto(address, { waitUntil: "commit" });
    await page.locator("#lobby:not([hidden]), #game:not(.empty), #alert:not(:empty)").first().waitFor();
    return new Tab(page, await page.evaluate(() => navigator.maxTouchPoints > 0));
  }

  /** Starts a game without the form. Unless `request` says otherwise, it is untimed and the visitor has both sides. */
  static async start(visitor: BrowserContext, request: Partial<NewGameRequest> = {}): Promise<Tab> {
    const usual = {
      key: randomUUID(),
      name: "Anonymous",
      sides: ["White", "Black"],
      ruleset: Ruleset.STANDARD,
      fen: "",
    };
    await visitor.request.get(origin);
    const reply = await visitor.request.post(`${origin}/api/start`, { data: { ...usual, ...request } });
    assert.ok(reply.ok(), await reply.text());
    const { gameId } = (await reply.json()) as { gameId: string };
    return Tab.open(visitor, `${origin}/?game=${gameId}`);
  }

  get link(): string {
    return this.page.url();
  }

  get gameId(): string {
    return new URL(this.link).searchParams.get("game") ?? "";
  }

  async text(selector: string): Promise<string> {
    return this.page.evaluate((selector) => document.querySelector(selector)?.textContent ?? "", selector);
  }

  /** Waits until the element has exactly this text, or text that matches. */
  async shows(selector: string, expected: string | RegExp): Promise<void> {
    await eventually(async () => {
      const text = await this.text(selector);
      if (typeof expected === "string") assert.equal(text, expected);
      else assert.match(text, expected);
    });
  }

  /** Waits until exactly these squares have the mark. */
  async marks(mark: string, expected: string): Promise<void> {
    const marked = this.page.locator(`#board .${mark}`);
    await eventually(async () => {
      const squares = await marked.evaluateAll((all) => all.map((square) => square.dataset.place));
      assert.equal(squares.sort().join(" "), expected);
    });
  }

  /** A square, or a piece in the pocket of the side to move. */
  place(name: string): Locator {
    return this.page.locator(`[data-place="${name}"]:not([aria-disabled="true"])`);
  }

  async holds(square: string, piece: string): Promise<void> {
    await eventually(async () =>
      assert.equal(await this.place(square).getAttribute("aria-label"), `${square}, ${piece}`),
    );
  }

  async centre(target: Locator): Promise<{ x: number; y: number }> {
    return target.evaluate((element) => {
      const { left, top, width, height } = element.getBoundingClientRect();
      return { x: left + width / 2, y: top + height / 2 };
    });
  }

  /** Waits for any move on its way before each tap, as a person would. */
  async tap(places: string): Promise<void> {
    for (const place of places.split(" ")) {
      await this.page.locator('#board[aria-busy="false"]').waitFor();
      await this.tapAtOnce(place);
    }
  }

  /** As fast as a hand can, with no wait for an answer. */
  async tapAtOnce(places: string): Promise<void> {
    for (const place of places.split(" ")) {
      const { x, y } = await this.centre(this.place(place));
      await (this.hasTouch ? this.page.touchscreen.tap(x, y) : this.page.mouse.click(x, y));
    }
  }

  async drag(source: string, target: string): Promise<void> {
    const from = await this.centre(this.place(source));
    const to = await this.centre(this.place(target));
    if (this.hasTouch) {
      // Playwright's own touchscreen can only tap.
      const devtools = await this.page.context().newCDPSession(this.page);
      await devtools.send("Input.dispatchTouchEvent", { type: "touchStart", touchPoints: [from] });
      await devtools.send("Input.dispatchTouchEvent", { type: "touchMove", touchPoints: [to] });
      await devtools.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
    } else {
      await this.page.mouse.move(from.x, from.y);
      await this.page.mouse.down();
      await this.page.mouse.move(to.x, to.y, { steps: 3 });
      await this.page.mouse.up();
    }
  }

  button(name: string): Locator {
    return this.page.getByRole("button", { name, exact: true });
  }

  async press(name: string): Promise<void> {
    await this.button(name).click();
  }

  async type(keys: string): Promise<void> {
    for (const key of keys.split(" ")) await this.page.keyboard.press(key);
  }

  /** Fills in the form of a new game, by the labels of its choices, and waits for the game. */
  async newGame(choices: Partial<Record<"ruleset" | "time" | "side", string>> = {}): Promise<void> {
    const before = this.link;
    await this.press("New game");
    for (const [id, label] of Object.entries(choices)) await this.page.selectOption(`#${id}`, { label });
    await this.page.click("#start");
    await this.page.waitForURL((url) => url.href !== before, { waitUntil: "commit" });
    await this.shows("#headline", /move$/);
  }

  async seconds(side: "white" | "black"): Promise<number> {
    const parts = (await this.text(`#${side} .clock`)).split(":");
    return parts.reduce((total, part) => total * 60 + Number(part), 0);
  }

  /** Each must be whole, on the screen, and under nothing else. */
  async hasInSight(selectors: string[]): Promise<void> {
    for (const selector of selectors) {
      const verdicts = await this.page.locator(selector).evaluateAll((all) =>
        all.map((element) => {
          const { left, top, right, bottom, height } = element.getBoundingClientRect();
          const isWhole =
            element.scrollHeight <= element.clientHeight + 4 && element.scrollWidth <= element.clientWidth;
          const isOnTop = element.contains(document.elementFromPoint((left + right) / 2, bottom - 4));
          return (
            height > 0 && isWhole && isOnTop && left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight
          );
        }),
      );
      assert.ok(verdicts.length > 0 && verdicts.every(Boolean), `${selector} is in sight`);
    }
  }

  /** Saves a picture if SCREENSHOT names a folder. */
  async picture(name: string): Promise<void> {
    if (process.env.SCREENSHOT) await this.page.screenshot({ path: `${process.env.SCREENSHOT}/${name}.png` });
  }
}

/** A game of five minutes, with White and Black in browsers of their own. */
export async function twoPlayers(device: BrowserContextOptions = DESK): Promise<[Tab, Tab]> {
  const white = await Tab.start(await newVisitor(device), { sides: ["White"], clock: { time: 300, increment: 0 } });
  const black = await Tab.open(await newVisitor(device), white.link);
  await white.shows("#black .name", "Anonymous");
  return [white, black];
}

/** Someone who has both sides of an untimed game. */
export async function alone(request: Partial<NewGameRequest> = {}, device: BrowserContextOptions = DESK): Promise<Tab> {
  return Tab.start(await newVisitor(device), request);
}
