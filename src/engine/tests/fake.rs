//! A provider that answers from examples, and does what a script says at chosen calls.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::example::{self, Example};
use crate::core::model::error::{CloudError, EventError, Fault};
use crate::core::model::ids::{JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::Storage;
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::engine::batch::process_with;
use crate::engine::provider::Listing;
use crate::engine::sweep::MemoryQueue;
use crate::engine::work::{Alias, Cursor, Target, Work};
use crate::engine::{Provider, Run};
use crate::support::clock::Clock;
use crate::support::scheduler::Scheduler;

pub const PAGE: usize = 3;
pub const LATENCY: Duration = Duration::from_millis(10);

#[derive(Clone, Copy)]
pub enum Act {
    Fail(Fault),
    /// The call takes effect, and then fails.
    FailAfter(Fault),
    /// A write is accepted, and has no effect.
    Swallow,
    Delay(u64),
    /// Somebody changes the first resource just before the call.
    Change(fn(&mut Example)),
    Stop,
    /// A list gives the token of its first page again.
    Cycle,
    Gap,
}

#[derive(Default)]
struct State {
    examples: Vec<Example>,
    calls: Vec<String>,
    /// How a call's name starts, which of those calls are meant, counted from 1, and what happens at them.
    script: Vec<(String, std::ops::RangeInclusive<usize>, Act)>,
}

#[derive(Clone)]
pub struct Fake {
    pub run: Run,
    pub scheduler: Scheduler,
    pub queue: Option<Rc<MemoryQueue>>,
    state: Rc<RefCell<State>>,
}

/// The file system `fs-N`, with one mount target that has these groups.
pub fn file_system(n: usize, groups: &str) -> Example {
    Example::of(
        Storage::new(&format!("fs-{n}"), example::NFS),
        &[(groups, "")],
    )
}

pub fn named(n: usize) -> Work {
    Target::Resource(file_system(n, "").resource()).into()
}

/// What a batch gave.
pub struct Done {
    pub outcomes: Vec<Outcome>,
    /// The second at which each outcome was handed on.
    pub times: Vec<i64>,
    pub unfinished: BTreeSet<usize>,
}

impl Done {
    /// `RESOURCE STATUS[:REASON]` for each outcome.
    pub fn verdicts(&self) -> Vec<String> {
        let verdict = |outcome: &Outcome| {
            let reason = outcome
                .reason
                .map(|reason| format!(":{reason}"))
                .unwrap_or_default();
            format!(
                "{} {}{reason}",
                outcome.resource.as_deref().unwrap_or("-"),
                outcome.status
            )
        };
        self.outcomes.iter().map(verdict).collect()
    }
}

impl Fake {
    pub fn of(examples: impl IntoIterator<Item = Example>) -> Self {
        let (scheduler, examples) = (Scheduler::default(), Vec::from_iter(examples));
        let first = examples
            .first()
            .cloned()
            .unwrap_or_else(|| Example::on_aws(&[]));
        let run = Run::new(first.config, Clock::Simulated(scheduler.clone())).doing(first.intent);
        Self {
            run,
            scheduler,
            queue: None,
            state: Rc::new(RefCell::new(State {
                examples,
                ..State::default()
            })),
        }
    }

    pub fn at(self, call: &str, which: std::ops::RangeInclusive<usize>, act: Act) -> Self {
        self.state
            .borrow_mut()
            .script
            .push((call.to_owned(), which, act));
        self
    }

    pub fn always(self, call: &str, act: Act) -> Self {
        self.at(call, 1..=usize::MAX, act)
    }

    pub fn on_terms(self, change: impl FnOnce(&Run) -> Run) -> Self {
        self.with(change(&self.run))
    }

    pub fn within(self, seconds: u64) -> Self {
        self.on_terms(|run| run.ending_by(run.clock.after(Duration::from_secs(seconds))))
    }

    pub fn queued(self) -> Self {
        Self {
            queue: Some(Rc::default()),
            ..self
        }
    }

    pub fn calls(&self) -> Vec<String> {
        self.state.borrow().calls.clone()
    }

    pub fn count(&self, start: &str) -> usize {
        self.state
            .borrow()
            .calls
            .iter()
            .filter(|call| call.starts_with(start))
            .count()
    }

    pub fn seconds(&self) -> i64 {
        self.scheduler.now().as_second()
    }

    pub fn process(&self, work: impl IntoIterator<Item = Work>) -> Done {
        let (mut outcomes, mut times) = (Vec::new(), Vec::new());
        let mut sink = |outcome, _| {
            outcomes.push(outcome);
            times.push(self.seconds());
        };
        let unfinished = self.scheduler.run(process_with(
            self,
            self.queue.as_deref(),
            Vec::from_iter(work),
            &mut sink,
        ));
        Done {
            outcomes,
            times,
            unfinished,
        }
    }

    /// The outcome for the first resource.
    pub fn outcome_of_first(&self) -> Outcome {
        let resource = self.state.borrow().examples[0].resource();
        self.process([Target::Resource(resource).into()])
            .outcomes
            .remove(0)
    }

    async fn call<T>(
        &self,
        name: &str,
        effect: impl FnOnce(&mut Vec<Example>, Option<Act>) -> Result<T, CloudError>,
    ) -> Result<T, CloudError> {
        self.state.borrow_mut().calls.push(name.to_owned());
        let script = self.state.borrow().script.clone();
        let act = script.into_iter().find(|(start, which, _)| {
            name.starts_with(start) && which.contains(&self.count(start))
        });
        let act = act.map(|(_, _, act)| act);
        self.run.clock.sleep(LATENCY).await;
        match act {
            Some(Act::Fail(fault)) => return Err(fault.saying(format!("{name} failed"))),
            Some(Act::Delay(seconds)) => self.run.clock.sleep(Duration::from_secs(seconds)).await,
            Some(Act::Change(change)) => change(&mut self.state.borrow_mut().examples[0]),
            Some(Act::Stop) => self.run.stop(),
            _ => {}
        }
        let result = effect(&mut self.state.borrow_mut().examples, act);
        match act {
            Some(Act::FailAfter(fault)) => Err(fault.saying(format!("{name} failed"))),
            _ => result,
        }
    }
}

fn listing_of(examples: &[&Example]) -> Listing {
    let mut listing = Listing::of(examples.iter().map(|example| example.resource()));
    for example in examples {
        listing.inventory.absorb(&example.inventory().part([
            Need::Storage(example.resource()),
            Need::Tags(example.resource()),
        ]));
    }
    listing
}

impl Provider for Fake {
    fn run(&self) -> &Run {
        &self.run
    }

    fn with(&self, run: Run) -> Self {
        Self {
            run,
            ..self.clone()
        }
    }

    fn outcome(&self, _: Option<&ResourceRef>) -> Outcome {
        Outcome {
            account: Some("000".into()),
            region: Some("here".into()),
            ..Outcome::on(Cloud::Aws)
        }
    }

    /// An event is `{"n": N}`.
    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>> {
        let error = match event["n"].as_u64() {
            Some(n) => return Ok(named(n as usize)),
            None if event["n"].is_null() => EventError::Malformed("it has no n".into()),
            None => EventError::Irrelevant("that".into()),
        };
        Err(self.outcome(None).stopped(error).into())
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        let start: usize = from
            .token
            .as_ref()
            .map_or(0, |token| token.parse().unwrap());
        let name = format!("list {:?} {start}", from.service);
        let page = |examples: &mut Vec<Example>, act| {
            let all = Vec::from_iter(
                examples
                    .iter()
                    .filter(|example| example.resource().service == from.service),
            );
            let end = all.len().min(start + PAGE);
            let next = if matches!(act, Some(Act::Cycle)) {
                Some(PAGE)
            } else {
                (end < all.len()).then_some(end)
            };
            let gap = matches!(act, Some(Act::Gap))
                .then(|| Fault::Unanswered.saying("a zone is missing"));
            Ok(Listing {
                next: next.map(|next| next.to_string()),
                gap,
                ..listing_of(&all[start..end])
            })
        };
        self.run.read(&name, || self.call(&name, page)).await
    }

    /// The alias `of-ID` stands for that resource, and a node group for all the nodes.
    async fn resolve(&self, alias: &Alias) -> Result<Listing, CloudError> {
        let (name, fits): (String, Box<dyn Fn(ResourceRef) -> bool>) = match alias {
            Alias::Id { id, .. } => (
                format!("resolve {id}"),
                Box::new(move |found| id.strip_prefix("of-") == Some(&found.id)),
            ),
            Alias::NodeGroup { name, .. } => (
                format!("resolve {name}"),
                Box::new(|found| found.service == Service::Nodes),
            ),
        };
        let find = |examples: &mut Vec<Example>, _| {
            Ok(listing_of(&Vec::from_iter(
                examples.iter().filter(|example| fits(example.resource())),
            )))
        };
        self.run.read(&name, || self.call(&name, find)).await
    }

    async fn observe(&self, need: &Need, _: &Inventory) -> Result<Inventory, CloudError> {
        let name = match need {
            Need::Storage(resource) | Need::Tags(resource) | Need::Endpoints(resource) => {
                format!("{} {}", example::name_of(need), resource.id)
            }
            Need::Endpoint(at) => format!("check {}", at.id),
            _ => example::name_of(need),
        };
        let answer = |examples: &mut Vec<Example>, _| {
            let mut all = examples.iter().map(Example::inventory);
            let found = all.find(|inventory| inventory.covers(need));
            Ok(found
                .ok_or_else(|| Fault::NotFound.saying("it does not exist"))?
                .part([need.clone()]))
        };
        self.run.read(&name, || self.call(&name, answer)).await
    }

    async fn survey(&self, needs: &[Need], _: &Inventory) -> Inventory {
        let infer = |examples: &mut Vec<Example>, _| {
            let mut all: BTreeMap<Need, Fact> = BTreeMap::new();
            for example in examples {
                let mut endpoints = example.endpoints.clone();
                endpoints.inferred = example.resource().service == Service::Efs;
                all.insert(
                    Need::Endpoints(example.resource()),
                    Fact::Endpoints(example.resource(), endpoints),
                );
            }
            Ok(needs.iter().filter_map(|need| all.remove(need)).collect())
        };
        let name = format!("survey {}", needs.len());
        self.run
            .read(&name, || self.call(&name, infer))
            .await
            .unwrap_or_default()
    }

    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError> {
        let (name, resource) = match operation {
            Operation::TagEndpoint { at, .. } => (format!("record {}", at.id), &at.resource),
            Operation::ReplaceGroups { at, .. } | Operation::ReplaceBoth { at, .. } => {
                (format!("replace {}", at.id), &at.resource)
            }
            Operation::Tag { resource, .. } | Operation::Untag { resource, .. } => {
                ("tag".to_owned(), resource)
            }
            _ => {
                return self
                    .run
                    .write(
                        "update",
                        self.call("update", |_, _| Ok(Some("job-1".into()))),
                    )
                    .await;
            }
        };
        let write = |examples: &mut Vec<Example>, act| {
            let example = examples
                .iter_mut()
                .find(|example| example.resource() == *resource);
            if !matches!(act, Some(Act::Swallow)) {
                example.unwrap().carry_out(operation.clone());
            }
            Ok(None)
        };
        self.run.write(&name, self.call(&name, write)).await
    }
}
