//! `explain` for a group: what holds it, and so keeps it from being deleted.

use serde::Serialize;

use crate::aws::ec2;
use crate::cli::output::{BOLD, Output, plain, styled};
use crate::cli::session::Session;
use crate::cli::{Exit, Result};
use crate::core::model::{Cloud, GroupId};
use crate::core::record::Record;
use crate::core::{count, join};

#[derive(Serialize)]
struct Holder {
    /// The storage, or null for an interface that is not storage's.
    resource: Option<String>,
    endpoint: String,
    /// What the record says of the group, or null if somebody else attached it.
    hold: Option<&'static str>,
    owners: Vec<String>,
}

impl Holder {
    fn new(resource: Option<&str>, endpoint: &str, record: &Record, group: &GroupId) -> Self {
        let entry = record.groups.get(group);
        let owners = entry
            .into_iter()
            .flat_map(|entry| entry.owners.iter().cloned())
            .collect();
        Self {
            resource: resource.map(str::to_owned),
            endpoint: endpoint.to_owned(),
            hold: entry.map(|entry| entry.hold.word()),
            owners,
        }
    }

    fn line(&self) -> String {
        let place = self
            .resource
            .iter()
            .filter(|resource| **resource != self.endpoint)
            .chain([&self.endpoint]);
        let origin = self
            .hold
            .map_or("attached by somebody else".to_owned(), |hold| {
                format!("{hold} for {}", self.owners.join(", "))
            });
        plain(format!("  {}  {origin}", join(place, "  ")))
    }
}

pub async fn run(session: &Session, output: &Output, cloud: Cloud, group: &GroupId) -> Result {
    let mut holders = Vec::new();
    if cloud == Cloud::Aws {
        for interface in ec2::interfaces(session.aws().await?, "group-id", &[&group.0]).await? {
            // Each storage service names the file system, and any mount target, in its interfaces' descriptions.
            let word = |starts: &[&str]| {
                interface
                    .description
                    .split([' ', '(', ')'])
                    .find(|word| starts.iter().any(|start| word.starts_with(start)))
            };
            holders.push(Holder::new(
                word(&["fs-", "fc-"]),
                word(&["fsmt-"]).unwrap_or(&interface.id),
                &Record::from_interface(&interface.tags),
                group,
            ));
        }
    } else {
        let (oci, compartment) = (session.oci().await?, session.compartment()?);
        for (compartment, service) in oci.sources(compartment.as_deref()) {
            for found in service
                .all_in(oci, compartment)
                .await?
                .iter()
                .filter(|found| found.nsg_ids.contains(group))
            {
                holders.push(Holder::new(
                    Some(&found.id),
                    &found.id,
                    &Record::from_freeform(&found.tags.freeform_tags, &found.id, &[group]),
                    group,
                ));
            }
        }
    }
    output.result(&serde_json::json!({"cloud": cloud, "group": group, "holders": holders}), || {
        let mut lines = vec![format!("{} is on {}", styled(BOLD, group), count(holders.len(), "endpoint"))];
        lines.extend(holders.iter().map(Holder::line));
        if holders.iter().any(|holder| holder.hold.is_some()) {
            lines.push(format!("`mountlink release --group {group}` detaches it wherever mountlink attached it."));
        }
        lines.join("\n")
    });
    Ok(Exit::Fine)
}
