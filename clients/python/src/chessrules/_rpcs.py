"""Finds an RPC in the schema, and knows how far a unary one is safe to repeat, as docs/api.md gives it."""

import uuid
from copy import copy
from typing import Any

from google.protobuf.message_factory import GetMessageClass

from ._call import Call
from ._errors import Code, Refused, Unavailable
from ._runtime import Reply, Request, Rpc
from .v1 import game_service_pb2 as games
from .v1 import rules_service_pb2 as rules

SERVICES = [rules.DESCRIPTOR.services_by_name["RulesService"], games.DESCRIPTOR.services_by_name["GameService"]]


def describe(method: Any) -> Rpc[Any, Any]:
    kind = "_".join("stream" if streams else "unary" for streams in (method.client_streaming, method.server_streaming))
    path = f"/{method.containing_service.full_name}/{method.name}"
    return Rpc(method.name, path, kind, GetMessageClass(method.input_type), GetMessageClass(method.output_type))


RPCS = {rpc.request: rpc for service in SERVICES for rpc in map(describe, service.methods)}


def rpc_of(request: type[Request]) -> Rpc[Request, Any]:
    return RPCS[request]


async def send_timed(call: Call, rpc: Rpc[Request, Reply], request: Request) -> Reply:
    """Makes one attempt, and learns the server's time from a reply that has it."""
    reply = await call.send(rpc, request)
    if isinstance(reply, games.StatusReply | games.CheckInResponse):
        call.session.server_time.note(reply.server_time, call.sent_at)
    return reply


async def call_unary(call: Call, request: Any) -> Any:
    rpc = rpc_of(type(request))
    match request:
        case games.StartRequest(game_id=""):
            request = copy(request)
            request.game_id = str(uuid.uuid4())
        case games.MoveRequest(expected_revision=0):
            return await call.repeat(lambda: call.send(rpc, request), is_safe=False)
        case games.SetLabelsRequest() | games.RelayRequest():
            return await edit(call, rpc, request, request.game_id)
        case games.DeleteRequest():
            return await delete(call, request)
    return await call.repeat(lambda: send_timed(call, rpc, request))


async def edit(call: Call, rpc: Rpc[Request, Reply], request: Request, game_id: str) -> Reply:
    """A repeat of `SetLabels` or `Relay` could undo a newer one, so none is made once a newer one has been sent."""
    latest = call.session.latest_edits

    async def attempt() -> Reply | None:
        is_superseded = call.failures > 0 and latest.get(game_id) is not call
        return None if is_superseded else await call.send(rpc, request)

    latest[game_id] = call
    try:
        reply = await call.repeat(attempt)
    finally:
        if latest.get(game_id) is call:
            latest.pop(game_id, None)
    if reply is None:
        message = f"{rpc.name} got no answer, and is not repeated because a newer one has been sent"
        raise Unavailable("SUPERSEDED", message, Code.UNAVAILABLE)
    return reply


async def delete(call: Call, request: games.DeleteRequest) -> games.DeleteResponse:
    try:
        await call.repeat(lambda: call.send(rpc_of(games.DeleteRequest), request))
    except Refused as error:
        if error.reason != "GAME_NOT_FOUND" or not call.may_have_applied:
            raise
    return games.DeleteResponse()
