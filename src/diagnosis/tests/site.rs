//! A small inventory in which all is well, for tests to spoil.

use ipnet::IpNet;

use crate::core::catalog::kinds::Kind;
use crate::core::catalog::ports::Protocol;
use crate::core::example::name_of;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::Fault;
use crate::core::model::ids::{Groups, ResourceRef};
use crate::core::model::inventory::{Inventory, MissingEvidence};
use crate::core::model::location::Extent;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::{
    Endpoint, EndpointRef, Endpoints, Group, State, Storage, Subnet,
};
use crate::core::model::rule::{ALL_PORTS, Direction, Peer, Rule};
use crate::core::model::serving::{Server, Share};
use crate::core::model::topology::{
    Acl, AclEntry, AddressSpace, Destination, Hop, Node, Peering, PodInterface, Resolver, Route,
    RouteTable, TransitGateway,
};
use crate::diagnosis::{ClientSelector, Diagnosis, Question, diagnose};

/// The subnet `10.V.S.0/24` is called `subnet-V-S`, and is in `vpc-V`.
#[derive(Clone)]
pub struct Site {
    pub storage: Storage,
    pub endpoints: Vec<Endpoint>,
    pub nodes: Vec<Node>,
    pub pod_interfaces: Vec<PodInterface>,
    pub groups: Vec<Group>,
    pub subnets: Vec<Subnet>,
    pub tables: Vec<(String, RouteTable)>,
    pub acls: Vec<Acl>,
    pub peerings: Vec<Peering>,
    pub gateways: Vec<TransitGateway>,
    pub gateway_routes: Vec<Route>,
    pub resolver: Resolver,
    pub policy: Option<String>,
    pub shares: Vec<Share>,
    /// The needs, by the names of their variants, whose reads are denied.
    pub denied: Vec<&'static str>,
    pub question: Question,
}

pub fn range(text: &str) -> IpNet {
    text.parse().unwrap()
}

/// `in tcp 2049 sg-nodes`, or `out all 0.0.0.0/0`.
pub fn rule(text: &str) -> Rule {
    let words = Vec::from_iter(text.split(' '));
    let (first, last) = words[2].split_once('-').unwrap_or((words[2], words[2]));
    let peer = words[words.len() - 1];
    Rule {
        direction: if words[0] == "in" {
            Direction::Ingress
        } else {
            Direction::Egress
        },
        protocol: Protocol::parse(words[1]).unwrap(),
        ports: if words.len() == 4 {
            first.parse().unwrap()..=last.parse().unwrap()
        } else {
            ALL_PORTS
        },
        source_ports: ALL_PORTS,
        peer: match &peer[..3] {
            "sg-" => Peer::Group(peer.into()),
            "pl-" => Peer::PrefixList(peer.into()),
            _ => Peer::Range(range(peer)),
        },
        stateless: false,
    }
}

pub fn route(destination: &str, hop: Hop, target: &str) -> Route {
    Route {
        destination: Destination::Range(range(destination)),
        hop,
        target: target.into(),
    }
}

fn subnet_of(address: &str) -> Subnet {
    let parts = Vec::from_iter(address.split('.'));
    Subnet {
        id: format!("subnet-{}-{}", parts[1], parts[2]).into(),
        network: format!("vpc-{}", parts[1]).into(),
        ranges: vec![range(&format!("{address}/24")).trunc()],
        // The subnets from 10 on are in the second zone.
        zone: Some(if parts[2].len() == 1 { "a" } else { "b" }.to_owned()),
        ..Subnet::default()
    }
}

impl Site {
    /// One endpoint at 10.0.1.5, and one node.
    pub fn new(kind: Kind, node: &str) -> Self {
        let storage = Storage {
            arn: "arn:aws:service:region:1:file-system/fs-1".to_owned(),
            ..Storage::new("fs-1", kind)
        };
        let selector = ClientSelector {
            clusters: vec![Cluster::Named("prod".to_owned())],
            ..ClientSelector::default()
        };
        let site = Self {
            question: Question::new(&storage.reference(), selector),
            storage,
            endpoints: Vec::new(),
            nodes: Vec::new(),
            pod_interfaces: Vec::new(),
            groups: Vec::new(),
            subnets: Vec::new(),
            tables: Vec::new(),
            acls: Vec::new(),
            peerings: Vec::new(),
            gateways: Vec::new(),
            gateway_routes: Vec::new(),
            resolver: Resolver {
                has_support: true,
                has_hostnames: true,
                own_servers: Vec::new(),
            },
            policy: None,
            shares: Vec::new(),
            denied: Vec::new(),
        };
        let open = ["in all 0.0.0.0/0", "out all 0.0.0.0/0"];
        site.endpoint("10.0.1.5")
            .node(node)
            .rules("sg-storage", &open)
            .rules("sg-nodes", &open)
    }

    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn subnet(&mut self, address: &str) -> Subnet {
        let subnet = subnet_of(address);
        if self.subnets.iter().all(|known| known.id != subnet.id) {
            self.subnets.push(subnet.clone());
        }
        subnet
    }

