//! A seeded simulation of the engine on both clouds. `docs/evidence.md` says what it does and does not show.
//!
//! Everything runs on one thread and on simulated time, and the seed decides how long each call takes
//! and what befalls it, so a seed repeats exactly. `MOUNTLINK_SEEDS=FIRST..END` chooses the seeds.

mod checker;
mod dice;
mod ledger;
mod life;
mod memory;
mod picture;
mod plant;
mod rival;
mod setup;
mod stage;
mod story;
#[cfg(feature = "cli")]
mod wire;

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;

use self::checker::Breach;
use self::memory::Memory;
use self::plant::{Plant, Planted};
use self::stage::{Line, When};
use self::story::{NetworkPath, Story, Telling, tell};
use crate::engine::{Provider, Run};

/// How many broken seeds have their whole story printed.
const MOST_TRACED: usize = 3;

struct InMemory(Option<Plant>);

impl NetworkPath for InMemory {
    fn provider(&self, line: Line, run: Run) -> impl Provider {
        let setup = line.stage().setup;
        Memory {
            run,
            setup,
            line,
            planted: Rc::new(RefCell::new(Planted::new(self.0))),
        }
    }
}

fn in_memory(seed: u64, telling: Telling) -> Story {
    tell(&InMemory(None), seed, telling)
}

