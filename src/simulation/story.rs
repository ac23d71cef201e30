//! One seed's story: deliveries, a sweep, a release and a rival, all at once; then calm, and the final checks.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::Poll;
use std::time::Duration;

use futures_util::future::{join, join_all};
use serde_json::{Value, json};

use super::checker::{Breach, Checker, Purpose};
use super::dice::Dice;
use super::life::{self, Disguise, Phase, Rumour};
use super::rival;
use super::setup::{GROUPS, Setup};
use super::stage::{Line, Stage, Weather, When};
use crate::core::config::{Config, WhenClusterGone};
use crate::core::model::problem::Reason;
use crate::core::plan::outcome::Outcome;
use crate::core::request::{Intent, Scope};
use crate::engine::batch::process_with;
use crate::engine::sweep::MemoryQueue;
use crate::engine::work::{self, Task};
use crate::engine::{Provider, Run};
use crate::support::clock::Clock;
use crate::support::scheduler::Scheduler;

/// Longer than any lag, and than any call takes.
const CALM: Duration = Duration::from_secs(30);

/// Each may come at any time, so most are false or early.
const RUMOURS: [Rumour; 7] = [
    Rumour::Deleted("prod"),
    Rumour::Deleted("prod"),
    Rumour::Deleted("dev"),
    Rumour::GroupInUse("prodnfs"),
    Rumour::GroupInUse("shared"),
    Rumour::GroupInUse("devnfs"),
    Rumour::Created,
];

/// How the actors reach the stage.
pub trait NetworkPath {
    fn provider(&self, line: Line, run: Run) -> impl Provider;
}

#[derive(Clone, Copy, Default)]
pub struct Telling {
    /// Tells instead the story of one delivery, which is cut off at this call.
    pub cut_at: Option<(usize, When)>,
    pub traced: bool,
    /// Whether `prod` may be deleted and built again, under `when_cluster_gone: release`.
    pub has_teardown: bool,
    /// Whether, in a teardown, `prod` lives on although the cloud's service does not show it.
    pub is_disguised: bool,
}

pub struct Story {
    pub breaches: Vec<(Breach, String)>,
    pub trace: Vec<String>,
    pub counts: BTreeMap<&'static str, usize>,
}

#[derive(Clone)]
enum Role {
    Delivery,
    Sweep,
    Release(Scope),
    ClusterEvent(Rumour),
}

struct Cast<'a, W> {
    way: &'a W,
    setup: Setup,
    run: Run,
    stage: Arc<Mutex<Stage>>,
}

pub fn tell(way: &impl NetworkPath, seed: u64, telling: Telling) -> Story {
    let (mut setup, mut dice, scheduler) = (Setup::of(seed), Dice(seed), Scheduler::default());
    setup.disguise = telling.is_disguised.then(|| Disguise::of(setup, seed));
    let clock = Clock::Simulated(scheduler.clone());
    let checker = Checker::new(setup, setup.first_picture(&mut dice));
    let lag = Duration::from_secs(if setup.is_aws() {
        dice.pick(&[0, 0, 0, 1, 3, 8])
    } else {
        0
    });
    let mut weather = Weather {
        lag,
        cut_at: telling.cut_at,
        ..Weather::default()
    };
    let (mut roles, mut rival_acts) = (vec![Role::Delivery], 0);
    if telling.cut_at.is_none() {
        (weather.storm, weather.reverter) = (dice.pick(&[0, 4, 12, 25]), dice.chance(10));
        weather.stalls = dice.pick(&[4, 4, 25]);
        (roles, rival_acts) = (choose_roles(setup, &mut dice), dice.below(5));
    }
    let (mut config, mut last_phase) = (Config::default(), Phase::Alive);
    if telling.has_teardown {
        config.when_cluster_gone = WhenClusterGone::Release;
        last_phase = dice.pick(&[
            Phase::Alive,
            Phase::Draining,
            Phase::Gone,
            Phase::Rebuilt,
            Phase::Rebuilt,
        ]);
        for _ in 0..3 + dice.below(4) {
            roles.push(Role::ClusterEvent(dice.pick(&RUMOURS)));
        }
    }
    if let Some(disguise) = setup.disguise {
        last_phase = disguise.last_phase();
        roles.retain(
            |role| !matches!(role, Role::ClusterEvent(rumour) if disguise.is_undone_by(*rumour)),
        );
    }
    let (dead, counts, trace) = (
        [].into(),
        [].into(),
        telling.traced.then(|| vec![format!("{weather:?}")]),
    );
    let stage = Stage {
        setup,
        weather,
        checker,
        dice,
        clock: clock.clone(),
        dead,
        counts,
        trace,
    };
    let cast = Cast {
        way,
        setup,
        run: Run::new(config, clock),
        stage: Arc::new(stage.into()),
    };

    scheduler.run(async {
        if telling.has_teardown {
            cast.play(&Role::Delivery).await;
        }
        let actors = roles.iter().map(async |role| {
            cast.dawdle().await;
            if matches!(role, Role::ClusterEvent(_)) {
                cast.dawdle().await;
            }
            cast.play(role).await;
        });
        let others = join(cast.play_rival(rival_acts), cast.live_until(last_phase));
        join(join_all(actors), others).await;
        cast.settle(roles.iter().find(|role| matches!(role, Role::Release(_))))
            .await;
    });
    let stage = &mut *cast.stage.lock().unwrap();
    stage.counts.append(&mut stage.checker.counts);
    Story {
        breaches: std::mem::take(&mut stage.checker.breaches),
        trace: stage.trace.take().unwrap_or_default(),
        counts: std::mem::take(&mut stage.counts),
    }
}

