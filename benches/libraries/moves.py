"""Times the Python library and grpcio's stub, in turns. Usage: moves.py ADDRESS MOVES_FILE

Each round prints the library's name, and the moves a second of the stub and of the library.
"""

import asyncio
import inspect
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import grpc

from chessrules import AsyncClient, Client
from chessrules.v1.game_service_pb2 import Game, MoveRequest, StartRequest
from chessrules.v1.game_service_pb2_grpc import GameServiceStub
from chessrules.v1.types_pb2 import Move

ROUNDS = 21
ADDRESS = sys.argv[1]
MOVES = Path(sys.argv[2]).read_text().split()


def by_stub(stub: Any) -> Game:
    game: Game = stub.Start(StartRequest()).game
    for text in MOVES:
        game = stub.Move(MoveRequest(game_id=game.game_id, move=Move(text=text), expected_revision=game.revision)).game
    return game


async def by_async_stub(stub: Any) -> Game:
    game: Game = (await stub.Start(StartRequest())).game
    for text in MOVES:
        request = MoveRequest(game_id=game.game_id, move=Move(text=text), expected_revision=game.revision)
        game = (await stub.Move(request)).game
    return game


def by_library(chess: Client) -> Game:
    game = chess.start()
    for text in MOVES:
        game.move(text)
    return game.state


async def by_async_library(chess: AsyncClient) -> Game:
    game = await chess.start()
    for text in MOVES:
        await game.move(text)
    return game.state


async def race(name: str, contenders: list[Callable[[], Any]]) -> None:
    for number in range(-1, ROUNDS):
        rates = [0.0, 0.0]
        for place in (0, 1) if number % 2 else (1, 0):
            began = time.perf_counter()
            result = contenders[place]()
            game = await result if inspect.isawaitable(result) else result
            rates[place] = len(MOVES) / (time.perf_counter() - began)
            assert game.ply == len(MOVES)
        # The first round only warms up.
        if number >= 0:
            print(name, *rates, sep="\t")


async def main() -> None:
    with grpc.insecure_channel(ADDRESS) as channel, Client(ADDRESS) as chess:
        stub = GameServiceStub(channel)
        await race("Python, `Client`", [lambda: by_stub(stub), lambda: by_library(chess)])
    async with grpc.aio.insecure_channel(ADDRESS) as async_channel, AsyncClient(ADDRESS) as async_chess:
        async_stub = GameServiceStub(async_channel)
        await race("Python, `AsyncClient`", [lambda: by_async_stub(async_stub), lambda: by_async_library(async_chess)])


asyncio.run(main())
