// The schema's values in a player's words.

import { Color, durationMs, Ending, type Game, GameResult, type Outcome, PieceType, Ruleset } from "chessrules";
import { placeOf, tagOf } from "./tags.js";

export const SIDES = [Color.WHITE, Color.BLACK];

/** `key` is how an address names it, as in `?ruleset=three-check`. */
export const RULESETS = [
  { ruleset: Ruleset.STANDARD, key: "standard", name: "Standard" },
  { ruleset: Ruleset.CHESS960, key: "chess960", name: "Chess960" },
  { ruleset: Ruleset.CRAZYHOUSE, key: "crazyhouse", name: "Crazyhouse" },
  { ruleset: Ruleset.ATOMIC, key: "atomic", name: "Atomic" },
  { ruleset: Ruleset.ANTICHESS, key: "antichess", name: "Antichess" },
  { ruleset: Ruleset.HORDE, key: "horde", name: "Horde" },
  { ruleset: Ruleset.THREE_CHECK, key: "three-check", name: "Three-check" },
  { ruleset: Ruleset.KING_OF_THE_HILL, key: "king-of-the-hill", name: "King of the Hill" },
  { ruleset: Ruleset.RACING_KINGS, key: "racing-kings", name: "Racing Kings" },
  { ruleset: Ruleset.KING_CAPTURE, key: "king-capture", name: "King capture" },
];

/** What follows "White wins" or "Drawn". An ending that is not here needs no more words. */
const HOW: Partial<Record<Ending, string>> = {
  [Ending.CHECKMATE]: "by checkmate",
  [Ending.STALEMATE]: "by stalemate",
  [Ending.INSUFFICIENT_MATERIAL]: "with too few pieces left to win",
  [Ending.FIVEFOLD_REPETITION]: "by fivefold repetition",
  [Ending.SEVENTY_FIVE_MOVES]: "by the 75-move rule",
  [Ending.KING_CAPTURED]: "by taking the king",
  [Ending.THREEFOLD_REPETITION]: "by threefold repetition",
  [Ending.FIFTY_MOVES]: "by the 50-move rule",
  [Ending.RESIGNATION]: "by resignation",
  [Ending.AGREEMENT]: "by agreement",
  [Ending.TIMEOUT]: "on time",
  [Ending.POINTS]: "on points",
  [Ending.FORFEIT]: "by forfeit",
  [Ending.DESERTION]: "as the opponent left",
  [Ending.ADJUDICATION]: "by the arbiter's decision",
  [Ending.DEAD_POSITION]: "as neither side can mate",
  [Ending.KING_EXPLODED]: "by blowing up the king",
  [Ending.ALL_PIECES_LOST]: "with the last piece taken",
  [Ending.THREE_CHECKS]: "with the third check",
  [Ending.KING_ON_HILL]: "by reaching the centre",
  [Ending.RACE_FINISHED]: "in the race to the last rank",
};

export function other(color: Color): Color {
  return color === Color.WHITE ? Color.BLACK : Color.WHITE;
}

export function sideName(color: Color): "White" | "Black" {
  return color === Color.BLACK ? "Black" : "White";
}

export function pieceName(color: Color, type: PieceType): string {
  return `${sideName(color)} ${PieceType[type]}`.toLowerCase();
}

export function playerName(game: Game, color: Color): string {
  if (game.labels.OpenSeat === sideName(color)) return "Open seat";
  return tagOf(game, sideName(color)) ?? sideName(color);
}

/** Whether one of its seats has never been taken. */
export function isInvitation(game: Game): boolean {
  return "OpenSeat" in game.labels;
}

/** Why a game has ended with no result, if it is known. A change with no caller is the server's own. */
export function endingText(game: Game): string | undefined {
  const { outcome, lastChange, board } = game;
  if (outcome?.result !== GameResult.NO_RESULT || !lastChange || game.relayed) return undefined;
  const isAborted = outcome.ending === Ending.ABORTED;
  if (lastChange.caller) return isAborted ? "It was called off before both sides had moved." : undefined;
  if (isInvitation(game)) return "The invitation has lapsed: nobody took the open seat in time.";
  return isAborted && board ? `${sideName(board.turn)} made no first move in time.` : "Nobody had moved for too long.";
}

export function outcomeText({ result, ending }: Outcome): string {
  if (result === GameResult.NO_RESULT) {
    return ending === Ending.ABORTED ? "The game was called off" : "The game was stopped with no result";
  }
  if (result === GameResult.DRAW && ending === Ending.TIMEOUT) return "Drawn: time ran out, but no win was possible";
  if (result === GameResult.DRAW && ending === Ending.RESIGNATION) return "Drawn: resigned, but no win was possible";
  if (result === GameResult.DRAW && ending === Ending.DESERTION) return "Drawn: a player left, but no win was possible";
  const winner = result === GameResult.WHITE_WINS ? "White wins" : "Black wins";
  return `${result === GameResult.DRAW ? "Drawn" : winner} ${HOW[ending] ?? ""}`.trim();
}

export function claimText(ending: Ending): string {
  return `You can claim a draw ${HOW[ending]}.`;
}

/** Such as "Atomic · 5 min + 3 s". */
export function kindText(game: Game): string {
  const parts = [RULESETS.find(({ ruleset }) => ruleset === game.ruleset)?.name];
  const { time, increment } = game.timeControl?.stages[0] ?? {};
  if (time) {
    const base = time.seconds % 60n === 0n ? `${time.seconds / 60n} min` : `${time.seconds} s`;
    parts.push(increment && durationMs(increment) > 0 ? `${base} + ${durationMs(increment) / 1000} s` : base);
  }
  const event = tagOf(game, "Event");
  if (game.relayed) parts.unshift(event ? `Broadcast: ${event}` : "Broadcast");
  return parts.filter(Boolean).join(" · ");
}

/** Such as "Round 3 · Board 12". */
export function placeText(game: Game): string {
  const { round, board } = placeOf(game);
  return [round && `Round ${round}`, board && `Board ${board}`].filter(Boolean).join(" · ");
}

/** With tenths in the last ten seconds, and hours if there are any. */
export function clockText(millis: number): string {
  const seconds = Math.floor(millis / 1000);
  const minutes = Math.floor(seconds / 60);
  const twoDigits = (count: number): string => String(count % 60).padStart(2, "0");
  if (minutes >= 60) return `${Math.floor(minutes / 60)}:${twoDigits(minutes)}:${twoDigits(seconds)}`;
  const tenths = seconds < 10 ? `.${Math.floor(millis / 100) % 10}` : "";
  return `${minutes}:${twoDigits(seconds)}${tenths}`;
}
