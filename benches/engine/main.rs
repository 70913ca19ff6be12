//! The engine beside its peers, in process: criterion's figures, then the ratios of interleaved rounds.

mod helpmates;
mod perft;
mod pgn;
#[allow(dead_code)]
#[path = "../../tests/support/positions.rs"]
mod positions;
#[path = "../rounds/mod.rs"]
mod rounds;
mod validation;
mod variants;

use std::hint::black_box;
use std::time::{Duration, Instant};

use criterion::{Criterion, Throughput};
use rounds::Rounds;

type Contender = (&'static str, Box<dyn Fn() -> u64>);

/// Every contender does the same work, and must give the same checksum of its answers.
struct Race {
    name: String,
    items: u64,
    contenders: Vec<Contender>,
}

fn main() {
    // Any file that the user names is found from the project's root.
    std::env::set_current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/..")).unwrap();
    let mut races: Vec<Race> = [validation::race()]
        .into_iter()
        .chain(perft::races())
        .chain([pgn::race()])
        .chain(variants::races())
        .chain(helpmates::races())
        .collect();
    // Criterion takes the same word as its filter.
    let wanted = std::env::args().skip(1).find(|word| !word.starts_with('-')).unwrap_or_default();
    races.retain(|race| race.name.contains(&wanted));
    let warm_up = Duration::from_millis(200);
    let measuring = Duration::from_millis(1500);
    let mut criterion =
        Criterion::default().sample_size(10).warm_up_time(warm_up).measurement_time(measuring).configure_from_args();
    for race in &races {
        let mut group = criterion.benchmark_group(&race.name);
        group.throughput(Throughput::Elements(race.items));
        for (name, work) in &race.contenders {
            assert_eq!(work(), race.contenders[0].1(), "{}: {name} answers differently", race.name);
            group.bench_function(*name, |bencher| bencher.iter(work));
        }
    }
    for race in &races {
        let rounds = Rounds::run(41, race.contenders.len(), |contender| {
            let started = Instant::now();
            black_box(race.contenders[contender].1());
            race.items as f64 / started.elapsed().as_secs_f64()
        });
        println!("{}", race.name);
        for (contender, (name, _)) in race.contenders.iter().enumerate() {
            let each = 1e9 / rounds.median(contender, |rate| *rate);
            let ratio = rounds.ratio(contender, |rate| *rate);
            println!("  {name:<12} {each:>9.2} ns each; we are {ratio:.2}x as fast");
        }
    }
}
