//! Tickets: who may do what, forgeries, delayed spectators, the limits for strangers, and the client.

mod client;
mod delays;
mod forgeries;
mod issuing;
mod persons;
mod places;
mod presence;
mod privacy;
mod protocols;
mod questions;
mod refusals;
mod seats;
mod strangers;
mod unread;

use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::store::Store;
use crate::support::tickets::{AccessFiles, TOKEN, claims, signed};
use protocols::{Answer, Protocol};

/// A server that takes tickets.
struct Site {
    server: Server,
    files: AccessFiles,
}

impl Site {
    fn start(flags: &[&str]) -> Self {
        let files = AccessFiles::new();
        let server = Server::spawn(Server::command(flags).args(files.flags()).env("RUST_LOG", "trace"));
        Self { server, files }
    }

    fn on(store: &Store) -> Self {
        Self::start(&["--store", &store.location()])
    }

    async fn call(&self, bearer: &str, rpc: &str, request: Value) -> Answer {
        Protocol::Grpc.call(&self.server, bearer, rpc, request).await
    }

    /// A call with the backend's token, which must succeed. Gives its reply.
    async fn backend(&self, rpc: &str, request: Value) -> Value {
        self.call(TOKEN, rpc, request).await.reply()
    }

    async fn play_out(&self, id: &str, moves: &str) {
        self.backend("Start", json!({ "gameId": id })).await;
        for text in moves.split_whitespace() {
            self.backend("Move", a_move(id, text)).await;
        }
    }
}

fn ticket_of(person: &str, game: &str, seat: &str) -> String {
    signed(&claims(game, seat, json!({ "sub": person })))
}

fn a_move(id: &str, text: &str) -> Value {
    json!({ "gameId": id, "move": { "text": text } })
}
