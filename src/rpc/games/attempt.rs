//! What a request for a change asks for, as the log and the record of refusals show it. It never holds a label's value.

use prost::Message;

use super::input::is_game_id;
use crate::proto;
use crate::rpc::input::{color, role};
use crate::rpc::{Attempt, GamesRpc, Method, Rpc};
use crate::text::excerpt;

/// A request that would change a game that exists.
pub(super) trait ChangeRequest: Message + Default {
    fn attempt(&self) -> Attempt;
}

impl Attempt {
    fn new(game_id: &str, player: i32, expected_revision: i32, text: String) -> Self {
        let game_id = is_game_id(game_id).then(|| game_id.to_owned());
        Self { game_id, player: color("player", player).ok().flatten(), expected_revision, text }
    }

    fn on(game_id: &str) -> Self {
        Self::new(game_id, 0, 0, String::new())
    }

    /// For a request that will not reach its handler. Only those that are open to tickets are read.
    pub(crate) fn read(method: &Method, request: &[u8]) -> Option<Self> {
        fn read<Q: ChangeRequest>(request: &[u8]) -> Option<Attempt> {
            Some(Q::decode(request).ok()?.attempt())
        }
        match method.rpc {
            Rpc::Games(GamesRpc::Move) => read::<proto::MoveRequest>(request),
            Rpc::Games(GamesRpc::End) => read::<proto::EndRequest>(request),
            Rpc::Games(GamesRpc::Offer) => read::<proto::OfferRequest>(request),
            Rpc::Games(GamesRpc::AnswerOffer) => read::<proto::AnswerOfferRequest>(request),
            Rpc::Games(GamesRpc::AdjustClock) => read::<proto::AdjustClockRequest>(request),
            _ => None,
        }
    }
}

/// `END_REASON_DRAW_CLAIM` as `draw claim`. An unspecified value gives nothing.
fn words(constant: &str, prefix: &str) -> String {
    constant.trim_start_matches(prefix).trim_start_matches("UNSPECIFIED").to_ascii_lowercase().replace('_', " ")
}

fn as_sent(sent: &proto::Move) -> String {
    let letter = |number| role("", number).ok().flatten().map(|role| char::from(role.letter()));
    let mut text = letter(sent.drop).map(|dropped| format!("{dropped}@")).unwrap_or_default();
    text.extend([&sent.text, &sent.source, &sent.target].map(|part| excerpt(part)));
    text.extend(letter(sent.promotion).filter(|_| sent.text.is_empty()).map(|letter| letter.to_ascii_lowercase()));
    text
}

impl ChangeRequest for proto::MoveRequest {
    fn attempt(&self) -> Attempt {
        let text = self.r#move.as_ref().map(as_sent).unwrap_or_default();
        Attempt::new(&self.game_id, self.player, self.expected_revision, text)
    }
}

impl ChangeRequest for proto::EndRequest {
    fn attempt(&self) -> Attempt {
        let text = words(self.reason().as_str_name(), "END_REASON_");
        Attempt::new(&self.game_id, self.player, self.expected_revision, text)
    }
}

impl ChangeRequest for proto::OfferRequest {
    fn attempt(&self) -> Attempt {
        let text = words(self.kind().as_str_name(), "OFFER_KIND_");
        Attempt::new(&self.game_id, self.player, self.expected_revision, text)
    }
}

impl ChangeRequest for proto::AnswerOfferRequest {
    fn attempt(&self) -> Attempt {
        let answer = if self.accept { "accept" } else { "decline" };
        let text = format!("{answer} {}", words(self.kind().as_str_name(), "OFFER_KIND_"));
        Attempt::new(&self.game_id, self.player, self.expected_revision, text)
    }
}

impl ChangeRequest for proto::AdjustClockRequest {
    fn attempt(&self) -> Attempt {
        let text = words(self.action().as_str_name(), "CLOCK_ACTION_");
        Attempt::new(&self.game_id, self.player, self.expected_revision, text)
    }
}

impl ChangeRequest for proto::TakeBackRequest {
    fn attempt(&self) -> Attempt {
        Attempt { expected_revision: self.expected_revision, ..Attempt::on(&self.game_id) }
    }
}

impl ChangeRequest for proto::OverruleRequest {
    fn attempt(&self) -> Attempt {
        Attempt { expected_revision: self.expected_revision, ..Attempt::on(&self.game_id) }
    }
}

impl ChangeRequest for proto::SetLabelsRequest {
    fn attempt(&self) -> Attempt {
        Attempt::on(&self.game_id)
    }
}

impl ChangeRequest for proto::RelayRequest {
    fn attempt(&self) -> Attempt {
        Attempt { expected_revision: self.if_revision(), ..Attempt::on(&self.game_id) }
    }
}

impl ChangeRequest for proto::DeleteRequest {
    fn attempt(&self) -> Attempt {
        Attempt::on(&self.game_id)
    }
}
