//! What all the actors of one story share: the world, and the weather that befalls their calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use jiff::Timestamp;

use super::checker::{Checker, Write};
use super::dice::Dice;
use super::ledger::Moment;
use super::life::Phase;
use super::picture::Picture;
use super::rival;
use super::setup::Setup;
use crate::support::clock::Clock;

#[derive(Clone, Copy, Debug, Default)]
pub struct Weather {
    /// The chance of trouble at each call, in percent.
    pub storm: usize,
    /// The chance that a call is slow to arrive, in percent.
    pub stalls: usize,
    /// How far every read of an AWS interface is behind.
    pub lag: Duration,
    /// Whether the rival undoes each new list in the instant in which it is written.
    pub reverter: bool,
    /// Cuts the run off at this call of the story.
    pub cut_at: Option<(usize, When)>,
}

/// Before or after a call takes effect.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    Before,
    After,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    /// The process dies.
    Cut(When),
    Hang(When),
    Error(When),
    Throttled,
    /// A read shows a state that is up to a second older than the last.
    Stale,
}

impl Trouble {
    /// As often as each is to happen.
    const ALL: [Self; 12] = [
        Self::Cut(When::Before),
        Self::Cut(When::After),
        Self::Hang(When::Before),
        Self::Hang(When::After),
        Self::Error(When::Before),
        Self::Error(When::After),
        Self::Error(When::After),
        Self::Throttled,
        Self::Throttled,
        Self::Stale,
        Self::Stale,
        Self::Stale,
    ];

    fn name(self) -> &'static str {
        match self {
            Self::Cut(_) => "cut",
            Self::Hang(_) => "hang",
            Self::Error(_) => "error",
            Self::Throttled => "throttled",
            Self::Stale => "stale",
        }
    }
}

/// By the name of a call, in memory or on the wire.
pub fn is_read(name: &str) -> bool {
    let verb = name.rsplit(':').next().unwrap_or_default();
    ["Describe", "List", "Get"]
        .iter()
        .any(|start| verb.starts_with(start))
}

/// What a caller is told in place of an answer.
pub enum Refusal {
    Throttled,
    Failed,
}

/// A call that has reached the cloud.
pub struct Call {
    actor: usize,
    sent: Timestamp,
    age: Duration,
    is_answered: bool,
}

pub struct Stage {
    pub setup: Setup,
    pub weather: Weather,
    pub checker: Checker,
    pub dice: Dice,
    pub clock: Clock,
    pub dead: BTreeSet<usize>,
    pub counts: BTreeMap<&'static str, usize>,
    /// Every call and every state, if they are wanted.
    pub trace: Option<Vec<String>>,
}

