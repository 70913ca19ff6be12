// Calls through lost replies, failing proxies, restarts and restores.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Color, create, DeleteRequestSchema, MoveRequestSchema, OfferKind, RelayRequestSchema } from "chessrules";
import { SetLabelsRequestSchema, StartRequestSchema } from "chessrules";
import { eventually } from "../eventually.js";
import type { RemoteClient } from "../library.js";
import { sans, type Scenarios, watching } from "../world.js";

const hasRetried = (chess: RemoteClient, times: number): Promise<void> =>
  eventually(async () => assert.ok((await chess.retries()).length >= times));

export const outages: Scenarios = {
  async "lost replies: each change is made exactly once"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    for (const method of ["Start", "Move", "Offer", "AnswerOffer", "TakeBack", "End"]) proxy.loseReplies(method, 2);
    const game = await chess.start();
    assert.ok((await game.move("Nf3")).replayed);
    for (const move of ["Nf6", "Ng1"]) await game.move(move);
    await game.offer(OfferKind.DRAW, { player: Color.WHITE });
    await game.answer(OfferKind.DRAW, false);
    await game.takeBack();
    await game.end();
    assert.deepEqual([(await game.state()).revision, sans(await game.moves())], [8, "Nf3 Nf6"]);
    assert.equal((await server.games.listGames({})).games.length, 1);

    proxy.loseReplies("Start");
    assert.ok((await chess.games.start(create(StartRequestSchema))).replayed);
    assert.equal((await server.games.listGames({})).games.length, 2);
    const deletion = create(DeleteRequestSchema, { gameId: await game.id() });
    proxy.loseReplies("Delete");
    await chess.games.delete(deletion);
    await assert.rejects(chess.games.delete(deletion), { reason: "GAME_NOT_FOUND" });
  },

  async "lost replies: what is not safe to repeat is not repeated"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    await server.games.start({ gameId: "g" });
    proxy.loseReplies("Move");
    const blind = create(MoveRequestSchema, { gameId: "g", move: { text: "e4" } });
    await assert.rejects(chess.games.move(blind), { name: "Unavailable" });
    assert.deepEqual([proxy.count("Move"), await server.movesOf("g")], [1, "e4"]);

    const edits = {
      SetLabels: (Round: string) =>
        chess.games.setLabels(create(SetLabelsRequestSchema, { gameId: "g", set: { Round } })),
      Relay: (Round: string) =>
        chess.games.relay(create(RelayRequestSchema, { gameId: "r", pgn: "1. e4 *", labels: { Round } })),
    };
    for (const [method, edit] of Object.entries(edits)) {
      proxy.loseReplies(method);
      assert.equal((await edit("1")).changed, false);
      // The older call waits in the proxy until the newer one is done, and is then cut off.
      proxy.hold(method);
      const older = assert.rejects(edit("2"), { name: "Unavailable", reason: "SUPERSEDED" });
      await eventually(() => assert.equal(proxy.count(method), 3));
      proxy.reset();
      const { game } = await edit("3");
      proxy.cutConnections();
      await older;
      assert.equal((await server.games.status({ gameId: game?.gameId })).game?.labels.Round, "3");
    }
  },

  async "a move is only sent for the position that its caller saw"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    const game = await chess.start({ clock: "5+0", player: Color.WHITE });
    const gameId = await game.id();
    proxy.loseReplies("Move", Infinity);
    const moving = game.move("e4");
    await hasRetried(chess, 1);
    await eventually(async () => assert.equal(await server.movesOf(gameId), "e4"));
    await server.play(gameId, "Nf6");
    proxy.reset();
    assert.equal((await moving).game?.ply, 2);
    // Neither the replay nor a look at the clocks counts as having seen Black's move.
    await game.timeLeft();
    assert.equal(await game.myTurn(), false);
    await assert.rejects(game.move("Qh5"), { name: "Refused", reason: "REVISION_MISMATCH" });

    const step = await watching(game);
    assert.deepEqual([await step(), await game.myTurn()], ["2: e4", false]);
    assert.deepEqual([await step(), await game.myTurn()], ["3: e4 Nf6", true]);
    const seen = await game.state();
    await game.move("e5");
    await server.play(gameId, "Nd5");
    await game.refresh();
    await assert.rejects(game.move("d4", { seen }), { reason: "REVISION_MISMATCH" });
    assert.equal(await server.movesOf(gameId), "e4 Nf6 e5 Nd5");
  },

  async "a proxy's 502: calls back off, give up at their deadline, or get through"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    const game = await chess.start();
    const step = await watching(await chess.game(await game.id()));
    proxy.isDown = true;
    await assert.rejects((await world.client({ timeoutMs: 1500 })).validate("e4"), { name: "Unavailable" });
    // The pauses are at least 25, 50, 100, 200, 400 and 500 ms.
    assert.ok(proxy.count("ValidateMove") <= 7);

    const pending = Promise.all([game.move("e4"), step()]);
    await hasRetried(chess, 4);
    proxy.isDown = false;
    assert.equal((await pending)[1], "2: e4");
    assert.equal(await server.movesOf(await game.id()), "e4");
  },

  async "a connection that hangs is replaced"(world) {
    const chess = await world.client({ attemptTimeoutMs: 500 });
    const game = await chess.start();
    world.proxy.hangConnections();
    await game.move("e4");
    assert.equal(await world.server.movesOf(await game.id()), "e4");
    // `fetch` may have chosen a new connection by itself.
    if (!world.library.kind.isBrowser) assert.ok((await chess.retries()).includes("DEADLINE_EXCEEDED"));
  },

  async "a restart: a move waits for it, and a watch goes on"(world) {
    const { server } = world;
    const chess = await world.client({}, server.address);
    const game = await chess.start();
    const step = await watching(await chess.game(await game.id()));
    for (const [signal, move, line] of [
      ["SIGTERM", "e4", "2: e4"],
      ["SIGKILL", "e5", "3: e4 e5"],
    ] as const) {
      const watched = step();
      await server.stop(signal);
      const retries = (await chess.retries()).length;
      const moving = game.move(move);
      await hasRetried(chess, retries + 3);
      await server.start();
      await moving;
      assert.equal(await watched, line);
    }
  },

  async "a replica that dies: calls, a watch and the feed go to the next address"(world) {
    const { server } = world;
    const replica = await world.replica();
    const chess = await world.client({}, [replica.address, server.address]);
    const game = await chess.start();
    const gameId = await game.id();
    const step = await watching(await chess.game(gameId));
    const feed = await chess.feed({ fromStart: true });
    const nextRevision = async (): Promise<number> => (await feed.next())?.game?.revision ?? nextRevision();
    await game.move("e4");
    assert.deepEqual([await step(), await nextRevision(), await nextRevision()], ["2: e4", 1, 2]);

    await replica.stop();
    await server.play(gameId, "e5");
    await game.refresh();
    await game.move("Nf3");
    assert.deepEqual([await step(), await step()], ["3: e4 e5", "4: e4 e5 Nf3"]);
    assert.deepEqual([await nextRevision(), await nextRevision()], [3, 4]);
    assert.ok((await chess.retries()).includes("UNREACHABLE"));
  },

  async "a restore: no move is played in a position that has only the same number"(world) {
    const { server } = world;
    const chess = await world.client({}, server.address);
    await server.games.start({ gameId: "g" });
    const restore = await server.backUp();
    await server.play("g", "e4 e5");
    const game = await chess.game("g");
    await restore();
    // The library trusts for half a second what it has heard.
    await sleep(500);
    await assert.rejects(game.move("Nf3"), { reason: "REVISION_MISMATCH" });
    for (const move of ["d4", "d5"]) {
      await server.play("g", move);
      await assert.rejects(game.move("Nf3"), { reason: "REVISION_MISMATCH" });
    }
    await game.refresh();
    await game.move("c4");
    assert.equal(await server.movesOf("g"), "d4 d5 c4");
  },
};
