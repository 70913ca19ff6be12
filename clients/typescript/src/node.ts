// The package in Node, where it speaks gRPC.

import { createGrpcTransport, Http2SessionManager } from "@connectrpc/connect-node";
import { context, propagation } from "@opentelemetry/api";
import { BaseClient } from "./client.js";
import type { Options, Platform } from "./options.js";
import { pause, POLL_MS } from "./waiting.js";

export * from "./exports.js";

const node: Platform = {
  connect(baseUrl, tls) {
    const sessionManager = new Http2SessionManager(baseUrl, {}, tls);
    return { transport: createGrpcTransport({ baseUrl, sessionManager }), close: () => sessionManager.abort() };
  },
  canUpload: true,
  injectTrace: (headers) => propagation.inject(context.active(), headers),
  takeStream: () => Promise.resolve({ release: () => {} }),
  pauseBetweenPolls: (signal) => pause(POLL_MS, signal),
};

/** Calls the first of its addresses that answers. */
export class Client extends BaseClient {
  constructor(address?: string | readonly string[], options?: Options) {
    super(node, address, options);
  }
}
