//! A snapshot's EKS clusters.

use serde_json::{Value, json};

use super::read::Evidence;
use super::sorted;
use crate::aws::eks::{EksCluster, PodRole};
use crate::aws::reference;
use crate::core::cluster::Cluster;
use crate::core::policy::Config;
use crate::core::resources::{Addon, UnreadableValues};
use crate::core::settings;
use crate::snapshot::tidy;

pub fn clusters(evidence: &Evidence, config: &Config) -> Value {
    let known = &evidence.known;
    let cluster = |(found, roles): &(EksCluster, Vec<PodRole>)| {
        let name = &found.name;
        let pools = known
            .serverless_pools(&Cluster::Named(name.clone()))
            .into_iter()
            .flatten();
        let addons = config
            .addon_values(name)
            .into_iter()
            .filter_map(|(addon_name, wanted)| {
                let found = known.addon(&reference::addon(name, addon_name)).ok()?;
                Some((addon_name, addon(found, &wanted)))
            });
        let subnet = pools
            .clone()
            .flat_map(|it| &it.subnets)
            .find_map(|id| known.subnet(id).ok());
        let targets = roles
            .iter()
            .filter_map(|it| it.role.clone().zip(it.target.clone()));
        let written = json!({
            "vpc": found.vpc.as_deref().or(subnet.map(|it| &*it.network)),
            "state": found.is_deleting.then_some("DELETING"),
            "oidc_id": found.issuer.as_ref().and_then(|it| it.rsplit('/').next()),
            "pod_identity_roles": sorted(roles.iter().filter_map(|it| it.role.as_ref())),
            "pod_identity_targets": Value::from_iter(targets),
            "fargate_profiles": Value::from_iter(pools.map(|it| (it.name.clone(), json!(sorted(&it.subnets))))),
            "addons": Value::from_iter(addons),
        });
        (name.clone(), tidy(written))
    };
    evidence.clusters.iter().map(cluster).collect()
}

/// Of its values, only what a plan shows: those at the keys that the configuration sets. The others may be secret.
fn addon(found: &Addon, wanted: &Value) -> Value {
    let values = match &found.values {
        Ok(values) => settings::part(values, wanted).to_string(),
        // These are unreadable in the same way.
        Err(UnreadableValues::Malformed) => "{unreadable".to_owned(),
        Err(UnreadableValues::Ambiguous) => "ambiguous: 0644".to_owned(),
    };
    tidy(json!({
        "version": found.version, "role": found.role, "tags": found.tags, "values": values,
        "state": Some(&found.status).filter(|it| *it != "ACTIVE"),
    }))
}
