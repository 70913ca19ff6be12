//! Games that are played elsewhere.

mod calls;
mod client;
pub mod corrections;
mod guards;
mod identity;
mod overtaking;
mod property;
mod rounds;
mod source;
