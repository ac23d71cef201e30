//! A provider with no wire below it: its calls go straight to the stage.

use std::cell::RefCell;
use std::rc::Rc;

use serde_json::Value;

use super::ledger::Moment;
use super::life::Disguise::{self, InAnotherAccount, InAnotherCase, Untagged, WithAnotherTagValue};
use super::life::{Phase, REBUILT};
use super::picture::{Holding, Picture};
use super::plant::Planted;
use super::setup::{CLUSTERS, GROUPS, SUBNET, Setup};
use super::stage::{Call, Line, Refusal, Stage};
use crate::core::example::admitting_all;
use crate::core::model::cluster::{Cluster, Existence, OkeCluster, Recorded};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{Groups, JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::{
    Endpoint, EndpointRef, Endpoints, Group, State, Storage, Subnet,
};
use crate::core::model::topology::{AddressSpace, Occupant};
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::core::request::cluster_event::{ClusterEvent, Ending};
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Cursor, Target, Work};
use crate::engine::{Provider, Run};

const NETWORK: &str = "network-1";

#[derive(Clone)]
pub struct Memory {
    pub run: Run,
    pub setup: Setup,
    pub line: Line,
    pub planted: Rc<RefCell<Planted>>,
}

impl Memory {
    async fn call<T>(
        &self,
        name: &str,
        effect: impl FnOnce(&mut Stage, &Call) -> T,
    ) -> Result<T, CloudError> {
        self.line
            .carry(name, effect)
            .await
            .map_err(|refusal| match refusal {
                Refusal::Throttled => Fault::Throttled.saying("throttled"),
                Refusal::Failed => Fault::Unanswered.saying("an internal error"),
            })
    }

    async fn read(&self, name: &str, need: &Need) -> Result<Inventory, CloudError> {
        self.run
            .read(name, || {
                self.call(name, |stage, call| self.answer(stage, call, need))
            })
            .await
    }

    fn answer(&self, stage: &mut Stage, call: &Call, need: &Need) -> Inventory {
        let phase = self.planted.borrow().misread_phase(stage.phase_for(call));
        // On OKE a cluster that is built again is another, and the first stays deleted.
        let phase_of = |key: &Recorded| match phase {
            _ if key.label.name() != "prod" => Phase::Alive,
            Phase::Rebuilt if !self.setup.is_aws() && !key.label.answers_to(REBUILT) => Phase::Gone,
            phase => phase,
        };
        if matches!(need, Need::Existence(_) | Need::RemainingNodes(_)) {
            stage.showed_cluster(call);
        }
        let disguise_of = |key: &Recorded| {
            let is_prod = key.label.name() == "prod";
            let has_begun = |disguise: &Disguise| phase >= disguise.last_phase();
            self.setup
                .disguise
                .filter(|disguise| is_prod && has_begun(disguise))
        };
        let fact = match need {
            Need::Existence(key) => Fact::Existence(
                key.clone(),
                match (disguise_of(key), phase_of(key)) {
                    (Some(InAnotherAccount | WithAnotherTagValue | Untagged), _) => {
                        Existence::Unlisted
                    }
                    (_, Phase::Alive | Phase::Rebuilt) => Existence::Exists(None),
                    (_, Phase::Gone) if self.setup.is_aws() => Existence::Unlisted,
                    (_, Phase::Draining | Phase::Gone) => Existence::Deleted,
                },
            ),
            Need::RemainingNodes(key) => {
                let is_counted = matches!(
                    disguise_of(key),
                    None | Some(WithAnotherTagValue | InAnotherCase)
                );
                Fact::RemainingNodes(
                    key.clone(),
                    usize::from(is_counted && phase_of(key) != Phase::Gone),
                )
            }
            Need::Occupants(place) => {
                let node = Occupant {
                    id: "node".to_owned(),
                    clusters: Vec::new(),
                    ranges: address_space().ranges,
                };
                let is_shown = match self.setup.disguise {
                    None => self.setup.is_aws() && phase != Phase::Gone,
                    Some(disguise) => disguise != InAnotherAccount,
                };
                let is_shown = is_shown && self.planted.borrow().sees_what_is_admitted();
                Fact::Occupants(place.clone(), Vec::from_iter(is_shown.then_some(node)))
            }
            Need::AddressSpace(id) => Fact::AddressSpace(id.clone(), address_space()),
            Need::Storage(_) | Need::Tags(_) | Need::Endpoints(_) | Need::Endpoint(_) => {
                return self.describe(stage, call, need);
            }
            Need::Groups(network) => {
                Fact::Groups(network.clone(), GROUPS.map(|row| self.group(row)).into())
            }
            Need::Rules(set) => Fact::Rules(set.clone(), vec![admitting_all()]),
            Need::Subnets(extent) => Fact::Subnets(
                extent.clone(),
                vec![Subnet {
                    network: NETWORK.into(),
                    ..Subnet::default()
                }],
            ),
            Need::Clusters(network) => {
                let cluster = |(id, name): (&str, &str)| {
                    Cluster::Oke(OkeCluster {
                        id: id.into(),
                        name: name.into(),
                        state_id: None,
                        compartment: String::new(),
                    })
                };
                let live = match phase {
                    Phase::Alive => CLUSTERS.to_vec(),
                    Phase::Draining | Phase::Gone => vec![CLUSTERS[1]],
                    Phase::Rebuilt => vec![(REBUILT, "prod"), CLUSTERS[1]],
                };
                Fact::Clusters(network.clone(), live.into_iter().map(cluster).collect())
            }
            other => panic!("no story has {other:?}"),
        };
        fact.into()
    }

