//! Any bytes give the same reports however they are cut, and their trees can be written and read again.
//! The first byte is the chunks' size.
#![no_main]

use chess_rules::notation::pgn::{Reader, Report, write_tree};

fn reports(file: &[u8], chunk_bytes: usize) -> Vec<Report> {
    let mut reader = Reader::new().with_trees();
    let mut reports = Vec::new();
    for chunk in file.chunks(chunk_bytes) {
        reader.push(chunk);
        reports.extend(std::iter::from_fn(|| reader.next_game()));
    }
    reader.finish();
    reports.extend(std::iter::from_fn(|| reader.next_game()));
    for fault in reports.iter().flat_map(|report| report.warnings.iter().chain(&report.error)) {
        assert!(!fault.message.contains(char::is_control) && !fault.token.contains(char::is_control));
    }
    reports
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [size, file @ ..] = data {
        let whole = reports(file, usize::MAX);
        assert_eq!(format!("{:?}", reports(file, usize::from(size % 32) + 1)), format!("{whole:?}"));
        for game in &whole {
            let Some(tree) = &game.tree else { continue };
            let Ok(written) = write_tree(game.tags.iter(), tree, game.result) else { continue };
            let [again] = &reports(written.as_bytes(), usize::MAX)[..] else { panic!("{written}") };
            assert_eq!((&again.error, &again.moves), (&None, &game.moves), "{written}");
            assert_eq!(again.tree.as_ref().map(|tree| tree.nodes().len()), Some(tree.nodes().len()), "{written}");
        }
    }
});
