// Times the TypeScript library and Connect's stub, in turns, and prints what moves.py does.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Client, GameService } from "chessrules";

const ROUNDS = 15;
const WARM_UPS = 2;
const [address, file] = process.argv.slice(2);
const moves = readFileSync(file, "utf8").trim().split(" ");
const stub = createClient(GameService, createGrpcTransport({ baseUrl: `http://${address}` }));
const chess = new Client(address);

async function byStub() {
  let { game } = await stub.start({});
  for (const text of moves) {
    ({ game } = await stub.move({ gameId: game.gameId, move: { text }, expectedRevision: game.revision }));
  }
  return game;
}

async function byLibrary() {
  const game = await chess.start();
  for (const text of moves) await game.move(text);
  return game.state;
}

for (let round = -WARM_UPS; round < ROUNDS; round++) {
  const rates = [];
  for (const place of round % 2 ? [0, 1] : [1, 0]) {
    const began = performance.now();
    const { ply } = await [byStub, byLibrary][place]();
    rates[place] = moves.length / ((performance.now() - began) / 1000);
    assert.equal(ply, moves.length);
  }
  if (round >= 0) console.log(["TypeScript, in Node", ...rates].join("\t"));
}
