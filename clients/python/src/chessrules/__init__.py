"""A client for chess-server that retries, resumes and keeps clocks right. docs/libraries.md says how it behaves.

The schema's messages and enums are in `chessrules.v1`.
"""

from ._addresses import Tls
from ._blocking import Client, GameHandle
from ._client import AsyncClient
from ._errors import ChessError, Closed, Refused, Unavailable
from ._game import AsyncGameHandle
from ._listing import Listing
from ._standing import TimeLeft
from .v1.types_pb2 import COLOR_BLACK as BLACK
from .v1.types_pb2 import COLOR_WHITE as WHITE

__all__ = [
    "BLACK",
    "WHITE",
    "AsyncClient",
    "AsyncGameHandle",
    "ChessError",
    "Client",
    "Closed",
    "GameHandle",
    "Listing",
    "Refused",
    "TimeLeft",
    "Tls",
    "Unavailable",
]
