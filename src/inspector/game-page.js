// One game: how it ended, the board, the clocks, and every revision and refusal.

/** @import { Game } from "#schema" */
/** @import { Session } from "./api.js" */
/** @import { Entry } from "./record.js" */
import { board } from "./board.js";
import { Chart } from "./chart.js";
import { addressOf, html, refill } from "./dom.js";
import { LongList } from "./long-list.js";
import { GameRecord } from "./record.js";
import { story } from "./story.js";
import { clockFace, dayAndTime, exactTime, instant, millis, span } from "./time.js";
import { action, asked, endedByClock, outcomeWords, plain, players, who } from "./words.js";

const TICK = 100;
/** @type {Record<string, number>} */
const STEPS = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -1, ArrowDown: 1, Home: -Infinity, End: Infinity };
/** @type {[string, string, number][]} */
const BUTTONS = [
  ["First", "|‹", -Infinity],
  ["Previous", "‹", -1],
  ["Next", "›", 1],
  ["Last", "›|", Infinity],
];

/** @param {Entry} entry */
function headline({ game, refusal, isOutage, isTakenBack }) {
  if (refusal) return `Refused ${asked(refusal)}: ${refusal.reason}`;
  const outcome = game.outcome ? `. ${outcomeWords(game.outcome)}` : "";
  return `${action(game, isOutage ?? false)}${outcome}${isTakenBack ? " (taken back)" : ""}`;
}

/**
 * Both clocks at an entry's time. A refusal has none of its own, so the running one is counted down to it.
 * @param {Game} game
 * @param {number} time
 */
function clocksAt({ clock }, time) {
  if (!clock) return undefined;
  const untilDeadline = clock.deadline ? instant(clock.deadline) - time : Infinity;
  /** @type {(left: string, color: string) => string} */
  const face = (left, color) => clockFace(Math.min(millis(left), clock.running === color ? untilDeadline : Infinity));
  return `White ${face(clock.white, "COLOR_WHITE")} · Black ${face(clock.black, "COLOR_BLACK")}`;
}

/**
 * Who acted, both clocks, and what the change cost.
 * @param {Entry} entry
 */
function facts({ game, refusal, time, isOutage }) {
  const { charged, lag, heldUp } = game.lastChange;
  const isServers = !refusal && (isOutage || heldUp || endedByClock(game));
  const author = who(refusal ?? game.lastChange) || (isServers ? "the server" : "no token");
  const cost = refusal
    ? refusal.late && `${span(millis(refusal.late))} late`
    : charged && `charged ${span(millis(charged))} · lag ${span(millis(lag))}`;
  return [author, clocksAt(game, time), cost].filter(Boolean).join(" · ");
}

/**
 * @param {Entry} entry
 * @param {string | null} traceUrl
 * @param {number} tabIndex
 */
function trace({ game, refusal }, traceUrl, tabIndex) {
  const { traceId } = refusal ?? game.lastChange;
  if (!traceUrl || !traceId) return html("code", {}, traceId);
  const href = traceUrl.replaceAll("{trace_id}", encodeURIComponent(traceId));
  return html("a", { href, target: "_blank", rel: "noreferrer", tabindex: tabIndex }, html("code", {}, traceId));
}

