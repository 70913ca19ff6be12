// Both clocks over a game, with its outages and refusals.

/** @import { Entry } from "./record.js" */
import { fill, html, svg } from "./dom.js";
import { clockFace, millis, span, timeOfDay } from "./time.js";

const WIDTH = 1000;
const HEIGHT = 200;
const SIDES = /** @type {const} */ (["white", "black"]);

export class Chart {
  element = html("figure", { class: "chart card", hidden: "" });
  #cursor = svg("line", { class: "cursor", y2: HEIGHT });
  #start = 0;
  #length = 1;

  /** @param {(time: number) => void} onPick */
  constructor(onPick) {
    this.element.addEventListener("click", ({ target, clientX }) => {
      const area = target instanceof Element ? target.closest("svg")?.getBoundingClientRect() : undefined;
      if (area) onPick(this.#start + ((clientX - area.left) / area.width) * this.#length);
    });
  }

  /** @param {number} time */
  #x(time) {
    return Math.round(((time - this.#start) / this.#length) * WIDTH);
  }

  /** @param {Entry[]} entries */
  draw(entries) {
    const timed = entries.filter((entry) => !entry.refusal && entry.game.clock);
    this.element.hidden = timed.length === 0;
    if (!timed[0]) return;
    this.#start = timed[0].time;
    // A refusal that comes long after the end must not squeeze the game into a corner.
    const last = timed.at(-1) ?? timed[0];
    const latest = Math.max(last.time, entries.at(-1)?.time ?? 0);
    const end = last.game.outcome ? Math.min(latest, last.time + (last.time - this.#start) / 20) : latest;
    this.#length = Math.max(1, end - this.#start);

    const readings = SIDES.map((side) => this.#readings(timed, side));
    const most = readings.flat().reduce((most, [, left]) => Math.max(most, left), 1);
    const lines = readings.map((points, place) =>
      svg("polyline", {
        class: SIDES[place] ?? "",
        points: points.map(([x, left]) => `${x},${(HEIGHT * (1 - left / most)).toFixed(1)}`).join(" "),
      }),
    );
    const refused = new Set(
      entries.filter((entry) => entry.refusal).map((entry) => Math.min(WIDTH, this.#x(entry.time))),
    );
    const label = `Both clocks over the game, from ${clockFace(most)} down. The timeline has the same figures.`;
    fill(
      this.element,
      html(
        "figcaption",
        {},
        ...["White", "Black", "Outage", "Refusal"].map((name) =>
          html("span", { class: `key ${name.toLowerCase()}` }, name),
        ),
      ),
      html("span", { class: "hint" }, clockFace(most)),
      svg(
        "svg",
        { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", "aria-label": label },
        ...timed.flatMap((entry, place) => this.#outage(entry, timed[place - 1])),
        ...[...refused].map((x) => svg("line", { class: "refusal", x1: x, x2: x, y2: HEIGHT })),
        ...lines,
        this.#cursor,
      ),
      html("div", { class: "axis hint" }, html("span", {}, timeOfDay(this.#start)), html("span", {}, timeOfDay(end))),
    );
  }

  /**
   * One side's time just before and just after each revision. A long game keeps the first and the last at each x.
   * @param {Entry[]} timed
   * @param {"white" | "black"} side
   */
  #readings(timed, side) {
    /** @type {[number, number][]} */
    const points = [];
    /** @type {(x: number, left: number) => void} */
    const add = (x, left) => {
      if (points.at(-2)?.[0] === x) points.pop();
      points.push([x, left]);
    };
    let had = 0;
    for (const { time, game } of timed) {
      const { charged, player } = game.lastChange;
      if (charged && player === `COLOR_${side.toUpperCase()}`) add(this.#x(time), Math.max(0, had - millis(charged)));
      had = millis(game.clock?.[side]);
      add(this.#x(time), had);
    }
    return points;
  }

  /**
   * The record has an outage's length, and the two revisions between which it lies.
   * @param {Entry} entry
   * @param {Entry | undefined} before
   */
  #outage({ time, game, isOutage }, before) {
    if (!before || !(isOutage || game.lastChange.heldUp)) return [];
    const x = this.#x(before.time);
    const title = svg("title", {}, `${span(millis(game.lastChange.time))} given back`);
    return [svg("rect", { class: "outage", x, width: Math.max(3, this.#x(time) - x), height: HEIGHT }, title)];
  }

  /** @param {number} time */
  point(time) {
    for (const end of ["x1", "x2"]) this.#cursor.setAttribute(end, String(Math.min(WIDTH, this.#x(time))));
  }
}
