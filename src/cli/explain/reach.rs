//! Turns the gaps between nodes and storage into a verdict, sentences and the rules that would close them.

use ipnet::IpNet;
use serde::Serialize;

use super::parties::{Survey, party};
use crate::core::attachments::Plan;
use crate::core::join;
use crate::core::model::{Cloud, Endpoint, Groups, Observation, State};
use crate::core::reach::{self, Gap, Party, Side, Verdict};
use crate::core::rule::{Direction, Peer};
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
    pub fn of(survey: &Survey, plan: &Plan) -> Self {
        let (seen, storage) = (&survey.seen, &survey.seen.storage);
        let mut doubts = survey.doubts.clone();
        doubts.extend(seen.unread_rules.clone());
        doubts.extend(
            seen.owners
                .found
                .is_empty()
                .then(|| "it has no owner whose nodes could be checked".to_owned()),
        );
        doubts.extend(
            (storage.endpoints.is_empty() || !storage.unseen.is_empty())
                .then(|| format!("not every {} exists yet", storage.kind.endpoint_noun())),
        );

        let settling = matches!(storage.state, State::Settling(_));
        doubts.extend(settling.then(|| "it is still being created or updated".to_owned()));
        let ceiling = if doubts.is_empty() {
            Verdict::Yes
        } else {
            Verdict::Unknown
        };

        let judge = |planned: bool| {
            let as_party = |endpoint: &Endpoint| {
                let step = plan
                    .steps
                    .iter()
                    .find(|step| planned && step.endpoint.id == endpoint.id);
                party(
                    seen,
                    step.map_or(&endpoint.groups, |step| &step.groups),
                    endpoint.address.map(IpNet::from).or(survey.subnet),
                )
            };
            let endpoints: Vec<Party> = storage
                .endpoints
                .iter()
                .filter(|_| !settling)
                .map(as_party)
                .collect();
            let real: Vec<Party> = survey
                .nodes
                .iter()
                .filter(|node| !node.supposed)
                .cloned()
                .collect();
            let worst = reach::gaps(storage.kind, &real, &endpoints)
                .iter()
                .map(|gap| gap.verdict)
                .min()
                .unwrap_or(Verdict::Yes);
            (
                worst.min(ceiling),
                reach::gaps(storage.kind, &survey.nodes, &endpoints),
            )
        };
        let ((reachable, gaps_now), (reachable_after_apply, gaps)) = (judge(false), judge(true));
        let stays = |now: &Gap| {
            gaps.iter().any(|gap| {
                (gap.side, gap.direction, gap.ports) == (now.side, now.direction, now.ports)
            })
        };
        let closed_by_apply = gaps_now
            .into_iter()
            .filter(|gap| !stays(gap))
            .map(|gap| finding(survey, plan, gap).message)
            .collect();
        if gaps.is_empty() && survey.nodes.iter().any(|node| node.supposed) {
            doubts.push("the rules let that group through".to_owned());
        }
        let not_checked = match storage.kind.cloud() {
            Cloud::Oci => {
                "routes, DNS, export options, zero-trust packet routing, and nodes outside managed node pools"
            }
            _ => {
                "routes, network ACLs, DNS, file system policies, prefix lists, IPv6, and security groups for pods"
            }
        };
        Self {
            reachable,
            reachable_after_apply,
            closed_by_apply,
            gaps: gaps
                .into_iter()
                .map(|gap| finding(survey, plan, gap))
                .collect(),
            doubts,
            not_checked,
        }
    }
}

/// A rule's peer, with its name if it is a group.
pub fn peer_name(seen: &Observation, peer: &str) -> String {
    seen.group(&peer.into())
        .map_or_else(|| peer.to_owned(), |group| group.name.clone())
}

fn finding(survey: &Survey, plan: &Plan, gap: Gap) -> Finding {
    let seen = &survey.seen;
    let names = |groups: &Groups| {
        if groups.is_empty() {
            "in no group".to_owned()
        } else {
            join(groups.iter().map(|id| seen.name_of(id)), ", ")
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
            join(gap.allowed.iter().map(|peer| peer_name(seen, peer)), ", ")
        ));
    }

    // The rule goes on the group that is most the storage's own, or the nodes' own.
    let storage_group = gap
        .storage_groups
        .iter()
        .min_by_key(|id| (!plan.wanted.contains(*id), seen.name_of(id) == "default"));
    let node_group = gap
        .node_groups
        .iter()
        .min_by_key(|id| !seen.is_a_clusters(id));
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
        .map(|(group, peer)| advice::rule(seen.storage.kind.cloud(), &gap, group, &peer));
    Finding { gap, message, hcl }
}
