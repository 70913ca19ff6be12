"""The latest that has been heard of one game, whether or not the caller has seen it."""

from typing import NamedTuple

from ._call import Call
from ._rpcs import rpc_of, send_timed
from ._server_time import ServerTime, to_seconds
from .v1.game_service_pb2 import CheckInResponse, Game, StatusReply, StatusRequest
from .v1.types_pb2 import COLOR_BLACK, COLOR_UNSPECIFIED, COLOR_WHITE, Color

# No store is restored, and then played on, within this time.
FRESH_SECONDS = 0.5


class TimeLeft(NamedTuple):
    """In seconds."""

    white: float
    black: float
    running: Color.ValueType
    until_deadline: float | None
    """Until the side to move runs out, with any delay, or with the limit on a first move."""


def is_same_revision(one: Game, other: Game) -> bool:
    """A restored store gives out the same numbers again, but at other times."""
    return one is other or (one.revision == other.revision and one.update_time == other.update_time)


class Standing:
    def __init__(self, server_time: ServerTime, game_id: str, player: Color.ValueType = COLOR_UNSPECIFIED) -> None:
        self.game_id = game_id
        self.player = player
        self.state = Game()
        self.listeners: set[object] = set()
        """The streams that are waiting for the next revision, and so would notice a restore."""
        self._server_time = server_time
        self._heard_at = 0.0
        self._deserted_revision = 0

    def note(self, state: Game, heard_at: float) -> None:
        """Takes a revision from a reply or a stream, which overtake each other. `heard_at` is by the server's time."""
        if state.revision > self.state.revision:
            self.state = state
            self._heard_at = heard_at

    async def read(self, call: Call, include_positions: bool = False) -> StatusReply:
        """Makes one attempt at `Status`."""
        before = self.state
        request = StatusRequest(game_id=self.game_id, include_positions=include_positions)
        status: StatusReply = await send_timed(call, rpc_of(StatusRequest), request)
        # Only Status has the clocks with an outage given back, so it replaces even the same revision. One that is
        # lower than we had before the call is no late reply: the store has been restored.
        if self.state is before or status.game.revision >= self.state.revision:
            self.state = status.game
            self._heard_at = to_seconds(status.server_time)
            self.note_presence(status.game.revision, status)
        return status

    def note_presence(self, revision: int, reply: StatusReply | CheckInResponse) -> None:
        is_due = reply.HasField("desertion_time") and to_seconds(reply.desertion_time) <= to_seconds(reply.server_time)
        self._deserted_revision = revision if is_due else 0

    @property
    def opponent_has_left(self) -> bool:
        is_waiting = self.player not in (COLOR_UNSPECIFIED, self.state.board.turn)
        return is_waiting and self._deserted_revision == self.state.revision

    def vouches_for(self, seen: Game) -> bool:
        """Whether the server is sure to mean by that revision's number what the caller does."""
        is_fresh = bool(self.listeners) or self._server_time.now() - self._heard_at < FRESH_SECONDS
        return is_fresh and is_same_revision(seen, self.state)

    def time_left(self) -> TimeLeft | None:
        state = self.state
        if not state.HasField("clock"):
            return None
        clock = state.clock
        left = {COLOR_WHITE: to_seconds(clock.white), COLOR_BLACK: to_seconds(clock.black)}
        until_deadline = None
        if clock.HasField("deadline"):
            until_deadline = max(0.0, to_seconds(clock.deadline) - self._server_time.now())
            # While a delay lasts, the deadline is further off than the main time.
            if clock.running:
                left[clock.running] = min(left[clock.running], until_deadline)
        return TimeLeft(left[COLOR_WHITE], left[COLOR_BLACK], clock.running, until_deadline)