fn choose_roles(setup: Setup, dice: &mut Dice) -> Vec<Role> {
    let mut roles = vec![Role::Delivery; 1 + dice.below(3)];
    if dice.chance(40) {
        roles.push(Role::Sweep);
    }
    if dice.chance(35) {
        let of_cluster = Scope {
            cluster: Some("prod".into()),
            group: None,
        };
        let of_group = Scope {
            cluster: None,
            group: Some(setup.group("shared").into()),
        };
        roles.push(Role::Release(dice.pick(&[
            of_cluster,
            of_group,
            Scope::default(),
        ])));
    }
    roles
}

/// A synthetic event about the storage.
fn event(setup: Setup) -> Value {
    let resource = setup.resource();
    if !setup.is_aws() {
        return json!({"eventType": "com.oraclecloud.filestorage.createmounttarget", "data": {"resourceId": resource.id}});
    }
    json!({
        "eventSource": format!("{}.amazonaws.com", resource.service.row().api),
        "eventName": "TagResource",
        "requestParameters": {"resourceId": resource.id, "resourceARN": resource.id},
    })
}

impl<W: NetworkPath> Cast<'_, W> {
    fn stage(&self) -> std::sync::MutexGuard<'_, Stage> {
        self.stage.lock().unwrap()
    }

    /// Waits a while. Where reads lag, runs take longer, and the waits grow to fall within them.
    async fn dawdle(&self) {
        let delay = {
            let mut stage = self.stage();
            let lag = stage.weather.lag.as_millis() as usize;
            let longest = stage.dice.pick(&[50, 400, 1000 + 2 * lag]);
            stage.dice.time_up_to(longest)
        };
        self.run.clock.sleep(delay).await;
    }

    /// Plays a role, and then each task that it has queued, as the deployed function would.
    async fn play(&self, role: &Role) {
        let mut messages = vec![match role {
            Role::Sweep => Task::Everything.to_message(),
            Role::ClusterEvent(rumour) => life::event(self.setup, *rumour),
            Role::Delivery | Role::Release(_) => event(self.setup),
        }];
        while let Some(message) = messages.pop() {
            let queue = MemoryQueue::default();
            self.invoke(role, message, &queue).await;
            messages.extend(queue.take_messages());
        }
    }

    fn terms_for(&self, role: &Role) -> Run {
        if let Role::Release(scope) = role {
            return self.run.doing(Intent::Release(scope.clone()));
        }
        let mut stage = self.stage();
        let is_short = stage.weather.storm > 0 && stage.dice.chance(10);
        let time = if is_short {
            stage.dice.time_up_to(6000)
        } else {
            Duration::from_secs(120)
        };
        let run = self.run.ending_by(self.run.clock.after(time));
        if self.setup.is_aws() {
            run
        } else {
            run.waiting()
        }
    }

    /// One process's work on one message, until it ends or is cut off.
    async fn invoke(&self, role: &Role, message: Value, queue: &MemoryQueue) {
        let purpose = match role {
            Role::Delivery | Role::Sweep | Role::ClusterEvent(Rumour::Created) => Purpose::Attach,
            Role::ClusterEvent(Rumour::Deleted(_) | Rumour::GroupInUse(_)) => Purpose::Teardown,
            Role::Release(Scope { cluster: None, .. }) => Purpose::ReleaseForAll,
            Role::Release(_) => Purpose::ReleaseForProd,
        };
        let since = self.run.clock.now() - Duration::from_secs(1);
        let actor = self.stage().checker.new_actor(purpose, since);
        let provider = self.way.provider(
            Line {
                stage: self.stage.clone(),
                actor,
            },
            self.terms_for(role),
        );
        let work = work::read(&provider, Ok(message)).unwrap();
        self.stage().note(|| {
            format!(
                "{actor} begins {:?} {:?}",
                provider.run().intent,
                work.target
            )
        });
        let mut report = |outcome: Outcome, _| {
            let mut stage = self.stage();
            stage.note(|| {
                format!(
                    "{actor} says {} {:?}: {}",
                    outcome.status, outcome.reason, outcome.message
                )
            });
            match outcome.reason {
                Some(Reason::Contested) => stage.count("contested"),
                Some(Reason::Released) => stage.count("released"),
                Some(Reason::ClusterAlive) => stage.count("kept for a live cluster"),
                Some(Reason::ReleaseInDoubt) => stage.count("kept in doubt"),
                _ if outcome.cut_short => stage.count("out of time"),
                _ => {}
            }
            if outcome.resource.is_some() {
                stage.checker.reported(actor, &outcome);
            }
        };
        let queue = Some(queue).filter(|_| self.setup.is_aws());
        let mut working = Box::pin(process_with(&provider, queue, vec![work], &mut report));
        poll_fn(|context| match working.as_mut().poll(context) {
            Poll::Pending if !self.stage().dead.contains(&actor) => Poll::Pending,
            _ => Poll::Ready(()),
        })
        .await;
    }

    async fn live_until(&self, last: Phase) {
        let phases = [Phase::Draining, Phase::Gone, Phase::Rebuilt];
        for phase in phases.into_iter().filter(|phase| *phase <= last) {
            self.dawdle().await;
            if phase == Phase::Rebuilt {
                self.dawdle().await;
            }
            let mut stage = self.stage();
            stage.note(|| format!("prod is {phase:?}"));
            stage.checker.lifeline.enter(phase, self.run.clock.now());
        }
    }

    async fn play_rival(&self, acts: usize) {
        for number in 0..acts {
            self.dawdle().await;
            self.stage()
                .rival_changes(|picture, dice| rival::act(picture, number, self.setup, dice));
        }
    }

    /// Plays a role once every read has caught up, and returns how many writes it made.
    async fn play_in_calm(&self, role: &Role) -> usize {
        self.run.clock.sleep(CALM).await;
        let before = self.stage().total("writes");
        self.play(role).await;
        self.stage().total("writes") - before
    }

    /// With the storm over, one sweep must finish all that was begun, and after it nothing may be written.
    async fn settle(&self, release: Option<&Role>) {
        {
            let weather = &mut self.stage().weather;
            (weather.storm, weather.cut_at) = (0, None);
        }
        self.play_in_calm(&Role::Sweep).await;
        // The event of a deletion is delivered until it is done. On OKE the first `prod` stays deleted.
        let phase = self.stage().checker.lifeline.now();
        let is_deleted = phase == Phase::Gone || (phase == Phase::Rebuilt && !self.setup.is_aws());
        let teardown = Some(&Role::ClusterEvent(Rumour::Deleted("prod"))).filter(|_| is_deleted);
        for release in release
            .into_iter()
            .chain(teardown)
            .chain(release.filter(|_| is_deleted))
        {
            // A release may make room for a group that did not fit, and that it then has to release too.
            for _ in GROUPS {
                if self.play_in_calm(release).await + self.play_in_calm(&Role::Sweep).await == 0 {
                    break;
                }
            }
        }
        let writes = self.play_in_calm(&Role::Delivery).await;

        let mut stage = self.stage();
        if writes > 0 {
            stage
                .checker
                .breach(Breach::NoConvergence, "the last event wrote");
        }
        stage.checker.settled();
    }
}
