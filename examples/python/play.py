"""Validates a move, plays a game, reads a refusal, resumes a watch and lets a flag fall."""

import os
import sys

from google.protobuf.duration_pb2 import Duration

from chessrules import Client, GameHandle, Refused
from chessrules.v1.types_pb2 import Ending, TimeControl, TimeStage


def watch(game: GameHandle, after: int) -> None:
    for state in game.watch(after=after):
        ending = f", {Ending.Name(state.outcome.ending)}" if state.HasField("outcome") else ""
        print(f"watched revision {state.revision}: {state.last_move.san}{ending}")


with Client(sys.argv[1] if len(sys.argv) > 1 else os.environ.get("CHESS_SERVER") or "127.0.0.1:50051") as chess:
    verdict = chess.validate("g1f3")
    print(f"legal: {verdict.played.san}" if verdict.legal else f"illegal: {verdict.rejection.message}")

    game = chess.start()
    for text in ["f1c4", "f3", "e5", "g4", "Qh4"]:
        try:
            print(f"played {game.move(text).played.san}: revision {game.state.revision}")
        except Refused as error:
            squares = error.rejection.squares if error.rejection else []
            print(f"refused {text}: {error.reason} at {' '.join(squares)}: {error.message}")

    # A spectator who had seen revision 2 gets the rest.
    watch(game, after=2)

    # White has five minutes, and Black one second. The server ends the game by itself.
    white, black = (TimeStage(time=Duration(seconds=seconds)) for seconds in (300, 1))
    timed = chess.start(history=["e4"], clock=TimeControl(stages=[white], black_stages=[black]))
    print(f"timed game: White has {timed.state.clock.white.seconds} s")
    watch(timed, after=1)
