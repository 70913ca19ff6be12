// The lists of games: those being played, the last finished ones, and those with a label.

/** @import { Game, ListGamesRequest } from "#schema" */
/** @import { Session } from "./api.js" */
import { call, poll } from "./api.js";
import { addressOf, html, refill } from "./dom.js";
import { dayAndTime, instant } from "./time.js";
import { tryMove } from "./try-move.js";
import { outcomeWords, players, side } from "./words.js";

const SHOWN = 20;
const FOUND_AT_A_TIME = 50;
const LARGEST_PAGE = 500;

/** @param {Game} game */
function row(game) {
  const state = game.outcome ? outcomeWords(game.outcome) : `${side(game.board.turn)} to move`;
  const about = [state, `ply ${game.ply}`, players(game), dayAndTime(instant(game.updateTime))];
  const link = html("a", { href: addressOf({ game: game.gameId }) }, game.gameId);
  return html("li", {}, link, html("span", { class: "hint" }, about.filter(Boolean).join(" · ")));
}

/**
 * Shows games in `list`. A row that has the focus keeps it, wherever its game has moved to.
 * @param {HTMLElement} list
 * @param {Game[]} games
 * @param {string} ifNone
 */
function show(list, games, ifNone) {
  const focused = list.querySelector("a:focus")?.textContent;
  refill(list, ...games.map(row), games.length === 0 && html("li", { class: "hint" }, ifNone));
  [...list.querySelectorAll("a")].find((link) => link.textContent === focused)?.focus({ preventScroll: true });
}

/**
 * The first `count` games of a list. A page may be short before the end.
 * @param {ListGamesRequest} filter
 * @param {number} count
 * @param {AbortSignal} signal
 */
async function firstGames(filter, count, signal) {
  /** @type {Game[]} */
  const games = [];
  let pageToken = "";
  do {
    const request = { ...filter, brief: true, pageSize: count - games.length, pageToken };
    const page = await call("GameService/ListGames", request, signal);
    games.push(...page.games);
    pageToken = page.nextPageToken;
  } while (pageToken && games.length < count);
  return { games, hasMore: pageToken !== "" };
}

/**
 * Lists go by when games began. The newest finished games give a time, and any that ended after that may be older.
 * @param {AbortSignal} signal
 */
async function lastFinished(signal) {
  /** @param {Game[]} games */
  const latestFirst = (games) => games.sort((one, other) => instant(other.updateTime) - instant(one.updateTime));
  const newest = latestFirst((await firstGames({ state: "GAME_STATE_OVER" }, SHOWN, signal)).games);
  const endedAfter = newest[SHOWN - 1]?.updateTime;
  if (!endedAfter) return newest;
  const request = { endedAfter, brief: true, pageSize: LARGEST_PAGE };
  const { games } = await call("GameService/ListGames", request, signal);
  return latestFirst([...new Map([...newest, ...games].map((game) => [game.gameId, game])).values()]).slice(0, SHOWN);
}

/**
 * @param {URLSearchParams} place
 * @param {Session} session
 */
export function homePage(place, session) {
  const active = html("ul", { id: "active", class: "games" });
  const more = html("p", { class: "hint" });
  const finished = html("ul", { id: "finished", class: "games" });
  void poll(session, async () => {
    const { games, hasMore } = await firstGames({ state: "GAME_STATE_ACTIVE" }, SHOWN, session.signal);
    show(active, games, "No game is being played. Start one with: chess-client start first --clock 5+3");
    refill(more, hasMore && `These are the newest ${SHOWN}. Find any other by its id or a label.`);
    show(finished, await lastFinished(session.signal), "No game has finished yet.");
  });
  return html(
    "div",
    { class: "home-page" },
    tryMove(place, session),
    html(
      "div",
      {},
      html("section", { class: "card" }, html("h2", {}, "Being played"), active, more),
      html("section", { class: "card" }, html("h2", {}, "Last finished"), finished),
    ),
  );
}

/**
 * The games that have a label; or if there are none, those whose value begins so.
 * @param {string} label As KEY=VALUE.
 * @param {Session} session
 */
export function labelPage(label, session) {
  const [key = "", ...rest] = label.split("=");
  const labels = { [key.trim()]: rest.join("=").trim() };
  const title = html("h1", {}, `Games with ${label}`);
  const list = html("ul", { id: "found", class: "games" });
  const more = html("button", { type: "button", hidden: "" }, "Show more");
  let wanted = FOUND_AT_A_TIME;
  let shown = 0;
  more.addEventListener("click", () => (wanted += FOUND_AT_A_TIME));
  // A search can be long work for the store, so it is repeated only to show more.
  void poll(session, async () => {
    if (shown === wanted) return;
    const count = wanted;
    const exact = await firstGames({ labels }, count, session.signal);
    const found = exact.games.length > 0 ? exact : await firstGames({ labelPrefixes: labels }, count, session.signal);
    refill(title, `Games with ${label}${found === exact || found.games.length === 0 ? "" : "…"}`);
    show(list, found.games, "No game has that label, or one that begins so. Letter case counts.");
    more.hidden = !found.hasMore;
    shown = count;
  });
  return html("section", { class: "card" }, title, list, more);
}
