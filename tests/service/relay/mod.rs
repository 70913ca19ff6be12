//! Games that are played elsewhere.

mod calls;
mod client;
mod corrections;
mod property;
