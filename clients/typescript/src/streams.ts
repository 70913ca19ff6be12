// The feed, exports and uploads, each resumed where it broke off.

import { create, type DescMessage, type DescMethodStreaming } from "@bufbuild/protobuf";
import type { MessageInitShape, MessageShape } from "@bufbuild/protobuf";
import type { Call } from "./call.js";
import * as pb from "./v1/game_service_pb.js";
import { RulesService, type StreamPgnRequestSchema, type StreamPgnResponse } from "./v1/rules_service_pb.js";

const BOOKMARK_MS = 5000;
/** Exports and uploads have no heartbeat, so they get this many attempts' time for each message. */
const BULK_PATIENCE = 6;

/** Gives a file's parts from its start, each time that it is called. */
export type Source<Part> = () => Iterable<Part> | AsyncIterable<Part>;

export function watchGames(
  call: Call,
  init: MessageInitShape<typeof pb.WatchGamesRequestSchema>,
): AsyncGenerator<pb.WatchGamesResponse, void> {
  let request = create(pb.WatchGamesRequestSchema, init);
  let hasBegun = false;
  return call.resume(async function* () {
    let isResuming = hasBegun;
    const stream = await call.open(pb.GameService.method.watchGames, [request]);
    for await (const event of stream.all(BOOKMARK_MS + call.attemptTimeoutMs)) {
      const isRepeat = isResuming && event.kind === pb.EventKind.BOOKMARK && event.cursor === request.afterCursor;
      isResuming = false;
      hasBegun = true;
      request = { ...request, afterCursor: event.cursor, fromStart: false };
      if (!request.untilCurrent) {
        call.isEndless = true;
        call.noteProgress();
      }
      if (!isRepeat) yield event;
    }
  });
}

export function exportGames(
  call: Call,
  init: MessageInitShape<typeof pb.ExportGamesRequestSchema>,
): AsyncGenerator<pb.ExportGamesResponse, void> {
  const request = create(pb.ExportGamesRequestSchema, init);
  const filter = { ...create(pb.ListGamesRequestSchema, request.filter) };
  return call.resume(async function* () {
    const stream = await call.open(pb.GameService.method.exportGames, [{ ...request, filter }]);
    for await (const page of stream.all(BULK_PATIENCE * call.attemptTimeoutMs)) {
      filter.pageToken = page.nextPageToken;
      yield page;
      // A failure after the last page must not start the export again.
      if (!filter.pageToken) return;
    }
  });
}

/** Sends the file from its start at each attempt. `keepNew` cuts a reply to its news, and says if there is any. */
function upload<I extends DescMessage, O extends DescMessage>(
  call: Call,
  method: DescMethodStreaming<I, O>,
  requests: Source<MessageInitShape<I>>,
  keepNew: (reply: MessageShape<O>) => boolean,
): AsyncGenerator<MessageShape<O>, void> {
  if (!call.session.platform.canUpload) throw new TypeError(`a browser cannot stream the request of ${method.name}`);
  if (typeof requests !== "function") {
    throw new TypeError("pass a function that gives the requests, since a retry needs them again");
  }
  // Connect would report the file's own error as a broken call.
  const faults: unknown[] = [];
  async function* parts() {
    try {
      yield* requests();
    } catch (error) {
      faults.push(error);
      throw error;
    }
  }
  // Connect throws a broken call's error into its requests, which is no fault of the file's. So they have no `throw`.
  function guarded(): AsyncIterable<MessageInitShape<I>> {
    const file = parts();
    return { [Symbol.asyncIterator]: () => ({ next: () => file.next(), return: () => file.return() }) };
  }
  return call.resume(async function* () {
    try {
      const stream = await call.open(method, guarded());
      for await (const reply of stream.all(BULK_PATIENCE * call.attemptTimeoutMs)) if (keepNew(reply)) yield reply;
    } catch (error) {
      throw faults[0] ?? error;
    }
  });
}

export function streamPgn(
  call: Call,
  requests: Source<MessageInitShape<typeof StreamPgnRequestSchema>>,
): AsyncGenerator<StreamPgnResponse, void> {
  let lastIndex = -1n;
  return upload(call, RulesService.method.streamPgn, requests, ({ game }) => {
    if (!game || game.index <= lastIndex) return false;
    lastIndex = game.index;
    return true;
  });
}

export function importPgn(
  call: Call,
  requests: Source<MessageInitShape<typeof pb.ImportPgnRequestSchema>>,
): AsyncGenerator<pb.ImportPgnResponse, void> {
  let lastIndex = -1n;
  return upload(call, pb.GameService.method.importPgn, requests, (reply) => {
    reply.games = reply.games.filter((game) => game.index > lastIndex);
    lastIndex = reply.games.at(-1)?.index ?? lastIndex;
    return reply.games.length > 0;
  });
}
