//! The function on AWS Lambda.

fn main() -> std::process::ExitCode {
    mountlink::lambda_main()
}