class GamePage {
  /** @type {Entry[]} */
  #entries = [];
  #place = 0;
  /** @type {string | undefined} The key of the entry that is shown. With none, the page keeps to the newest. */
  #chosen;
  #isDrawDue = false;
  #head = html("section", { class: "head" });
  #story = html("p", { id: "story", role: "status" });
  #board = html("div");
  #clocks = html("p", { id: "clocks" });
  #detail = html("div", { id: "detail", "aria-live": "polite" });
  #count = html("p", { id: "count", class: "hint" });
  #chart = new Chart((time) =>
    this.#choose(
      Math.max(
        0,
        this.#entries.findLastIndex((entry) => entry.time <= time),
      ),
    ),
  );
  #body = html("div", { class: "game", hidden: "" });

  /**
   * @param {string} gameId
   * @param {string | null} traceUrl
   * @param {Session} session
   */
  constructor(gameId, traceUrl, session) {
    const { signal } = session;
    this.traceUrl = traceUrl;
    this.record = new GameRecord(gameId, session, () => this.#drawSoon());
    this.list = new LongList(
      "Timeline",
      (place) => this.#row(place),
      (place) => this.#choose(place),
      signal,
    );
    const buttons = BUTTONS.map(([name, sign, step]) => {
      const button = html("button", { type: "button", "aria-label": name, title: name }, sign);
      button.addEventListener("click", () => this.#choose(this.#place + step));
      return button;
    });
    this.#body.append(
      html("div", {}, this.#board, html("div", { class: "steps" }, ...buttons), this.#clocks, this.#detail),
      html("div", {}, this.#chart.element, this.list.element, this.#count),
    );
    this.element = html("article", {}, html("h1", {}, gameId), this.#story, this.#head, this.#body);

    document.addEventListener("keydown", (event) => this.#onKey(event), { signal });
    const ticker = setInterval(() => this.#drawClocks(), TICK);
    signal.addEventListener("abort", () => clearInterval(ticker));
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const step = STEPS[event.key];
    const isModified = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    // Outside the list, Up and Down are left to scroll the page.
    const scrollsPage = /Up|Down/.test(event.key) && !this.list.element.contains(document.activeElement);
    if (step === undefined || isModified || scrollsPage || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    this.#choose(this.#place + step);
  }

  /** @param {number} place */
  #choose(place) {
    const last = this.#entries.length - 1;
    this.#place = Math.max(0, Math.min(last, place));
    this.#chosen = this.#place === last ? undefined : this.#entries[this.#place]?.key;
    this.#drawEntry();
    this.list.reveal(this.#place);
  }

  /** A long game arrives in hundreds of pieces, which are drawn a few times a second. */
  #drawSoon() {
    if (this.#isDrawDue) return;
    this.#isDrawDue = true;
    setTimeout(() => this.#draw(), this.record.isComplete ? 0 : 250);
  }

  #draw() {
    this.#isDrawDue = false;
    const { record } = this;
    if (record.session.signal.aborted) return;
    const shown = this.#entries[this.#place]?.key;
    const entries = record.entries();
    const hasChanged = entries.length !== this.#entries.length || entries.at(-1)?.key !== this.#entries.at(-1)?.key;
    this.#entries = entries;
    const chosen = entries.findIndex((entry) => entry.key === this.#chosen);
    this.#place = chosen >= 0 ? chosen : Math.max(0, entries.length - 1);

    const games = record.games;
    refill(this.#story, record.problem || (record.isComplete ? story(games, record.refusals) : "Reading the record…"));
    this.#drawHead(record.status?.game);
    this.#body.hidden = entries.length === 0;
    const omitted = record.omitted > 0 ? `, and ${record.omitted} that the record leaves out` : "";
    refill(
      this.#count,
      `Revisions: ${games.length}. Refusals: ${record.refusals.length}${omitted}. Times are UTC. ← and → step.`,
    );
    if (hasChanged) this.#chart.draw(entries);
    this.#drawEntry();
    this.list.draw(entries.length);
    if (entries[this.#place]?.key !== shown) this.list.reveal(this.#place);
  }

  /** @param {Game | undefined} game */
  #drawHead(game) {
    if (!game) return refill(this.#head);
    const about = [
      players(game),
      plain(game.ruleset, "RULESET_"),
      `started ${dayAndTime(instant(game.createTime))} UTC`,
    ];
    const labels = Object.entries(game.labels).map(([key, value]) =>
      html("li", {}, html("a", { href: addressOf({ label: `${key}=${value}` }) }, `${key}=${value}`)),
    );
    refill(
      this.#head,
      html("p", { class: "hint" }, about.filter(Boolean).join(" · ")),
      html("ul", { class: "labels" }, ...labels),
    );
  }

  #drawEntry() {
    const entry = this.#entries[this.#place];
    if (!entry) return;
    const { game, refusal } = entry;
    const attempt = refusal?.method === "Move" ? refusal.attempt : "";
    refill(this.#board, board(game.board.fen, { lastMove: game.lastMove, attempt, faults: refusal?.squares }));
    const tryHere = addressOf({ fen: game.board.fen, ruleset: game.ruleset, move: attempt });
    const expected = refusal?.expectedRevision ? `, sent for revision ${refusal.expectedRevision}` : "";
    const where = refusal ? `on ${refusal.server}${expected}` : `revision ${game.revision}`;
    refill(
      this.#detail,
      html("h2", { class: refusal ? "refused" : "" }, headline(entry)),
      refusal && html("p", {}, refusal.message),
      html("p", {}, facts(entry)),
      html("p", { class: "hint" }, `${dayAndTime(entry.time)} UTC, ${where}`),
      html("p", { class: "hint" }, trace(entry, this.traceUrl, 0)),
      html(
        "p",
        { class: "hint" },
        html("code", {}, game.board.fen),
        " ",
        html("a", { href: tryHere }, "Try a move here"),
      ),
    );
    this.#chart.point(entry.time);
    this.#drawClocks();
  }

  /** At the newest entry of a game that goes on, the clocks run. Status has their deadline with any outage. */
  #drawClocks() {
    const entry = this.#entries[this.#place];
    if (!entry) return;
    const { status, clockOffset } = this.record;
    const isLive = this.#chosen === undefined && !entry.game.outcome;
    const game = isLive && status?.game.revision === entry.game.revision ? status.game : entry.game;
    refill(this.#clocks, clocksAt(game, isLive ? performance.now() + clockOffset : entry.time));
  }

  /** @param {number} place */
  #row(place) {
    const entry = this.#entries[place];
    if (!entry) return html("li");
    const kind = entry.refusal ? "refused" : entry.isTakenBack ? "taken-back" : "";
    return html(
      "li",
      { class: kind, "aria-current": String(place === this.#place) },
      html("span", { class: "number" }, entry.refusal ? "×" : String(entry.game.revision)),
      html("strong", {}, headline(entry)),
      html("time", {}, exactTime(entry.time)),
      html("span", { class: "facts" }, facts(entry)),
      html("span", { class: "trace" }, trace(entry, this.traceUrl, -1)),
    );
  }
}

/**
 * @param {string} gameId
 * @param {string | null} traceUrl
 * @param {Session} session
 */
export function gamePage(gameId, traceUrl, session) {
  return new GamePage(gameId, traceUrl, session).element;
}