    pub fn endpoint(mut self, address: &str) -> Self {
        let (subnet, id) = (self.subnet(address), format!("e{}", self.endpoints.len()));
        self.endpoints.push(Endpoint {
            at: EndpointRef {
                resource: self.resource(),
                id: id.as_str().into(),
                holder: id.into(),
                network: Some(subnet.network),
            },
            state: State::Ready,
            status: "available".to_owned(),
            subnet: subnet.id,
            zone: subnet.zone,
            addresses: vec![address.parse().unwrap()],
            groups: Groups::from(["sg-storage".into()]),
            tags: [].into(),
            version: None,
            record: Default::default(),
        });
        self
    }

    pub fn node(mut self, address: &str) -> Self {
        let subnet = self.subnet(address);
        self.nodes.push(Node {
            launcher: None,
            pod_interfaces: Vec::new(),
            profile: Default::default(),
            route_table: None,
            id: format!("i-{}", self.nodes.len()).into(),
            clusters: vec!["prod".to_owned()],
            network: subnet.network,
            subnet: subnet.id,
            zone: subnet.zone,
            addresses: vec![address.parse().unwrap()],
            groups: Groups::from(["sg-nodes".into()]),
        });
        self
    }

    pub fn rules(mut self, id: &str, rules: &[&str]) -> Self {
        self.groups.retain(|group| *group.id != *id);
        let rules = Some(rules.iter().map(|text| rule(text)).collect());
        self.groups.push(Group {
            id: id.into(),
            name: id[3..].to_owned(),
            rules,
            ..Group::default()
        });
        self
    }

    /// Each entry is `100 allow`, or `100 deny`, and then a rule.
    pub fn acl(mut self, subnet: &str, entries: &[&str]) -> Self {
        self.acls.push(Acl {
            subnets: vec![subnet.into()],
            ..acl(&format!("acl-{subnet}"), entries)
        });
        self
    }

    /// Gives a VPC's main table a route.
    pub fn route(mut self, vpc: &str, route: Route) -> Self {
        self.tables
            .retain(|(own, table)| own != vpc || !table.is_main);
        let table = RouteTable {
            id: format!("rtb-{vpc}").into(),
            is_main: true,
            routes: vec![local(vpc), route],
            ..RouteTable::default()
        };
        self.tables.push((vpc.to_owned(), table));
        self
    }

    pub fn options(mut self, options: &str) -> Self {
        self.question.volume.options = Some(options.parse().unwrap());
        self
    }

    fn resource(&self) -> ResourceRef {
        self.storage.reference()
    }

