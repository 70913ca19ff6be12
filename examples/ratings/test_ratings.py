"""Runs ratings.py against a real server, which CHESS_SERVER_BIN names, and kills it at seeded moments."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
import unittest
import uuid
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from chessrules import Client
from chessrules.v1.game_service_pb2 import (
    END_REASON_ADJUDICATION,
    DeleteRequest,
    EndRequest,
    RelayRequest,
    StartRequest,
)
from chessrules.v1.types_pb2 import RULESET_ATOMIC, GameResult

HERE = Path(__file__).parent
SERVER = os.environ.get("CHESS_SERVER_BIN") or HERE / "../../target/debug/chess-server"
SEED = 1
KILLS = 20
GAMES_A_KILL = 25
PATIENCE_SECONDS = 60
PLAYERS = ["Ann", "Bo", "Cy", "Di", "O'Neil"]
OPENINGS = ["e4 e5 Nf3 Nc6 Bb5", "e4 c5 Nf3 d6 d4", "d4 Nf6 c4 e6 Nc3", "c4 e6 d4 Nf6 Nf3", "Nf3 Nf6 Ng1 Ng8 Nf3"]
WHITE_WINS = GameResult.GAME_RESULT_WHITE_WINS
RESULTS = [WHITE_WINS, GameResult.GAME_RESULT_DRAW, GameResult.GAME_RESULT_BLACK_WINS]


def wait_until(holds: Callable[[], bool]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not holds():
        if time.monotonic() > deadline:
            raise TimeoutError("it never came true")
        time.sleep(0.001)


class RatingsTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.start_server()

    def start_server(self) -> None:
        """Starts a server with an empty store, and makes it the one that the test uses."""
        log = self.folder / f"{uuid.uuid4()}.log"
        with log.open("w") as output:
            flags = ["--listen", "127.0.0.1:0", "--store", "memory", "--log-format", "json"]
            server = self.enterContext(subprocess.Popen([SERVER, *flags], stderr=output))
        self.addCleanup(server.kill)

        def listening() -> list[str]:
            return [line for line in log.read_text().split("\n")[:-1] if '"listening"' in line]

        wait_until(lambda: bool(listening()))
        self.address = json.loads(listening()[0])["address"]
        self.games = self.enterContext(Client(self.address)).games

    def play(self, white: str, black: str, moves: str, result: GameResult.ValueType, **start: Any) -> str:
        request = StartRequest(history=moves.split(), labels={"White": white, "Black": black}, **start)
        game_id = self.games.Start(request).game.game_id
        self.games.End(EndRequest(game_id=game_id, reason=END_REASON_ADJUDICATION, result=result))
        return game_id

    def command(self, database: str) -> list[str | Path]:
        return [sys.executable, HERE / "ratings.py", self.address, "--database", self.folder / database]

    def catch_up(self, database: str) -> None:
        subprocess.run([*self.command(database), "--until-current"], check=True, timeout=PATIENCE_SECONDS)

    def query(self, database: str, sql: str) -> list[Any]:
        with closing(sqlite3.connect(self.folder / database)) as db:
            return db.execute(sql).fetchall()

    def rated_games(self, database: str) -> int:
        return int(self.query(database, "SELECT total(games) / 2 FROM ratings")[0][0])

    def kill_at_work(self, database: str, delay: float) -> None:
        """Starts the program, and kills it `delay` seconds after it has been seen to count a game."""
        before = self.rated_games(database)
        with subprocess.Popen(self.command(database)) as follower:
            try:
                wait_until(lambda: self.rated_games(database) > before)
                time.sleep(delay)
            finally:
                follower.kill()

    def test_kills_leave_the_same_tables(self) -> None:
        chance = random.Random(SEED)
        self.catch_up("killed.db")
        played = 0
        kills_with_work_left = 0
        for _ in range(KILLS):
            for _ in range(GAMES_A_KILL):
                white, black = chance.sample(PLAYERS, 2)
                self.play(white, black, chance.choice(OPENINGS), chance.choice(RESULTS))
                played += 1
            self.kill_at_work("killed.db", delay=chance.uniform(0, 0.01))
            kills_with_work_left += self.rated_games("killed.db") < played
        self.assertGreater(kills_with_work_left, KILLS // 2, "kills of an idle program prove nothing")

        self.catch_up("killed.db")
        self.catch_up("undisturbed.db")
        self.assertEqual(self.rated_games("killed.db"), played)
        for table in ["ratings", "explorer"]:
            rows = f"SELECT * FROM {table} ORDER BY 1, 2"
            self.assertEqual(self.query("killed.db", rows), self.query("undisturbed.db", rows))

    def test_what_is_counted(self) -> None:
        self.play("Ann", "Bo", "d4 Nf6 c4 e6 Nc3", WHITE_WINS)
        self.play("?", "Bo", "c4 e6 d4 Nf6 Nc3", GameResult.GAME_RESULT_DRAW)
        self.play("Ann", "Bo", "e4", WHITE_WINS, ruleset=RULESET_ATOMIC)
        self.games.Delete(DeleteRequest(game_id=self.play("Ann", "Bo", "e4", WHITE_WINS)))
        stopped = self.games.Start(StartRequest(history=["e4"], labels={"White": "Ann", "Black": "Bo"})).game
        self.games.End(EndRequest(game_id=stopped.game_id))
        for result in ["1-0", "0-1"]:
            self.games.Relay(RelayRequest(game_id="r", pgn=f"1. e4 {result}", labels={"White": "Ann", "Black": "Bo"}))
        initial_key = self.games.Start(StartRequest()).game.board.position_key
        self.catch_up("ratings.db")

        ratings = self.query("ratings.db", "SELECT * FROM ratings ORDER BY player")
        self.assertEqual(ratings, [("Ann", 1516, 1), ("Bo", 1484, 1)])
        explorer = self.query("ratings.db", "SELECT position_key, san, games, white_points FROM explorer ORDER BY san")
        self.assertEqual([row[1:] for row in explorer if row[0] == initial_key], [("c4", 1, 0.5), ("d4", 1, 1)])
        # The two orders of moves meet in one position.
        self.assertEqual([row[2:] for row in explorer if row[1] == "Nc3"], [(2, 1.5)])

    def test_another_store_stops_it(self) -> None:
        self.play("Ann", "Bo", "e4", WHITE_WINS)
        self.catch_up("ratings.db")
        self.start_server()
        self.play("Ann", "Bo", "d4", WHITE_WINS)
        ran = subprocess.run(self.command("ratings.db"), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
        self.assertEqual((ran.returncode, self.rated_games("ratings.db")), (1, 1))
        self.assertIn("CURSOR_LOST", ran.stderr)


if __name__ == "__main__":
    unittest.main()
