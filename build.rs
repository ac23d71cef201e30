//! Links the packaged Lambda function with its busiest code in one place.
//!
//! Only `infra/aws/function-profile.toml` asks for that, since not every linker reads such a script.

use std::env;

fn main() {
    println!("cargo::rerun-if-env-changed=MOUNTLINK_USE_LAYOUT");
    if env::var_os("MOUNTLINK_USE_LAYOUT").is_some() {
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/infra/aws/function-layout.ld");
        println!("cargo::rerun-if-changed={script}");
        println!("cargo::rustc-link-arg-bin=mountlink-lambda=-Wl,-T,{script}");
    }
}