    fn group(&self, (name, clusters): (&str, &str)) -> Group {
        let tags = [(
            "mountlink:storage-for".into(),
            self.planted.borrow().misread_clusters(clusters),
        )]
        .into();
        let is_foreign = self.setup.disguise == Some(InAnotherAccount)
            && self.planted.borrow().sees_what_is_admitted();
        let peer = is_foreign.then(|| ("sg-theirs".into(), "theirs".into()));
        Group {
            peer_accounts: peer.into_iter().collect(),
            id: self.setup.group(name).into(),
            name: name.into(),
            tags,
            rules: Some(vec![admitting_all()]),
        }
    }

    /// On OCI one call gives all of the storage. On AWS the file system and its endpoints take one each.
    fn describe(&self, stage: &mut Stage, call: &Call, need: &Need) -> Inventory {
        let (resource, is_aws) = (self.setup.resource(), self.setup.is_aws());
        let is_about_endpoints = matches!(need, Need::Endpoints(_) | Need::Endpoint(_));
        let moment = stage.moment_for(call, is_about_endpoints);
        let picture = stage.checker.picture(moment).clone();
        let mut facts = Inventory::default();
        if !is_aws || !is_about_endpoints {
            let storage = Storage {
                subnets: vec![SUBNET.into()],
                ..Storage::new(&resource.id, self.setup.kind)
            };
            facts.add(Fact::Storage(resource.clone(), storage));
            let tags = self.planted.borrow().misread_owners(picture.storage_tags());
            facts.add(Fact::Tags(resource.clone(), tags));
        }
        if !is_aws || is_about_endpoints {
            let mut found = Vec::new();
            for (id, holding) in picture.endpoints {
                if !matches!(need, Need::Endpoint(at) if *at.id != id) {
                    stage.showed(call, &id, moment);
                    let shown = self.planted.borrow_mut().misread(&id, holding, need);
                    found.extend(shown.map(|holding| self.endpoint(&id, holding, moment)));
                }
            }
            facts.add(match need {
                Need::Endpoint(at) => Fact::Endpoint(at.clone(), found.pop()),
                _ => Fact::Endpoints(
                    resource,
                    Endpoints {
                        found,
                        ..Endpoints::default()
                    },
                ),
            });
        }
        facts
    }

    fn endpoint(&self, id: &str, Holding { groups, tags }: Holding, moment: Moment) -> Endpoint {
        Endpoint {
            at: EndpointRef {
                resource: self.setup.resource(),
                id: id.into(),
                holder: id.into(),
                network: Some(NETWORK.into()),
            },
            state: State::Ready,
            subnet: SUBNET.into(),
            status: String::new(),
            zone: None,
            addresses: Vec::new(),
            groups: groups.into_iter().map(Into::into).collect(),
            tags,
            version: (!self.setup.is_aws()).then(|| moment.to_string()),
            record: Default::default(),
        }
    }
}

