// Pauses and time-outs that an AbortSignal cuts short.

export const POLL_MS = 1000;
export const TIMED_OUT = Symbol("timed out");

/** Gives TIMED_OUT after `millis`, or as soon as `signal` is aborted. */
export async function within<T>(
  promise: Promise<T>,
  millis: number,
  signal?: AbortSignal,
): Promise<T | typeof TIMED_OUT> {
  const timer = startTimer(millis, signal);
  try {
    return await Promise.race([promise, timer.ended]);
  } finally {
    timer.end();
  }
}

/** Ends early, and without an error, when `signal` is aborted. A pause in the background lets Node exit. */
export async function pause(millis: number, signal: AbortSignal, isBackground = false): Promise<void> {
  await startTimer(millis, signal, isBackground).ended;
}

function startTimer(millis: number, signal: AbortSignal | undefined, isBackground = false) {
  let end = (): void => {};
  const ended = new Promise<typeof TIMED_OUT>((resolve) => {
    end = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", end);
      resolve(TIMED_OUT);
    };
    const timer = setTimeout(end, millis);
    if (isBackground && typeof timer === "object") timer.unref();
    if (signal?.aborted) end();
    else signal?.addEventListener("abort", end);
  });
  return { ended, end };
}

/** The chance part keeps a crowd from coming back all at once. */
export function jitter(millis: number, leastShare: number): number {
  return millis * (leastShare + Math.random() * (1 - leastShare));
}
