//! What a caller is shown of a game. A token sees all of it; the holder of a ticket sees no private label, and no name of a
//! token or a person.

use std::sync::Arc;
use std::time::Duration;

use crate::games::Author;
use crate::rpc::Ticket;

/// The keys that `--public-label` names.
pub(crate) type PublicLabels = Arc<[String]>;

/// These are known before a game begins. Any other tag could tell of the play.
const TAGS_OF_THE_EVENT: [&str; 6] = ["Event", "Site", "Date", "Round", "Board", "TimeControl"];
/// Each follows `White` or `Black`.
const TAGS_OF_A_PLAYER: [&str; 5] = ["", "Elo", "Title", "Team", "FideId"];
const ANY_TOKEN: &str = "backend";

#[derive(Clone)]
pub(super) enum View {
    Backend,
    Holder(PublicLabels),
    Delayed(PublicLabels, Duration),
}

impl View {
    pub(super) fn of(ticket: Option<&Ticket>, public: &PublicLabels) -> Self {
        match ticket {
            None => Self::Backend,
            Some(ticket) if ticket.delay.is_zero() => Self::Holder(public.clone()),
            Some(ticket) => Self::Delayed(public.clone(), ticket.delay),
        }
    }

    pub(super) const fn delay(&self) -> Duration {
        if let Self::Delayed(_, delay) = self { *delay } else { Duration::ZERO }
    }

    /// Whether the label or the tag with this key is shown.
    pub(super) fn shows(&self, key: &str) -> bool {
        let is_public = |public: &PublicLabels| public.iter().any(|named| named == key);
        match self {
            Self::Backend => true,
            Self::Holder(public) => key.starts_with(|first: char| first.is_ascii_uppercase()) || is_public(public),
            Self::Delayed(public, _) => is_known_before_play(key) || is_public(public),
        }
    }

    pub(super) fn caller<'a>(&self, author: &'a Author) -> &'a str {
        let is_token = !matches!(author.caller.as_str(), "" | "ticket:white" | "ticket:black");
        if is_token && !matches!(self, Self::Backend) { ANY_TOKEN } else { &author.caller }
    }

    pub(super) fn subject<'a>(&self, author: &'a Author) -> &'a str {
        if matches!(self, Self::Backend) { &author.subject } else { "" }
    }
}

fn is_known_before_play(tag: &str) -> bool {
    let of_a_player = tag.strip_prefix("White").or(tag.strip_prefix("Black"));
    TAGS_OF_THE_EVENT.contains(&tag) || of_a_player.is_some_and(|rest| TAGS_OF_A_PLAYER.contains(&rest))
}
