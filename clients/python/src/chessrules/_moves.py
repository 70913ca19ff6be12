"""Keeps the list of a game's moves from its revisions, with no rules of chess."""

from collections.abc import Sequence
from typing import NamedTuple

from .v1.game_service_pb2 import Game, StatusReply
from .v1.types_pb2 import PlayedMove

Moves = tuple[PlayedMove, ...]


class View(NamedTuple):
    """A revision, and the moves that stood at it."""

    state: Game
    moves: Moves


def view_of(status: StatusReply) -> View:
    return View(status.game, tuple(status.moves))


def last_move_of(state: Game) -> PlayedMove:
    move = PlayedMove()
    move.CopyFrom(state.last_move)
    board = state.board
    move.fen = board.fen
    move.position_key = board.position_key
    return move


def moves_after(view: View, state: Game) -> Moves:
    """The moves of the very next revision. They stop short if it has gained several, as a relayed game's can."""
    moves = view.moves[: min(view.state.ply - state.last_change.plies, state.ply)]
    return (*moves, last_move_of(state)) if state.ply == len(moves) + 1 else moves


def moves_up_to(state: Game, moves: Sequence[PlayedMove]) -> Moves | None:
    """The start of another revision's moves, if it leads to this one's position."""
    if state.ply > len(moves) or (state.ply > 0 and moves[state.ply - 1].fen != state.board.fen):
        return None
    return tuple(moves[: state.ply])


def is_same_position(one: Game, other: Game) -> bool:
    return one is other or (one.ply == other.ply and one.board.fen == other.board.fen)
