// Whole files: checking, importing and exporting them through broken connections.

import assert from "node:assert/strict";
import { create, ExportGamesRequestSchema, ImportStatus, ListRefusalsRequestSchema } from "chessrules";
import { StreamPgnRequestSchema } from "chessrules";
import { eventually } from "../eventually.js";
import { all, type Scenarios } from "../world.js";

const COUNT = 600;
const INDICES = Array.from({ length: COUNT }, (_, index) => index);
// The comments make it several chunks long.
const FILE = Buffer.from(
  INDICES.map((index) => `[White "W${index}"]\n[Black "B"]\n\n1. e4 {${"so ".repeat(500)}} e5 1-0\n\n`).join(""),
);

export const files: Scenarios = {
  async "StreamPgn starts again after a break, and reports each game once"(world) {
    const chess = await world.client();
    const parts = () =>
      [FILE.subarray(0, 5000), FILE.subarray(5000)].map((data) => create(StreamPgnRequestSchema, { data }));
    if (world.library.kind.isBrowser) return assert.rejects(chess.rules.streamPgn(parts), /a browser cannot/);
    world.proxy.breakAfter("StreamPgn", 1000);
    const reports = await all(await chess.rules.streamPgn(parts));
    assert.deepEqual(
      reports.map(({ game }) => Number(game?.index)),
      INDICES,
    );
    assert.ok(world.proxy.count("StreamPgn") > 1);
    await assert.rejects(async () => (await chess.rules.streamPgn(parts() as never)).next(), /pass a function/);
    // A fault of the caller's own file is no outage, and is not retried.
    const before = (await chess.retries()).length;
    await assert.rejects(all(await chess.rules.streamPgn(() => 7 as never)), { name: "TypeError" });
    assert.equal((await chess.retries()).length, before);
  },

  async "ImportPgn starts again after a break, and stores and reports each game once"(world) {
    const chess = await world.client();
    const importing = await chess.importPgn(FILE, { labels: { source: "file" } });
    if (world.library.kind.isBrowser) return assert.rejects(importing.next(), /a browser cannot/);
    world.proxy.breakAfter("ImportPgn", 1);
    const games = await all(importing);
    assert.deepEqual(
      games.map(({ index }) => Number(index)),
      INDICES,
    );
    assert.ok(games.every(({ status }) => status === ImportStatus.STORED || status === ImportStatus.KNOWN));
    assert.ok(world.proxy.count("ImportPgn") > 1);
    const stored = await all(await chess.listGames());
    assert.equal(stored.filter(({ labels }) => labels.source === "file").length, COUNT);
  },

  async "ExportGames goes on from its last page"(world) {
    const ids = INDICES.slice(0, 40).map(String);
    const pgn = `1. e4 {${"so ".repeat(50_000)}} e5 1-0`;
    for (const gameId of ids) await world.server.games.start({ gameId, pgn });
    const chess = await world.client();
    world.proxy.breakAfter("ExportGames", 4_500_000);
    const pages = await all(
      await chess.games.exportGames(create(ExportGamesRequestSchema, { filter: { oldestFirst: true } })),
    );
    assert.deepEqual(
      pages.flatMap(({ games }) => games.map(({ gameId }) => gameId)),
      ids,
    );
    assert.ok(world.proxy.count("ExportGames") > 1);
  },

  async "ListRefusals is repeated"(world) {
    const chess = await world.client();
    await assert.rejects((await chess.start({ gameId: "g" })).move("Bc4"));
    world.proxy.loseReplies("ListRefusals");
    const request = create(ListRefusalsRequestSchema, { gameId: "g" });
    await chess.games.listRefusals(request);
    await eventually(async () => assert.equal((await chess.games.listRefusals(request)).refusals[0]?.attempt, "Bc4"));
  },
};
