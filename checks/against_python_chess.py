"""Plays PGN files through a running server, and compares every ply with python-chess.

Usage: against_python_chess.py ADDRESS FILE...  It needs `chess`, `grpcio` and stubs generated from proto/.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import chess
import chess.pgn
import grpc

from chessrules.v1 import game_service_pb2, game_service_pb2_grpc, rules_service_pb2, rules_service_pb2_grpc, types_pb2

ENDINGS = [
    (chess.Board.is_checkmate, types_pb2.ENDING_CHECKMATE),
    (chess.Board.is_stalemate, types_pb2.ENDING_STALEMATE),
    (chess.Board.is_insufficient_material, types_pb2.ENDING_INSUFFICIENT_MATERIAL),
    (chess.Board.is_fivefold_repetition, types_pb2.ENDING_FIVEFOLD_REPETITION),
    (chess.Board.is_seventyfive_moves, types_pb2.ENDING_SEVENTY_FIVE_MOVES),
]


def read_games(path: Path) -> Iterator[chess.pgn.Game]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while (game := chess.pgn.read_game(file)) is not None:
            yield game


def play(channel: grpc.Channel, record: chess.pgn.Game, counts: Counter[str]) -> None:
    games, board = game_service_pb2_grpc.GameServiceStub(channel), record.board()
    ruleset = types_pb2.RULESET_CHESS960 if board.chess960 else types_pb2.RULESET_STANDARD
    game = games.Start(game_service_pb2.StartRequest(ruleset=ruleset, fen=board.fen())).game
    for move in record.mainline_moves():
        if game.HasField("outcome"):
            counts["games stopped by an ending before their last move"] += 1
            return
        san = board.san_and_push(move)
        reply = games.Move(game_service_pb2.MoveRequest(game_id=game.game_id, move=types_pb2.Move(text=san)))
        game = reply.game
        ending = next((ending for holds, ending in ENDINGS if holds(board)), types_pb2.ENDING_UNSPECIFIED)
        legal = [] if ending else sorted(legal.uci() for legal in board.legal_moves)
        can_claim = not ending and (board.is_repetition(3) or board.is_fifty_moves())
        ours = (reply.played.san, game.board.fen, game.outcome.ending, sorted(game.legal_moves))
        if ours != (san, board.fen(), ending, legal) or bool(game.claimable_draws) != can_claim:
            sys.exit(f"{record.headers}: after {san} python-chess has {board.fen()}, and the server {game}")
        counts["plies"] += 1


def main() -> None:
    channel = grpc.insecure_channel(sys.argv[1])
    counts: Counter[str] = Counter()
    for path in map(Path, sys.argv[2:]):
        chunks = iter([rules_service_pb2.StreamPgnRequest(data=path.read_bytes())])
        reports = rules_service_pb2_grpc.RulesServiceStub(channel).StreamPgn(chunks)
        for record, report in zip(read_games(path), reports, strict=True):
            if not report.game.valid or report.game.fen != record.end().board().fen():
                sys.exit(f"{path}: python-chess ends in {record.end().board().fen()}, and the server has {report}")
            play(channel, record, counts)
            counts["games"] += 1
    print(dict(counts))


if __name__ == "__main__":
    main()
