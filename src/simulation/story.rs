//! One seed's story: deliveries, a sweep, a release and a rival, all at once; then calm, and the final checks.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::task::Poll;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ec2::config::{Credentials, IdentityCache, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::http::{SharedHttpConnector, http_client_fn};
use futures_util::future::{join, join_all, poll_fn};
use jiff::Timestamp;
use serde_json::Value;

use super::checker::{Checker, Picture};
use super::plant::Plant;
use super::wire::{Stage, Wire};
use super::{Dice, setup};
use crate::aws::{self, Aws};
use crate::clock::Clock;
use crate::config::Config;
use crate::core::model::{Cloud, GroupId};
use crate::core::outcome::{Outcome, Reason};
use crate::core::release::Scope;
use crate::oci::Oci;
use crate::oci::auth::{Identity, Secret};
use crate::run::{Action, Run};
use crate::sandbox::{Sandbox, ThrowawayKey};

/// Nothing listens here, and no request is sent: the wire takes each one.
const NOWHERE: &str = "http://127.0.0.1:1";

/// What is slow to make, and the same for every story.
pub struct Rig {
    key: ThrowawayKey,
    oci: Oci,
}

impl Rig {
    pub fn new() -> Self {
        let key = ThrowawayKey::generate().unwrap();
        let identity = Identity::api_key(
            "r",
            ThrowawayKey::TENANCY,
            ThrowawayKey::id(),
            Secret::Value(key.private_pem.clone()),
        );
        Self {
            key,
            oci: Oci::new(
                identity.into(),
                NOWHERE.parse().ok(),
                Run::new(Config::default(), Clock::Real),
            )
            .unwrap(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Twist {
    pub plant: Option<Plant>,
    /// Tells instead the story of one delivery, which is cut at this call, before or after it takes effect.
    pub cut_at: Option<(usize, bool)>,
}

pub struct Story {
    pub breaches: Vec<String>,
    pub trace: Vec<String>,
    pub counts: BTreeMap<&'static str, usize>,
}

#[derive(Clone)]
enum Role {
    Delivery,
    Sweep,
    Release(Scope),
}

struct Cast<'a> {
    rig: &'a Rig,
    cloud: Cloud,
    event: Value,
    run: Run,
    stage: Arc<Mutex<Stage>>,
}

pub async fn tell(rig: &Rig, seed: u64, Twist { plant, cut_at }: Twist) -> Story {
    let (cloud, mut dice, clock) = (
        setup::cloud_of(seed),
        Dice(seed),
        Clock::virtual_at(Timestamp::UNIX_EPOCH),
    );
    let (mut world, event) = setup::world(cloud, &mut dice);
    rig.key.trust_in(&mut world);
    let scopes = [
        Scope {
            cluster: Some("prod".to_owned()),
            group: None,
        },
        Scope {
            cluster: None,
            group: Some(GroupId(setup::group(cloud, "shared"))),
        },
        Scope::default(),
    ];
    let busy = cut_at.is_none();
    let release = (busy && dice.chance(35)).then(|| Role::Release(scopes[dice.below(3)].clone()));
    let mut roles = vec![Role::Delivery; if busy { 1 + dice.below(3) } else { 1 }];
    roles.extend(
        (busy && dice.chance(40))
            .then_some(Role::Sweep)
            .into_iter()
            .chain(release.clone()),
    );
    let (storm, rival_acts) = if busy {
        ([0, 4, 12, 25][dice.below(4)], dice.below(5))
    } else {
        (0, 0)
    };

    let stage = Stage {
        checker: Checker::new(cloud, Picture::of(&mut world)),
        sandbox: Sandbox::new(world, clock.clone()),
        clock: clock.clone(),
        dice,
        plant,
        storm,
        cut_at,
        releasers: [].into(),
        troubled: [].into(),
        dead: [].into(),
        trace: Vec::new(),
        counts: [].into(),
        lagging: None,
        imagined: [].into(),
    };
    let config =
        Config::parse("ignore_kinds: [s3files, fsx_file_cache, eks_node, oci_lustre]").unwrap();
    let cast = Cast {
        rig,
        cloud,
        event,
        run: Run::new(config, clock),
        stage: Arc::new(stage.into()),
    };
    let actors = roles.iter().enumerate().map(async |(actor, role)| {
        cast.wire(actor)
            .dawdle(if actor == 0 { 0 } else { 50 })
            .await;
        if cast.act(actor, role).await {
            cast.wire(actor).stage().checker.contested_meanwhile();
        }
    });
    join(join_all(actors), cast.rival(rival_acts)).await;
    cast.settle(release).await;

    let mut stage = cast.stage.lock().unwrap();
    let (raced, lost) = (
        usize::from(!stage.checker.raced.is_empty()),
        stage.checker.lost_in_the_instant,
    );
    let restored = stage.checker.restored.len();
    stage.counts.extend([
        ("released groups restored by a blind write", restored),
        ("stories with a blind write", raced),
        ("foreign groups lost to a blind write", lost),
    ]);
    Story {
        breaches: stage.checker.breaches.clone(),
        trace: std::mem::take(&mut stage.trace),
        counts: stage.counts.clone(),
    }
}

impl Cast<'_> {
    fn wire(&self, actor: usize) -> Wire {
        Wire {
            stage: self.stage.clone(),
            actor,
        }
    }

    /// Plays a role until it ends or is cut off, and returns whether it called anything contested.
    async fn act(&self, actor: usize, role: &Role) -> bool {
        let wire = self.wire(actor);
        let mut work = std::pin::pin!(self.handle(&wire, role));
        let outcomes = poll_fn(|context| match work.as_mut().poll(context) {
            Poll::Pending if wire.stage().dead.contains(&actor) => Poll::Ready(Vec::new()),
            other => other,
        });
        let outcomes = outcomes.await;
        let mut stage = wire.stage();
        stage.trace.extend(outcomes.iter().map(|outcome| {
            format!(
                "{actor} => {} {:?}: {}",
                outcome.status, outcome.reason, outcome.message
            )
        }));
        let contested = outcomes.iter().any(|outcome| {
            outcome.reason == Some(Reason::Contested)
                && outcome.message.contains("somebody removed")
        });
        if contested {
            stage.count("contested");
        }
        contested
    }

    async fn handle(&self, wire: &Wire, role: &Role) -> Vec<Outcome> {
        let mut run = self.run.clone();
        if let Role::Release(scope) = role {
            run.action = Action::Release(scope.clone());
            wire.stage().releasers.insert(wire.actor);
            wire.stage().count("release");
        }
        let mut outcomes = Vec::new();
        if self.cloud == Cloud::Oci {
            let mut oci = self.rig.oci.with(run);
            oci.wire = Some(wire.clone());
            match role {
                Role::Delivery => outcomes = oci.handle(Ok(self.event.clone()), true).await,
                _ => {
                    oci.sweep(Some(ThrowawayKey::COMPARTMENT), |outcome| {
                        outcomes.push(outcome)
                    })
                    .await
                }
            }
            return outcomes;
        }
        let connector = SharedHttpConnector::new(wire.clone());
        let sdk = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .endpoint_url(NOWHERE)
            .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
                "dummy",
                "dummy",
                None,
                None,
                "simulation",
            )))
            .identity_cache(IdentityCache::no_cache())
            .http_client(http_client_fn(move |_, _| connector.clone()));
        let aws = Aws::new(sdk.build(), run);
        match (role, aws::event::read(&aws, Ok(self.event.clone()))) {
            (Role::Delivery, aws::event::Event::Work(unit)) => {
                outcomes = aws.handle(vec![(0, unit)]).await.remove(0).outcomes
            }
            _ => aws.sweep(|outcome| outcomes.push(outcome)).await,
        }
        outcomes
    }

    /// Terraform and its users, who know nothing of mountlink.
    async fn rival(&self, acts: usize) {
        let wire = self.wire(usize::MAX);
        for act in 0..acts {
            wire.dawdle(30).await;
            let mut stage = wire.stage();
            let (kind, which) = (stage.dice.below(5), stage.dice.below(3));
            stage.before_write();
            let mut endpoints = setup::endpoints(&mut stage.sandbox.world);
            let (_, groups, _) = endpoints.swap_remove(which % endpoints.len());
            let new = setup::group(self.cloud, &format!("rival{}", act % 3));
            match kind {
                0 | 1 if groups.len() < 5 && !groups.contains(&new) => groups.push(new),
                2 => {
                    // An apply restores the declared list, and on AWS strips the file system's undeclared tags.
                    groups.retain(|group| group.contains("default") || group.contains("rival"));
                    setup::storage_tags(&mut stage.sandbox.world).retain(|key, _| {
                        self.cloud == Cloud::Oci || !key.starts_with("mountlink:result:")
                    });
                }
                3 => drop(
                    setup::storage_tags(&mut stage.sandbox.world)
                        .insert("mountlink:cluster".to_owned(), "dev prod".to_owned()),
                ),
                _ => drop(
                    setup::storage_tags(&mut stage.sandbox.world)
                        .insert(format!("note{act}"), "theirs".to_owned()),
                ),
            }
            let (after, line) = (
                Picture::of(&mut stage.sandbox.world),
                format!(
                    "rival {kind} {:?}",
                    setup::endpoints(&mut stage.sandbox.world)
                ),
            );
            stage.checker.rival_wrote(after);
            stage.trace.push(line);
            stage.count("rival");
        }
    }

    /// With the faults over, one sweep must finish all that was begun, and after it nothing may be written.
    async fn settle(&self, release: Option<Role>) {
        let wire = self.wire(0);
        wire.stage().storm = 0;
        wire.stage().cut_at = None;
        self.run
            .clock
            .sleep(std::time::Duration::from_secs(60))
            .await;
        self.act(100, &Role::Sweep).await;
        if let Some(release) = release {
            self.act(101, &release).await;
            // The release may have made room for a group that did not fit.
            self.act(102, &Role::Sweep).await;
            self.act(103, &release).await;
        }
        let writes = wire.stage().total("writes");
        let contested = self.act(104, &Role::Delivery).await;

        let stage = &mut *wire.stage();
        if contested {
            stage.checker.contested(|actor| {
                stage.troubled.contains(&actor) || stage.releasers.contains(&actor)
            });
        }
        if stage.total("writes") > writes {
            stage.checker.breaches.push("no convergence".to_owned());
        }
        stage.checker.settled();
    }
}
