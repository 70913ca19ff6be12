//! A chess clock, as a value that is handed the time. It reads no clock of its own and never waits.
//!
//! A moment is the [`Duration`](std::time::Duration) since any epoch that you keep to. Everything is kept to the
//! millisecond.
//!
//! ```
//! use std::time::Duration;
//!
//! use chess_rules::clock::{Clock, Stage, TimeControl};
//! use chess_rules::engine::Color;
//!
//! let seconds = Duration::from_secs;
//! let blitz = TimeControl::staged([Stage::new(seconds(300)).with_increment(seconds(3))], [])?;
//! let mut clock = Clock::start(blitz, Color::White, 0, seconds(1000));
//! clock.press(seconds(1010), Duration::ZERO)?;
//! assert_eq!(clock.left(Color::White), seconds(293));
//! assert_eq!(clock.deadline(), Some(seconds(1310)));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod control;
mod state;

pub use control::{ControlError, Stage, TimeControl};
pub use state::{Clock, ClockError};

#[cfg(feature = "server")]
pub(crate) use state::{Charge, Readings};
