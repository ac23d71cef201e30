//! A mount target or a Lustre file system, as a subject of the attachments planner.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use super::Oci;
use super::network::{self, Subnet};
use super::storage::{self, GET_FILE_SYSTEM, Resource, Service};
use super::wire::Tagged;
use crate::config::Inference;
use crate::core::attachments::Plan;
use crate::core::model::{Cloud, Endpoint, Groups, Observation, State, Storage};
use crate::core::outcome::{Problem, Reason};
use crate::core::owner::{self, Claim, Owners};
use crate::core::record::Record;
use crate::engine::{self, Journal, Subject};
use crate::run::Run;

/// How long an accepted update is watched. Lustre applies one in the background.
const LONGEST_UPDATE: Duration = Duration::from_secs(120);

pub struct Stored<'a> {
    pub oci: &'a Oci,
    pub service: &'static Service,
    pub id: &'a str,
    pub event_time: Option<Timestamp>,
}

impl Subject for Stored<'_> {
    async fn observe(&self) -> Result<Observation, Problem> {
        let Self {
            oci,
            service,
            id,
            event_time,
        } = *self;
        let (resource, etag) = oci
            .get_versioned::<Resource>(&service.get, id, event_time)
            .await?;
        let storage = Storage {
            state: resource.state(),
            tags: resource.tags.flat(),
            ..Storage::new(id, service.kind)
        };
        let mut seen = Observation::of(storage);
        if matches!(seen.storage.state, State::Gone(_)) {
            return Ok(seen);
        }
        let subnet = network::subnet(oci, &resource.subnet_id).await?;
        let ours = [&resource.compartment_id, &subnet.compartment_id];
        let compartments: BTreeSet<&String> = ours
            .into_iter()
            .chain(&oci.run.config.oci_compartments)
            .collect();
        if !oci.run.is_release() {
            seen.owners = self.owners(&resource, &subnet, &compartments).await?;
        }
        let mut groups = Vec::new();
        if oci.run.is_release()
            || !seen.owners.found.is_empty() && !matches!(seen.storage.state, State::Settling(_))
        {
            for compartment in compartments {
                groups.extend(network::groups(oci, compartment, &subnet.vcn_id).await?);
            }
        }
        let known: Vec<_> = resource
            .nsg_ids
            .iter()
            .chain(groups.iter().map(|group| &group.id))
            .collect();
        seen.storage.endpoints.push(Endpoint {
            id: id.to_owned(),
            holder: id.to_owned(),
            subnet: subnet.id.clone(),
            address: None,
            record: Record::from_freeform(&resource.tags.freeform_tags, id, &known),
            groups: resource.nsg_ids.clone(),
            tags: resource.tags.freeform_tags,
            etag,
        });
        (seen.storage.network, seen.groups) = (Some(subnet.vcn_id.clone()), groups.into());

        // Rules cost a call for each group, and only a change is checked against them.
        if let Some(step) = engine::plan(&oci.run, &seen, BTreeSet::new())
            .steps
            .first()
            .filter(|_| !oci.run.is_release())
        {
            read_rules(oci, &mut seen, &step.groups, &subnet).await?;
        }
        Ok(seen)
    }

    async fn apply(
        &self,
        _: &Observation,
        plan: &Plan,
        journal: &mut Journal,
    ) -> Result<(), Problem> {
        let Self {
            oci, service, id, ..
        } = *self;
        let read = || oci.get_versioned::<Resource>(&service.get, id, None);
        for step in &plan.steps {
            let endpoint = &step.endpoint;
            let etag = endpoint.etag.as_deref().ok_or_else(|| {
                Reason::CloudError.because(format!("{} gave no ETag", service.get.name))
            })?;
            let (now, _) = read().await?;
            if now.nsg_ids != endpoint.groups || now.tags.freeform_tags != endpoint.tags {
                return Err(Problem::stale(id));
            }
            // `definedTags` stays out: a namespace that the caller may not use would fail the whole call.
            let tags = step.record.tags_on(endpoint, Cloud::Oci);
            let answer = oci
                .put(
                    &service.update,
                    id,
                    etag,
                    &json!({"nsgIds": step.groups, "freeformTags": tags}),
                )
                .await;
            journal.sent(step, &answer);
            answer?;

            let mut delays = Run::polls(LONGEST_UPDATE);
            loop {
                let (now, etag_now) = read().await?;
                let applied =
                    etag_now != endpoint.etag && !matches!(now.state(), State::Settling(_));
                match delays.next() {
                    _ if applied
                        && now.nsg_ids == step.groups
                        && now.tags.freeform_tags == tags =>
                    {
                        break;
                    }
                    _ if applied => return Err(Problem::stale(id)),
                    Some(delay) if oci.run.pause(delay).await => {}
                    _ => {
                        return Err(
                            Reason::Busy.because("the update is accepted, and still in progress")
                        );
                    }
                }
            }
        }
        Ok(())
    }
}