/// Just what every group admits.
fn address_space() -> AddressSpace {
    AddressSpace {
        ranges: Vec::from_iter(admitting_all().peer.range()),
        account: None,
    }
}

fn carry_out(stage: &mut Stage, call: &Call, operation: Operation) -> Result<(), CloudError> {
    let mut after: Picture = stage.checker.now().clone();
    let as_list = |groups: Groups| groups.into_iter().map(String::from).collect();
    let (endpoint, has_list) = match operation {
        Operation::TagEndpoint { at, tags } => {
            after.endpoint_mut(&at.id).tags.extend(tags);
            (Some(at.id), false)
        }
        Operation::UntagEndpoint { at, tags } => {
            let own = &mut after.endpoint_mut(&at.id).tags;
            own.retain(|key, value| tags.get(key) != Some(value));
            (Some(at.id), false)
        }
        Operation::ReplaceGroups { at, groups } => {
            after.endpoint_mut(&at.id).groups = as_list(groups);
            (Some(at.id), true)
        }
        Operation::ReplaceBoth {
            at,
            groups,
            tags,
            version,
        } => {
            if version.is_some_and(|version| version != stage.checker.latest().to_string()) {
                stage.count("lost if-match");
                return Err(Fault::Outdated.saying("it has changed since that version"));
            }
            *after.endpoint_mut(&at.id) = Holding {
                groups: as_list(groups),
                tags,
            };
            (Some(at.id), true)
        }
        Operation::Tag { tags, .. } => {
            after.storage_tags_mut().extend(tags);
            (None, false)
        }
        Operation::Untag { keys, .. } => {
            after
                .storage_tags_mut()
                .retain(|key, _| !keys.contains(key));
            (None, false)
        }
        Operation::UpdateAddon { .. } | Operation::EnableFuse { .. } | Operation::Label { .. } => {
            return Err(unsupported());
        }
    };
    stage.commit(call, endpoint.as_deref(), has_list, after);
    Ok(())
}

impl Provider for Memory {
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
        Outcome::on(self.setup.kind.cloud())
    }

    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>> {
        let text = |paths: [&str; 2]| paths.iter().find_map(|path| event.pointer(path)?.as_str());
        let subject = text(["/requestParameters/name", "/data/resourceId"]);
        let group = text(["/requestParameters/groupId", "/data/resourceId"]);
        let call = text(["/eventName", "/eventType"]).unwrap().to_lowercase();
        let cluster_event = match () {
            () if call.contains("createcluster") => ClusterEvent::Created(None),
            () if call.contains("deletecluster") => {
                ClusterEvent::Ending(Ending::Deleted(subject.unwrap().to_owned(), None))
            }
            () if call.contains("securitygroup") => {
                ClusterEvent::Ending(Ending::GroupInUse(group.unwrap().into()))
            }
            () => return Ok(Target::Resource(self.setup.resource()).into()),
        };
        Ok(Target::ClusterEvent(cluster_event).into())
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        let resource = self.setup.resource();
        if from.service != resource.service {
            return Ok(Listing::default());
        }
        Ok(Listing {
            inventory: self.read("List", &Need::Storage(resource.clone())).await?,
            ..Listing::of([resource])
        })
    }

    async fn resolve(&self, _: &Alias) -> Result<Listing, CloudError> {
        Err(unsupported())
    }

    async fn observe(&self, need: &Need, _: &Inventory) -> Result<Inventory, CloudError> {
        self.read("Get", need).await
    }

    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError> {
        let operations = self.planted.borrow_mut().miswrite(operation.clone());
        for operation in operations {
            let writing = async {
                self.call("write", |stage, call| carry_out(stage, call, operation))
                    .await?
            };
            let result = self.run.write("write", writing).await;
            self.planted.borrow().mishear(result)?;
        }
        Ok(None)
    }
}
