// The API's times and durations as milliseconds, and those in words. Times are shown in UTC, as the log has them.

/** @param {string} timestamp */
export function instant(timestamp) {
  // Date drops the microseconds, which put a refusal and a revision in order.
  const [, fraction = "0"] = /(\.\d+)/.exec(timestamp) ?? [];
  return Date.parse(timestamp.replace(/\.\d+/, "")) + Number(fraction) * 1000;
}

/** @param {string | undefined} duration */
export function millis(duration) {
  return Math.round(parseFloat(duration ?? "0") * 1000);
}

/** @param {number} time */
export function timeOfDay(time) {
  return new Date(time).toISOString().slice(11, 19);
}

/** @param {number} time */
export function exactTime(time) {
  return new Date(time).toISOString().slice(11, 23);
}

/** @param {number} time */
export function dayAndTime(time) {
  return `${new Date(time).toISOString().slice(0, 10)} ${timeOfDay(time)}`;
}

/**
 * As a clock shows it, such as 4:59.2.
 * @param {number} left
 */
export function clockFace(left) {
  const tenths = Math.floor(Math.max(0, left) / 100);
  const hours = Math.floor(tenths / 36_000);
  const minutes = String(Math.floor(tenths / 600) % 60);
  const seconds = ((tenths % 600) / 10).toFixed(1).padStart(4, "0");
  return hours > 0 ? `${hours}:${minutes.padStart(2, "0")}:${seconds.slice(0, 2)}` : `${minutes}:${seconds}`;
}

/**
 * Such as 80 ms, 1.5 s or 4 min 10 s.
 * @param {number} length
 */
export function span(length) {
  const seconds = Math.round(length / 1000);
  if (Math.abs(length) < 1000) return `${Math.round(length)} ms`;
  if (Math.abs(seconds) < 60) return `${(length / 1000).toFixed(1)} s`;
  if (Math.abs(seconds) < 3600) return `${Math.trunc(seconds / 60)} min ${Math.abs(seconds % 60)} s`;
  return `${(seconds / 3600).toFixed(1)} h`;
}

/**
 * Resolves after `length`, or at once when `signal` is aborted.
 * @param {number} length
 * @param {AbortSignal} signal
 * @returns {Promise<void>}
 */
export function pause(length, signal) {
  return new Promise((resolve) => {
    const timer = setTimeout(end, signal.aborted ? 0 : length);
    function end() {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    }
    signal.addEventListener("abort", end);
  });
}
