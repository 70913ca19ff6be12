//! Small calls beside helpmate searches that never decide.

use chess_rules::proto::*;

use crate::abuse::Flood;
use crate::load::{Load, framed};
use crate::machine::{peak_mib, start_server};
use crate::rounds::Rounds;
use crate::support::positions::UNDECIDED;
use crate::support::server::Server;
use crate::validation::{Asker, UNARY, questions};

const SEARCHES: usize = 64;

fn deepest() -> FindHelpmateRequest {
    FindHelpmateRequest { fen: UNDECIDED.to_owned(), winner: Color::White.into(), effort: 20_000, ..Default::default() }
}

pub fn searches() {
    let server = start_server(&mut Server::command(&[]));
    let idle = peak_mib(server.pid()).unwrap();
    let started = std::time::Instant::now();
    let verdict = crate::block_on(async { server.rules().find_helpmate(deepest()).await }).unwrap().get_ref().verdict();
    let took = started.elapsed().as_secs_f64();
    let held = peak_mib(server.pid()).unwrap() - idle;
    println!("  one search at the highest effort: {verdict:?} after {took:.1} s, in {held:.0} MiB");

    let asked = questions(1);
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let batch = BatchValidateMovesRequest { requests: vec![crate::support::calls::validation("", "e4"); 500] };
    let rounds = Rounds::run(5, 2, |contender| {
        let _inside = runtime.enter();
        let mut searching = tokio::task::JoinSet::new();
        for mut rules in (0..if contender == 0 { SEARCHES } else { 0 }).map(|_| server.rules()) {
            searching.spawn(async move { rules.find_helpmate(deepest()).await });
        }
        std::thread::sleep(std::time::Duration::from_secs(1));
        let small = Load { connections: 2, streams: 1, seconds: 2.0, ..UNARY };
        let batches = Load { method: "RulesService/BatchValidateMoves", connections: 1, ..small };
        let measure = || {
            [
                small.serve(&server.address, |number| Asker(&asked, number)),
                batches.serve(&server.address, |_| Flood(framed(&batch))),
            ]
        };
        let measured = std::thread::scope(|scope| scope.spawn(measure).join().unwrap());
        assert!(std::iter::from_fn(|| searching.try_join_next()).all(|ended| ended.unwrap().is_ok()));
        measured
    });
    for (kind, name) in ["ValidateMove", "a batch of 500"].into_iter().enumerate() {
        let [busy, calm] = [0, 1].map(|contender| rounds.median(contender, |measures| measures[kind].p99_ms));
        println!("  {name:<14} p99 {busy:.2} ms beside {SEARCHES} of them, and {calm:.2} ms alone");
    }
    println!("  the server's peak: {:.0} MiB", peak_mib(server.pid()).unwrap());
}
