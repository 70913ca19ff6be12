//! Games that are played elsewhere.

mod calls;
mod client;
pub mod corrections;
mod guards;
mod identity;
mod property;
mod rounds;
mod source;
