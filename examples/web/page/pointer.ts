// Clicks and drags on the board and the pockets, by mouse or finger. A place is a square, or a pocket's piece as "N@".

import { element } from "./dom.js";

/** A hand that clicks moves by up to this much. */
const CLICK_SLOP_PX = 6;

export interface PointerHandlers {
  pick(place: string): void;
  /** Gets `undefined` when the drag is over. */
  lift(place: string | undefined): void;
  drop(source: string, target: string): void;
}

function holderOf(target: EventTarget | null): HTMLElement | null {
  return target instanceof Element ? target.closest("[data-place]") : null;
}

export function listenToPointer(handlers: PointerHandlers): void {
  const area = element("#game");
  const ghost = element("#ghost");
  let drag: { holder: HTMLElement; source: string; start: PointerEvent } | undefined;

  const endDrag = (): void => {
    drag?.holder.classList.remove("lifted");
    drag = undefined;
    if (ghost.hidden) return;
    ghost.hidden = true;
    handlers.lift(undefined);
  };

  area.addEventListener("click", (event) => {
    const place = holderOf(event.target)?.dataset.place;
    if (place) handlers.pick(place);
  });
  area.addEventListener("pointerdown", (event) => {
    endDrag();
    const holder = holderOf(event.target);
    const source = holder?.dataset.place;
    if (source && event.button === 0 && holder.classList.contains("movable")) drag = { holder, source, start: event };
  });
  addEventListener("pointermove", (event) => {
    if (event.pointerId !== drag?.start.pointerId) return;
    Object.assign(ghost.style, { left: `${event.clientX}px`, top: `${event.clientY}px` });
    const distance = Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY);
    if (!ghost.hidden || distance <= CLICK_SLOP_PX) return;
    ghost.textContent = drag.holder.textContent;
    ghost.classList.toggle("white", drag.holder.classList.contains("white"));
    ghost.hidden = false;
    drag.holder.classList.add("lifted");
    handlers.lift(drag.source);
  });
  addEventListener("pointerup", (event) => {
    if (event.pointerId !== drag?.start.pointerId) return;
    const target = holderOf(document.elementFromPoint(event.clientX, event.clientY))?.dataset.place;
    if (!ghost.hidden && target && target !== drag.source && !target.endsWith("@")) handlers.drop(drag.source, target);
    endDrag();
  });
  // Chromium takes a quick drag for a fling, despite `touch-action`, and would spend the next tap on stopping it.
  area.addEventListener("touchmove", (event) => !ghost.hidden && event.preventDefault(), { passive: false });
  addEventListener("pointercancel", endDrag);
  addEventListener("keydown", (event) => event.key === "Escape" && endDrag());
}
