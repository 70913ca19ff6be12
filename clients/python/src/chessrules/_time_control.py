"""Reads a time control as players say it, in the forms of `chess-client start --clock`."""

import re

from ._server_time import to_duration
from .v1.types_pb2 import TimeControl, TimeStage

NUMBER = r"(\d{1,9}(?:\.\d+)?|\.\d+)"
STAGE = re.compile(rf"(?:(\d{{1,9}})/)?{NUMBER}(?:\+{NUMBER})?(?:d{NUMBER})?", re.ASCII)
PER_MOVE = re.compile(rf"{NUMBER}(h|hours?|days?|weeks?)", re.ASCII)
UNIT_SECONDS = {"h": 3600, "d": 86_400, "w": 604_800}
FORMS = "write minutes and seconds as in 5+3, 15d5 or 40/90+30:30+30, or the time for each move as in 3days"


def read_time_control(text: str) -> TimeControl:
    compact = text.strip().lower()
    if per_move := PER_MOVE.fullmatch(compact):
        return TimeControl(per_move=to_duration(float(per_move[1]) * UNIT_SECONDS[per_move[2][0]]))
    control = TimeControl()
    for part in compact.split(":"):
        stage = STAGE.fullmatch(part)
        if not stage:
            raise ValueError(f"{text!r} is no clock: {FORMS}")
        moves, minutes, increment, delay = stage.groups()
        control.stages.append(
            TimeStage(
                moves=int(moves or 0),
                time=to_duration(float(minutes) * 60),
                increment=to_duration(float(increment)) if increment else None,
                delay=to_duration(float(delay)) if delay else None,
            )
        )
    return control
