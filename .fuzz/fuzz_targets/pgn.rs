//! Any bytes give the same reports however they are cut. The first byte is the chunks' size.
#![no_main]

use chess_rules::notation::pgn::Reader;

fn reports(file: &[u8], chunk_bytes: usize) -> String {
    let (mut reader, mut reports) = (Reader::new(), Vec::new());
    for chunk in file.chunks(chunk_bytes) {
        reader.push(chunk);
        reports.extend(std::iter::from_fn(|| reader.next_game()));
    }
    reader.finish();
    reports.extend(std::iter::from_fn(|| reader.next_game()));
    for fault in reports.iter().flat_map(|report| report.warnings.iter().chain(&report.error)) {
        assert!(!fault.message.contains(char::is_control) && !fault.token.contains(char::is_control));
    }
    format!("{reports:?}")
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    if let [size, file @ ..] = data {
        assert_eq!(reports(file, usize::from(size % 32) + 1), reports(file, usize::MAX));
    }
});
