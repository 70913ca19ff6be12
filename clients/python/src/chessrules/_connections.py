"""One connection at a time, to the address that last worked."""

import threading
from collections.abc import Sequence
from typing import Any

from ._addresses import Address
from ._errors import Closed
from ._runtime import Rpc, Runtime


class Connection:
    def __init__(self, runtime: Runtime, address: Address) -> None:
        self.target = address.target
        self.channel = runtime.connect(address)
        self.calls = 0
        self._stubs: dict[str, Any] = {}

    def stub(self, rpc: Rpc[Any, Any]) -> Any:
        if rpc.name not in self._stubs:
            self._stubs[rpc.name] = rpc.bind(self.channel)
        return self._stubs[rpc.name]


class Connections:
    def __init__(self, runtime: Runtime, addresses: Sequence[Address]) -> None:
        self.addresses = addresses
        self.is_closed = False
        self._runtime = runtime
        self._place = 0
        self._current: Connection | None = None
        self._open: set[Connection] = set()
        # It is never held while waiting, so it suits asyncio too. The garbage collector may end a stream under it.
        self._lock = threading.RLock()

    def acquire(self) -> Connection:
        with self._lock:
            if self.is_closed:
                raise Closed
            if self._current is None:
                self._current = Connection(self._runtime, self.addresses[self._place])
                self._open.add(self._current)
            self._current.calls += 1
            return self._current

    def release(self, connection: Connection) -> None:
        with self._lock:
            connection.calls -= 1
            if connection is self._current or connection.calls or connection not in self._open:
                return
            self._open.remove(connection)
        self._runtime.disconnect(connection.channel)

    def move_on(self, connection: Connection) -> None:
        """Later calls get a new connection, to the next address. This one is closed when its last call ends."""
        with self._lock:
            if connection is self._current:
                self._current = None
                self._place = (self._place + 1) % len(self.addresses)

    def close(self) -> None:
        with self._lock:
            self.is_closed = True
            closing, self._open = self._open, set()
        for connection in closing:
            self._runtime.disconnect(connection.channel)
