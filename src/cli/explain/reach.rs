//! Turns the gaps between nodes and storage into a verdict, sentences and the rules that would close them.

use serde::Serialize;

use crate::core::edit::Decision;
use crate::core::ids::Groups;
use crate::core::join;
use crate::core::kinds::Cloud;
use crate::core::observation::Observation;
use crate::core::resources::State;
use crate::core::rule::{Direction, Peer};
use crate::diagnosis::reach::{self, Gap, Party, Side, Verdict};
use crate::diagnosis::survey::Survey;
use crate::terraform::advice;

#[derive(Serialize)]
pub struct Reach {
    pub reachable: Verdict,
    pub reachable_after_apply: Verdict,
    /// What `apply` would still leave open.
    pub gaps: Vec<Finding>,
    /// What is missing now, and what `apply` would put right.
    pub closed_by_apply: Vec<String>,
    /// Why the verdict cannot be `yes`, apart from the gaps.
    pub doubts: Vec<String>,
    pub not_checked: &'static str,
}

#[derive(Serialize)]
pub struct Finding {
    #[serde(flatten)]
    pub gap: Gap,
    pub message: String,
    pub hcl: Option<String>,
}

impl Reach {
    pub fn of(observation: &Observation, decision: &Decision, survey: &Survey) -> Self {
        let storage = observation.storage;
        let is_settling = matches!(storage.state, State::Settling(_));
        let mut doubts = survey.doubts.clone();
        if observation.owners.found.is_empty() {
            doubts.push("it has no owner whose nodes could be checked".to_owned());
        }
        if observation.endpoints.is_empty() || !observation.unseen.is_empty() {
            doubts.push(format!(
                "not every {} exists yet",
                storage.kind.row().endpoint_noun
            ));
        }
        if is_settling {
            doubts.push("it is still being created or updated".to_owned());
        }
        let ceiling = if doubts.is_empty() {
            Verdict::Yes
        } else {
            Verdict::Unknown
        };

        let real_nodes: Vec<Party> = survey
            .nodes
            .iter()
            .filter(|node| !node.supposed)
            .cloned()
            .collect();
        let judge = |endpoints: &[Party]| {
            let endpoints = if is_settling { &[] } else { endpoints };
            let verdicts = reach::gaps(storage.kind, &real_nodes, endpoints)
                .into_iter()
                .map(|gap| gap.verdict);
            (
                verdicts.fold(ceiling, Verdict::min),
                reach::gaps(storage.kind, &survey.nodes, endpoints),
            )
        };
        let (reachable, gaps_now) = judge(&survey.endpoints);
        let (reachable_after_apply, gaps) = judge(&survey.planned_endpoints);
        let stays = |now: &Gap| {
            gaps.iter().any(|gap| {
                (gap.side, gap.direction, gap.ports) == (now.side, now.direction, now.ports)
            })
        };
        let describe = |gap| finding(observation, decision, survey, gap);
        let closed_by_apply = gaps_now
            .into_iter()
            .filter(|gap| !stays(gap))
            .map(|gap| describe(gap).message)
            .collect();
        if gaps.is_empty() && survey.nodes.iter().any(|node| node.supposed) {
            doubts.push("the rules let that group through".to_owned());
        }
        let not_checked = match storage.kind.cloud() {
            Cloud::Oci => {
                "routes, DNS, export options, zero-trust packet routing, and nodes outside managed node pools"
            }
            Cloud::Aws | Cloud::Gcp => {
                "routes, network ACLs, DNS, file system policies, prefix lists, IPv6, and security groups for pods"
            }
        };
        Self {
            reachable,
            reachable_after_apply,
            closed_by_apply,
            gaps: gaps.into_iter().map(describe).collect(),
            doubts,
            not_checked,
        }
    }
}

/// A rule's peer, with its name if it is a group.
pub fn peer_name(observation: &Observation, peer: &str) -> String {
    observation
        .group(&peer.into())
        .map_or_else(|| peer.to_owned(), |group| group.name.clone())
}

fn finding(observation: &Observation, decision: &Decision, survey: &Survey, gap: Gap) -> Finding {
    let names = |groups: &Groups| {
        if groups.is_empty() {
            "in no group".to_owned()
        } else {
            join(groups.iter().map(|id| observation.name_of(id)), ", ")
        }
    };
    let (storage, nodes) = (
        format!("the storage ({})", names(&gap.storage_groups)),
        format!("the nodes ({})", names(&gap.node_groups)),
    );
    let (own, other) = if gap.side == Side::Storage {
        (storage, nodes)
    } else {
        (nodes, storage)
    };
    let traffic = if gap.replies {
        format!("the replies of a stateless rule for {}", gap.ports)
    } else {
        gap.ports.to_string()
    };
    let flow = if gap.direction == Direction::Ingress {
        format!("admits {traffic} from")
    } else {
        format!("lets {traffic} out to")
    };
    let mut message = match gap.verdict {
        Verdict::No => format!("no rule on {own} {flow} {other}"),
        _ => format!("it cannot be told whether a rule on {own} {flow} {other}"),
    };
    if !gap.allowed.is_empty() {
        message.push_str(&format!(
            "; such rules exist only for {}",
            join(
                gap.allowed.iter().map(|peer| peer_name(observation, peer)),
                ", "
            )
        ));
    }

    // The rule goes on the group that is most the storage's own, or the nodes' own.
    let storage_group = gap.storage_groups.iter().min_by_key(|id| {
        (
            !decision.wanted.contains(*id),
            observation.name_of(id) == "default",
        )
    });
    let node_group = gap
        .node_groups
        .iter()
        .min_by_key(|id| !observation.has_cluster_tag(id));
    let node_subnet = survey
        .nodes
        .iter()
        .find(|node| node.groups == gap.node_groups)
        .and_then(|node| node.address);
    let (group, peer, range) = if gap.side == Side::Storage {
        (storage_group, node_group, node_subnet)
    } else {
        (node_group, storage_group, survey.subnet)
    };
    let peer = peer.cloned().map(Peer::Group).or(range.map(Peer::Range));
    let hcl = group
        .zip(peer)
        .filter(|_| gap.verdict == Verdict::No)
        .map(|(group, peer)| advice::rule(observation.storage.kind.cloud(), &gap, group, &peer));
    Finding { gap, message, hcl }
}
