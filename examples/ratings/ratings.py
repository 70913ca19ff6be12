"""Follows the feed, and keeps Elo ratings and an opening explorer in a SQLite file of its own."""

import argparse
import math
import os
import sqlite3
import sys
from collections.abc import Sequence

from chessrules import Client, Refused
from chessrules.v1.game_service_pb2 import EVENT_KIND_ENDED, Game
from chessrules.v1.types_pb2 import RULESET_STANDARD, GameResult, PlayedMove

SCHEMA = """
PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS progress (id INTEGER PRIMARY KEY CHECK (id = 1), cursor TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS ratings (player TEXT PRIMARY KEY, rating REAL NOT NULL, games INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS explorer (
    position_key TEXT, san TEXT, next_key TEXT NOT NULL, games INTEGER NOT NULL, white_points REAL NOT NULL,
    PRIMARY KEY (position_key, san)
);
"""
WHITE_POINTS = {
    GameResult.GAME_RESULT_WHITE_WINS: 1.0,
    GameResult.GAME_RESULT_DRAW: 0.5,
    GameResult.GAME_RESULT_BLACK_WINS: 0.0,
}
INITIAL_FEN = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1"
INITIAL_KEY = "463b96181691fc9c"
OPENING_PLIES = 20
FIRST_RATING = 1500.0
K_FACTOR = 32


def rating_of(db: sqlite3.Connection, player: str) -> float:
    row = db.execute("SELECT rating FROM ratings WHERE player = ?", [player]).fetchone()
    return float(row[0]) if row else FIRST_RATING


def rate(db: sqlite3.Connection, white: str, black: str, white_points: float) -> None:
    # "?" is how PGN says that a name is not known.
    if white == black or {white, black} & {"", "?"}:
        return
    white_rating = rating_of(db, white)
    black_rating = rating_of(db, black)
    gain = K_FACTOR * (white_points - 1 / (1 + 10 ** ((black_rating - white_rating) / 400)))
    db.executemany(
        "INSERT INTO ratings VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET rating = excluded.rating, games = games + 1",
        [(white, white_rating + gain), (black, black_rating - gain)],
    )


def explore(db: sqlite3.Connection, moves: Sequence[PlayedMove], white_points: float) -> None:
    keys = [INITIAL_KEY] + [move.position_key for move in moves]
    # It is a set, so that a game that repeats a position counts once there.
    steps = {(keys[ply], move.san, move.position_key) for ply, move in enumerate(moves[:OPENING_PLIES])}
    db.executemany(
        "INSERT INTO explorer VALUES (?, ?, ?, 1, ?)"
        " ON CONFLICT DO UPDATE SET games = games + 1, white_points = white_points + excluded.white_points",
        [(*step, white_points) for step in steps],
    )


def count(db: sqlite3.Connection, chess: Client, game: Game) -> None:
    # A relayed game's result can be corrected or taken back, so it may end more than once.
    if game.relayed:
        return
    white_points = WHITE_POINTS.get(game.outcome.result)
    if white_points is None or game.ruleset != RULESET_STANDARD or game.initial_fen != INITIAL_FEN:
        return
    try:
        moves = chess.game(game.game_id).moves
    except Refused as error:
        if error.reason not in {"GAME_NOT_FOUND", "DATA_LOSS"}:
            raise
        print(f"{game.game_id} is left out: {error.message}", file=sys.stderr)
        return
    rate(db, game.labels.get("White", ""), game.labels.get("Black", ""), white_points)
    explore(db, moves, white_points)


def follow(db: sqlite3.Connection, chess: Client, until_current: bool) -> None:
    (cursor,) = db.execute("SELECT max(cursor) FROM progress").fetchone()
    kinds = [EVENT_KIND_ENDED]
    for event in chess.feed(after_cursor=cursor, from_start=True, until_current=until_current, kinds=kinds, brief=True):
        # The cursor is committed with the tables or not at all, so each game counts exactly once. A bookmark's cursor
        # is kept too, or a long time with no endings would let the last one expire.
        with db:
            if event.HasField("game"):
                count(db, chess, event.game)
            db.execute("INSERT OR REPLACE INTO progress VALUES (1, ?)", [event.cursor])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("server", nargs="?", default=os.environ.get("CHESS_SERVER") or "127.0.0.1:50051")
    parser.add_argument("--database", default="ratings.db")
    parser.add_argument("--until-current", action="store_true", help="stop after the games that have ended so far")
    options = parser.parse_args()
    db = sqlite3.connect(options.database)
    db.executescript(SCHEMA)
    with Client(options.server, timeout=math.inf, on_retry=lambda error: print(error, file=sys.stderr)) as chess:
        try:
            follow(db, chess, options.until_current)
        except Refused as error:
            # After CURSOR_EXPIRED or CURSOR_LOST the tables no longer match the games, and a person must decide.
            sys.exit(str(error))


if __name__ == "__main__":
    main()
