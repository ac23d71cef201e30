//! Small inventories for tests.

use jiff::Timestamp;
use serde_json::Value;

use super::catalog::kinds::Kind;
use super::catalog::ports::Protocol;
use super::config::{Config, settings};
use super::model::caller::Caller;
use super::model::cluster::{Cluster, OkeCluster};
use super::model::error::Fault;
use super::model::ids::{Attachment, ResourceRef, Tags};
use super::model::inventory::{Evidence, Inventory, MissingEvidence};
use super::model::location::{Extent, Network};
use super::model::needs::{Fact, Need};
use super::model::problem::{Code, Reason};
use super::model::resources::{
    Addon, Endpoint, EndpointRef, Endpoints, Group, Proposal, State, Storage, Subnet,
};
use super::model::rule::{ALL_PORTS, Direction, Peer, Rule, RuleSet};
use super::plan::{Effect, Operation, Plan};
use super::record::PREFIX;
use super::request::{History, Intent, Request, Scope};
use super::{join, planners};
use crate::support::input;

/// A kind that needs only TCP 2049.
pub const NFS: Kind = Kind::Efs;

/// One resource in its surroundings, and a request about it. Tests change the fields that they are about.
#[derive(Clone)]
pub struct Example {
    pub storage: Storage,
    pub tags: Tags,
    pub endpoints: Endpoints,
    pub groups: Vec<Group>,
    pub subnet: Subnet,
    pub clusters: Vec<Cluster>,
    /// Whatever else is known, or could not be read. It goes before the fields above.
    pub other: Inventory,
    pub config: Config,
    pub intent: Intent,
    pub history: History,
    pub callers: Vec<Caller>,
    pub created: Vec<String>,
    pub is_swept: bool,
    pub write: bool,
    pub now: Timestamp,
}

pub fn tags(pairs: &[(&str, &str)]) -> Tags {
    pairs
        .iter()
        .map(|(key, value)| (key.to_string(), value.to_string()))
        .collect()
}

pub fn config(yaml: &str) -> Config {
    input::yaml(yaml).unwrap()
}

pub fn name_of(need: &Need) -> String {
    format!("{need:?}").split('(').next().unwrap().to_owned()
}

pub fn admitting_all() -> Rule {
    Rule {
        direction: Direction::Ingress,
        protocol: Protocol::All,
        ports: ALL_PORTS,
        source_ports: ALL_PORTS,
        peer: Peer::Range("10.0.0.0/8".parse().unwrap()),
        stateless: false,
    }
}

/// The group `sg-NAME`, which admits everything.
pub fn group(name: &str, pairs: &[(&str, &str)]) -> Group {
    Group {
        id: format!("sg-{name}").into(),
        name: name.into(),
        tags: tags(pairs),
        rules: Some(vec![admitting_all()]),
        ..Group::default()
    }
}

pub fn attachment(endpoint: &str, name: &str) -> Attachment {
    (endpoint.into(), format!("sg-{name}").into())
}

pub fn oke(name: &str, state_id: Option<&str>, id: &str) -> Cluster {
    let state_id = state_id.map(str::to_owned);
    Cluster::Oke(OkeCluster {
        id: id.into(),
        name: name.into(),
        state_id,
        compartment: String::new(),
    })
}

impl Example {
    /// An EFS file system of the cluster `prod`, whose group is `nfs`. That of `dev` is `devnfs`.
    ///
    /// Each endpoint, `e0` and so on, is the names of its groups and its record: `"nfs=held prod, nfs:left=dev"`.
    pub fn on_aws(endpoints: &[(&str, &str)]) -> Self {
        let storage = Storage {
            arn: "arn:aws:elasticfilesystem:r:111:fs-1".into(),
            ..Storage::new("fs-1", NFS)
        };
        Self::of(storage, endpoints)
    }

    /// The same as an OCI mount target that has these groups and no record.
    pub fn on_oci(groups: &str) -> Self {
        let storage = Storage {
            subnets: vec!["subnet-1".into()],
            ..Storage::new("mt-1", Kind::OciMountTarget)
        };
        let mut example = Self::of(storage, &[(groups, "")]);
        example.endpoints.found[0].version = Some("1".into());
        example
    }

