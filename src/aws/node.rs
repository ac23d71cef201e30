//! The nodes of EKS managed node groups, as subjects of the attachments planner.
//!
//! Only the primary interface is changed: the VPC CNI copies its groups to the others.

use super::ec2::{self, Instance};
use super::observe::Memo;
use super::{Aws, apply};
use crate::core::attachments::Plan;
use crate::core::model::{Kind, Observation, State, Storage};
use crate::core::outcome::{Problem, Reason};
use crate::core::owner::{Claim, EKS_OWN_TAG};
use crate::engine::{Journal, Subject};

pub const NODE_GROUP_TAG: &str = "eks:nodegroup-name";
/// EKS puts both on a managed node, and only EKS can write the first.
const CLUSTER_TAGS: [&str; 2] = [EKS_OWN_TAG, "eks:cluster-name"];

pub struct Node<'a> {
    pub aws: &'a Aws,
    pub id: &'a str,
}

impl Subject for Node<'_> {
    async fn observe(&self) -> Result<Observation, Problem> {
        let instance = ec2::instance(self.aws, self.id).await?;
        if !is_concerned(self.aws, &instance) {
            return Err(unconcerned());
        }
        super::service::the(
            self.id,
            observe(self.aws, &[instance], &Memo::default()).await?,
        )
    }

    async fn apply(
        &self,
        seen: &Observation,
        plan: &Plan,
        journal: &mut Journal,
    ) -> Result<(), Problem> {
        apply::apply(self.aws, &seen.storage, plan, journal).await
    }
}

pub fn unconcerned() -> Problem {
    Reason::IrrelevantEvent.because("no node_groups entry of the configuration concerns it")
}

/// The node's cluster, as a claim, and its node group.
pub fn membership(instance: &Instance) -> Option<(Claim, &str)> {
    let (key, cluster) = CLUSTER_TAGS
        .iter()
        .find_map(|key| Some((key, instance.tags.get(*key)?)))?;
    Some((
        Claim::new(cluster, format!("tag {key}")),
        instance.tags.get(NODE_GROUP_TAG)?,
    ))
}

/// Whether a sweep takes this instance. A stopped node still holds its groups, so a release takes that too.
pub fn is_listed(aws: &Aws, instance: &Instance) -> bool {
    is_concerned(aws, instance)
        && (instance.state == "running" || aws.run.is_release() && instance.state != "terminated")
}

fn is_concerned(aws: &Aws, instance: &Instance) -> bool {
    membership(instance).is_some_and(|(cluster, group)| {
        aws.run.is_release() || !aws.run.config.node_terms(&cluster.name, group).is_empty()
    })
}

pub async fn observe(
    aws: &Aws,
    instances: &[Instance],
    memo: &Memo,
) -> Result<Vec<Observation>, Problem> {
    let ids: Vec<&str> = instances
        .iter()
        .filter_map(|instance| instance.primary_interface.as_deref())
        .collect();
    let interfaces = ec2::interfaces_by_id(aws, &ids).await?;
    let mut all = Vec::new();
    for instance in instances {
        let mut seen = Observation::of(Storage {
            tags: instance.tags.clone(),
            ..Storage::new(&instance.id, Kind::EksNode)
        });
        if matches!(instance.state.as_str(), "shutting-down" | "terminated") {
            seen.storage.state = State::Gone(instance.state.clone());
        }
        if let Some((cluster, group)) = membership(instance) {
            seen.storage.node_group = Some(group.to_owned());
            seen.owners.add([cluster]);
        }
        match interfaces
            .iter()
            .find(|interface| Some(&interface.id) == instance.primary_interface.as_ref())
        {
            Some(interface) => {
                seen.storage
                    .endpoints
                    .push(interface.as_endpoint(&interface.id));
                seen.storage.network.clone_from(&interface.vpc);
                seen.groups = memo
                    .groups(aws, interface.vpc.as_deref().unwrap_or_default())
                    .await?;
            }
            None => seen.storage.unseen.push("its primary interface".to_owned()),
        }
        all.push(seen);
    }
    Ok(all)
}
