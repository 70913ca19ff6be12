// Which games a visitor sees in the lobby, in which order, and how much of each.

import { ChangeSchema, create, type Game, GameSchema, type JsonValue, timestampMs, toJson } from "chessrules";
import { placeOf, tagOf } from "../page/tags.js";
import { hasOpenSeat, sidesOf } from "./seats.js";

const FINISHED_SHOWN = 12;
const LAPSED_SHOWN = 3;
const naturally = new Intl.Collator("en", { numeric: true });

export type Shelves = Record<"yours" | "broadcasts" | "playing" | "finished", { games: JsonValue[]; total: number }>;

const millis = (time: Game["createTime"]): number => (time ? timestampMs(time) : 0);
// Each order ends with the id, since games often share a millisecond, and cards must not change places.
const byId = (a: Game, b: Game): number => naturally.compare(a.gameId, b.gameId) || (a.gameId < b.gameId ? -1 : 1);
const byLatestStart = (a: Game, b: Game): number => millis(b.createTime) - millis(a.createTime) || byId(a, b);
export const byLatestEnding = (a: Game, b: Game): number => millis(b.updateTime) - millis(a.updateTime) || byId(a, b);

/** By event, then the latest round first, then by board. */
function byBoard(a: Game, b: Game): number {
  const [one, other] = [placeOf(a), placeOf(b)];
  return (
    naturally.compare(tagOf(a, "Event") ?? "", tagOf(b, "Event") ?? "") ||
    naturally.compare(other.round ?? "", one.round ?? "") ||
    naturally.compare(one.board ?? "", other.board ?? "") ||
    byId(a, b)
  );
}

/** The backend's token sees private labels and who made each change, which visitors must not. */
function toPublic(game: Game): JsonValue {
  const labels = Object.fromEntries(Object.entries(game.labels).filter(([key]) => /^[A-Z]/.test(key)));
  const { kind, player, caller } = game.lastChange ?? {};
  const lastChange = create(ChangeSchema, { kind, player, caller: caller && "backend" });
  return toJson(GameSchema, { ...game, labels, lastChange });
}

export function shelve(active: Game[], finished: Game[], visitor: string, count: number): Shelves {
  const shelf = (games: Game[]) => ({ games: games.slice(0, count).map(toPublic), total: games.length });
  const isOwn = (game: Game): boolean => sidesOf(game, visitor).length > 0;
  // The id of a game with an open seat is an invitation, so only its creator is shown it.
  const isSeated = (game: Game): boolean => !hasOpenSeat(game);
  const played = active.filter((game) => !game.relayed).sort(byLatestStart);
  const own = played.filter(isOwn);
  const lapsed = finished.filter(hasOpenSeat).filter(isOwn).slice(0, LAPSED_SHOWN);
  return {
    yours: shelf([...own.filter(hasOpenSeat), ...lapsed, ...own.filter(isSeated)]),
    broadcasts: shelf(active.filter((game) => game.relayed).sort(byBoard)),
    playing: shelf(played.filter(isSeated)),
    finished: shelf(finished.filter(isSeated).slice(0, FINISHED_SHOWN)),
  };
}