impl Stage {
    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn total(&self, what: &str) -> usize {
        self.counts.get(what).copied().unwrap_or(0)
    }

    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if let Some(trace) = &mut self.trace {
            trace.push(format!(
                "{:8.3} {}",
                self.clock.now().as_duration().as_secs_f64(),
                line()
            ));
        }
    }

    /// The moment that a read shows.
    pub fn moment_for(&self, call: &Call, reads_endpoints: bool) -> Moment {
        let lag = if reads_endpoints {
            self.weather.lag
        } else {
            Duration::ZERO
        };
        self.checker.moment_at(self.clock.now() - call.age - lag)
    }

    /// The phase of `prod` that a read shows.
    pub fn phase_for(&self, call: &Call) -> Phase {
        self.checker.lifeline.at(self.clock.now() - call.age)
    }

    pub fn showed_cluster(&mut self, call: &Call) {
        if call.is_answered {
            self.checker.read_cluster(call.actor, self.phase_for(call));
        }
    }

    pub fn showed(&mut self, call: &Call, endpoint: &str, moment: Moment) {
        if !call.is_answered {
            return;
        }
        if self.checker.picture(moment).endpoints[endpoint]
            != self.checker.now().endpoints[endpoint]
        {
            self.count("reads that were behind");
        }
        self.note(|| format!("    {endpoint} as at moment {moment}"));
        self.checker
            .read(call.actor, endpoint, moment, self.clock.now());
    }

    /// Makes `after` the state of the world, as the effect of a call.
    pub fn commit(&mut self, call: &Call, endpoint: Option<&str>, has_list: bool, after: Picture) {
        let Call {
            actor,
            sent,
            is_answered,
            ..
        } = *call;
        let write = Write {
            actor,
            sent,
            endpoint: endpoint.map(str::to_owned),
            has_list,
            is_answered,
        };
        self.count("writes");
        self.note_state("mountlink", &after);
        self.checker.we_wrote(&write, after, self.clock.now());
        if let Some(endpoint) = endpoint.filter(|_| has_list && self.weather.reverter) {
            self.count("lists reverted at once");
            self.rival_changes(|picture, _| rival::apply(picture, endpoint));
        }
    }

    pub fn rival_changes(&mut self, change: impl FnOnce(&mut Picture, &mut Dice)) {
        let mut after = self.checker.now().clone();
        change(&mut after, &mut self.dice);
        self.count("rival");
        self.note_state("the rival", &after);
        self.checker.rival_wrote(after, self.clock.now());
    }

    fn note_state(&mut self, writer: &str, after: &Picture) {
        let moment = self.checker.latest() + 1;
        self.note(|| format!("    {writer} makes moment {moment}: {after}"));
    }

    fn trouble(&mut self) -> Option<Trouble> {
        match self.weather.cut_at {
            Some((at, when)) if at == self.total("calls") => Some(Trouble::Cut(when)),
            _ => self
                .dice
                .chance(self.weather.storm)
                .then(|| self.dice.pick(&Trouble::ALL)),
        }
    }

    /// `None` if the actor never hears of its call again.
    fn serve<T>(
        &mut self,
        actor: usize,
        sent: Timestamp,
        name: &str,
        effect: impl FnOnce(&mut Self, &Call) -> T,
    ) -> Option<Result<T, Refusal>> {
        if self.dead.contains(&actor) {
            return None;
        }
        let trouble = self.trouble();
        self.count("calls");
        self.note(|| {
            format!(
                "{actor} {name} {}",
                trouble
                    .map(|trouble| format!("{trouble:?}"))
                    .unwrap_or_default()
            )
        });
        let mut call = Call {
            actor,
            sent,
            age: Duration::ZERO,
            is_answered: true,
        };
        let Some(trouble) = trouble else {
            return Some(Ok(effect(self, &call)));
        };

        self.count(trouble.name());
        if !is_read(name) && matches!(trouble, Trouble::Hang(_) | Trouble::Error(_)) {
            self.checker.left_unanswered(actor);
        }
        match trouble {
            Trouble::Stale => {
                call.age = self.dice.time_up_to(1000);
                return Some(Ok(effect(self, &call)));
            }
            Trouble::Cut(When::After)
            | Trouble::Hang(When::After)
            | Trouble::Error(When::After) => {
                effect(
                    self,
                    &Call {
                        is_answered: false,
                        ..call
                    },
                );
            }
            Trouble::Cut(When::Before)
            | Trouble::Hang(When::Before)
            | Trouble::Error(When::Before)
            | Trouble::Throttled => {}
        }
        match trouble {
            Trouble::Throttled => Some(Err(Refusal::Throttled)),
            Trouble::Error(_) => Some(Err(Refusal::Failed)),
            Trouble::Cut(_) => {
                self.dead.insert(actor);
                None
            }
            Trouble::Hang(_) | Trouble::Stale => None,
        }
    }
}

/// One actor's line to the stage.
#[derive(Clone)]
pub struct Line {
    pub stage: Arc<Mutex<Stage>>,
    pub actor: usize,
}

impl Line {
    pub fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap()
    }

    /// Carries a call to the cloud, which takes a while, and brings back what became of it.
    pub async fn carry<T>(
        &self,
        name: &str,
        effect: impl FnOnce(&mut Stage, &Call) -> T,
    ) -> Result<T, Refusal> {
        let (clock, delay) = {
            let mut stage = self.stage();
            let stalls = stage.weather.stalls;
            let longest = if stage.dice.chance(stalls) { 1500 } else { 40 };
            (stage.clock.clone(), stage.dice.time_up_to(longest))
        };
        let sent = clock.now();
        clock.sleep(delay).await;
        let answer = self.stage().serve(self.actor, sent, name, effect);
        match answer {
            Some(answer) => answer,
            None => std::future::pending().await,
        }
    }
}
