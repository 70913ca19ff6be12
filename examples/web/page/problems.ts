// What went wrong, in a player's words, and whether trying again can help.

import { ConnectError } from "@connectrpc/connect";
import { RejectionSchema } from "../gen/chessrules/v1/types_pb.js";

/** These may pass. */
const OUTAGES: Record<string, string> = {
  SERVICE_UNAVAILABLE: "The game server cannot be reached.",
  SITE_UNAVAILABLE: "This site cannot be reached.",
  SHUTTING_DOWN: "The game server is restarting.",
  OVERLOADED: "The game server is busy.",
  DEADLINE_EXCEEDED: "The game server is slow to answer.",
  STORE_UNAVAILABLE: "The game server cannot get at its games.",
  TICKET_EXPIRED: "Your pass to this game has run out.",
  BAD_TOKEN: "Your pass to this game is no longer valid.",
};

const REFUSALS: Record<string, string> = {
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
};

export class Problem extends Error {
  readonly mayPass: boolean;

  constructor(
    readonly reason: string,
    message = OUTAGES[reason] ?? REFUSALS[reason] ?? "Something went wrong on the game server.",
    /** The squares at fault in a refused move. */
    readonly squares: string[] = [],
  ) {
    super(message);
    this.mayPass = reason in OUTAGES;
  }

  static from(caught: unknown): Problem {
    if (caught instanceof Problem) return caught;
    const error = ConnectError.from(caught);
    // An error with no reason is not the service's own: it is a broken connection, a time-out or a proxy's page.
    const reason = error.metadata.get("chess-reason") ?? "SERVICE_UNAVAILABLE";
    const [rejection] = error.findDetails(RejectionSchema);
    return new Problem(reason, rejection?.message, rejection?.squares);
  }

  /** The server's sentence names what is wrong with a position, after the name of the field. */
  static ofPosition(sentence: string): Problem {
    const fault = sentence.replace(/^\w+: /, "").replace("use the ruleset CHESS960", "choose the rules Chess960");
    return new Problem("INVALID_FEN", `That position cannot be played: ${fault}`);
  }
}
