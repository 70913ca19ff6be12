//! Games that are played elsewhere.

mod calls;
mod client;
pub mod corrections;
mod guards;
mod property;
