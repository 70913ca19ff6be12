// Reads server-sent events with `fetch`. `EventSource` can send no ticket in a header, and hides the heartbeat.

import { createParser } from "eventsource-parser";

/** chess-server sends a comment after 15 s of silence, and the lobby repeats itself sooner. */
const LONGEST_SILENCE_MS = 20_000;

/** Yields the data of each plain event. It ends or throws when the stream closes, fails or falls silent. */
export async function* readEvents(url: string, headers: HeadersInit, signal: AbortSignal): AsyncGenerator<string> {
  const closing = new AbortController();
  let watchdog = setTimeout(() => closing.abort(), LONGEST_SILENCE_MS);
  const arrived: string[] = [];
  const parser = createParser({ onEvent: ({ event, data }) => event === undefined && arrived.push(data) });
  try {
    // Without `no-store`, a browser holds a request back while another tab has the same address open.
    const response = await fetch(url, {
      headers,
      cache: "no-store",
      signal: AbortSignal.any([signal, closing.signal]),
    });
    if (response.status !== 200 || !response.body) return;
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => closing.abort(), LONGEST_SILENCE_MS);
      parser.feed(chunk.value);
      yield* arrived.splice(0);
    }
  } finally {
    clearTimeout(watchdog);
    closing.abort();
  }
}
