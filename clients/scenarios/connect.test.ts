// Connect for Node against the server in CHESS_SERVER, in each form of its own protocol.

import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { Readable } from "node:stream";
import { test } from "node:test";
import { Code, ConnectError, createClient } from "@connectrpc/connect";
import { compressionGzip, createConnectTransport } from "@connectrpc/connect-node";
import { GameService, RejectionSchema, RulesService } from "chessrules";

function failsWith(code: Code, reason: string): (caught: unknown) => boolean {
  return (caught) => {
    const error = ConnectError.from(caught);
    assert.deepEqual([error.code, error.metadata.get("chess-reason")], [code, reason]);
    assert.equal(error.findDetails(RejectionSchema).length, code === Code.FailedPrecondition ? 1 : 0);
    return true;
  };
}

for (let choices = 0; choices < 16; choices++) {
  const [isHttp2, useBinaryFormat, useHttpGet, isGzipped] = [1, 2, 4, 8].map((bit) => (choices & bit) > 0);
  const methods = new Set<string>();
  const transport = createConnectTransport({
    baseUrl: process.env.CHESS_SERVER ?? "http://127.0.0.1:50051",
    ...(isHttp2 ? { httpVersion: "2" } : { httpVersion: "1.1" }),
    ...(isGzipped ? { sendCompression: compressionGzip, compressMinBytes: 1 } : {}),
    useBinaryFormat,
    useHttpGet,
    interceptors: [
      (next) => async (request) => {
        const response = await next(request);
        methods.add(response.header.has("cache-control") ? "GET" : "POST");
        return response;
      },
    ],
  });
  const [rules, games] = [createClient(RulesService, transport), createClient(GameService, transport)];

  test(JSON.stringify({ isHttp2, useBinaryFormat, useHttpGet, isGzipped }), async () => {
    assert.equal((await rules.analyzePosition({ history: ["e4", "c5"] })).opening?.eco, "B20");
    const gameId = randomUUID();
    await games.start({ gameId, history: ["f3", "e5"], timeControl: { perMove: { seconds: 60n } } });
    await assert.rejects(
      games.move({ gameId, move: { text: "Bc4" } }),
      failsWith(Code.FailedPrecondition, "PATH_BLOCKED"),
    );
    const [replies, seen] = [["g4", "Qh4"], [] as (string | undefined)[]];
    for await (const { game } of games.watch({ gameId })) {
      seen.push(game?.lastMove?.san);
      const text = replies.shift();
      if (text) await games.move({ gameId, move: { text } });
    }
    assert.deepEqual(seen, ["e5", "g4", "Qh4#"]);
    const unknown = games.watch({ gameId: randomUUID() })[Symbol.asyncIterator]().next();
    await assert.rejects(unknown, failsWith(Code.NotFound, "GAME_NOT_FOUND"));
    assert.equal(methods.has("GET"), useHttpGet);

    if (!isHttp2) return;
    const chunks = Readable.from(["1. e4 e5 * 1. d", "4 *"].map((text) => ({ data: Buffer.from(text) })));
    const plies = [];
    for await (const { game } of rules.streamPgn(chunks)) plies.push(game?.moves.length);
    assert.deepEqual(plies, [2, 1]);
  });
}
