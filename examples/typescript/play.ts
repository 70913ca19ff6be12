// Validates a move, plays a game with safe retries, reads a refusal, resumes a watch and lets a flag fall.

import assert from "node:assert";
import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { type CallOptions, Code, ConnectError, createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { type Game, GameService } from "./gen/chessrules/v1/game_service_pb.js";
import { RulesService } from "./gen/chessrules/v1/rules_service_pb.js";
import { Ending, RejectionSchema } from "./gen/chessrules/v1/types_pb.js";

const DEADLINE_MS = 10_000;
const ATTEMPTS = 6;
const TRANSIENT = [Code.Unavailable, Code.DeadlineExceeded, Code.ResourceExhausted];

const address = process.argv[2] || process.env.CHESS_SERVER || "127.0.0.1:50051";
const transport = createGrpcTransport({ baseUrl: address.includes("://") ? address : `http://${address}` });
const rules = createClient(RulesService, transport);
const games = createClient(GameService, transport);

/** Waits before another attempt, or throws the error if there should be none. */
async function backOff(error: unknown, failures: number): Promise<void> {
  const { code, metadata } = ConnectError.from(error);
  // Connect reports a broken connection with these codes. The server's own errors have a reason.
  const broken = [Code.Canceled, Code.Aborted].includes(code) && !metadata.has("chess-reason");
  if (!(TRANSIENT.includes(code) || broken) || failures >= ATTEMPTS) throw error;
  await sleep((1 + Math.random()) * 50 * 2 ** failures);
}

/** A failed call may still have been applied, so its request must be safe to repeat. */
async function retry<T>(call: (options: CallOptions) => Promise<T>): Promise<T> {
  for (let failures = 1; ; failures++) {
    try {
      return await call({ timeoutMs: DEADLINE_MS });
    } catch (error) {
      await backOff(error, failures);
    }
  }
}

async function play(game: Game, text: string): Promise<Game> {
  // With expectedRevision, a repeat is answered as a replay instead of being played again.
  const request = { gameId: game.gameId, move: { text }, expectedRevision: game.revision };
  try {
    const response = await retry((options) => games.move(request, options));
    assert(response.game && response.played);
    console.log(`played ${response.played.san}: revision ${response.game.revision}`);
    return response.game;
  } catch (caught) {
    const error = ConnectError.from(caught);
    const [rejection] = error.findDetails(RejectionSchema);
    if (!rejection) throw caught;
    const reason = error.metadata.get("chess-reason");
    console.log(`refused ${text}: ${reason} at ${rejection.squares.join(" ")}: ${rejection.message}`);
    return game;
  }
}

/** Follows a game to its end. There is no deadline, since a player may think for long. */
async function watch(gameId: string, seen: number): Promise<void> {
  for (let failures = 0; ;) {
    try {
      for await (const { game } of games.watch({ gameId, afterRevision: seen })) {
        assert(game);
        seen = game.revision;
        failures = 0;
        const ending = game.outcome ? `, ENDING_${Ending[game.outcome.ending]}` : "";
        console.log(`watched revision ${seen}: ${game.lastMove?.san}${ending}`);
      }
      return;
    } catch (error) {
      await backOff(error, ++failures);
    }
  }
}

const verdict = await retry((options) => rules.validateMove({ move: { source: "g1", target: "f3" } }, options));
console.log(verdict.legal ? `legal: ${verdict.played?.san}` : `illegal: ${verdict.rejection?.message}`);

// With an id of our own, a repeated Start finds the same game.
const gameId = randomUUID();
let { game } = await retry((options) => games.start({ gameId }, options));
assert(game);
for (const text of ["f1c4", "f3", "e5", "g4", "Qh4"]) {
  game = await play(game, text);
}

// A spectator who had seen revision 2 gets the rest.
await watch(gameId, 2);

// White has 5+3, and Black one second. The server ends the game by itself.
const timeControl = {
  stages: [{ time: { seconds: 300n }, increment: { seconds: 3n } }],
  blackStages: [{ time: { seconds: 1n } }],
};
const timed = { gameId: randomUUID(), history: ["e4"], timeControl };
const started = await retry((options) => games.start(timed, options));
console.log(`timed game: White has ${started.game?.clock?.white?.seconds} s`);
await watch(timed.gameId, 1);
