"""Checks a player in, which also measures their lag."""

import time
from collections.abc import Callable
from functools import partial

from ._call import Call
from ._errors import Unavailable
from ._rpcs import call_unary
from ._server_time import to_seconds
from ._session import Session
from ._standing import Standing
from .v1.game_service_pb2 import CheckInRequest

LONGEST_INTERVAL = 5.0
# The server asks for three in each `leave_time`. One more leaves room for a failure.
CHECK_INS_PER_LEAVE_TIME = 4
SHORTEST_TIMEOUT = 1.0


def needs_check_ins(standing: Standing) -> bool:
    control = standing.state.time_control
    return bool(standing.player) and (control.HasField("leave_time") or control.HasField("max_lag"))


async def keep_checking_in(session: Session, standing: Standing, is_wanted: Callable[[], bool]) -> None:
    """Runs until the game ends. A refusal ends it too, since it would only come again."""
    leave_time = to_seconds(standing.state.time_control.leave_time)
    interval = min(leave_time / CHECK_INS_PER_LEAVE_TIME or LONGEST_INTERVAL, LONGEST_INTERVAL)
    request = CheckInRequest(game_id=standing.game_id, player=standing.player)
    while is_wanted() and not standing.state.HasField("outcome"):
        began = time.monotonic()
        call = Call(session, max(interval, SHORTEST_TIMEOUT), is_traced=False)
        try:
            reply = await call_unary(call, request)
            standing.note_presence(reply.revision, reply)
            # With no watch open, this is the only way to learn that the game has ended.
            if reply.revision != standing.state.revision:
                await call.repeat(partial(standing.read, call))
        except Unavailable as error:
            session.on_error(error)
        await session.runtime.sleep(max(0.0, began + interval - time.monotonic()))
