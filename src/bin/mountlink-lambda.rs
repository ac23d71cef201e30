//! The function on AWS Lambda.

/// The SDK makes thousands of small allocations for each event.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    mountlink::lambda_main()
}
