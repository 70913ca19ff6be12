"""Plays PGN files through a running server, and compares every ply and every tree with python-chess.

Usage: checks/run against_python_chess.py ADDRESS FILE...
A FILE of `random` stands for seeded games of each variant.
"""

import random
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import chess
import chess.pgn
import chess.variant
import grpc

from chessrules.v1 import game_service_pb2, game_service_pb2_grpc, rules_service_pb2, rules_service_pb2_grpc, types_pb2

RANDOM_GAMES = 40
# Each variant's ruleset, and its own ending.
VARIANTS: dict[str | None, tuple[str, str]] = {
    "crazyhouse": ("CRAZYHOUSE", ""),
    "atomic": ("ATOMIC", "KING_EXPLODED"),
    "antichess": ("ANTICHESS", "ALL_PIECES_LOST"),
    "horde": ("HORDE", "ALL_PIECES_LOST"),
    "3check": ("THREE_CHECK", "THREE_CHECKS"),
    "kingofthehill": ("KING_OF_THE_HILL", "KING_ON_HILL"),
    "racingkings": ("RACING_KINGS", "RACE_FINISHED"),
}
RESULTS = {"1-0": "WHITE_WINS", "0-1": "BLACK_WINS", "1/2-1/2": "DRAW", "*": "UNSPECIFIED"}


def ending_of(board: chess.Board) -> str:
    is_variant, outcome = board.uci_variant in VARIANTS, board.outcome()
    # python-chess misses that two bishops can shut in their own king for a mate.
    has_two_bishops = any(len(board.pieces(chess.BISHOP, color)) > 1 for color in chess.COLORS)
    can_shut_in = board.uci_variant == "atomic" and has_two_bishops and board.is_insufficient_material()
    if outcome is None or can_shut_in and any(board.legal_moves):
        return "UNSPECIFIED"
    if board.is_stalemate() and (not is_variant or board.uci_variant == "antichess" and board.occupied_co[board.turn]):
        return "STALEMATE"
    if outcome.termination.name.startswith("VARIANT"):
        return VARIANTS[board.uci_variant][1]
    return outcome.termination.name.replace("SEVENTYFIVE", "SEVENTY_FIVE")


def fen_of(board: chess.Board) -> str:
    """With the pockets in our order, pawns first."""
    return re.sub(r"(?<=\[)\w+", lambda held: "".join(sorted(held[0], key="PNBRQpnbrq".index)), board.fen())


def push(board: chess.Board, move: chess.Move) -> str:
    """Gives the SAN. We write a pawn's drop with its P, and reset the halfmove clock for it."""
    san = board.san_and_push(move)
    if move.drop == chess.PAWN:
        board.halfmove_clock = 0
        return "P" + san
    return san


def random_games() -> Iterator[chess.pgn.Game]:
    dice = random.Random(1)
    for variant in VARIANTS:
        for _ in range(RANDOM_GAMES):
            board = chess.variant.find_variant(str(variant))()
            while not board.is_game_over() and board.ply() < 300:
                board.push(dice.choice(list(board.legal_moves)))
            yield chess.pgn.Game.from_board(board)


def read_games(path: Path) -> Iterator[chess.pgn.Game]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        while (game := chess.pgn.read_game(file)) is not None:
            yield game


def play(channel: grpc.Channel, record: chess.pgn.Game, counts: Counter[str]) -> None:
    games, board = game_service_pb2_grpc.GameServiceStub(channel), record.board()
    ruleset = VARIANTS.get(board.uci_variant, ("CHESS960" if board.chess960 else "STANDARD", ""))[0]
    start = game_service_pb2.StartRequest(ruleset=types_pb2.Ruleset.Value(f"RULESET_{ruleset}"), fen=board.fen())
    game = games.Start(start).game
    for move in record.mainline_moves():
        if game.HasField("outcome"):
            counts["games stopped by an ending before their last move"] += 1
            return
        san = push(board, move)
        reply = games.Move(game_service_pb2.MoveRequest(game_id=game.game_id, move=types_pb2.Move(text=san)))
        game, is_over = reply.game, board.is_game_over()
        ending, result = types_pb2.Ending.Name(game.outcome.ending), types_pb2.GameResult.Name(game.outcome.result)
        pairs = [
            (reply.played.san, san),
            (game.board.fen, fen_of(board)),
            (game.board.in_check, board.is_check()),
            (ending, f"ENDING_{ending_of(board)}"),
            (result, f"GAME_RESULT_{RESULTS[board.result()]}"),
            (sorted(game.legal_moves), [] if is_over else sorted(legal.uci() for legal in board.legal_moves)),
            (bool(game.claimable_draws), not is_over and (board.is_repetition(3) or board.is_fifty_moves())),
        ]
        for ours, theirs in pairs:
            if ours != theirs:
                sys.exit(f"after {san}, in {board.fen()}: python-chess has {theirs}, and the server {ours}")
        counts["plies"] += 1


def compare_trees(tree: rules_service_pb2.PgnGame, record: chess.pgn.Game, counts: Counter[str]) -> None:
    places: list[chess.pgn.GameNode] = [record]
    children: Counter[int] = Counter()
    pairs: list[tuple[object, object]] = [(tree.comment.split(), words(record.comments))]
    for node in tree.nodes:
        theirs = places[node.parent].variations[children[node.parent]]
        children[node.parent] += 1
        places.append(theirs)
        clock = node.clock.ToMilliseconds() if node.HasField("clock") else None
        seconds = theirs.clock()
        pairs += [
            (node.uci, theirs.uci()),
            (set(node.nags), theirs.nags),
            (node.comment.split(), words(theirs.comments)),
            (node.comment_before.split(), words(theirs.starting_comments)),
            (clock, None if seconds is None else round(seconds * 1000)),
        ]
        counts["comments"] += bool(node.comment) + bool(node.comment_before)
    pairs += [(children[number], len(place.variations)) for number, place in enumerate(places)]
    for ours, expected in pairs:
        if ours != expected:
            sys.exit(f"in the tree of {record.headers}: python-chess has {expected}, and the server {ours}")
    counts["nodes"] += len(tree.nodes)


def words(comments: list[str]) -> list[str]:
    return " ".join(comments).split()


def main() -> None:
    channel = grpc.insecure_channel(sys.argv[1])
    counts: Counter[str] = Counter()
    for name in sys.argv[2:]:
        records = list(random_games() if name == "random" else read_games(Path(name)))
        data = "\n\n".join(map(str, records)).encode() if name == "random" else Path(name).read_bytes()
        chunks = iter([rules_service_pb2.StreamPgnRequest(data=data, include_tree=True)])
        reports = rules_service_pb2_grpc.RulesServiceStub(channel).StreamPgn(chunks)
        for record, report in zip(records, reports, strict=True):
            if not report.game.valid or report.game.moves != [move.uci() for move in record.mainline_moves()]:
                sys.exit(f"{name}: python-chess ends in {record.end().board().fen()}, and the server has {report}")
            compare_trees(report.game.tree, record, counts)
            play(channel, record, counts)
            counts["games"] += 1
    print(dict(counts))


if __name__ == "__main__":
    main()
