//! Chess rules that say why a move is illegal, as a library and as a gRPC service.
//!
//! | Cargo feature | Gives |
//! | --- | --- |
//! | none | [`engine`], [`notation`], [`clock`] and [`picture`] |
//! | `openings` | `openings`: their names |
//! | `proto` | `proto`: the messages and gRPC stubs |
//! | `server` (default) | `server`: both services for any tonic server, and the `chess-server` program |
//! | `cli` (default) | the `chess-client` program |
//!
//! ```
//! use chess_rules::engine::{Position, Reason, Ruleset};
//! use chess_rules::notation::parse_move;
//!
//! let refusal = parse_move(&Position::initial(Ruleset::Standard), "Bc4").unwrap_err();
//! assert_eq!(refusal.reason, Reason::PathBlocked);
//! println!("{refusal}");
//! ```

pub mod clock;
pub mod engine;
pub mod notation;
pub mod picture;
mod text;

#[cfg(feature = "openings")]
pub mod openings;

#[cfg(feature = "proto")]
pub mod proto;

// Public only for the sake of the `chess-client` program, whose command line is the promise.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod client;

#[cfg(feature = "server")]
mod games;
#[cfg(feature = "server")]
mod limits;
#[cfg(feature = "server")]
mod packed;
#[cfg(feature = "server")]
mod rpc;
#[cfg(feature = "server")]
pub mod server;
#[cfg(feature = "server")]
mod store;
#[cfg(feature = "server")]
mod telemetry;
#[cfg(feature = "server")]
mod tls;
