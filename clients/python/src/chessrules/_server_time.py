"""The server's clock and the network's delay, measured from replies. This machine's wall clock plays no part."""

import time
from collections import deque
from statistics import median_low

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

ROUND_TRIPS = 5


def to_seconds(value: Duration | Timestamp) -> float:
    return value.seconds + value.nanos / 1e9


def to_duration(seconds: float) -> Duration:
    duration = Duration()
    duration.FromMilliseconds(round(seconds * 1000))
    return duration


class ServerTime:
    def __init__(self) -> None:
        self.offset: float | None = None
        """The server's time, less `time.monotonic()`."""
        self.lag = 0.0
        """How long a request takes to reach the server."""
        self._round_trips: deque[float] = deque(maxlen=ROUND_TRIPS)

    def now(self) -> float:
        return time.monotonic() + (self.offset or 0.0)

    def note(self, server_time: Timestamp, sent: float) -> None:
        """Takes a time that the server read during a call, which began at `sent` and has just ended."""
        received = time.monotonic()
        least = to_seconds(server_time) - received
        most = to_seconds(server_time) - sent
        # A slow reply says little, so the offset changes only if the reply shows it to be wrong.
        if self.offset is None or not least <= self.offset <= most:
            self.offset = (least + most) / 2
        self._round_trips.append(received - sent)
        self.lag = median_low(self._round_trips.copy()) / 2
