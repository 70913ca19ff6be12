// Revisions and refusals in plain words.

/** @import { Change, Color, Game, Outcome, Refusal } from "#schema" */
import { millis, span } from "./time.js";

/**
 * `ENDING_FIFTY_MOVES` as `fifty moves`.
 * @param {string} constant
 * @param {string} prefix
 */
export function plain(constant, prefix = "") {
  return constant.slice(prefix.length).toLowerCase().replaceAll("_", " ");
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/**
 * Empty if no side is named.
 * @param {Color | undefined} color
 */
export function side(color) {
  return color === "COLOR_WHITE" ? "White" : color === "COLOR_BLACK" ? "Black" : "";
}

/** @param {Outcome} outcome */
export function outcomeWords({ result, ending }) {
  return `${capitalized(plain(result, "GAME_RESULT_"))}: ${plain(ending, "ENDING_")}`;
}

/** @param {Game} game */
export function players({ labels: { White, Black } }) {
  return White || Black ? `${White ?? "?"} – ${Black ?? "?"}` : "";
}

/**
 * The token's name or the ticket's seat, with the person. It is empty for the server, and for a caller with no token.
 * @param {Change | Refusal} author
 */
export function who({ caller, subject }) {
  return subject ? `${caller} (${subject})` : caller;
}

/**
 * Whether the game's own clock ended it. A caller's abort names no player, and the clock's does.
 * @param {Game} game
 */
export function endedByClock({ outcome, clock, lastChange }) {
  const hasRunOut =
    outcome?.ending === "ENDING_TIMEOUT" || (outcome?.ending === "ENDING_ABORTED" && side(lastChange.player) !== "");
  return hasRunOut && clock !== undefined && lastChange.caller === "";
}

/** @param {Game} game */
function numberedMove({ lastMove, board }) {
  const next = Number(board.fen.split(" ").findLast((field) => /^\d+$/.test(field)));
  return lastMove?.color === "COLOR_WHITE" ? `${next}. ${lastMove.san}` : `${next - 1}… ${lastMove?.san ?? ""}`;
}

/**
 * @param {Change} change
 * @param {boolean} isOutage
 */
function clockAction({ clockAction, player, time, heldUp }, isOutage) {
  const amount = span(millis(time));
  if (clockAction === "CLOCK_ACTION_PAUSE") return "Clock paused";
  if (clockAction === "CLOCK_ACTION_RESUME") return "Clock resumed";
  if (clockAction === "CLOCK_ACTION_BERSERK") return `${side(player)} goes berserk`;
  if (heldUp) return `${amount} given back to ${side(player)} for a hold-up`;
  return isOutage ? `${amount} given back to ${side(player)} for an outage` : `${amount} added for ${side(player)}`;
}

/**
 * What a revision did.
 * @param {Game} game
 * @param {boolean} isOutage
 */
export function action(game, isOutage) {
  const change = game.lastChange;
  const player = side(change.player);
  const isAnswer = change.offerKind !== "OFFER_KIND_UNSPECIFIED";
  const offer = `a ${plain(change.offerKind, "OFFER_KIND_")}`;
  switch (change.kind) {
    case "CHANGE_KIND_START":
      return game.ply > 0 ? `Start at ply ${game.ply}` : "Start";
    case "CHANGE_KIND_MOVE":
      return numberedMove(game) + (game.drawOffer === change.player ? ", offering a draw" : "");
    case "CHANGE_KIND_OFFER":
      return `${player} ${change.offerKind === "OFFER_KIND_DRAW" ? "offers" : "asks for"} ${offer}`;
    case "CHANGE_KIND_DECLINE":
      return `${player} declines ${offer}`;
    case "CHANGE_KIND_TAKEBACK":
      return `${isAnswer ? `${player} accepts ${offer}` : "Takeback"} to ply ${game.ply}`;
    case "CHANGE_KIND_CLOCK":
      return clockAction(change, isOutage);
    case "CHANGE_KIND_LABELS":
      return "Labels changed";
    case "CHANGE_KIND_RELAY":
      return `Relayed to ${game.lastMove ? numberedMove(game) : "the start"}`;
    case "CHANGE_KIND_OVERRULE":
      return "Overruled";
    default:
      return isAnswer ? `${player} accepts ${offer}` : player ? `End for ${player}` : "End";
  }
}

/**
 * What a refused call asked for.
 * @param {Refusal} refusal
 */
export function asked({ player, method, attempt }) {
  return [side(player), method === "Move" && attempt ? "" : method, attempt].filter(Boolean).join(" ");
}

/** @type {Record<string, string>} */
const CAUSES = {
  TICKET_EXPIRED: "was refused because the ticket had expired",
  SEAT_TAKEN: "was refused because the seat was someone else's",
  REVISION_MISMATCH: "was refused because it was sent for an earlier position",
  CLOCK_PAUSED: "was refused because the clock was paused",
  OVERLOADED: "was shed because the server was at a limit",
  STORE_UNAVAILABLE: "failed because the store was unavailable",
  SHUTTING_DOWN: "failed because the server was stopping",
  DEADLINE_EXCEEDED: "ran past its caller's deadline before it was stored",
  CANCELLED: "was given up by its caller before it was stored",
};

/**
 * The end of a sentence about a refused call, with its full stop.
 * @param {Refusal} refusal
 */
export function fate({ reason, message }) {
  const cause = CAUSES[reason];
  return cause ? `${cause}.` : `was refused: ${message.replace(/\.?$/, ".")}`;
}
