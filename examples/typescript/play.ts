// Validates a move, plays a game, reads a refusal, resumes a watch and lets a flag fall.

import { Client, Ending, type GameHandle, Refused } from "chessrules";

async function watch(game: GameHandle, after: number): Promise<void> {
  for await (const { revision, lastMove, outcome } of game.watch({ after })) {
    console.log(`watched revision ${revision}: ${lastMove?.san}${outcome ? `, ENDING_${Ending[outcome.ending]}` : ""}`);
  }
}

const chess = new Client(process.argv[2] || process.env.CHESS_SERVER || "127.0.0.1:50051");
const verdict = await chess.validate("g1f3");
console.log(verdict.legal ? `legal: ${verdict.played?.san}` : `illegal: ${verdict.rejection?.message}`);

const game = await chess.start();
for (const text of ["f1c4", "f3", "e5", "g4", "Qh4"]) {
  try {
    console.log(`played ${(await game.move(text)).played?.san}: revision ${game.state.revision}`);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
    console.log(`refused ${text}: ${error.reason} at ${error.rejection?.squares.join(" ")}: ${error.message}`);
  }
}

// A spectator who had seen revision 2 gets the rest.
await watch(game, 2);

// White has five minutes, and Black one second. The server ends the game by itself.
const clock = { stages: [{ time: { seconds: 300n } }], blackStages: [{ time: { seconds: 1n } }] };
const timed = await chess.start({ history: ["e4"], clock });
console.log(`timed game: White has ${timed.state.clock?.white?.seconds} s`);
await watch(timed, 1);
chess.close();
