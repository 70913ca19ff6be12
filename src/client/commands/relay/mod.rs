//! `relay`: keeps stored games in line with a PGN file that is rewritten as they are played.

mod identity;
mod matching;
mod reporting;
mod sending;
mod source;
mod stored;
mod version;

use std::io;
use std::time::{Duration, Instant};

use tokio::time::{MissedTickBehavior, interval, sleep};
use tonic::Status;

use crate::client::arguments::RelayArgs;
use crate::client::failure::{cause, reason};
use crate::client::retry::is_transient;
use crate::client::{Client, Failure, Result, Verdict, labels, lines};
use identity::Identity;
use sending::{Sender, Stop};
use version::Version;

/// A game that has stayed the same for this long is taken to be all that its writer has.
const STILL_TIME: Duration = Duration::from_secs(1);

pub(in crate::client) async fn relay(client: &Client, options: &RelayArgs) -> Result {
    labels::to_set(options.label.clone())?;
    match options.every {
        None => once(client, options).await,
        Some(_) if lines::is_standard_input(&options.file) => {
            Err(Failure::Input("--every: standard input cannot be read again; give a file".to_owned()))
        }
        Some(period) => follow(client, options, period).await,
    }
}

async fn once(client: &Client, options: &RelayArgs) -> Result {
    let mut sender = Sender::new(client, options);
    let mut refused = 0;
    loop {
        let (version, has_stood_still) = read_and_let_settle(options).await?;
        let totals = sender.send(&version, has_stood_still).await.map_err(|stop| match stop {
            Stop::Call(status) => status.into(),
            Stop::Output(failure) => failure,
        })?;
        refused += totals.refused;
        if !totals.is_outdated {
            totals.left_out.values().for_each(|warning| client.out.aside(warning));
            return Ok(if refused == 0 && totals.left_out.is_empty() { Verdict::Yes } else { Verdict::No });
        }
    }
}

/// The file's version, and whether its last game has stood still.
async fn read_and_let_settle(options: &RelayArgs) -> Result<(Version, bool)> {
    let read = || match source::read(&options.file) {
        Ok(bytes) => Ok(Version::of(&bytes, options)),
        Err(error) => Err(lines::unreadable(&options.file, error)),
    };
    let mut version = read()?;
    let mut has_stood_still = true;
    if version.unsafe_game().is_some() && source::may_have_changed_within(&options.file, STILL_TIME) {
        sleep(STILL_TIME).await;
        let earlier = std::mem::replace(&mut version, read()?);
        has_stood_still = earlier.unsafe_game() == version.unsafe_game();
    }
    if version.boards.is_empty() && version.other_text.is_empty() {
        return Err(Failure::Input("there is no game to relay".to_owned()));
    }
    Ok((version, has_stood_still))
}

/// It ends only by a failure that waiting would not mend.
async fn follow(client: &Client, options: &RelayArgs, period: Duration) -> Result {
    let mut sender = Sender::new(client, options);
    let mut ticks = interval(period);
    ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
    let mut stillness = Stillness::default();
    // The bytes that were last sent in full, and whether their last game had stood still by then.
    let mut sent: Option<(Vec<u8>, bool)> = None;
    let mut last_troubles = Vec::new();
    loop {
        ticks.tick().await;
        let is_sent = |bytes: &Vec<u8>| {
            sent.as_ref().is_some_and(|(earlier, was_still)| earlier == bytes && *was_still == stillness.is_reached())
        };
        let troubles = match source::read(&options.file) {
            Ok(bytes) if is_sent(&bytes) => continue,
            Ok(bytes) => {
                let version = Version::of(&bytes, options);
                stillness.observe(&version);
                let has_stood_still = stillness.is_reached();
                let done = sender.send(&version, has_stood_still).await;
                sent = done.as_ref().is_ok_and(|totals| !totals.is_outdated).then_some((bytes, has_stood_still));
                match done {
                    Ok(totals) if totals.is_outdated => {
                        ticks.reset_immediately();
                        continue;
                    }
                    // A file is often read while it is being written, and that is worth no warning.
                    Ok(_) if !has_stood_still => continue,
                    Ok(totals) => totals.left_out.into_values().collect(),
                    Err(Stop::Call(status)) if sender.has_reached_server() && can_wait_out(&status) => {
                        vec![format!("The server did not take every game ({}); trying again.", cause(&status))]
                    }
                    Err(Stop::Call(status)) => return Err(status.into()),
                    Err(Stop::Output(failure)) => return Err(failure),
                }
            }
            Err(error) if sender.has_reached_server() || may_be_readable_soon(&error) => {
                sent = None;
                vec![format!("{}: {error}; trying again", lines::name(&options.file))]
            }
            Err(error) => return Err(lines::unreadable(&options.file, error)),
        };
        if troubles != last_troubles {
            troubles.iter().for_each(|news| client.out.aside(news));
        }
        last_troubles = troubles;
    }
}

/// The file's last game while it is unsafe to send, and since when it has been as it is. The rest of the file is not
/// asked to stand still, since the other boards of a round never do.
#[derive(Default)]
struct Stillness(Option<(Identity, Instant)>);

impl Stillness {
    fn observe(&mut self, version: &Version) {
        if version.unsafe_game() != self.0.as_ref().map(|(game, _)| game) {
            self.0 = version.unsafe_game().map(|game| (game.clone(), Instant::now()));
        }
    }

    fn is_reached(&self) -> bool {
        self.0.as_ref().is_none_or(|(_, since)| since.elapsed() >= STILL_TIME)
    }
}

/// It is asked only once a call has got through, since before that a failure more likely means a wrong address than a
/// restart. A status with no reason comes from a broken connection or from a proxy.
fn can_wait_out(status: &Status) -> bool {
    is_transient(status) || reason(status).is_none_or(|why| why == "DEADLINE_EXCEEDED")
}

/// Whether a file that cannot be read at first may well be readable soon.
fn may_be_readable_soon(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::ResourceBusy)
}
