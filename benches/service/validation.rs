//! `ValidateMove` and `BatchValidateMoves`, beside the peers.

use std::sync::OnceLock;

use bytes::Bytes;
use chess_rules::engine::Ruleset;
use chess_rules::notation::{fen, parse_move, uci};
use chess_rules::proto::*;
use prost::Message;
use serde_json::{Value, json};

use crate::load::{Caller, Content, Load, Measure, framed};
use crate::machine::{BOTH_CORES, LOAD_CORE, SERVER_CORE, pin, start_server};
use crate::peers::Peer;
use crate::rounds::Rounds;
use crate::rust_peers;
use crate::support::calls::validation;
use crate::support::positions::played_positions;
use crate::support::server::Server;

const POSITIONS: usize = 10_000;
pub const UNARY: Load = Load {
    method: "RulesService/ValidateMove",
    connections: 4,
    streams: 32,
    seconds: 1.0,
    pace: f64::INFINITY,
    content: Content::Grpc,
};
pub const BATCH: Load = Load { method: "RulesService/BatchValidateMoves", streams: 2, ..UNARY };

/// Positions of seeded games. One move in ten is taken from elsewhere, and illegal.
fn requests() -> Vec<ValidateMoveRequest> {
    let plies: Vec<_> = played_positions(Ruleset::Standard, 1).take(POSITIONS).collect();
    let request = |(index, (position, played)): (usize, &(_, _))| {
        let mut others = plies.iter().cycle().skip(index).map(|(_, other)| uci(Ruleset::Standard, *other));
        let text = match index % 10 {
            9 => others.find(|text| text.len() == 4 && parse_move(position, text).is_err()).unwrap(),
            _ => uci(Ruleset::Standard, *played),
        };
        validation(&fen(position), &text)
    };
    plies.iter().enumerate().map(request).collect()
}

/// One call, and what shakmaty says of its moves.
pub struct Question {
    request: Bytes,
    expected: Vec<ValidateMoveResponse>,
    /// A reply that has been checked, so that the same bytes need not be decoded again.
    known_good: OnceLock<Vec<u8>>,
}

/// Each server needs its own, since they word their replies differently. Size 1 is for `ValidateMove`.
pub fn questions(batch_size: usize) -> Vec<Question> {
    let question = |requests: &[ValidateMoveRequest]| Question {
        request: if batch_size == 1 {
            framed(&requests[0])
        } else {
            framed(&BatchValidateMovesRequest { requests: requests.to_vec() })
        },
        expected: requests.iter().map(|request| rust_peers::validate(request).unwrap()).collect(),
        known_good: OnceLock::new(),
    };
    requests().chunks(batch_size).map(question).collect()
}

