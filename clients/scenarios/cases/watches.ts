// Watches have no gap and no repeat, and their lists of moves stay right.

import assert from "node:assert/strict";
import { Color, create, EndReason, GameResult, Seat, WatchRequestSchema } from "chessrules";
import { eventually } from "../eventually.js";
import { all, sans, type Scenarios, watching, type World } from "../world.js";

const hasStreams = ({ proxy }: World, count: number): Promise<void> =>
  eventually(() => assert.equal(proxy.openStreams, count));

export const watches: Scenarios = {
  async "a watch keeps the moves through takebacks, offers and broken streams"(world) {
    const { proxy, server } = world;
    await server.games.start({ gameId: "g", history: ["e4", "e5"] });
    const game = await (await world.client()).game("g");
    const step = await watching(game);
    await server.play("g", "Nf3 Nc6");
    assert.equal(await step(), "2: e4 e5 Nf3");
    proxy.cutStreams();
    await server.games.takeBack({ gameId: "g", expectedRevision: 3, plies: 3 });
    await server.games.setLabels({ gameId: "g", set: { Round: "1" } });
    await server.play("g", "c5");
    assert.deepEqual([await step(), await step()], ["3: e4 e5 Nf3 Nc6", "4: e4"]);
    proxy.cutConnections();
    await server.games.end({ gameId: "g" });
    assert.deepEqual([await step(), await step(), await step()], ["5: e4", "6: e4 c5", "7: e4 c5"]);
    assert.equal(await step(), "closed");
    assert.deepEqual(await game.moves(), (await server.games.status({ gameId: "g", includePositions: true })).moves);
  },

  async "a watch of an earlier revision has that revision's moves"(world) {
    const { server } = world;
    await server.games.start({ gameId: "g", history: ["e4", "e5"] });
    await server.play("g", "Nf3 Nc6");
    await server.games.takeBack({ gameId: "g", expectedRevision: 3, plies: 2 });
    await server.play("g", "f4");
    const game = await (await world.client()).game("g");
    const states = await game.watch({ after: 2 });
    assert.deepEqual([(await states.next())?.revision, sans(await game.moves())], [3, "e4 e5 Nf3 Nc6"]);
    await states.return();
    await hasStreams(world, 0);
  },

  async "a watch keeps the moves through a relay's corrections, and past its result"(world) {
    const relay = (pgn: string) => world.server.games.relay({ gameId: "r", pgn });
    await relay("1. e4 *");
    const step = await watching(await (await world.client()).game("r"), { pastEnd: true });
    for (const [pgn, line] of [
      ["1. e4 e5 *", "2: e4 e5"],
      ["1. e4 e5 2. Nf3 Nc6 3. Bb5 *", "3: e4 e5 Nf3 Nc6 Bb5"],
      // The number of moves, and the last of them, are as they were.
      ["1. e4 e5 2. Nc3 Nc6 3. Bb5 *", "4: e4 e5 Nc3 Nc6 Bb5"],
      ["1. e4 e5 2. Nc3 Nc6 3. Bc4 1-0", "5: e4 e5 Nc3 Nc6 Bc4"],
      ["1. e4 e5 *", "6: e4 e5"],
    ] as const) {
      await relay(pgn);
      assert.equal(await step(), line);
    }
    // These come while nobody reads. The first is withdrawn before its moves can be asked for.
    for (const pgn of ["2. d4 d5", "2. f4 f5", "2. f4 f5 3. a3 a6"]) await relay(`1. e4 e5 ${pgn} *`);
    assert.deepEqual(
      [await step(), await step(), await step()],
      ["7: e4 e5", "8: e4 e5 f4 f5", "9: e4 e5 f4 f5 a3 a6"],
    );
  },

  async "a watch past the end sees an overruled result, and ends when the game is deleted"(world) {
    const { games } = world.server;
    const game = await (await world.client()).start({ gameId: "g" });
    const step = await watching(game, { pastEnd: true });
    await games.end({ gameId: "g", reason: EndReason.RESIGNATION, player: Color.WHITE });
    assert.equal(await step(), "2:");
    const overruled = step();
    await hasStreams(world, 0);
    await games.overrule({ gameId: "g", expectedRevision: 2, result: GameResult.DRAW });
    assert.equal(await overruled, "3:");
    await games.delete({ gameId: "g" });
    await assert.rejects(step(), { name: "Refused", reason: "GAME_NOT_FOUND" });
  },

  async "a stream that hangs is replaced, for a player and for a spectator"(world) {
    const { proxy, server } = world;
    const chess = await world.client({ attemptTimeoutMs: 700 });
    await server.games.start({ gameId: "g" });
    const games = [await chess.game("g", { player: Color.BLACK }), await chess.game("g")];
    const steps = await Promise.all(games.map((game) => watching(game)));
    for (const [hang, move, line] of [
      [() => proxy.silenceStreams(), "e4", "2: e4"],
      [() => proxy.hangConnections(), "e5", "3: e4 e5"],
    ] as const) {
      const lines = Promise.all(steps.map((step) => step()));
      await hasStreams(world, 2);
      hang();
      await server.play("g", move);
      assert.deepEqual(await lines, [line, line]);
    }
  },

  async "a restore: a watch goes on from the game as it then is"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    await server.games.start({ gameId: "g", history: ["e4"] });
    const restore = await server.backUp();
    await server.play("g", "e5 Nf3");
    const game = await chess.game("g");
    const step = await watching(game);
    // The watch comes back to a game that is at its revision, beyond it, just short of it, and far short of it.
    for (const [moves, line] of [
      ["c5 c3", "3: e4 c5 c3"],
      ["e6 d4 d5 e5", "5: e4 e6 d4 d5 e5"],
      ["c6 d4 d5", "4: e4 c6 d4 d5"],
      ["d6", "2: e4 d6"],
    ] as const) {
      const watched = step();
      await hasStreams(world, 1);
      proxy.isDown = true;
      await restore();
      await server.play("g", moves);
      proxy.isDown = false;
      assert.equal(await watched, line);
    }
    await game.move("d4");
    assert.deepEqual([await step(), await game.restores()], ["3: e4 d6 d4", 4]);
  },

  async "a watch that is shed waits for a place"(world) {
    const full = await world.replica(["--max-watchers=1"]);
    const chess = await world.client({}, full.address);
    await full.games.start({ gameId: "g" });
    const first = await (await chess.game("g")).watch({ after: 0 });
    await first.next();
    const second = (await watching(await chess.game("g")))();
    await eventually(async () => assert.ok((await chess.retries()).includes("OVERLOADED")));
    await full.play("g", "e4");
    await first.return();
    assert.equal(await second, "2: e4");
  },

  async "a delayed spectator waits through the first silence, and is then shown each revision"(world) {
    const { server } = world;
    const { ticket } = await server.games.createTicket({ gameId: "g", seat: Seat.SPECTATOR, delay: { seconds: 2n } });
    const chess = await world.client({ token: ticket, attemptTimeoutMs: 500 });
    await server.games.start({ gameId: "g" });
    const responses = await chess.games.watch(create(WatchRequestSchema, { gameId: "g" }));
    assert.equal((await responses.next())?.game?.revision, 1);
    const step = await watching(await chess.game("g"));
    await server.play("g", "e4 e5");
    assert.deepEqual([await step(), await step()], ["2: e4", "3: e4 e5"]);
  },

  async "the plain Watch resumes too, and refuses a revision that is yet to come"(world) {
    const { proxy, server } = world;
    const chess = await world.client();
    await server.games.start({ gameId: "g" });
    await server.play("g", "f3");
    const watch = (afterRevision: number) =>
      chess.games.watch(create(WatchRequestSchema, { gameId: "g", afterRevision }));
    await assert.rejects((await watch(3)).next(), { reason: "REVISION_MISMATCH" });
    const responses = await watch(1);
    assert.equal((await responses.next())?.game?.revision, 2);
    proxy.cutStreams();
    await server.play("g", "e5 g4 Qh4");
    assert.deepEqual(
      (await all(responses)).map(({ game }) => game?.revision),
      [3, 4, 5],
    );
  },
};
