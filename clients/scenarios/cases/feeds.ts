// The feed, and list-then-follow.

import assert from "node:assert/strict";
import { create, EventKind, GameState, ListGamesRequestSchema, type WatchGamesResponse } from "chessrules";
import { eventually } from "../eventually.js";
import type { RemoteStream } from "../library.js";
import { all, type Scenarios } from "../world.js";

const lineOf = ({ kind, gameId }: WatchGamesResponse): string => `${EventKind[kind]} ${gameId}`;

async function nextChange(feed: RemoteStream<WatchGamesResponse>): Promise<WatchGamesResponse> {
  const event = await feed.next();
  assert.ok(event);
  return event.kind === EventKind.BOOKMARK ? nextChange(feed) : event;
}

export const feeds: Scenarios = {
  async "the feed resumes by itself, and from a cursor that was stored"(world) {
    const { proxy, server } = world;
    const chess = await world.client({ attemptTimeoutMs: 700 });
    await server.games.start({ gameId: "a" });
    const feed = await chess.feed({ fromStart: true });
    const { cursor } = await nextChange(feed);
    for (const [fail, gameId] of [
      [() => proxy.cutStreams(), "b"],
      [() => proxy.hangConnections(), "c"],
    ] as const) {
      fail();
      await server.games.start({ gameId });
      assert.equal(lineOf(await nextChange(feed)), `STARTED ${gameId}`);
    }
    await feed.return();
    await eventually(() => assert.equal(proxy.openStreams, 0));

    proxy.loseReplies("WatchGames");
    const rest = await all(await chess.feed({ afterCursor: cursor, fromStart: true, untilCurrent: true }));
    assert.deepEqual(rest.filter(({ gameId }) => gameId).map(lineOf), ["STARTED b", "STARTED c"]);
  },

  async "a feed that never began gives up, and one that has begun reports and goes on"(world) {
    const { proxy, server } = world;
    const chess = await world.client({ timeoutMs: 1500 });
    const feed = await chess.feed();
    await feed.next();
    proxy.isDown = true;
    proxy.cutStreams();
    const change = nextChange(feed);
    await assert.rejects((await chess.feed()).next(), { name: "Unavailable" });
    await eventually(async () => assert.ok((await chess.errors()).length > 0));
    await server.games.start({ gameId: "a" });
    proxy.isDown = false;
    assert.equal(lineOf(await change), "STARTED a");
  },

  async "list-then-follow keeps the set of games, with what changes while it lists"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    const labels = { Event: "Open" };
    for (const gameId of ["a", "b", "c", "d"]) await server.games.start({ gameId, labels });
    await server.games.start({ gameId: "other" });
    const pages = await all(await chess.listGames(create(ListGamesRequestSchema, { pageSize: 2, labels })));
    assert.deepEqual(
      pages.map(({ gameId }) => gameId),
      ["d", "c", "b", "a"],
    );

    proxy.reset();
    const release = proxy.hold("ListGames");
    const listings = await chess.follow({ state: GameState.ACTIVE, labels });
    const listed = listings.next();
    await eventually(() => assert.equal(proxy.count("ListGames"), 1));
    await server.play("a", "e4 e5");
    release();
    assert.deepEqual(Object.keys((await listed)?.games ?? {}).sort(), ["a", "b", "c", "d"]);

    proxy.cutStreams();
    await server.games.end({ gameId: "b" });
    await server.games.delete({ gameId: "c" });
    await server.games.setLabels({ gameId: "d", set: { Event: "Closed" } });
    await server.games.setLabels({ gameId: "other", set: labels });
    for (;;) {
      const { games = {}, event } = (await listings.next()) ?? {};
      assert.equal(games.a?.revision, 3, "an older event does not replace a newer game");
      if (event?.gameId === "other" && event.kind === EventKind.LABELLED) {
        return assert.deepEqual(Object.keys(games).sort(), ["a", "other"]);
      }
    }
  },

  async "a restore: the feed says that its cursor is lost, and list-then-follow lists afresh"(world) {
    const { server } = world;
    const chess = await world.client();
    await server.games.start({ gameId: "kept" });
    const restore = await server.backUp();
    const [feed, listings] = [await chess.feed(), await chess.follow()];
    await Promise.all([feed.next(), listings.next()]);
    await server.games.start({ gameId: "lost" });
    while ((await nextChange(feed)).gameId !== "lost");
    while (!(await listings.next())?.games.lost);

    await restore();
    await assert.rejects(nextChange(feed), { name: "Refused", reason: "CURSOR_LOST" });
    let listing = await listings.next();
    while (listing?.event) listing = await listings.next();
    assert.deepEqual(Object.keys(listing?.games ?? {}), ["kept"]);
  },
};
