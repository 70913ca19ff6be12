//! `refusals`: the calls that would have changed a game and ended in an error, one a line.

use prost_types::Timestamp;

use crate::client::{Client, Result, Verdict, clocks, wording};
use crate::proto::{Color, ListRefusalsRequest, ListRefusalsResponse, Refusal};

pub(in crate::client) async fn print(client: &Client, game_id: String) -> Result {
    let record = client.server.games().list_refusals(ListRefusalsRequest { game_id }).await?.into_inner();
    client.out.response(&record, || record.refusals.iter().map(line).collect::<Vec<_>>().join("\n"))?;
    tell_of_omitted(client, &record);
    Ok(Verdict::Yes)
}

pub(super) fn tell_of_omitted(client: &Client, record: &ListRefusalsResponse) {
    if record.omitted > 0 {
        client.out.aside(&format!("The record leaves out {}.", wording::counted(record.omitted as u64, "refusal")));
    }
}

/// In the columns of `log`, with a dash in place of a revision.
pub(super) fn line(refusal: &Refusal) -> String {
    let side = Some(refusal.player()).filter(|side| *side != Color::Unspecified).map(wording::side);
    let is_plain_move = refusal.method == "Move" && !refusal.attempt.is_empty();
    let method = Some(refusal.method.as_str()).filter(|_| !is_plain_move);
    let attempt = Some(refusal.attempt.as_str()).filter(|attempt| !attempt.is_empty());
    let asked = [side, method, attempt].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let late = refusal.late.map(|late| format!(", {} late", clocks::seconds(late))).unwrap_or_default();
    let what = format!("refused {asked}: {}{late}", refusal.reason);
    let caller = if refusal.caller.is_empty() { "-" } else { &refusal.caller };
    let columns = columns("-", refusal.time, &what, (caller, &refusal.subject), &refusal.trace_id);
    format!("{columns}  on {}: {}", refusal.server, refusal.message)
}

/// One line of `log`. `author` is the caller and the subject.
pub(super) fn columns(
    revision: &str,
    time: Option<Timestamp>,
    what: &str,
    author: (&str, &str),
    trace_id: &str,
) -> String {
    let (caller, subject) = author;
    let subject = if subject.is_empty() { String::new() } else { format!(" ({subject})") };
    format!("{revision:>3}  {}  {what:<20}  {caller}{subject}  {trace_id}", wording::exact_time(time))
}
