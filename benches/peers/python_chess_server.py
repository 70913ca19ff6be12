"""ValidateMove as a team would write it with grpcio and python-chess. Usage: python_chess_server.py ADDRESS"""

import sys
from concurrent.futures import ThreadPoolExecutor

import chess
import grpc

from chessrules.v1.rules_service_pb2 import ValidateMoveRequest, ValidateMoveResponse
from chessrules.v1.types_pb2 import Outcome, PlayedMove


def validate_move(request: ValidateMoveRequest, _: grpc.ServicerContext) -> ValidateMoveResponse:
    board, move = chess.Board(request.fen), chess.Move.from_uci(request.move.text)
    if not board.is_legal(move):
        return ValidateMoveResponse(fen=board.fen())
    played = PlayedMove(uci=move.uci(), san=board.san_and_push(move))
    outcome = Outcome() if board.outcome() else None
    return ValidateMoveResponse(legal=True, played=played, fen=board.fen(), outcome=outcome)


def main() -> None:
    method = grpc.unary_unary_rpc_method_handler(
        validate_move, ValidateMoveRequest.FromString, ValidateMoveResponse.SerializeToString
    )
    service = grpc.method_handlers_generic_handler("chessrules.v1.RulesService", {"ValidateMove": method})
    server = grpc.server(ThreadPoolExecutor(max_workers=4), [service])
    server.add_insecure_port(sys.argv[1])
    server.start()
    server.wait_for_termination()


if __name__ == "__main__":
    main()
