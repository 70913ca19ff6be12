// Tickets, check-ins, lag and clocks. Each driver's own clock is a day fast.

import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Color, durationMs, Ending, EndReason, Seat, timestampMs } from "chessrules";
import { eventually } from "../eventually.js";
import { type Scenarios, watching, type World } from "../world.js";

const FIVE_MINUTES = { stages: [{ time: { seconds: 300n } }] };

async function trueTimeLeft({ server }: World): Promise<number> {
  const { game, serverTime } = await server.games.status({ gameId: "g" });
  assert.ok(game?.clock?.deadline && serverTime);
  return timestampMs(game.clock.deadline) - timestampMs(serverTime);
}

/** The library's word must lie between the server's just before and just after. */
async function assertTrueClock(world: World, read: () => Promise<{ whiteMs: number } | undefined>): Promise<void> {
  const most = await trueTimeLeft(world);
  const { whiteMs = NaN } = (await read()) ?? {};
  const least = await trueTimeLeft(world);
  assert.ok(least - 500 <= whiteMs && whiteMs <= most + 500, `${whiteMs} is from ${least} to ${most}`);
}

export const players: Scenarios = {
  async "a ticket is renewed before it expires, with no call to prompt that"(world) {
    const { backend, server } = world;
    await server.games.start({ gameId: "g" });
    backend.ticketSeconds = 4;
    const chess = await world.holder("g", Seat.WHITE);
    const game = await chess.game("g");
    assert.equal(await game.player(), Color.WHITE);
    backend.ticketSeconds = 3600;
    await eventually(() => assert.equal(backend.tickets, 2));
    // The callback would fail now, so the move can only be made with a ticket that came earlier.
    backend.isDown = true;
    await sleep(2000);
    await game.move("e4");
    assert.deepEqual([await chess.errors(), await chess.retries()], [[], []]);
  },

  async "an expired ticket: a move and a watch wait for a new one"(world) {
    const { backend, server } = world;
    await server.games.start({ gameId: "g" });
    backend.ticketSeconds = 3;
    const chess = await world.holder("g", Seat.WHITE);
    const game = await chess.game("g");
    backend.isDown = true;
    const watched = (await watching(game))();
    await eventually(async () => assert.ok((await chess.retries()).includes("NO_TICKET")));
    assert.ok((await chess.errors()).includes("NO_TICKET"), "the failed renewal is reported");
    const moving = game.move("e4");
    backend.isDown = false;
    await moving;
    assert.equal(await watched, "2: e4");

    const { ticket } = await server.games.createTicket({ gameId: "g", seat: Seat.BLACK, lifetime: { seconds: 1n } });
    const fixed = await world.client({ token: ticket });
    await eventually(() => assert.rejects(fixed.game("g"), { name: "Refused", reason: "TICKET_EXPIRED" }));
  },

  async "a player's game checks in, until it is closed"(world) {
    const { proxy, server } = world;
    const [white, black] = [await world.holder("g", Seat.WHITE), await world.holder("g", Seat.BLACK)];
    const timeControl = { ...FIVE_MINUTES, leaveTime: { seconds: 3n } };
    await server.games.start({ gameId: "g", timeControl });
    const [present, waiting] = [await white.game("g"), await black.game("g")];
    const desertionTime = async () => timestampMs((await server.games.status({ gameId: "g" })).desertionTime!);
    const first = await desertionTime();
    await eventually(async () => assert.ok((await desertionTime()) > first + 3000));
    assert.equal(await waiting.opponentHasLeft(), false);
    await assert.rejects(waiting.end(EndReason.DESERTION), { reason: "TOO_EARLY" });

    await present.close();
    await eventually(async () => assert.ok(await waiting.opponentHasLeft()));
    assert.equal((await waiting.end(EndReason.DESERTION)).game?.outcome?.ending, Ending.DESERTION);
    // One more may have been on its way. Three would come in this time.
    proxy.reset();
    await sleep(2300);
    assert.ok(proxy.count("CheckIn") <= 1);
  },

  async "a check-in that fails is reported"(world) {
    const { proxy, server } = world;
    await server.games.start({ gameId: "g", timeControl: { ...FIVE_MINUTES, leaveTime: { seconds: 3n } } });
    const chess = await world.holder("g", Seat.WHITE, "first");
    await chess.game("g");
    proxy.isDown = true;
    await eventually(async () => assert.ok((await chess.errors()).length > 0));
    proxy.isDown = false;
    await server.games.setLabels({ gameId: "g", set: { "ticket.white": "second" } });
    await eventually(async () => assert.equal((await chess.errors()).at(-1), "SEAT_TAKEN"));
  },

  async "a player's move has the lag that was measured"(world) {
    const { proxy, server } = world;
    await server.games.start({ gameId: "g", timeControl: { ...FIVE_MINUTES, maxLag: { seconds: 2n } } });
    const chess = await world.client();
    // The one round trip that is measured takes at least 400 ms.
    const release = proxy.hold("Status");
    proxy.hold("CheckIn");
    const opening = chess.game("g", { player: Color.WHITE });
    await eventually(() => assert.equal(proxy.count("Status"), 1));
    await sleep(400);
    release();
    const { lag } = (await (await opening).move("e4")).game?.lastChange ?? {};
    assert.ok(lag && durationMs(lag) >= 200);
    const { game } = await (await chess.game("g")).move("e5");
    assert.equal(game?.lastChange?.lag ? durationMs(game.lastChange.lag) : 0, 0, "an arbiter claims none");
  },

  async "the time left is right on a wrong clock, and just after an outage"(world) {
    const { server } = world;
    const chess = await world.client({}, server.address);
    const game = await chess.start({ gameId: "g", clock: "5+0" });
    await assertTrueClock(world, () => game.clocks());
    const watched = await chess.game("g");
    const step = (await watching(watched))();

    await server.stop();
    // Only an outage of over 3 s is given back.
    await sleep(5000);
    await server.start();
    await eventually(async () =>
      assert.ok((await trueTimeLeft(world)) > ((await game.clocks())?.whiteMs ?? NaN) + 2000),
    );
    await assertTrueClock(world, () => game.timeLeft());
    await eventually(() => assertTrueClock(world, () => watched.clocks()));
    assert.equal((await game.timeLeft())?.blackMs, 300_000);
    await game.move("e4");
    assert.equal(await step, "2:");
    assert.equal(await (await chess.start()).timeLeft(), undefined);
  },
};
