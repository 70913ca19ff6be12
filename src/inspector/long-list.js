// A list of rows of one height, of which only those in view exist. So it is as quick with 100,000 rows as with ten.

import { html, refill } from "./dom.js";

const SPARE_ROWS = 4;

export class LongList {
  #rows = html("ol");
  element = html("div", { class: "long-list", tabindex: 0, role: "region" }, this.#rows);
  #count = 0;

  /**
   * @param {string} label
   * @param {(place: number) => HTMLLIElement} makeRow
   * @param {(place: number) => void} onPick
   * @param {AbortSignal} signal
   */
  constructor(label, makeRow, onPick, signal) {
    this.makeRow = makeRow;
    this.element.setAttribute("aria-label", label);
    this.element.addEventListener("scroll", () => this.draw(this.#count));
    window.addEventListener("resize", () => this.draw(this.#count), { signal });
    this.element.addEventListener("click", ({ target }) => {
      const row = target instanceof Element && !target.closest("a") ? target.closest("li") : null;
      if (row) onPick(Number(row.ariaPosInSet) - 1);
    });
  }

  /** The style sheet sets it, by the width of the screen. */
  get #rowHeight() {
    return parseFloat(getComputedStyle(this.element).getPropertyValue("--row-height"));
  }

  /** @param {number} count */
  draw(count) {
    this.#count = count;
    const height = this.#rowHeight;
    this.#rows.style.height = `${count * height}px`;
    const first = Math.max(0, Math.floor(this.element.scrollTop / height) - SPARE_ROWS);
    const end = Math.min(count, first + Math.ceil(this.element.clientHeight / height) + 2 * SPARE_ROWS);
    this.#rows.style.paddingTop = `${first * height}px`;
    const rows = [];
    for (let place = first; place < end; place++) {
      rows.push(Object.assign(this.makeRow(place), { ariaPosInSet: String(place + 1), ariaSetSize: String(count) }));
    }
    const hadFocus = this.#rows.contains(document.activeElement);
    refill(this.#rows, ...rows);
    if (hadFocus && !this.#rows.contains(document.activeElement)) this.element.focus({ preventScroll: true });
  }

  /**
   * Scrolls the list, and not the page, until that row is in view.
   * @param {number} place
   */
  reveal(place) {
    const top = place * this.#rowHeight;
    const lowest = top + this.#rowHeight - this.element.clientHeight;
    this.element.scrollTop = Math.min(top, Math.max(lowest, this.element.scrollTop));
    this.draw(this.#count);
  }
}
