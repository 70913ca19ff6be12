"""Does what the scenarios ask with the Python library. Its argument is Client or AsyncClient.

The scenarios use TypeScript's names and milliseconds, which it translates. `wire.ts` describes the lines.
"""

import asyncio
import base64
import inspect
import json
import re
import sys
import urllib.request
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from typing import Any

from google.protobuf import symbol_database
from google.protobuf.message import Message
from opentelemetry import trace

import chessrules

IS_ASYNC = sys.argv[1] == "AsyncClient"
held: list[Any] = []


def snake_case(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def keywords(options: dict[str, Any]) -> dict[str, Any]:
    names = {"timeMs": "seconds"}
    return {
        names.get(name, snake_case(name.removesuffix("Ms"))): value / 1000 if name.endswith("Ms") else value
        for name, value in options.items()
    }


def decode(value: dict[str, Any]) -> Any:
    if "$bytes" in value:
        return base64.b64decode(value["$bytes"])
    if "$source" in value:
        return lambda: value["$source"]
    if "$type" in value:
        return symbol_database.Default().GetSymbol(value["$type"]).FromString(value["data"])
    return value


def encode(value: Any) -> Any:
    match value:
        case Message():
            return {"$type": value.DESCRIPTOR.full_name, "data": encode(value.SerializeToString())}
        case bytes():
            return {"$bytes": base64.b64encode(value).decode()}
        case chessrules.TimeLeft(white, black, running, _):
            return {"whiteMs": white * 1000, "blackMs": black * 1000, "running": running}
        case chessrules.Listing():
            return encode(value._asdict())
        case Mapping():
            return {key: encode(each) for key, each in value.items()}
        case tuple() | list():
            return [encode(each) for each in value]
        case None | str() | int():
            return value
    held.append(value)
    return {"$held": len(held) - 1}


def fetch_ticket(url: str) -> str:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=10) as response:
        return str(response.read().decode())


def connect(address: Any, options: dict[str, Any]) -> Any:
    if url := options.pop("ticket_url", None):
        options["ticket"] = (lambda: asyncio.to_thread(fetch_ticket, url)) if IS_ASYNC else lambda: fetch_ticket(url)
    if headers := options.get("headers"):
        options["headers"] = lambda: headers
    if tls := options.get("tls"):
        options["tls"] = chessrules.Tls(**{name: pem.encode() for name, pem in tls.items()})
    retries: list[str] = []
    errors: list[str] = []
    options["on_retry"] = lambda error: retries.append(error.reason)
    options["on_error"] = lambda error: errors.append(error.reason)
    client = getattr(chessrules, sys.argv[1])(address, **options)
    client.retries = retries
    client.errors = errors
    return client


def begin(command: dict[str, Any]) -> Any:
    """Gives the result, or for `AsyncClient` something to await."""
    args = command["args"]
    options = keywords(args.pop()) if args and isinstance(args[-1], dict) else {}
    if "target" not in command:
        return connect(args[0], options)
    target = held[command["target"]]
    match command["path"]:
        case ["next"]:
            return anext(target, None) if IS_ASYNC else next(target, None)
        case ["return"]:
            return target.aclose() if IS_ASYNC else target.close()
        case [service, method]:
            member = getattr(getattr(target, service), method[0].upper() + method[1:])
        case [name]:
            member = getattr(target, snake_case(name))
    return member(*args, **options) if callable(member) else member


async def answer(command: dict[str, Any]) -> None:
    context = trace.SpanContext(int(command.get("traceId", "0"), 16), 1, False, trace.TraceFlags(1))
    reply: dict[str, Any]
    try:
        with trace.use_span(trace.NonRecordingSpan(context)) if context.is_valid else nullcontext():
            result = begin(command) if IS_ASYNC else await asyncio.to_thread(begin, command)
            reply = {"value": await result if inspect.isawaitable(result) else result}
    except chessrules.ChessError as error:
        reply = {"error": {"name": type(error).__name__, "rejection": None, **vars(error), "code": None}}
    except Exception as error:
        reply = {"error": {"name": type(error).__name__, "message": str(error)}}
    print(json.dumps(encode({"id": command["id"], **reply})), flush=True)


async def main() -> None:
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
    async with asyncio.TaskGroup() as tasks:
        while line := await asyncio.to_thread(sys.stdin.readline):
            tasks.create_task(answer(json.loads(line, object_hook=decode)))


if __name__ == "__main__":
    asyncio.run(main())
