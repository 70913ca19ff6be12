//! `ticket`, and what the client can read from a ticket that it is given as its token.

use clap::Args;
use serde_json::Value;

use super::choices::{Privilege, Seat};
use super::clocks::read_time;
use super::{Client, Result, Verdict};
use crate::proto::{self, Color};

#[derive(Args)]
pub(super) struct TicketArgs {
    /// The game, which need not exist yet
    id: String,
    /// Whose ticket it is
    #[arg(long, ignore_case = true)]
    seat: Seat,
    /// The person, as an opaque id; the labels ticket.white and ticket.black can then say whose seat it is
    #[arg(long, value_name = "ID")]
    subject: Option<String>,
    /// How long it lasts, such as 2h [default: 24h]
    #[arg(long, value_name = "TIME", value_parser = read_time)]
    lifetime: Option<prost_types::Duration>,
    /// How far behind the game a spectator is kept, such as 15m
    #[arg(long, value_name = "TIME", value_parser = read_time)]
    delay: Option<prost_types::Duration>,
    /// What else a player may do, such as abort,takeback
    #[arg(long, value_name = "PRIVILEGES", value_delimiter = ',', ignore_case = true)]
    may: Vec<Privilege>,
}

pub(super) async fn create(client: &Client, options: TicketArgs) -> Result {
    let request = proto::CreateTicketRequest {
        game_id: options.id,
        seat: options.seat.into(),
        subject: options.subject.unwrap_or_default(),
        lifetime: options.lifetime,
        delay: options.delay,
        may: options.may.into_iter().map(i32::from).collect(),
    };
    let response = client.server.games().create_ticket(request).await?.into_inner();
    client.out.response(&response, || response.ticket.clone())?;
    Ok(Verdict::Yes)
}

/// What a ticket says of itself. It is not verified here, and only saves the user from saying it again.
pub(super) struct HeldTicket {
    pub(super) game_id: String,
    /// `None` for a spectator.
    pub(super) side: Option<Color>,
}

impl HeldTicket {
    /// `None` if `token` is no ticket.
    pub(super) fn read(token: &str) -> Option<Self> {
        let claims: Value = jsonwebtoken::dangerous::insecure_decode_claims(token).ok()?;
        let side = match claims.get("seat")?.as_str()? {
            "white" => Some(Color::White),
            "black" => Some(Color::Black),
            _ => None,
        };
        Some(Self { game_id: claims.get("game")?.as_str()?.to_owned(), side })
    }
}
