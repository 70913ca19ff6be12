//! Seeded games and positions.

use chess_rules::engine::{Move, Position, Ruleset};
use chess_rules::notation::parse_fen;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

pub const RULESETS: [Ruleset; 10] = [
    Ruleset::Standard,
    Ruleset::Chess960,
    Ruleset::KingCapture,
    Ruleset::Crazyhouse,
    Ruleset::Atomic,
    Ruleset::Antichess,
    Ruleset::Horde,
    Ruleset::ThreeCheck,
    Ruleset::KingOfTheHill,
    Ruleset::RacingKings,
];
pub const KIWIPETE: &str = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1";

/// No search decides whether White can mate here, so it takes all the effort that it is given.
#[allow(dead_code, reason = "only the service's tests and benchmarks use it")]
pub const UNDECIDED: &str = "1B1B1B1B/1pBpBpBp/1P1P1P1P/8/2b1b3/3b4/k7/7K w";

pub fn seeded(seed: u64) -> StdRng {
    StdRng::seed_from_u64(seed)
}

/// Up to `plies` random moves, and where they start. The rare kinds of move are favoured.
pub fn random_game(ruleset: Ruleset, plies: usize, rng: &mut StdRng) -> (Position, Vec<Move>) {
    let initial = match ruleset {
        Ruleset::Chess960 => Position::chess960(rng.random_range(0..960)).unwrap(),
        _ => Position::initial(ruleset),
    };
    let mut position = initial;
    let mut moves = Vec::new();
    while moves.len() < plies {
        let legal = position.legal_moves();
        let weight = |legal: &Move| if legal.castling().is_some() || legal.is_en_passant() { 12 } else { 1 };
        let Ok(&chosen) = legal.choose_weighted(rng, weight) else { break };
        position.play(chosen);
        moves.push(chosen);
    }
    (initial, moves)
}

/// Positions of random games, each with the move that was played in it.
pub fn played_positions(ruleset: Ruleset, seed: u64) -> impl Iterator<Item = (Position, Move)> {
    let mut rng = seeded(seed);
    std::iter::repeat_with(move || random_game(ruleset, 120, &mut rng)).flat_map(|(mut position, moves)| {
        moves.into_iter().map(move |played| {
            let before = position;
            position.play(played);
            (before, played)
        })
    })
}

/// FEN's first field, from rank 8 down. `1` is an empty square.
pub fn placement(rows: &[[char; 8]; 8]) -> String {
    let row = |cells: &[char; 8]| {
        let runs = cells.chunk_by(|left, right| *left == '1' && *right == '1');
        runs.map(|run| if run[0] == '1' { run.len().to_string() } else { run[0].to_string() }).collect::<String>()
    };
    rows.iter().map(row).collect::<Vec<_>>().join("/")
}

/// Pieces strewn about, with kings, rooks and pawns often placed for castling and en passant.
pub fn strewn_position(ruleset: Ruleset, rng: &mut StdRng) -> Position {
    loop {
        let mut rows = [['1'; 8]; 8];
        for _ in 0..rng.random_range(0..20) {
            rows[rng.random_range(0..8)][rng.random_range(0..8)] = *b"PPNBRQppnbrq".choose(rng).unwrap() as char;
        }
        let is_white = rng.random_bool(0.5);
        let file = rng.random_range(0..8);
        let mut passed = "-".to_owned();
        if rng.random_bool(0.4) {
            let (row, behind, victim, captor) = if is_white { (3, [1, 2], 'p', 'P') } else { (4, [5, 6], 'P', 'p') };
            rows[row][file] = victim;
            rows[row][file ^ 1] = captor;
            behind.iter().for_each(|row| rows[*row][file] = '1');
            passed = format!("{}{}", (b'a' + file as u8) as char, if is_white { 6 } else { 3 });
        }
        for (home, king, rook) in [(0, 'k', 'r'), (7, 'K', 'R')] {
            let place = |rng: &mut StdRng, usual: usize| {
                if ruleset == Ruleset::Chess960 { rng.random_range(0..8) } else { usual }
            };
            if rng.random_bool(0.5) {
                for (usual, piece) in [(0, rook), (7, rook), (4, king)] {
                    rows[home][place(rng, usual)] = piece;
                }
            } else {
                rows[rng.random_range(0..8)][rng.random_range(0..8)] = king;
            }
        }
        let mut extras = String::new();
        let mut checks = String::new();
        let remove = |rows: &mut [[char; 8]; 8], letters: &str| {
            rows.as_flattened_mut().iter_mut().filter(|cell| letters.contains(**cell)).for_each(|cell| *cell = '1');
        };
        match ruleset {
            Ruleset::Crazyhouse => {
                extras = format!("[{}]", "PNBRQpnbrq".chars().filter(|_| rng.random_bool(0.2)).collect::<String>())
            }
            Ruleset::ThreeCheck => checks = format!("{}+{} ", rng.random_range(1..4), rng.random_range(1..4)),
            Ruleset::Horde => {
                remove(&mut rows, "K");
                rows[7][file] = 'P';
            }
            Ruleset::RacingKings => remove(&mut rows, "Pp"),
            Ruleset::Antichess => rows[rng.random_range(0..8)][rng.random_range(0..8)] = 'K',
            _ => {}
        }
        let placement = placement(&rows) + &extras;
        if let Ok(position) =
            parse_fen(ruleset, &format!("{placement} {} KQkq {passed} {checks}0 1", if is_white { 'w' } else { 'b' }))
        {
            return position;
        }
    }
}

/// Half from games and half strewn.
pub fn mixed_positions(ruleset: Ruleset, count: usize) -> impl Iterator<Item = Position> {
    let mut rng = seeded(2);
    let played = played_positions(ruleset, 1).step_by(3).map(|(position, _)| position).take(count / 2);
    played.chain(std::iter::repeat_with(move || strewn_position(ruleset, &mut rng)).take(count / 2))
}

pub fn perft(position: &Position, depth: u32) -> u64 {
    if depth == 1 {
        return position.count_legal_moves() as u64;
    }
    let mut nodes = 0;
    position.for_each_legal_move(|legal| {
        let mut after = *position;
        after.play(legal);
        nodes += perft(&after, depth - 1);
    });
    nodes
}

/// Standard games of up to 80 plies, in export format.
pub fn random_pgn(games: usize) -> String {
    let mut rng = seeded(1);
    let tags = [("Event", "Rated blitz game"), ("White", "Home"), ("Black", "Away"), ("TimeControl", "300+0")];
    let games = (0..games).map(|_| random_game(Ruleset::Standard, 80, &mut rng));
    games.map(|(initial, moves)| chess_rules::notation::pgn::write_game(tags, &initial, &moves, None)).collect()
}
