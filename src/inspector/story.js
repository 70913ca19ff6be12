// A sentence or two on how a game ended, from its record alone.

/** @import { Game, Refusal } from "#schema" */
import { instant, millis, span, timeOfDay } from "./time.js";
import { endedByClock, fate, plain, side, who } from "./words.js";

const BEGINS_A_TURN = ["CHANGE_KIND_START", "CHANGE_KIND_MOVE", "CHANGE_KIND_TAKEBACK"];

/** @param {string} player */
const opponent = (player) => (player === "White" ? "Black" : "White");

/** @param {Game} game */
function result({ outcome }) {
  const winner = { GAME_RESULT_WHITE_WINS: "White", GAME_RESULT_BLACK_WINS: "Black" }[String(outcome?.result)];
  if (winner) return `${winner} won`;
  return outcome?.result === "GAME_RESULT_DRAW" ? "the game was drawn" : "the game has no result";
}

/**
 * What became of the moves that `player` sent in the turn that ran out at `deadline`.
 * @param {Game[]} before The revisions before the ending.
 * @param {Refusal[]} refusals
 * @param {string} player
 * @param {number} deadline
 */
function lastTurn(before, refusals, player, deadline) {
  const began = before.findLast((game) => BEGINS_A_TURN.includes(game.lastChange.kind));
  const turnBegan = began ? instant(began.updateTime) : 0;
  /** @param {Refusal} refusal */
  const isTheirs = ({ player: named, caller, reason }) => {
    if (caller.startsWith("ticket:")) return caller === `ticket:${player.toLowerCase()}`;
    return side(named) === player || (side(named) === "" && reason !== "WRONG_TURN");
  };
  // A move for the turn before can be retried after it has been played.
  /** @param {Refusal} refusal */
  const isForThisTurn = ({ time, expectedRevision, player: named, caller }) =>
    instant(time) >= turnBegan &&
    (side(named) !== "" ||
      caller.startsWith("ticket:") ||
      expectedRevision === 0 ||
      expectedRevision >= (began?.revision ?? 0));
  const moves = refusals.filter((refusal) => refusal.method === "Move" && isTheirs(refusal) && isForThisTurn(refusal));
  const inTime = moves.findLast((move) => instant(move.time) <= deadline && !move.late);
  const move = inTime ?? moves[0];
  if (!move) return "The record has no move of theirs in that turn.";

  const theirs = move.attempt ? `Their move ${move.attempt}` : "A move of theirs";
  if (inTime) return `${theirs} arrived ${span(deadline - instant(move.time))} before that, and ${fate(move)}`;
  if (move.late) return `${theirs} arrived ${span(millis(move.late))} too late.`;
  return `${theirs} arrived ${span(instant(move.time) - deadline)} after that, and ${fate(move)}`;
}

/**
 * @param {Game} last The revision that ended the game.
 * @param {Game[]} before
 * @param {Refusal[]} refusals
 */
function onTime(last, before, refusals) {
  const player = side(last.lastChange.player);
  const deadline = instant(before.at(-1)?.clock?.deadline ?? last.updateTime);
  const at = timeOfDay(deadline);
  const turn = lastTurn(before, refusals, player, deadline);
  if (last.outcome?.ending === "ENDING_ABORTED") {
    return `The game was aborted at ${at}, when ${player}'s time for a first move ran out. ${turn}`;
  }
  if (last.outcome?.result === "GAME_RESULT_DRAW") {
    return `${player} ran out of time at ${at}, and the game was drawn, since ${opponent(player)} cannot win. ${turn}`;
  }
  return `${player} lost on time at ${at}. ${turn}`;
}

/** @param {Game} last The revision that ended the game. */
function byCall(last) {
  const player = side(last.lastChange.player);
  const at = timeOfDay(instant(last.updateTime));
  const author = who(last.lastChange);
  const by = author ? ` by ${author}` : "";
  const sender = author ? ` The call came from ${author}.` : "";
  const ending = last.outcome?.ending ?? "";
  const how = plain(ending, "ENDING_");
  if (ending === "ENDING_RECORDED") return `As its PGN records, ${result(last)}.`;
  if (last.lastChange.kind !== "CHANGE_KIND_END") {
    return `The game ended at ${at}${last.lastMove ? ` with ${last.lastMove.san}` : ""}: ${result(last)} (${how}).`;
  }
  switch (ending) {
    case "ENDING_ABORTED":
      return `The game was aborted at ${at} by ${author || "a caller with no token"}.`;
    case "ENDING_STOPPED":
    case "ENDING_POINTS":
      return `Play was stopped at ${at}${by}, and ${result(last)}.`;
    case "ENDING_ADJUDICATION":
      return `By an adjudication at ${at}, ${result(last)}.${sender}`;
    case "ENDING_AGREEMENT":
      return `The players agreed on a draw at ${at}.${sender}`;
    case "ENDING_RESIGNATION":
      return `${player} resigned at ${at}, and ${result(last)}.${sender}`;
    case "ENDING_FORFEIT":
      return `${player} forfeited at ${at}, and ${result(last)}.${sender}`;
    case "ENDING_DESERTION":
      return `${player} was found to have left at ${at}, and ${result(last)}.${sender}`;
    case "ENDING_TIMEOUT":
      return `${player} was reported to be out of time at ${at}, and ${result(last)}.${sender}`;
    default:
      return `${player} claimed a draw at ${at} (${how}).${sender}`;
  }
}

/**
 * @param {Game[]} revisions All of them.
 * @param {Refusal[]} refusals
 */
export function story(revisions, refusals) {
  const latest = revisions.at(-1);
  if (!latest) return "";
  if (!latest.outcome) {
    const paused = latest.clock?.paused ? ", and the clock is paused" : "";
    return `The game goes on. ${side(latest.board.turn)} is to move${paused}.`;
  }
  const place = revisions.findLastIndex((game) => game.lastChange.kind !== "CHANGE_KIND_OVERRULE");
  const last = revisions[place] ?? latest;
  const ending = endedByClock(last) ? onTime(last, revisions.slice(0, place), refusals) : byCall(last);
  if (last === latest) return ending;
  const by = who(latest.lastChange) || "a caller with no token";
  return `${ending} That was overruled at ${timeOfDay(instant(latest.updateTime))} by ${by}: ${result(latest)}.`;
}
