//! The schema's enums, as the values of flags.

use clap::ValueEnum;

use crate::proto;

/// The schema's own spelling is taken too.
macro_rules! choices {
    ($name:ident: $($variant:ident $(= $($alias:literal)|+)?),+) => {
        #[derive(Clone, Copy, ValueEnum)]
        pub(super) enum $name {
            $($(#[value(aliases = [$($alias),+])])? $variant,)+
        }

        impl From<$name> for proto::$name {
            fn from(choice: $name) -> Self {
                match choice {
                    $($name::$variant => Self::$variant,)+
                }
            }
        }

        impl From<$name> for i32 {
            fn from(choice: $name) -> Self {
                proto::$name::from(choice).into()
            }
        }
    };
}

choices!(Ruleset:
    Standard, KingCapture = "king_capture", Chess960, Crazyhouse, Atomic, Antichess, Horde,
    ThreeCheck = "three_check" | "threecheck" | "3check", KingOfTheHill = "king_of_the_hill" | "kingofthehill" | "koth",
    RacingKings = "racing_kings" | "racingkings");
choices!(Color: White, Black);
choices!(EndReason: Stop, Resignation = "resign", Agreement, DrawClaim = "draw_claim", Timeout, Abort, Forfeit, Adjudication,
    Desertion);
choices!(GameResult: WhiteWins = "1-0", BlackWins = "0-1", Draw = "1/2-1/2", NoResult = "*");
choices!(OfferKind: Draw, Takeback);
choices!(ClockAction: Add, Pause, Resume, Berserk);
choices!(Seat: White, Black, Spectator);
choices!(Privilege: Abort, Berserk, Takeback);
choices!(GameState: Active, Over);
choices!(EventKind: Started, Changed, Ended, Labelled = "labeled", Deleted, Overruled);