    /// An add-on of `prod` with these values, for which three replicas are wanted. Its schema accepts that.
    pub fn of_addon(mut values: Value, change: impl FnOnce(&mut Addon)) -> Self {
        let mut example = Self::of(Storage::new("prod/efs", Kind::EksAddon), &[]);
        example.config =
            config("clusters: [{name: prod, addons: {efs: {controller: {replicaCount: 3}}}}]");
        let (status, version, role) = ("ACTIVE".into(), "v2.0.1".to_owned(), Some("role".into()));
        let mut addon = Addon {
            status,
            arn: String::new(),
            version: version.clone(),
            role,
            tags: Tags::new(),
            values: Ok(values.clone()),
        };
        change(&mut addon);
        example.other.add(Fact::Addon(example.resource(), addon));
        settings::merge(&mut values, &example.config.addon_values("prod")["efs"]);
        example.other.add(Fact::Objections(
            Proposal {
                addon: "efs".into(),
                version,
                values: values.to_string(),
            },
            Vec::new(),
        ));
        example
    }

    pub fn of(storage: Storage, endpoints: &[(&str, &str)]) -> Self {
        let endpoint = |(n, (groups, record)): (usize, &(&str, &str))| {
            let facts = record
                .split_terminator(", ")
                .map(|fact| fact.split_once('=').unwrap());
            let key = |name: &str| {
                format!(
                    "{PREFIX}{}{name}",
                    if name.starts_with("caller:") {
                        ""
                    } else {
                        "sg-"
                    }
                )
            };
            let id = format!("e{n}");
            Endpoint {
                at: EndpointRef {
                    resource: storage.reference(),
                    id: id.clone().into(),
                    holder: id.into(),
                    network: Some("net-1".into()),
                },
                state: State::Ready,
                subnet: "subnet-1".into(),
                status: String::new(),
                zone: None,
                addresses: Vec::new(),
                groups: groups
                    .split_whitespace()
                    .map(|name| format!("sg-{name}").into())
                    .collect(),
                tags: facts
                    .map(|(name, value)| (key(name), value.to_owned()))
                    .collect(),
                version: None,
                record: Default::default(),
            }
        };
        let for_storage = |name, cluster| group(name, &[("mountlink:storage-for", cluster)]);
        Self {
            endpoints: Endpoints {
                found: endpoints.iter().enumerate().map(endpoint).collect(),
                ..Endpoints::default()
            },
            storage,
            tags: tags(&[("mountlink:cluster", "prod")]),
            groups: vec![
                group("default", &[]),
                for_storage("nfs", "prod"),
                for_storage("devnfs", "dev"),
            ],
            subnet: Subnet {
                network: "net-1".into(),
                ..Subnet::default()
            },
            clusters: vec![oke("prod", None, "p1"), oke("dev", None, "d1")],
            other: Inventory::default(),
            config: Config::default(),
            intent: Intent::Attach,
            history: History::default(),
            callers: Vec::new(),
            created: Vec::new(),
            is_swept: false,
            write: true,
            now: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn resource(&self) -> ResourceRef {
        self.storage.reference()
    }

    pub fn tag(&mut self, key: &str, value: &str) {
        self.tags.insert(key.to_owned(), value.to_owned());
    }

    pub fn releasing(&self, cluster: Option<&str>, group: Option<&str>) -> Self {
        let scope = Scope {
            cluster: cluster.map(str::to_owned),
            group: group.map(Into::into),
        };
        Self {
            intent: Intent::Release(scope),
            ..self.clone()
        }
    }

    pub fn fail(&mut self, need: Need, fault: Fault) {
        self.other
            .add_failure(need, fault.saying("the read failed"));
    }

    pub fn network(&self) -> Network {
        self.storage.location.network(&"net-1".into())
    }

    pub fn inventory(&self) -> Inventory {
        let (resource, location) = (self.resource(), &self.storage.location);
        let mut facts = vec![
            Fact::Storage(resource.clone(), self.storage.clone()),
            Fact::Tags(resource.clone(), self.tags.clone()),
            Fact::Endpoints(resource, self.endpoints.clone()),
            Fact::Groups(self.network(), self.groups.clone()),
            Fact::Clusters(self.network(), self.clusters.clone()),
            Fact::Subnets(
                Extent::One(location.locate(&"subnet-1".into())),
                vec![self.subnet.clone()],
            ),
        ];
        for Group { id, rules, .. } in self.groups.clone() {
            facts.push(Fact::Rules(
                location.locate(&RuleSet::Group(id)),
                rules.unwrap_or_default(),
            ));
        }
        for endpoint in self.endpoints.found.clone() {
            facts.push(Fact::Endpoint(endpoint.at.clone(), Some(endpoint)));
        }
        let mut inventory = self.other.clone();
        facts.retain(|fact| !self.other.covers(&fact.answers()));
        facts.into_iter().for_each(|fact| inventory.add(fact));
        inventory
    }

    pub fn plan_on(&self, inventory: &Inventory) -> Evidence<Plan> {
        let Self {
            config,
            intent,
            history,
            callers,
            created,
            is_swept,
            write,
            now,
            ..
        } = self;
        let resource = &self.resource();
        let request = Request {
            resource,
            config,
            intent,
            write: *write,
            is_swept: *is_swept,
            advises: false,
            follows_update: false,
            callers,
            created,
            history,
            now: *now,
        };
        planners::plan(inventory, &request)
    }

    pub fn plan(&self) -> Plan {
        self.plan_on(&self.inventory()).unwrap()
    }

    /// The kinds of need that planning asks for, in order.
    pub fn needs(&self) -> String {
        let (all, mut known, mut asked) = (self.inventory(), Inventory::default(), Vec::new());
        while let Err(MissingEvidence::Missing(needs)) = self.plan_on(&known) {
            asked.extend(needs.iter().map(name_of));
            if !needs.iter().all(|need| all.covers(need)) {
                break;
            }
            known.absorb(&all.part(needs));
        }
        asked.join(" ")
    }

    pub fn carry_out(&mut self, operation: Operation) {
        let position = |at: &EndpointRef| {
            self.endpoints
                .found
                .iter()
                .position(|endpoint| endpoint.at == *at)
                .unwrap()
        };
        match operation {
            Operation::TagEndpoint { at, tags } => {
                let index = position(&at);
                self.endpoints.found[index].tags.extend(tags);
            }
            Operation::ReplaceGroups { at, groups } => {
                let index = position(&at);
                self.endpoints.found[index].groups = groups;
            }
            Operation::ReplaceBoth {
                groups,
                tags,
                version,
                ..
            } => {
                let only = &mut self.endpoints.found[0];
                (only.groups, only.tags, only.version) =
                    (groups, tags, version.map(|version| version + "1"));
            }
            Operation::Tag { tags, .. } => self.tags.extend(tags),
            Operation::Untag { keys, .. } => self.tags.retain(|key, _| !keys.contains(key)),
            other => panic!("an example cannot carry out {other:?}"),
        }
    }

    /// The example once its plan has been carried out.
    pub fn applied(&self) -> Self {
        let (plan, mut next) = (self.plan(), self.clone());
        for operation in plan
            .steps()
            .map(|step| &step.operation)
            .chain(&plan.summary)
        {
            next.carry_out(operation.clone());
        }
        next
    }
}

impl Plan {
    /// Each step's write, in the notation of [`Example::on_aws`].
    pub fn outline(&self) -> Vec<String> {
        let facts = |tags: &Tags| {
            join(
                tags.iter().map(|(key, value)| format!("{key}={value}")),
                ", ",
            )
        };
        let line = |operation: &Operation| match operation {
            Operation::TagEndpoint { at, tags } => format!("{} record {}", at.id, facts(tags)),
            Operation::UntagEndpoint { at, tags } => {
                format!("{} forget {}", at.id, join(tags.keys(), " "))
            }
            Operation::ReplaceGroups { at, groups } | Operation::ReplaceBoth { at, groups, .. } => {
                format!("{} list {}", at.id, join(groups, " "))
            }
            Operation::Tag { tags, .. } => format!("tag {}", facts(tags)),
            Operation::Untag { keys, .. } => format!("untag {}", keys.join(" ")),
            Operation::UpdateAddon { values, .. } => format!("update {values}"),
            Operation::EnableFuse { .. } => "enable".to_owned(),
            Operation::Label { labels, .. } => format!("label {}", join(labels.keys(), " ")),
        };
        let operations = self
            .steps()
            .map(|step| &step.operation)
            .chain(&self.summary);
        operations
            .map(|operation| line(operation).replace(PREFIX, "").replace("sg-", ""))
            .collect()
    }

    /// What the outcome would say of each write that changes no group.
    pub fn wordings(&self) -> Vec<String> {
        let said = |effect: &Effect| match effect {
            Effect::Recorded(wording) | Effect::Setting { wording, .. } => {
                Some(wording.done.clone())
            }
            Effect::Unsaid | Effect::Groups { .. } => None,
        };
        self.steps().filter_map(|step| said(&step.effect)).collect()
    }

    pub fn reasons(&self) -> Vec<Reason> {
        self.problems.iter().map(|problem| problem.reason).collect()
    }

    pub fn codes(&self) -> Vec<Code> {
        self.warnings.iter().map(|warning| warning.code).collect()
    }

    /// Every problem's and warning's message.
    pub fn words(&self) -> String {
        let problems = self.problems.iter().map(|problem| &problem.message);
        join(
            problems.chain(self.warnings.iter().map(|warning| &warning.message)),
            "\n",
        )
    }

    /// The reasons of a plan that must write nothing.
    #[track_caller]
    pub fn refusal(&self) -> Vec<Reason> {
        assert_eq!(self.outline(), [""; 0]);
        self.reasons()
    }
}
