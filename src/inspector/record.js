// Keeps one game's revisions and refusals up to date, and puts them in one order.

/** @import { Game, Refusal, StatusReply } from "#schema" */
/** @import { Session } from "./api.js" */
import { asCallError, call, poll, watch } from "./api.js";
import { instant } from "./time.js";

/**
 * One line of a game's timeline.
 * @typedef {object} Entry
 * @property {string} key It stays the same while other entries come and go.
 * @property {number} time
 * @property {Game} game The revision; or for a refusal, the one at which the game then stood.
 * @property {Refusal} [refusal]
 * @property {boolean} [isTakenBack]
 * @property {boolean} [isOutage] Whether the revision gives back an outage.
 */

export class GameRecord {
  /** @type {Entry[]} */
  #revisions = [];
  /** @type {Entry[]} The revisions whose moves stand. */
  #standing = [];
  /** @type {AbortController | undefined} */
  #watch;
  /** @type {Refusal[]} */
  refusals = [];
  omitted = 0;
  /** @type {StatusReply | undefined} */
  status;
  /** How far the store's time is ahead of `performance.now()`. */
  clockOffset = 0;
  /** Why there is nothing to show, if the game is missing or damaged. */
  problem = "";

  /**
   * @param {string} gameId
   * @param {Session} session
   * @param {() => void} onChange
   */
  constructor(gameId, session, onChange) {
    this.gameId = gameId;
    this.session = session;
    this.onChange = onChange;
    // A browser has only six HTTP/1.1 connections to a server, so a tab that is not seen must not keep one.
    document.addEventListener("visibilitychange", () => this.#watch?.abort(), { signal: session.signal });
    void poll(session, () => this.#refresh().finally(onChange));
  }

  get games() {
    return this.#revisions.map((entry) => entry.game);
  }

  /** Whether every revision has arrived that the latest Status knew of. */
  get isComplete() {
    return this.#revisions.length >= (this.status?.game.revision ?? Infinity);
  }

  /** The revisions in their order, and each refusal after the last revision that is not later. */
  entries() {
    /** @type {Entry[]} */
    const entries = [];
    const refusals = this.refusals.map((refusal) => ({ refusal, time: instant(refusal.time) })).reverse();
    for (const [place, revision] of this.#revisions.entries()) {
      entries.push(revision);
      const until = this.#revisions[place + 1]?.time ?? (this.isComplete ? Infinity : -Infinity);
      for (let next; (next = refusals.at(-1)) && next.time < until; refusals.pop()) {
        const { time, traceId, server } = next.refusal;
        entries.push({ ...next, key: `${time} ${traceId} ${server}`, game: revision.game });
      }
    }
    return entries;
  }

  /** Status shows whether the server is there, and whether the watch has missed something. */
  async #refresh() {
    const { gameId } = this;
    const had = this.#revisions.length;
    try {
      const status = await call("GameService/Status", { gameId }, this.session.signal);
      this.clockOffset = instant(status.serverTime) - performance.now();
      const isStuck = this.status !== undefined && !this.isComplete && had === this.#revisions.length;
      const own = this.#revisions[status.game.revision - 1]?.game;
      // After a restore, or if the id has been given to a new game, what we have is no longer its past.
      const isOtherGame = (this.status?.game ?? status.game).createTime !== status.game.createTime;
      if (isOtherGame || status.game.revision < had || (own && own.updateTime !== status.game.updateTime))
        this.#clear();
      if (isStuck) this.#watch?.abort();
      this.status = status;
      this.problem = "";
      if (!this.isComplete || !status.game.outcome) this.#keepWatching();

      const { refusals, omitted } = await call("GameService/ListRefusals", { gameId }, this.session.signal);
      this.refusals = refusals;
      this.omitted = Number(omitted);
    } catch (thrown) {
      const error = asCallError(thrown);
      if (!["not_found", "invalid_argument", "data_loss"].includes(error.code)) throw error;
      this.problem = error.code === "data_loss" ? error.message : `There is no game “${gameId}”.`;
      if (error.code === "not_found") this.#clear();
    }
  }

  #clear() {
    this.#watch?.abort();
    this.#revisions = [];
    this.#standing = [];
    this.refusals = [];
    this.status = undefined;
  }

  #keepWatching() {
    if (this.#watch && !this.#watch.signal.aborted) return;
    const own = new AbortController();
    this.#watch = own;
    const signal = AbortSignal.any([own.signal, this.session.signal]);
    const follow = async () => {
      const request = { gameId: this.gameId, afterRevision: this.#revisions.length, brief: true };
      for await (const games of watch(request, signal)) {
        if (signal.aborted) return;
        games.forEach((game) => this.#add(game));
        this.onChange();
      }
    };
    follow()
      .catch((thrown) => signal.aborted || this.session.report(asCallError(thrown)))
      .finally(() => own.abort());
  }

  /** @param {Game} game */
  #add(game) {
    const { kind, plies } = game.lastChange;
    const before = this.#revisions.at(-1);
    /** @type {Entry} */
    const entry = { key: `revision ${game.revision}`, time: instant(game.updateTime), game };
    const isUndoing = kind === "CHANGE_KIND_TAKEBACK" || (kind === "CHANGE_KIND_RELAY" && plies > 0);
    const plyKept = kind === "CHANGE_KIND_RELAY" ? (before?.game.ply ?? 0) - plies : game.ply;
    for (let last; isUndoing && (last = this.#standing.at(-1)) && last.game.ply > plyKept; this.#standing.pop()) {
      last.isTakenBack = true;
    }
    if (kind === "CHANGE_KIND_MOVE" || kind === "CHANGE_KIND_RELAY") this.#standing.push(entry);
    // The server gives an outage back just before the next change, and at the same instant. A caller with no token who
    // adds time has no name either, but does it in a revision of its own.
    if (before?.time === entry.time) {
      const { clockAction, caller, heldUp } = before.game.lastChange;
      before.isOutage = clockAction === "CLOCK_ACTION_ADD" && caller === "" && !heldUp;
    }
    this.#revisions.push(entry);
  }
}