pub fn json_questions() -> Vec<Question> {
    let in_json = |(question, request): (Question, ValidateMoveRequest)| Question {
        request: json!({ "fen": request.fen, "move": { "text": request.r#move.unwrap().text } }).to_string().into(),
        ..question
    };
    questions(1).into_iter().zip(requests()).map(in_json).collect()
}

fn from_json(reply: &[u8]) -> ValidateMoveResponse {
    let reply: Value = serde_json::from_slice(reply).unwrap();
    ValidateMoveResponse {
        legal: reply["legal"].as_bool().unwrap(),
        played: reply["played"]["san"].as_str().map(|san| PlayedMove { san: san.to_owned(), ..Default::default() }),
        fen: reply["fen"].as_str().unwrap().to_owned(),
        ..Default::default()
    }
}

pub struct Asker<'a>(pub &'a [Question], pub usize);

impl Caller for Asker<'_> {
    fn request(&mut self) -> Option<Bytes> {
        self.1 = (self.1 + 7919) % self.0.len();
        Some(self.0[self.1].request.clone())
    }

    fn check(&mut self, reply: &[u8]) {
        let Question { expected, known_good, .. } = &self.0[self.1];
        if known_good.get().is_some_and(|good| good == reply) {
            return;
        }
        let response = |result: BatchResult| match result.result {
            Some(batch_result::Result::Response(response)) => response,
            other => panic!("{other:?}"),
        };
        let actual = match expected.len() {
            1 if reply.starts_with(b"{") => vec![from_json(reply)],
            1 => vec![Message::decode(reply).unwrap()],
            _ => BatchValidateMovesResponse::decode(reply).unwrap().results.into_iter().map(response).collect(),
        };
        let gist = |response: &ValidateMoveResponse| {
            (response.legal, response.played.clone().map(|played| played.san), response.fen.clone())
        };
        assert_eq!(actual.iter().map(gist).collect::<Vec<_>>(), expected.iter().map(gist).collect::<Vec<_>>());
        known_good.get_or_init(|| reply.to_vec());
    }
}

/// `unit` is the number of items in a call.
pub fn print(rounds: &Rounds<Measure>, names: &[&str], unit: usize) {
    for (contender, name) in names.iter().enumerate() {
        let median = |figure: fn(&Measure) -> f64| rounds.median(contender, figure);
        let rate = median(|measure| measure.rate) * unit as f64;
        let ratio = rounds.ratio(contender, |measure| measure.rate);
        let latency =
            format!("p50 {:.2} ms, p99 {:.2} ms", median(|measure| measure.p50_ms), median(|measure| measure.p99_ms));
        let latency = if median(|measure| measure.p99_ms) > 0.0 { latency } else { String::new() };
        println!("  {name:<22} {rate:>9.0}/s  {latency:<30} {} is {ratio:.2}x", names[0]);
    }
}

fn race(load: &Load, batch_size: usize, peers: &[&str]) {
    pin(SERVER_CORE);
    let (ours, theirs) =
        (start_server(&mut Server::command(&[])), peers.iter().map(|kind| Peer::start(kind)).collect::<Vec<_>>());
    pin(LOAD_CORE);
    let names = [&["chess-server"], peers].concat();
    let addresses: Vec<_> = [&ours.address].into_iter().chain(theirs.iter().map(|peer| &peer.address)).collect();
    let mut asked: Vec<_> = names.iter().map(|_| questions(batch_size)).collect();
    if let Some(constant) = names.iter().position(|name| *name == "constant") {
        let reply = rust_peers::constant_reply();
        asked[constant].iter_mut().for_each(|question| question.expected = vec![reply.clone()]);
    }
    let rounds = Rounds::run(7, names.len(), |contender| {
        load.serve(addresses[contender], |number| Asker(&asked[contender], number * 77))
    });
    print(&rounds, &names, batch_size);
}

pub fn unary() {
    race(&UNARY, 1, &["stock", "tuned", "constant", "python", "node"]);
}

pub fn batch() {
    race(&BATCH, 1000, &["stock", "tuned"]);
}

pub fn json() {
    pin(SERVER_CORE);
    let ours = start_server(&mut Server::command(&[]));
    let axum = Peer::start("axum");
    pin(LOAD_CORE);
    let contenders = [
        (Content::Json, &ours.address, json_questions()),
        (Content::Grpc, &ours.address, questions(1)),
        (Content::Json, &axum.address, json_questions()),
    ];
    let rounds = Rounds::run(7, contenders.len(), |contender| {
        let (content, address, asked) = &contenders[contender];
        Load { content: *content, ..UNARY }.serve(address, |number| Asker(asked, number * 77))
    });
    print(&rounds, &["JSON", "our gRPC", "axum"], 1);
}

/// With two cores in all, the second server shares one with the load.
pub fn cores() {
    let servers = [BOTH_CORES, SERVER_CORE].map(|cores| {
        pin(cores);
        start_server(&mut Server::command(&[]))
    });
    pin(LOAD_CORE);
    let asked = questions(1000);
    let rounds =
        Rounds::run(9, 2, |contender| BATCH.serve(&servers[contender].address, |number| Asker(&asked, number)));
    print(&rounds, &["two cores", "one core"], 1000);
}
