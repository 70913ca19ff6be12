// Every RPC under its own name, with its request and reply. Each is retried as far as that is safe.

import type { DescMessage, DescMethodUnary, DescService, MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import { Call } from "./call.js";
import { required } from "./errors.js";
import type { CallOptions } from "./options.js";
import { Revisions } from "./revisions.js";
import { callUnary } from "./rpcs.js";
import type { Session } from "./session.js";
import { Standing } from "./standing.js";
import { exportGames, importPgn, type Source, streamPgn, watchGames } from "./streams.js";
import type { WatchRequestSchema } from "./v1/game_service_pb.js";

type Method<M> = M extends {
  methodKind: infer Kind;
  input: infer I extends DescMessage;
  output: infer O extends DescMessage;
}
  ? (
      request: Kind extends "bidi_streaming" ? Source<MessageInitShape<I>> : MessageInitShape<I>,
      options?: CallOptions,
    ) => Kind extends "unary" ? Promise<MessageShape<O>> : AsyncGenerator<MessageShape<O>, void>
  : never;

/** An upload takes a function that gives its requests, since a retry needs them again. */
export type Service<S extends DescService> = { [Name in keyof S["method"]]: Method<S["method"][Name]> };

function watch(call: Call, request: MessageInitShape<typeof WatchRequestSchema>) {
  return new Revisions(call, request, new Standing(call.session.serverTime, request.gameId ?? "")).read();
}

const STREAMS: Record<string, (call: Call, request: never) => unknown> = {
  watch,
  watchGames,
  exportGames,
  streamPgn,
  importPgn,
};

export function createService<S extends DescService>(session: Session, service: S): Service<S> {
  const entries = service.methods.map((method) => {
    const start =
      method.methodKind === "unary"
        ? (call: Call, request: never) => callUnary(call, method as DescMethodUnary, request)
        : required(STREAMS[method.localName]);
    return [method.localName, (request: never, options?: CallOptions) => start(new Call(session, options), request)];
  });
  return Object.fromEntries(entries) as Service<S>;
}
