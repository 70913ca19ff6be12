"""What all the calls of one client share."""

import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from importlib import import_module
from typing import TypedDict

from ._addresses import Tls, read_address
from ._connections import Connections
from ._credentials import Credentials
from ._errors import ChessError, Closed
from ._runtime import Metadata, Runtime, TicketSource
from ._server_time import ServerTime

log = logging.getLogger("chessrules")


class Options(TypedDict, total=False):
    token: str | None
    """A token, or a ticket that is never renewed."""
    ticket: TicketSource | None
    """Gives a new ticket. It is tried again after any error but `Refused`. For `AsyncClient` it may be async."""
    tls: Tls | None
    timeout: float
    """Seconds for a call with all its retries: 30."""
    attempt_timeout: float
    """Seconds for one attempt: 5. It doubles after each attempt that runs out of it."""
    headers: Callable[[], Mapping[str, str]] | None
    """Gives more headers for each call, such as a `traceparent`."""
    on_retry: Callable[[ChessError], None] | None
    """Gets each failure that is followed by another attempt. By default it is logged at INFO."""
    on_error: Callable[[Exception], None] | None
    """Gets each failure that has no caller to be raised to. By default it is logged at WARNING."""


def find_trace_injector() -> Callable[[dict[str, str]], None] | None:
    try:
        inject: Callable[[dict[str, str]], None] = import_module("opentelemetry.propagate").inject
    except ImportError:
        return None
    return inject


class Session:
    def __init__(self, runtime: Runtime, address: str | Sequence[str], options: Options) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"there is no option `{min(unknown)}`")
        self.runtime = runtime
        self.timeout = options.get("timeout", 30.0)
        self.attempt_timeout = options.get("attempt_timeout", 5.0)
        if not (self.timeout > 0 and 0 < self.attempt_timeout <= 3600):
            raise ValueError("`timeout` must be more than 0, and `attempt_timeout` from there to 3600")
        self.on_retry = options.get("on_retry") or (lambda error: log.info("trying again after %s", error))
        self.on_error = options.get("on_error") or (lambda error: log.warning("%s", error))
        self.server_time = ServerTime()
        self.credentials = Credentials(runtime, self.server_time, options.get("token"), options.get("ticket"))
        self.latest_edits: dict[str, object] = {}
        """By game, the last `SetLabels` or `Relay` that was sent, while it is under way."""

        has_secret = bool(self.credentials.secret or self.credentials.source)
        texts = [address] if isinstance(address, str) else address
        if not texts:
            raise ValueError("give at least one address")
        self.connections = Connections(runtime, [read_address(text, options.get("tls"), has_secret) for text in texts])
        self._headers = options.get("headers")
        self._inject_trace = find_trace_injector()
        self._is_renewing = False

    def metadata(self, is_traced: bool) -> Metadata:
        """The caller's trace context, and their own headers."""
        headers: dict[str, str] = {}
        if is_traced and self._inject_trace:
            self._inject_trace(headers)
        if self._headers:
            headers.update((name.lower(), value) for name, value in self._headers().items())
        return tuple(headers.items())

    async def renew_ticket(self, old: str | None, timeout: float) -> None:
        await self.credentials.replace(old, timeout)
        if not self._is_renewing:
            self._is_renewing = True
            self.spawn(lambda: self.credentials.keep_renewing(self.attempt_timeout, self.on_error))

    def spawn(self, job: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            try:
                await job()
            except Closed:
                return
            except Exception as error:
                self.on_error(error)

        self.runtime.spawn(run())

    async def close(self) -> None:
        self.connections.close()
        await self.runtime.close()
