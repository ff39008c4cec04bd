//! The `kriged` binary.

// It keeps freed pages for a while, and touching fresh ones costs more than filling a Gram matrix.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    kriged::cli::main()
}
