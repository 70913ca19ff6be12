pub mod engine;
pub mod notation;
mod text;
