"""Validates a move, plays a game with safe retries, reads a refusal, resumes a watch and lets a flag fall."""

import os
import random
import sys
import time
import uuid
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import grpc
from google.protobuf.duration_pb2 import Duration
from grpc_status import rpc_status

from chessrules.v1.game_service_pb2 import Game, MoveRequest, StartRequest, WatchRequest
from chessrules.v1.game_service_pb2_grpc import GameServiceStub
from chessrules.v1.rules_service_pb2 import ValidateMoveRequest
from chessrules.v1.rules_service_pb2_grpc import RulesServiceStub
from chessrules.v1.types_pb2 import Ending, Move, Rejection, TimeControl, TimeStage

DEADLINE_SECONDS = 10
ATTEMPTS = 6
TRANSIENT = {grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.RESOURCE_EXHAUSTED}

T = TypeVar("T")


def back_off(error: grpc.RpcError, failures: int) -> None:
    """Waits before another attempt, or raises the error if there should be none."""
    if error.code() not in TRANSIENT or failures >= ATTEMPTS:
        raise error
    time.sleep(random.uniform(0.5, 1) * 0.1 * 2**failures)


def retry(call: Callable[..., T]) -> T:
    """A failed call may still have been applied, so its request must be safe to repeat."""
    failures = 0
    while True:
        try:
            return call(timeout=DEADLINE_SECONDS)
        except grpc.RpcError as error:
            failures += 1
            back_off(error, failures)


def rejection_of(error: grpc.RpcError) -> Rejection | None:
    status = rpc_status.from_call(error)  # type: ignore[arg-type]  # The errors of calls are grpc.Calls too.
    rejection = Rejection()
    return rejection if status and any(detail.Unpack(rejection) for detail in status.details) else None


def play(games: GameServiceStub, game: Game, text: str) -> Game:
    # With expected_revision, a repeat is answered as a replay instead of being played again.
    request = MoveRequest(game_id=game.game_id, move=Move(text=text), expected_revision=game.revision)
    try:
        response = retry(partial(games.Move, request))
    except grpc.RpcError as error:
        rejection = rejection_of(error)
        if rejection is None:
            raise
        reason = next(entry.value for entry in error.trailing_metadata() if entry.key == "chess-reason")
        print(f"refused {text}: {reason!s} at {' '.join(rejection.squares)}: {rejection.message}")
        return game
    print(f"played {response.played.san}: revision {response.game.revision}")
    return response.game


def watch(games: GameServiceStub, game_id: str, seen: int) -> None:
    """Follows a game to its end. There is no deadline, since a player may think for long."""
    failures = 0
    while True:
        try:
            for response in games.Watch(WatchRequest(game_id=game_id, after_revision=seen)):
                seen, failures = response.game.revision, 0
                ending = f", {Ending.Name(response.game.outcome.ending)}" if response.game.HasField("outcome") else ""
                print(f"watched revision {seen}: {response.game.last_move.san}{ending}")
            return
        except grpc.RpcError as error:
            failures += 1
            back_off(error, failures)


def main() -> None:
    address = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("CHESS_SERVER") or "127.0.0.1:50051"
    with grpc.insecure_channel(address.removeprefix("http://")) as channel:
        rules, games = RulesServiceStub(channel), GameServiceStub(channel)

        verdict = retry(partial(rules.ValidateMove, ValidateMoveRequest(move=Move(source="g1", target="f3"))))
        print(f"legal: {verdict.played.san}" if verdict.legal else f"illegal: {verdict.rejection.message}")

        # With an id of our own, a repeated Start finds the same game.
        game = retry(partial(games.Start, StartRequest(game_id=str(uuid.uuid4())))).game
        for text in ["f1c4", "f3", "e5", "g4", "Qh4"]:
            game = play(games, game, text)

        # A spectator who had seen revision 2 gets the rest.
        watch(games, game.game_id, seen=2)

        # White has 5+3, and Black one second. The server ends the game by itself.
        control = TimeControl(
            stages=[TimeStage(time=Duration(seconds=300), increment=Duration(seconds=3))],
            black_stages=[TimeStage(time=Duration(seconds=1))],
        )
        timed = StartRequest(game_id=str(uuid.uuid4()), history=["e4"], time_control=control)
        game = retry(partial(games.Start, timed)).game
        print(f"timed game: White has {game.clock.white.seconds} s")
        watch(games, game.game_id, seen=1)


if __name__ == "__main__":
    main()
