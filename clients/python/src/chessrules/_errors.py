"""The library's errors, and which of gRPC's become which."""

import grpc
from google.rpc.status_pb2 import Status  # type: ignore[import-untyped, unused-ignore]

from .v1.types_pb2 import Rejection

Code = grpc.StatusCode
TRANSIENT_CODES = {Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.CANCELLED}
PROXY_REFUSALS = {Code.UNAUTHENTICATED, Code.PERMISSION_DENIED}


class ChessError(Exception):
    """`reason` is for programs, and `message` for people."""

    def __init__(self, reason: str, message: str, code: Code = Code.UNKNOWN) -> None:
        super().__init__(reason, message)
        self.reason = reason
        self.message = message
        self.code = code

    def __str__(self) -> str:
        return f"{self.reason}: {self.message}"


class Refused(ChessError):
    """The server said no, and would say so again. For a move that the rules refuse, `rejection` says why."""

    rejection: Rejection | None = None


class Unavailable(ChessError):
    """No answer came in time. A change may or may not have been made."""


class Closed(ChessError):
    """The client has been closed."""

    def __init__(self, reason: str = "CLOSED", message: str = "the client has been closed") -> None:
        super().__init__(reason, message, Code.CANCELLED)


def from_grpc(error: grpc.RpcError, address: str) -> ChessError:
    code = error.code()
    message = error.details() or code.name
    trailers: dict[str, str | bytes] = dict(error.trailing_metadata() or ())  # type: ignore[arg-type]  # They are pairs.
    reason = trailers.get("chess-reason")
    # Only the server gives a reason, so an error without one is from the network or a proxy.
    if not isinstance(reason, str):
        if code in PROXY_REFUSALS:
            return Refused(code.name, f"{address}: {message}", code)
        reason = "DEADLINE_EXCEEDED" if code == Code.DEADLINE_EXCEEDED else "UNREACHABLE"
        return Unavailable(reason, f"{address}: {message}", code)
    if code in TRANSIENT_CODES or reason == "OVERLOADED":
        return Unavailable(reason, message, code)

    refused = Refused(reason, message, code)
    details = trailers.get("grpc-status-details-bin")
    rejection = Rejection()
    if isinstance(details, bytes) and any(detail.Unpack(rejection) for detail in Status.FromString(details).details):
        refused.rejection = rejection
    return refused


def lost_revision(revision: int) -> Refused:
    message = f"the server does not have revision {revision} as it was seen; its store may have been restored"
    return Refused("REVISION_MISMATCH", message, Code.ABORTED)