impl Stored<'_> {
    async fn owners(
        &self,
        resource: &Resource,
        subnet: &Subnet,
        compartments: &BTreeSet<&String>,
    ) -> Result<Owners, Problem> {
        let (oci, config) = (self.oci, &self.oci.run.config);
        let claims = |tags: &Tagged| owner::claims(&tags.flat(), Cloud::Oci, &config.owner_tags);
        let claims_on = |tags: &Tagged, place: &str| {
            claims(tags)
                .into_iter()
                .map(|claim| claim.on(place))
                .collect::<Vec<_>>()
        };
        let mut clusters = Vec::new();
        for compartment in compartments {
            clusters.extend(network::clusters(oci, compartment, &subnet.vcn_id).await?);
        }
        let everyone = clusters
            .iter()
            .map(|cluster| Claim::new(&cluster.id, "the only OKE cluster in the VCN"))
            .collect();

        let mut owners = Owners::among(clusters);
        owners.add(claims(&resource.tags));
        owners.add_oke_convention(&resource.display_name, &subnet.display_name);
        if let Some(export_set) = resource
            .export_set_id
            .as_ref()
            .filter(|_| config.infers(Inference::Exports))
        {
            for export in storage::exports(oci, "exportSetId", export_set).await? {
                owners.add(claims_on(
                    &oci.get(&GET_FILE_SYSTEM, &export.file_system_id).await?,
                    &export.file_system_id,
                ));
            }
        }
        if owners.is_open() && config.infers(Inference::SubnetTags) {
            owners.infer(
                "subnet_tags",
                claims_on(&subnet.tags, &format!("subnet {}", subnet.display_name)),
            );
        }
        if owners.is_open() && config.infers(Inference::SoleCluster) {
            owners.infer("sole_cluster", everyone);
        }
        Ok(owners)
    }
}

/// Adds the rules of these groups and of the subnet. Rules that the policy hides are noted, and stop nothing.
pub async fn read_rules(
    oci: &Oci,
    seen: &mut Observation,
    ids: &Groups,
    subnet: &Subnet,
) -> Result<(), Problem> {
    let groups = Arc::make_mut(&mut seen.groups);
    let reading = async {
        for id in ids {
            if !groups.iter().any(|group| group.id == *id) {
                groups.push(network::group(oci, id).await?);
            }
            let rules = network::group_rules(oci, id).await?;
            groups
                .iter_mut()
                .filter(|group| group.id == *id)
                .for_each(|group| group.rules.clone_from(&rules));
        }
        network::subnet_rules(oci, subnet).await
    };
    match reading.await {
        Ok(rules) => seen.subnet_rules = rules,
        Err(problem) if problem.reason == Reason::AccessDenied => {
            seen.unread_rules = Some(problem.message)
        }
        Err(problem) => return Err(problem),
    }
    Ok(())
}
