//! A seeded simulation of the real handlers on both clouds. `docs/evidence.md` says what it does and does not show.
//!
//! Everything runs on one thread and on virtual time, and the seed decides which call goes next and what befalls it, so
//! a seed repeats exactly. `MOUNTLINK_SEEDS=FIRST..END` chooses the seeds.

mod checker;
mod plant;
mod setup;
mod story;
mod wire;

use std::ops::Range;

use self::plant::Plant;
use self::story::{Rig, Story, Twist};
pub use self::wire::Wire;

/// SplitMix64, so that a seed means the same whatever the dependencies' versions.
pub struct Dice(u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }

    pub fn chance(&mut self, percent: usize) -> bool {
        self.below(100) < percent
    }
}

fn seeds() -> Range<u64> {
    let text = std::env::var("MOUNTLINK_SEEDS").unwrap_or("0..300".to_owned());
    let (first, end) = text
        .split_once("..")
        .expect("MOUNTLINK_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

fn tell(rig: &Rig, seed: u64, twist: Twist) -> Story {
    crate::runtime()
        .unwrap()
        .block_on(story::tell(rig, seed, twist))
}

#[test]
fn the_promises_hold_under_faults() {
    let (rig, mut totals) = (Rig::new(), std::collections::BTreeMap::new());
    let mut broken = Vec::new();
    for seed in seeds() {
        let story = tell(&rig, seed, Twist::default());
        if !story.breaches.is_empty() {
            println!(
                "{}\nseed {seed} breaks a promise: {:?}",
                story.trace.join("\n"),
                story.breaches
            );
            broken.push(seed);
        }
        story
            .counts
            .into_iter()
            .for_each(|(what, count)| *totals.entry(what).or_insert(0) += count);
    }
    println!("seeds {:?}: {totals:#?}", seeds());
    assert!(broken.is_empty(), "these seeds break a promise: {broken:?}");
    if seeds().count() >= 300 {
        for what in [
            "cut before",
            "cut after",
            "throttled",
            "error before",
            "error after",
            "stale read",
            "rival",
            "release",
            "contested",
            "lost if-match",
        ] {
            assert!(totals.contains_key(what), "no seed had: {what}");
        }
    }
}

/// Rare orders of calls, from a run of many seeds.
#[test]
fn the_promises_hold_in_the_hardest_known_seeds() {
    let rig = Rig::new();
    for seed in [1020, 6574, 17175, 20077, 56910, 79630] {
        assert_eq!(
            tell(&rig, seed, Twist::default()).breaches,
            [""; 0],
            "seed {seed}"
        );
    }
}

#[test]
fn a_seed_repeats_exactly() {
    let (first, second) = (Rig::new(), Rig::new());
    for seed in 0..12 {
        assert_eq!(
            tell(&first, seed, Twist::default()).trace,
            tell(&second, seed, Twist::default()).trace
        );
    }
}

#[test]
fn a_run_that_is_cut_at_any_call_is_finished_by_the_next() {
    let rig = Rig::new();
    for (seed, after) in (0..6).flat_map(|seed| [(seed, false), (seed, true)]) {
        let stories = (0..).map(|call| {
            tell(
                &rig,
                seed,
                Twist {
                    plant: None,
                    cut_at: Some((call, after)),
                },
            )
        });
        let cut: Vec<Story> = stories
            .take_while(|story| story.counts.keys().any(|what| what.starts_with("cut")))
            .collect();
        assert!(cut.len() >= 10);
        for story in cut {
            assert!(
                story.breaches.is_empty(),
                "{}\n{:#?}",
                story.trace.join("\n"),
                story.breaches
            );
        }
    }
}

#[test]
fn each_planted_fault_is_caught_for_the_right_reason() {
    let rig = Rig::new();
    for (plant, breach) in Plant::ALL {
        let caught = (0..3000).filter(|seed| plant.suits(*seed)).find(|seed| {
            tell(
                &rig,
                *seed,
                Twist {
                    plant: Some(plant),
                    cut_at: None,
                },
            )
            .breaches
            .iter()
            .any(|text| text.starts_with(breach))
        });
        println!("{plant:?} is caught by seed {caught:?}");
        assert!(caught.is_some(), "{plant:?} was not caught as {breach:?}");
    }
}