/// `usual`, three times as many with `MOUNTLINK_FULL`, or those that `MOUNTLINK_SEEDS` gives.
fn seeds_or(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("MOUNTLINK_SEEDS") else {
        let is_full = std::env::var_os("MOUNTLINK_FULL").is_some();
        return 0..usual.end * if is_full { 3 } else { 1 };
    };
    let (first, end) = text
        .split_once("..")
        .expect("MOUNTLINK_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Fails if any seed breaks a promise. Returns how often each thing happened.
fn hold_to_promises(
    seeds: impl IntoIterator<Item = u64>,
    tell: impl Fn(u64, Telling) -> Story,
) -> BTreeMap<&'static str, usize> {
    let (mut totals, mut broken) = (BTreeMap::new(), Vec::new());
    for seed in seeds {
        let story = tell(seed, Telling::default());
        if !story.breaches.is_empty() {
            if broken.len() < MOST_TRACED {
                println!(
                    "{}",
                    tell(
                        seed,
                        Telling {
                            traced: true,
                            ..Telling::default()
                        }
                    )
                    .trace
                    .join("\n")
                );
            }
            println!("seed {seed} breaks a promise: {:?}", story.breaches);
            broken.push(seed);
        }
        for (what, count) in story.counts {
            *totals.entry(what).or_insert(0) += count;
        }
    }
    println!("{totals:#?}");
    assert!(broken.is_empty(), "these seeds break a promise: {broken:?}");
    totals
}

#[test]
fn the_promises_hold_in_memory() {
    let seeds = seeds_or(0..200);
    let totals = hold_to_promises(seeds.clone(), in_memory);
    if seeds.count() >= 200 {
        let troubles = [
            "cut",
            "hang",
            "error",
            "throttled",
            "stale",
            "out of time",
            "reads that were behind",
        ];
        let races = [
            "rival",
            "lists reverted at once",
            "lost if-match",
            "released",
            "contested",
        ];
        for what in troubles.into_iter().chain(races) {
            assert!(totals.contains_key(what), "no seed had: {what}");
        }
    }
}

fn with_teardown(telling: Telling) -> Telling {
    Telling {
        has_teardown: true,
        ..telling
    }
}

#[test]
fn the_promises_hold_through_a_teardown_and_a_rebuild() {
    let seeds = seeds_or(0..200);
    let totals = hold_to_promises(seeds.clone(), |seed, telling| {
        in_memory(seed, with_teardown(telling))
    });
    if seeds.count() >= 200 {
        for what in [
            "automatic removals",
            "groups given back",
            "kept for a live cluster",
        ] {
            assert!(totals.contains_key(what), "no seed had: {what}");
        }
    }
}

fn in_disguise(telling: Telling) -> Telling {
    Telling {
        is_disguised: true,
        ..with_teardown(telling)
    }
}

#[test]
fn a_live_cluster_that_its_service_does_not_show_keeps_its_groups() {
    let disguised = |seed, telling| in_memory(seed, in_disguise(telling));
    assert!(hold_to_promises(seeds_or(0..100), disguised)["kept in doubt"] > 0);
}

/// Each of these limits is in `docs/reference/promises.md`, and takes hundreds of thousands of seeds to meet.
#[test]
fn the_rarest_races_end_within_the_stated_limits() {
    for (seed, limit) in [
        (80_181, "removals taken for the run's own overwrite"),
        (150_013, "released groups left attached by a late list"),
        (173_296, "released groups left attached by a late list"),
        (277_641, "overwritten groups that the run had seen removed"),
        (
            686_346,
            "overwritten groups that the run's last read still showed",
        ),
    ] {
        assert!(
            hold_to_promises([seed], in_memory).contains_key(limit),
            "seed {seed} no longer has: {limit}"
        );
    }
}

/// The same for a teardown, where each takes hundreds of seeds or more.
#[test]
fn the_rarest_races_of_a_teardown_end_within_the_stated_limits() {
    for (seed, limit) in [
        (223, "groups recorded just as a teardown detached them"),
        (166, "released groups left attached by a late list"),
        (13_110, "groups released just as another owner came"),
        (86_331, "groups given back on an old read of the cluster"),
    ] {
        let totals = hold_to_promises([seed], |seed, telling| {
            in_memory(seed, with_teardown(telling))
        });
        assert!(
            totals.contains_key(limit),
            "seed {seed} no longer has: {limit}"
        );
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_promises_hold_on_the_wire() {
    let oci = wire::OciWire::new();
    let on_the_wire = |seed, telling| {
        if setup::Setup::of(seed).is_aws() {
            tell(&wire::AwsWire, seed, telling)
        } else {
            tell(&oci, seed, telling)
        }
    };
    assert!(hold_to_promises(seeds_or(0..50), on_the_wire)["writes"] > 0);
    let torn_down = |seed, telling| on_the_wire(seed, with_teardown(telling));
    assert!(hold_to_promises(seeds_or(0..15), torn_down)["automatic removals"] > 0);
    let disguised = |seed, telling| on_the_wire(seed, in_disguise(telling));
    assert!(hold_to_promises(seeds_or(0..12), disguised)["kept in doubt"] > 0);
}

#[test]
fn a_seed_repeats_exactly() {
    let trace = |seed| {
        in_memory(
            seed,
            Telling {
                traced: true,
                ..Telling::default()
            },
        )
        .trace
    };
    for seed in 0..12 {
        assert_eq!(trace(seed), trace(seed));
        assert_ne!(trace(seed), trace(seed + 3));
    }
}

#[test]
fn a_run_that_is_cut_at_any_call_is_finished_by_the_next() {
    for (seed, when) in (0..6).flat_map(|seed| [(seed, When::Before), (seed, When::After)]) {
        let stories = (0..).map(|call| {
            in_memory(
                seed,
                Telling {
                    cut_at: Some((call, when)),
                    traced: true,
                    ..Telling::default()
                },
            )
        });
        let cut: Vec<Story> = stories
            .take_while(|story| story.counts.contains_key("cut"))
            .collect();
        assert!(cut.len() >= 8);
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
fn each_kind_of_breach_has_a_planted_fault_that_trips_it() {
    for breach in Breach::ALL {
        assert!(
            Plant::ALL.iter().any(|(_, expected)| expected == breach),
            "nothing is planted for {breach:?}"
        );
    }
    for (plant, breach) in Plant::ALL {
        let trips = |seed: &u64| {
            let telling = Telling {
                has_teardown: plant.needs_teardown(),
                is_disguised: plant == Plant::OverlooksWhatIsAdmitted,
                ..Telling::default()
            };
            let story = tell(&InMemory(Some(plant)), *seed, telling);
            story.breaches.iter().any(|(found, _)| *found == breach)
        };
        // One seed in ten thousand has that race, so the search for it starts at one that is known.
        let first = if plant == Plant::MissesItsOverwrite {
            11_760
        } else {
            0
        };
        let caught = (first..first + 50_000).find(trips);
        println!("{plant:?} is caught by seed {caught:?}");
        assert!(caught.is_some(), "{plant:?} was not caught as {breach:?}");
    }
}
