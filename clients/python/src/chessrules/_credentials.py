"""What a call shows the server: a token, or a ticket that is renewed before it expires."""

import base64
import json
import math
import re
import time
from collections.abc import Callable
from typing import Any

from ._errors import Code, Refused, Unavailable
from ._runtime import Runtime, TicketSource
from ._server_time import ServerTime

RENEWAL_SHARE = 2 / 3
CHECK_SECONDS = 1.0
LONGEST_PAUSE = 30.0


def claims_of(secret: str) -> dict[str, Any]:
    """A ticket's claims, unverified. A token has none."""
    try:
        claims = json.loads(base64.urlsafe_b64decode(secret.split(".")[1] + "=="))
    except (IndexError, ValueError):
        return {}
    return claims if isinstance(claims, dict) else {}


class Credentials:
    def __init__(
        self, runtime: Runtime, server_time: ServerTime, token: str | None, source: TicketSource | None
    ) -> None:
        if token is not None and source is not None:
            raise ValueError("give `token` or `ticket`, not both")
        if source is not None and not callable(source):
            raise TypeError("`ticket` is a function that gives a new ticket; pass a fixed one as `token`")
        self.source = source
        self.secret: str | None = None
        self.claims: dict[str, Any] = {}
        self._runtime = runtime
        self._server_time = server_time
        self._lock = runtime.lock()
        self._taken_at = 0.0
        if token is not None:
            self._take(token)

    def _take(self, secret: object) -> None:
        if not isinstance(secret, str) or not re.fullmatch(r"[!-~]+", secret.strip()):
            raise ValueError("a token or ticket is a string of printable ASCII, with no space in it")
        self.secret = secret.strip()
        self.claims = claims_of(self.secret)
        self._taken_at = time.monotonic()

    async def replace(self, old: str | None, timeout: float) -> None:
        """Asks for a new ticket, unless another call has replaced `old` meanwhile."""
        async with self._lock:
            if self.source is None or self.secret != old:
                return
            try:
                ticket = await self._runtime.ask(self.source, timeout)
            except Refused:
                raise
            except Exception as error:
                raise Unavailable("NO_TICKET", f"the ticket callback failed: {error!r}", Code.UNAVAILABLE) from error
            self._take(ticket)

    def _seconds_until_renewal(self) -> float:
        expiry = self.claims.get("exp")
        # A delayed spectator is told a time that is behind by the delay.
        delay = self.claims.get("delay") or 0
        if not isinstance(expiry, int | float) or not isinstance(delay, int | float):
            return math.inf
        offset = self._server_time.offset
        offset = time.time() - time.monotonic() if offset is None else offset + delay
        lifetime = expiry - offset - self._taken_at
        # Only a wrong clock makes a new ticket look expired. The server will say when it is.
        if lifetime <= 0:
            return math.inf
        return self._taken_at + max(lifetime * RENEWAL_SHARE, CHECK_SECONDS / 2) - time.monotonic()

    async def keep_renewing(self, timeout: float, report: Callable[[Exception], None]) -> None:
        pause = CHECK_SECONDS
        while True:
            wait = self._seconds_until_renewal()
            if wait > 0:
                pause = CHECK_SECONDS
                await self._runtime.sleep(min(wait, CHECK_SECONDS))
                continue
            try:
                await self.replace(self.secret, timeout)
            except (Refused, Unavailable, ValueError) as error:
                report(error)
                await self._runtime.sleep(pause)
                pause = min(2 * pause, LONGEST_PAUSE)
