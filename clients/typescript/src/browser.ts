// The package in browsers and other runtimes with `fetch`, where it speaks the Connect protocol.

import { createConnectTransport } from "@connectrpc/connect-web";
import { BaseClient } from "./client.js";
import type { Options, Platform } from "./options.js";
import { pauseBetweenPolls, takeStream } from "./tabs.js";

export * from "./exports.js";

/** With Connect's own `redirect: "error"`, Node 20 cannot abort a stream after a garbage collection. */
const fetchInPlace: typeof fetch = (input, init) => fetch(input, { ...init, redirect: "manual" });

const browser: Platform = {
  connect: (baseUrl) => ({
    transport: createConnectTransport({ baseUrl, useBinaryFormat: true, fetch: fetchInPlace }),
    close: () => {},
  }),
  canUpload: false,
  // A page has a ticket, and the server ignores the trace context of those.
  injectTrace: () => {},
  takeStream,
  pauseBetweenPolls,
};

/** Calls the first of its addresses that answers. */
export class Client extends BaseClient {
  constructor(address?: string | readonly string[], options?: Options) {
    if (options?.tls) throw new TypeError("a browser chooses its own certificates, so it takes no `tls`");
    super(browser, address, options);
  }
}
