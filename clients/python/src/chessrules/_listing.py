"""Pages through `ListGames`, and keeps a copy of a set of games by listing and then following the feed."""

from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing
from copy import copy
from types import MappingProxyType
from typing import NamedTuple

from ._call import Call
from ._errors import Code, Refused
from ._rpcs import call_unary
from ._session import Session
from ._streams import watch_games
from .v1 import game_service_pb2 as pb
from .v1.game_service_pb2 import Game, ListGamesRequest, WatchGamesRequest, WatchGamesResponse

PAGE_SIZE = 500


class Listing(NamedTuple):
    games: Mapping[str, Game]
    """By id. It is the library's own copy, which the next step changes."""
    event: WatchGamesResponse | None
    """What has just been applied, or None if the games have just been listed."""


async def list_games(call: Call, request: ListGamesRequest) -> AsyncGenerator[Game, None]:
    request = copy(request)
    request.page_size = request.page_size or PAGE_SIZE
    while True:
        page: pb.ListGamesResponse = await call_unary(call, request)
        for game_id in page.damaged_game_ids:
            call.session.on_error(Refused("DATA_LOSS", f"the game {game_id} is damaged, and left out", Code.DATA_LOSS))
        for game in page.games:
            yield game
        if not page.next_page_token:
            return
        request.page_token = page.next_page_token


def belongs(game: Game, wanted: ListGamesRequest) -> bool:
    state = pb.GAME_STATE_OVER if game.HasField("outcome") else pb.GAME_STATE_ACTIVE
    return (
        wanted.state in (pb.GAME_STATE_UNSPECIFIED, state)
        and (not wanted.ruleset or wanted.ruleset == game.ruleset)
        and all(game.labels.get(key) == value for key, value in wanted.labels.items())
        and (not wanted.any_labels or any(game.labels.get(each.key) == each.value for each in wanted.any_labels))
    )


def apply(games: dict[str, Game], event: WatchGamesResponse, wanted: ListGamesRequest) -> None:
    known = games.get(event.game_id)
    if event.kind == pb.EVENT_KIND_DELETED:
        games.pop(event.game_id, None)
    # The list may have been newer. The same revision still counts, as new labels of a finished game come that way.
    elif event.HasField("game") and (known is None or event.game.revision >= known.revision):
        if belongs(event.game, wanted):
            games[event.game_id] = event.game
        else:
            games.pop(event.game_id, None)


async def follow(session: Session, wanted: ListGamesRequest) -> AsyncGenerator[Listing, None]:
    request = WatchGamesRequest(labels=wanted.labels, any_labels=wanted.any_labels, brief=wanted.brief)
    has_begun = False
    while True:
        games: dict[str, Game] | None = None
        try:
            async with aclosing(watch_games(Call(session, is_endless=has_begun), request)) as events:
                async for event in events:
                    has_begun = True
                    if games is None:
                        # This is the opening bookmark. Whatever changes while we list comes after it.
                        listed = list_games(Call(session, is_endless=True), wanted)
                        games = {game.game_id: game async for game in listed}
                        yield Listing(MappingProxyType(games), None)
                    else:
                        apply(games, event, wanted)
                        yield Listing(MappingProxyType(games), event)
        except Refused as error:
            if error.reason not in ("CURSOR_EXPIRED", "CURSOR_LOST"):
                raise
