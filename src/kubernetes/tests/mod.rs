//! The tests of this folder, a file for each thing that is read.

mod files;
mod nodes;
mod pasted;
mod pods;
mod secrets;
mod volumes;

use crate::support::input;

fn parse<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    input::yaml(yaml).unwrap()
}
