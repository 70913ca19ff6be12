//! No bytes make the unpacker panic or run away, and whatever it gives can be packed again without a change.
//! The first byte is the length of the part that is not compressed, in units of eight bytes.
#![no_main]

// The module is private to the server, and depends on nothing else of it.
#[path = "../../src/packed/mod.rs"]
#[allow(dead_code, unused_imports, reason = "the store uses more of it")]
mod packed;

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let _ = packed::unpack(data, |_| {});

    // Random bytes never get past the checksum, so they are also tried with a true one.
    let Some((noise, streams)) =
        data.split_first().and_then(|(units, rest)| rest.split_at_checked(8 * usize::from(*units)))
    else {
        return;
    };
    let segment = packed::streams::seal(noise, streams, streams.len() % 2 == 0).unwrap();
    let mut revisions = Vec::new();
    if packed::unpack(&segment, |revision| revisions.push(revision.whole())).is_ok()
        && let Some(again) = packed::pack(&revisions)
    {
        let mut expected = revisions.into_iter();
        packed::unpack(&again, |revision| assert_eq!(Some(revision.whole()), expected.next())).unwrap();
    }
});
