//! The console's help text.

use crate::proto::Ruleset;

const COMMANDS: &str = "\
Commands, one a line:
  start        start the game
  move b2 b3   move a piece; move Nf3 works too
  status       show the scores, and who leads or has won
  end          end the game and leave
  e4           a move alone is played too";
/// No ticket can start or stop a game.
const COMMANDS_WITH_TICKET: &str = "\
Commands, one a line:
  move b2 b3   move a piece; move Nf3 works too
  status       show the scores, and who leads or has won
  e4           a move alone is played too";
const AT_ONE_KEYBOARD: &str = "  undo         take back the last move
  resign       resign for the side to move";
const AT_TWO: &str = "  undo         ask for a takeback, or accept one
  resign       resign the game";
const OTHERS: &str = "  draw         offer a draw, or accept one; decline refuses an offer
  claim        claim a draw by repetition or by fifty moves
  quit         leave, and keep the game
  help         show this again";
const PLAIN_BOARD: &str = "The board shows Black in capitals, rank 8 at the top and file a on the left.";
const FOR_STANDARD: &str = "For standard chess, quit and run: chess-client play --ruleset standard";

/// `legend` explains a board that is drawn for a terminal.
pub(super) fn text(ruleset: Ruleset, has_opponent: bool, has_ticket: bool, legend: Option<&str>) -> String {
    let own = if has_opponent { AT_TWO } else { AT_ONE_KEYBOARD };
    let commands = if has_ticket { COMMANDS_WITH_TICKET } else { COMMANDS };
    let lines = [commands, own, OTHERS, legend.unwrap_or(PLAIN_BOARD), rules_guide(ruleset)];
    lines.into_iter().chain((ruleset == Ruleset::KingCapture).then_some(FOR_STANDARD)).collect::<Vec<_>>().join("\n")
}

const fn rules_guide(ruleset: Ruleset) -> &'static str {
    match ruleset {
        Ruleset::KingCapture => {
            "Ruleset: king-capture. Capture the king to win; there is no check, castling, en passant or promotion."
        }
        Ruleset::Chess960 => "Ruleset: chess960. Checkmate wins. Castle with move O-O, and promote with move e7 e8 q.",
        Ruleset::Crazyhouse => {
            "Ruleset: crazyhouse. Checkmate wins. What you capture is yours: drop it with move N@f3 or move P@e4."
        }
        Ruleset::Atomic => {
            "Ruleset: atomic. A capture blows up the captor and all round it but pawns. Blow up the king, or mate it."
        }
        Ruleset::Antichess => {
            "Ruleset: antichess. You must capture if you can. Lose every piece, or have no move, to win; there is no check."
        }
        Ruleset::Horde => {
            "Ruleset: horde. White has no king and wins by checkmate; Black wins by capturing everything."
        }
        Ruleset::ThreeCheck => "Ruleset: three-check. Checkmate wins, and so does your third check.",
        Ruleset::KingOfTheHill => {
            "Ruleset: king-of-the-hill. Checkmate wins, and so does your king on d4, e4, d5 or e5."
        }
        Ruleset::RacingKings => "Ruleset: racing-kings. The first king on rank 8 wins, and no move may give check.",
        Ruleset::Standard | Ruleset::Unspecified => {
            "Ruleset: standard. Checkmate wins. Castle with move O-O, and promote with move e7 e8 q."
        }
    }
}
