// What went wrong, in a player's words.

import { ChessError, Refused, Unavailable } from "chessrules";

const SENTENCES: Record<string, string> = {
  SITE_UNAVAILABLE: "This site cannot be reached.",
  SHUTTING_DOWN: "The game server is restarting.",
  OVERLOADED: "The game server is busy.",
  DEADLINE_EXCEEDED: "The game server is slow to answer.",
  STORE_UNAVAILABLE: "The game server cannot get at its games.",
  TICKET_EXPIRED: "Your pass to this game has run out.",
  BAD_TOKEN: "Your pass to this game is no longer valid.",
  GAME_NOT_FOUND: "There is no such game. The link may be cut short, or the game deleted.",
  INVALID_FIELD: "The link or the form has something in it that this site cannot use.",
  LIMIT_EXCEEDED: "That is too long to use.",
  NO_COOKIE: "This site needs a cookie to keep your seat. Allow cookies, and reload.",
  GAME_OVER: "The game is already over.",
  REVISION_MISMATCH: "The game had just changed, so that was not done.",
  NO_OFFER: "That offer no longer stands.",
  NO_DRAW_TO_CLAIM: "There is no draw to claim now.",
  NOTHING_TO_TAKE_BACK: "There is no move to take back.",
  TOO_EARLY: "You can ask that after the next move.",
  TOO_LATE: "Both sides have moved, so the game cannot be called off.",
  CLOCK_PAUSED: "The game is paused.",
  GAME_TOO_LONG: "This game has reached its greatest length.",
  BEYOND_TICKET: "That seat is not yours.",
  SEAT_TAKEN: "Your seat has been given to someone else.",
};

/** A refusal of the page's own, which is in a player's words already. */
export class Objection extends Error {}

export function problemText(error: unknown): string {
  if (error instanceof Objection) return error.message;
  if (!(error instanceof ChessError)) {
    console.error(error);
    return "Something went wrong on this page. Please reload it.";
  }
  if (error instanceof Refused && error.rejection) return error.rejection.message;
  if (error.reason === "NO_TICKET") {
    const cause = error.cause instanceof ChessError ? problemText(error.cause) : SENTENCES.SITE_UNAVAILABLE;
    return `${SENTENCES.TICKET_EXPIRED} ${cause}`;
  }
  if (error.reason === "INVALID_FEN") {
    // The server's sentence names what is wrong with the position, after the name of the field.
    const fault = error.message.replace(/^\w+: /, "").replace("use the ruleset CHESS960", "choose the rules Chess960");
    return `That position cannot be played: ${fault}`;
  }
  const usual =
    error instanceof Unavailable ? "The game server cannot be reached." : "The game server has refused that.";
  return SENTENCES[error.reason] ?? usual;
}

export function squaresAtFault(error: unknown): string[] {
  return (error instanceof Refused && error.rejection?.squares) || [];
}
