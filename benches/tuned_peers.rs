//! The Rust peers with mimalloc, which chess-server has too. The service's benchmarks start it.

#[path = "peers/rust.rs"]
mod rust;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    if let [_, _, kind, address] = &std::env::args().collect::<Vec<_>>()[..] {
        rust::serve(kind, address);
    }
}
