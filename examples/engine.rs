//! The engine alone, with no server: `cargo run --example engine --no-default-features`.

use chess_rules::engine::{Game, Position, Ruleset};
use chess_rules::notation::{fen, parse_move, san};

fn main() {
    let mut game = Game::new(Position::initial(Ruleset::Standard));
    for text in ["f2f3", "e7-e5", "Bc4", "g4", "qh4"] {
        match parse_move(game.position(), text) {
            Ok(legal) => {
                println!("{text}: {}", san(game.position(), legal));
                game.play(legal);
            }
            Err(refusal) => println!("{text}: {:?}. {refusal}", refusal.reason),
        }
    }
    println!("{}", fen(game.position()));
    if let Some(outcome) = game.outcome() {
        println!("{:?} by {:?}", outcome.result, outcome.ending);
    }
}
