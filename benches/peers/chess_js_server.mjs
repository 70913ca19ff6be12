// ValidateMove as a team would write it with grpc-js and chess.js. Usage: chess_js_server.mjs ADDRESS
import process from "node:process";
import { URL, fileURLToPath } from "node:url";
import grpc from "@grpc/grpc-js";
import { loadSync } from "@grpc/proto-loader";
import { Chess } from "chess.js";

function validateMove({ request }, reply) {
  const board = new Chess(request.fen);
  const uci = request.move.text;
  let move;
  try {
    move = board.move({ from: uci.slice(0, 2), to: uci.slice(2, 4), promotion: uci[4] });
  } catch {
    return reply(null, { fen: board.fen() });
  }
  const outcome = board.isGameOver() ? {} : undefined;
  reply(null, { legal: true, played: { uci, san: move.san }, fen: move.after, outcome });
}

const includeDirs = [fileURLToPath(new URL("../../proto", import.meta.url))];
const schema = loadSync("chessrules/v1/rules_service.proto", { includeDirs });
const server = new grpc.Server();
server.addService(schema["chessrules.v1.RulesService"], { validateMove });
server.bindAsync(process.argv[2], grpc.ServerCredentials.createInsecure(), (error) => {
  if (error) throw error;
});