    fn answer(&self, need: Need) -> Fact {
        match need {
            Need::Storage(it) => Fact::Storage(it, self.storage.clone()),
            Need::Endpoints(it) => Fact::Endpoints(
                it,
                Endpoints {
                    found: self.endpoints.clone(),
                    ..Endpoints::default()
                },
            ),
            Need::Nodes(it) => Fact::Nodes(it, self.nodes.clone()),
            Need::Instances(ids) => {
                let mut nodes = self.nodes.clone();
                nodes.retain(|node| ids.contains(&node.id));
                Fact::Instances(ids, nodes)
            }
            Need::PodInterfaces(it) => Fact::PodInterfaces(it, self.pod_interfaces.clone()),
            Need::ServerlessPools(it) => Fact::ServerlessPools(it, Vec::new()),
            Need::NodePools(it) => Fact::NodePools(it, Vec::new()),
            Need::Groups(it) => Fact::Groups(it, self.groups.clone()),
            Need::Subnets(it) => Fact::Subnets(it, self.subnets.clone()),
            Need::RouteTables(Extent::All(network)) => {
                let vpc = &network.id;
                let own = self
                    .tables
                    .iter()
                    .filter(|(own, _)| **own == **vpc)
                    .map(|(_, table)| table.clone());
                let main = RouteTable {
                    id: format!("rtb-{vpc}").into(),
                    is_main: true,
                    routes: vec![local(vpc)],
                    ..RouteTable::default()
                };
                Fact::RouteTables(Extent::All(network.clone()), own.chain([main]).collect())
            }
            Need::GatewayRoutes(it) => Fact::GatewayRoutes(it, self.gateway_routes.clone()),
            Need::Acls(it) => {
                let open = [
                    "1 allow in all 0.0.0.0/0",
                    "1 allow out all 0.0.0.0/0",
                    "2 allow in all ::/0",
                    "2 allow out all ::/0",
                ];
                Fact::Acls(
                    it,
                    [
                        self.acls.clone(),
                        vec![Acl {
                            is_default: true,
                            ..acl("acl-open", &open)
                        }],
                    ]
                    .concat(),
                )
            }
            Need::SelfManagedNodes(it) => Fact::SelfManagedNodes(it, Vec::new()),
            Need::Peerings(it) => Fact::Peerings(it, self.peerings.clone()),
            Need::TransitGateways(it) => Fact::TransitGateways(it, self.gateways.clone()),
            Need::PrefixList(it) => Fact::PrefixList(it, vec![range("10.0.2.0/25")]),
            Need::Resolver(it) => Fact::Resolver(it, self.resolver.clone()),
            Need::Policy(it) => Fact::Policy(it, self.policy.clone()),
            Need::Shares(it) => Fact::Shares(it, self.shares.clone()),
            Need::Servers(it) => Fact::Servers(it, vec![Server::default()]),
            Need::AddressSpace(it) => {
                let ranges = Vec::from_iter(local(&it.id).range());
                Fact::AddressSpace(
                    it,
                    AddressSpace {
                        ranges,
                        account: None,
                    },
                )
            }
            other => panic!("no site has {other:?}"),
        }
    }

    pub fn diagnose(&self) -> Diagnosis {
        let mut inventory = Inventory::default();
        loop {
            match diagnose(&inventory, &self.question) {
                Ok(diagnosis) => return diagnosis,
                Err(MissingEvidence::Missing(needs)) => {
                    for need in needs {
                        if self.denied.contains(&name_of(&need).as_str()) {
                            inventory.add_failure(
                                need,
                                Fault::Denied.saying("the role needs a permission"),
                            );
                        } else {
                            inventory.add(self.answer(need));
                        }
                    }
                }
                Err(unread) => panic!("{unread:?} stopped the whole diagnosis"),
            }
        }
    }

    /// Asserts which checks fail, as `check:verdict`, and that some message or advice has the text.
    #[track_caller]
    pub fn gives(&self, failures: &str, text: &str) {
        let diagnosis = self.diagnose();
        let mut found = Vec::from_iter(
            diagnosis
                .failures()
                .map(|entry| format!("{}:{}", entry.finding.check, entry.finding.verdict)),
        );
        found.dedup();
        let messages = Vec::from_iter(
            diagnosis
                .entries
                .iter()
                .map(|entry| entry.finding.message())
                .chain(diagnosis.advice.clone()),
        );
        assert_eq!(found.join(" "), failures, "{messages:#?}");
        assert!(
            messages.iter().any(|message| message.contains(text)),
            "no {text:?} in {messages:#?}"
        );
    }
}

fn local(vpc: &str) -> Route {
    route(&format!("10.{}.0.0/16", &vpc[4..]), Hop::Local, "local")
}

fn acl(id: &str, entries: &[&str]) -> Acl {
    let entry = |text: &&str| {
        let words = Vec::from_iter(text.splitn(3, ' '));
        let rule = rule(words[2]);
        let Peer::Range(range) = rule.peer else {
            panic!("{text} has no range")
        };
        AclEntry {
            number: words[0].parse().unwrap(),
            allows: words[1] == "allow",
            direction: rule.direction,
            protocol: rule.protocol,
            ports: rule.ports,
            range,
        }
    };
    Acl {
        id: id.into(),
        entries: entries.iter().map(entry).collect(),
        ..Acl::default()
    }
}
