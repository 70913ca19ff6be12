// What the libraries do when nothing breaks, and what they say to bad input.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ClockAction, Color, create, durationMs, Ending, EndReason, GameResult, GameService } from "chessrules";
import { OfferKind, type Refused, RejectionReason, RulesService, StatusRequestSchema } from "chessrules";
import { eventually } from "../eventually.js";
import { all, sans, type Scenarios } from "../world.js";

export const calls: Scenarios = {
  async "a game is played, refused, watched and exported"(world) {
    const chess = await world.client();
    assert.equal((await chess.validate("Bc4")).rejection?.reason, RejectionReason.PATH_BLOCKED);
    assert.ok((await chess.validate("Bc4", { history: ["e4", "e5"] })).legal);
    const game = await chess.start({ clock: "5+3", labels: { White: "Ann" } });
    await assert.rejects(game.move("Bc4"), ({ name, reason, rejection }: Refused) => {
      assert.deepEqual([name, reason, rejection?.squares], ["Refused", "PATH_BLOCKED", ["e2"]]);
      return true;
    });
    for (const move of ["f3", "e5", "g4", "Qh4"]) await game.move(move);
    const status = await world.server.games.status({ gameId: await game.id(), includePositions: true });
    assert.deepEqual(await game.moves(), status.moves);
    assert.equal((await game.state()).outcome?.ending, Ending.CHECKMATE);
    const revisions = async (options: { after?: number }) =>
      (await all(await game.watch(options))).map((each) => each.revision);
    assert.deepEqual(await revisions({}), [5]);
    assert.deepEqual(await revisions({ after: 2 }), [3, 4, 5]);
    assert.match(await game.pgn(), /\[White "Ann"\][^]*Qh4#/);
    assert.deepEqual(await chess.retries(), []);
  },

  async "offers, takebacks, the clock and endings name the revision and the player"(world) {
    const chess = await world.client();
    const arbiter = await chess.start({ clock: "5+0" });
    const gameId = await arbiter.id();
    for (const move of ["e4", "e5", "Nf3"]) await arbiter.move(move);
    await arbiter.takeBack();
    assert.equal(sans(await arbiter.moves()), "e4 e5");

    const black = await chess.game(gameId, { player: Color.BLACK });
    await assert.rejects(black.move("Nf3"), { reason: "WRONG_TURN" });
    assert.equal((await black.offer(OfferKind.TAKEBACK)).game?.takebackOffer, Color.BLACK);
    await arbiter.refresh();
    await arbiter.answer(OfferKind.TAKEBACK, true);
    assert.equal(sans(await arbiter.moves()), "e4");
    await assert.rejects(black.offer(OfferKind.DRAW), { reason: "REVISION_MISMATCH" });

    await arbiter.adjustClock(ClockAction.PAUSE);
    const before = await arbiter.timeLeft();
    await arbiter.adjustClock(ClockAction.ADD, { player: Color.BLACK, timeMs: 15_000 });
    assert.equal(Math.round(((await arbiter.clocks())?.blackMs ?? 0) - (before?.blackMs ?? 0)), 15_000);
    // Black has not seen the takeback, but a resignation holds in any position.
    assert.equal((await black.resign()).game?.outcome?.result, GameResult.WHITE_WINS);
    assert.equal(sans(await black.moves()), "e4");
    assert.equal((await black.overrule(GameResult.DRAW)).game?.outcome?.result, GameResult.DRAW);
    await assert.rejects(black.end(EndReason.AGREEMENT), { name: "Refused", reason: "GAME_OVER" });
  },

  async "every unary RPC of the schema can be called"(world) {
    const chess = await world.client();
    for (const [service, { methods }] of [
      [chess.rules, RulesService],
      [chess.games, GameService],
    ] as const) {
      for (const { localName, name, input } of methods.filter(({ methodKind }) => methodKind === "unary")) {
        const method = (service as unknown as Record<string, (request: unknown) => Promise<unknown>>)[localName];
        // An empty request is either answered, or refused by the server for what it lacks.
        await method?.(create(input)).catch((error: Refused) => assert.match(error.reason, /^INVALID_/, name));
        assert.ok(world.proxy.calls.includes(name), name);
      }
    }
  },

  async "a clock is written as players say it"(world) {
    const chess = await world.client();
    const read = async (clock: string) => {
      const { stages = [], perMove } = (await (await chess.start({ clock })).state()).timeControl ?? {};
      const parts = stages.map(({ moves, time, increment, delay }) => [
        moves,
        ...[time, increment, delay].map((each) => (each ? durationMs(each) / 1000 : 0)),
      ]);
      return perMove ? durationMs(perMove) / 1000 : parts.join(" ");
    };
    const expected = {
      "5+3": "0,300,3,0",
      "0.5+0": "0,30,0,0",
      "15d5": "0,900,0,5",
      "40/90+30:30+30": "40,5400,30,0 0,1800,30,0",
      "3days": 259_200,
      "12h": 43_200,
    };
    for (const [clock, control] of Object.entries(expected)) assert.equal(await read(clock), control);
    for (const clock of ["", "5m", "5+", "-1", "blitz"]) await assert.rejects(read(clock), /is no clock/);
    await assert.rejects(chess.start({ maxLagMs: 100 }), /needs a `clock`/);
  },

  async "bad settings are named at once, and no secret goes unencrypted by default"(world) {
    for (const address of ["", "localhost", "localhost:99999", "ftp://localhost:1", "http://me:secret@localhost:1"]) {
      await assert.rejects(world.client({}, address), ({ message }: Error) => {
        return message.includes("HOST:PORT") && !message.includes("secret");
      });
    }
    await assert.rejects(world.client({}, []), /at least one address/);
    await assert.rejects(world.client({}, "chess.invalid:50051"), /write https:\/\/chess.invalid:50051, or http:/);
    await assert.rejects(world.client({ token: "two\nlines" }), /printable ASCII/);
    await assert.rejects(world.client({ token: "one", ticketUrl: "http://127.0.0.1:1" }), /not both/);
    await assert.rejects(world.client({ timeoutMs: 0 }), /more than 0/);

    const stranger = await world.client({ token: "unknown" });
    await assert.rejects(stranger.start(), { name: "Refused", reason: "BAD_TOKEN" });
    const chess = await world.client();
    await assert.rejects(chess.game("missing"), { name: "Refused", reason: "GAME_NOT_FOUND" });
    await assert.rejects(chess.start({ player: "white" as never }), /`player` is/);
    await assert.rejects(chess.start({ chess960Number: 2 ** 40 }), { name: /^(Type|Value)Error$/ });
    assert.deepEqual([await stranger.retries(), await chess.retries()], [[], []]);
  },

  async "TLS trusts only whom it is told to, and shows a client's certificate"(world) {
    if (world.library.kind.isBrowser) return assert.rejects(world.client({ tls: {} }), /takes no `tls`/);
    const [certFile, keyFile] = [join(world.folder, "cert.pem"), join(world.folder, "key.pem")];
    const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 7 -subj /CN=localhost";
    const extensions = "-addext subjectAltName=DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    execFileSync("openssl", [...`${request} ${extensions}`.split(" "), "-out", certFile, "-keyout", keyFile], {
      stdio: "ignore",
    });
    const server = await world.replica([
      `--tls-cert=${certFile}`,
      `--tls-key=${keyFile}`,
      `--tls-client-ca=${certFile}`,
    ]);
    const address = server.address.replace("127.0.0.1", "localhost");
    const [cert, key] = [readFileSync(certFile, "utf8"), readFileSync(keyFile, "utf8")];

    assert.ok((await (await world.client({ tls: { ca: cert, cert, key } }, address)).validate("e4")).legal);
    for (const tls of [{ cert, key }, { ca: cert }]) {
      await assert.rejects((await world.client({ tls, timeoutMs: 500 }, address)).validate("e4"), {
        name: "Unavailable",
      });
    }
    await assert.rejects(world.client({ tls: { ca: cert } }, `http://${address}`), /has no TLS/);
  },

  async "a caller's trace context is passed on, through a retry too"(world) {
    const [own, active] = ["a".repeat(32), "b".repeat(32)];
    const withHeader = await world.client({ headers: { traceparent: `00-${own}-${"1".repeat(16)}-01` } });
    assert.equal((await (await withHeader.start()).state()).lastChange?.traceId, own);
    if (world.library.kind.isBrowser) return;

    const game = await (await world.client()).start();
    world.proxy.loseReplies("Move");
    const { game: state } = await world.library.inTrace(active, () => game.move("e4"));
    assert.equal(state?.lastChange?.traceId, active);
    assert.match(String(world.proxy.headers.get("Move")?.traceparent), new RegExp(active));
    assert.notEqual((await game.move("e5")).game?.lastChange?.traceId, active);
  },

  async "closing a client ends its calls and its streams"(world) {
    const chess = await world.client();
    const game = await chess.start();
    const states = await game.watch({ after: 1 });
    world.proxy.hold("Status");
    const pending = [states.next(), chess.games.status(create(StatusRequestSchema, { gameId: await game.id() }))];
    const ended = Promise.all(pending.map((each) => assert.rejects(each, { name: "Closed" })));
    await eventually(() => assert.ok(world.proxy.openStreams === 1 && world.proxy.count("Status") > 0));
    await chess.close();
    await ended;
    await assert.rejects(game.move("e4"), { name: "Closed" });
    await eventually(() => assert.equal(world.proxy.openStreams, 0));
  },
};
