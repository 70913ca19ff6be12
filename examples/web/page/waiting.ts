// Pauses and time-outs that an AbortSignal cuts short.

/** Ends early, and without an error, when `signal` is aborted. */
export function pause(millis: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const end = (): void => {
      clearTimeout(timer);
      signal.removeEventListener("abort", end);
      resolve();
    };
    const timer = setTimeout(end, signal.aborted ? 0 : millis);
    signal.addEventListener("abort", end);
  });
}

export function withTimeout(millis: number, signal?: AbortSignal): AbortSignal {
  const timeout = new AbortController();
  setTimeout(() => timeout.abort(), millis);
  return signal ? AbortSignal.any([signal, timeout.signal]) : timeout.signal;
}
