//! The writes that the sandbox's OCI takes, and what it refuses.

use serde_json::{Value, json};

use super::world::{Resource, Tenancy};
use super::{describe, missing};
use crate::sandbox::Request;
use crate::sandbox::message::{Answer, Refusal, fingerprint, refuse};

/// Seconds for which a new mount target is CREATING, and an updated Lustre file system UPDATING.
const CREATION: f64 = 15.0;
const LUSTRE_UPDATE: f64 = 20.0;

/// Creates a mount target, and returns its OCID.
pub fn create(tenancy: &mut Tenancy, details: &Value, now: f64) -> Answer<String> {
    let text = |member: &str| {
        details[member]
            .as_str()
            .map(str::to_owned)
            .ok_or_else(|| Refusal(400, "MissingParameter", member.to_owned()))
    };
    let mut new = Resource {
        compartment: text("compartmentId")?,
        domain: text("availabilityDomain")?,
        subnet: text("subnetId")?,
        ready_after: now + CREATION,
        ..Resource::default()
    };
    set_members(tenancy, &mut new, details)?;
    let id = format!(
        "ocid1.mounttarget.oc1.iad.created{}",
        tenancy.mount_targets.len()
    );
    tenancy.mount_targets.insert(id.clone(), new);
    Ok(id)
}

pub fn update(
    tenancy: &mut Tenancy,
    is_lustre: bool,
    id: &str,
    request: &Request,
    now: f64,
) -> Answer<()> {
    let mut found = if is_lustre {
        &tenancy.lustre
    } else {
        &tenancy.mount_targets
    }
    .get(id)
    .ok_or_else(missing)?
    .clone();
    let etag = fingerprint(&if is_lustre {
        describe::lustre
    } else {
        describe::mount_target
    }(id, &found, now));
    if request
        .header("if-match")
        .is_some_and(|wanted| wanted != etag)
    {
        return refuse(412, "NoEtagMatch", "it has changed since that ETag");
    }
    if describe::state(&found, now, "ACTIVE") != "ACTIVE" {
        return refuse(409, "IncorrectState", "it is not ACTIVE");
    }
    if found.lock.as_deref() == Some("FULL") {
        return refuse(409, "ResourceLocked", "it has a full lock");
    }
    // The caller may use no tag namespace. Terraform sends an empty map where there are no such tags, which uses none.
    if request
        .json
        .get("definedTags")
        .is_some_and(|tags| *tags != json!({}) || !found.defined_tags.is_empty())
    {
        return Err(missing());
    }
    set_members(tenancy, &mut found, &request.json)?;
    if is_lustre {
        tenancy.lustre.insert(
            id.to_owned(),
            Resource {
                busy_until: now + LUSTRE_UPDATE,
                ..found
            },
        );
    } else {
        tenancy.mount_targets.insert(id.to_owned(), found);
    }
    Ok(())
}

/// A member that is sent replaces what was there, and one that is left out stays.
fn set_members(tenancy: &Tenancy, found: &mut Resource, details: &Value) -> Answer<()> {
    fn set<T: serde::de::DeserializeOwned>(
        field: &mut T,
        details: &Value,
        member: &str,
    ) -> Answer<()> {
        if let Some(value) = details.get(member) {
            *field = T::deserialize(value)
                .map_err(|error| Refusal(400, "InvalidParameter", format!("{member}: {error}")))?;
        }
        Ok(())
    }
    set(&mut found.name, details, "displayName")?;
    set(&mut found.groups, details, "nsgIds")?;
    set(&mut found.tags, details, "freeformTags")?;

    let vcn = tenancy.subnets.get(&found.subnet).map(|subnet| &subnet.vcn);
    if vcn.is_none()
        || found
            .groups
            .iter()
            .any(|id| tenancy.groups.get(id).map(|group| &group.vcn) != vcn)
    {
        return refuse(
            400,
            "RelatedResourceNotAuthorizedOrNotFound",
            "the subnet or a group is not in this VCN",
        );
    }
    if found.groups.len() > 5 || found.tags.len() > 10 {
        return refuse(
            400,
            "LimitExceeded",
            "at most 5 groups and 10 free-form tags fit",
        );
    }
    let is_key = |key: &str| {
        (1..=100).contains(&key.len()) && key.chars().all(|c| c.is_ascii_graphic() && c != '.')
    };
    match found
        .tags
        .iter()
        .find(|(key, value)| !is_key(key) || value.chars().count() > 256)
    {
        Some((key, _)) => refuse(
            400,
            "InvalidParameter",
            format!("the tag {key} is not valid"),
        ),
        None => Ok(()),
    }
}
