// What the package gives in Node and in browsers alike. docs/libraries.md says how it behaves.

export { create, fromJson, type JsonValue, toJson } from "@bufbuild/protobuf";
export { durationFromMs, durationMs, timestampMs } from "@bufbuild/protobuf/wkt";
export { Code } from "@connectrpc/connect";
export type { StartOptions } from "./client.js";
export { ChessError, Closed, Refused, Unavailable } from "./errors.js";
export type { ChangeOptions, GameHandle, WatchOptions } from "./game.js";
export type { Listing } from "./listing.js";
export type { CallOptions, Options, Tls } from "./options.js";
export type { TimeLeft } from "./standing.js";
export * from "./v1/game_service_pb.js";
export * from "./v1/rules_service_pb.js";
export * from "./v1/types_pb.js";
