"""Keeps the list of a game's moves from its revisions, with no rules of chess."""

from typing import NamedTuple

from .v1.game_service_pb2 import Game, StatusReply
from .v1.types_pb2 import PlayedMove


class Line(NamedTuple):
    """The first `plies` of `shared`. Lines share a list that only grows, so a move need not copy those before it."""

    shared: list[PlayedMove]
    plies: int

    def moves(self) -> tuple[PlayedMove, ...]:
        return tuple(self.shared[: self.plies])

    def with_last_move(self, state: Game) -> "Line":
        move = PlayedMove()
        move.CopyFrom(state.last_move)
        board = state.board
        move.fen = board.fen
        move.position_key = board.position_key
        shared, plies = self
        if len(shared) == plies:
            shared.append(move)
        # Another line has gone on from here, perhaps in another thread.
        if shared[plies] is not move:
            shared = [*shared[:plies], move]
        return Line(shared, plies + 1)

    def up_to(self, state: Game) -> "Line | None":
        """The start of this line, if it leads to that revision's position."""
        if state.ply > self.plies or (state.ply > 0 and self.shared[state.ply - 1].fen != state.board.fen):
            return None
        return Line(self.shared, state.ply)


class View(NamedTuple):
    """A revision, and the moves that stood at it."""

    state: Game
    line: Line


def view_of(status: StatusReply) -> View:
    return View(status.game, Line(list(status.moves), len(status.moves)))


def view_without_moves(state: Game) -> View:
    return View(state, Line([], 0))


def line_after(view: View, state: Game) -> Line:
    """The moves of the very next revision. They stop short if it has gained several, as a relayed game's can."""
    line = Line(view.line.shared, min(view.line.plies, view.state.ply - state.last_change.plies, state.ply))
    return line.with_last_move(state) if state.ply == line.plies + 1 else line


def is_same_position(one: Game, other: Game) -> bool:
    return one is other or (one.ply == other.ply and one.board.fen == other.board.fen)
