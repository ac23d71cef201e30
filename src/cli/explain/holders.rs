//! `explain` for a group: what holds it, and so keeps it from being deleted.

use serde::Serialize;

use crate::cli::output::{BOLD, Output, plain, styled};
use crate::cli::session::Session;
use crate::cli::{Exit, Result};
use crate::core::ids::{ClusterLabel, EndpointId, GroupId, ResourceId};
use crate::core::kinds::Cloud;
use crate::core::{count, join};
use crate::inspect::holders::{self, Holder};

#[derive(Serialize)]
struct Row {
    /// The storage, or null for an interface that is not storage's.
    resource: Option<ResourceId>,
    endpoint: EndpointId,
    /// What the record says of the group, or null if somebody else attached it.
    hold: Option<&'static str>,
    owners: Vec<ClusterLabel>,
}

impl From<Holder> for Row {
    fn from(
        Holder {
            resource,
            endpoint,
            entry,
        }: Holder,
    ) -> Self {
        let hold = entry.as_ref().map(|entry| entry.hold.word());
        Self {
            resource,
            endpoint,
            hold,
            owners: entry.into_iter().flat_map(|entry| entry.owners).collect(),
        }
    }
}

impl Row {
    fn line(&self) -> String {
        let place = match self
            .resource
            .as_deref()
            .filter(|resource| **resource != *self.endpoint)
        {
            Some(resource) => format!("{resource}  {}", self.endpoint),
            None => self.endpoint.to_string(),
        };
        let origin = match self.hold {
            Some(hold) => format!("{hold} for {}", join(&self.owners, ", ")),
            None => "attached by somebody else".to_owned(),
        };
        plain(format!("  {place}  {origin}"))
    }
}

pub async fn run(session: &Session, output: &Output, cloud: Cloud, group: &GroupId) -> Result {
    let holders = match cloud {
        Cloud::Aws => holders::on_aws(session.aws().await?, group).await?,
        Cloud::Oci | Cloud::Gcp => {
            let oci = session.oci().await?;
            session.require_scope(Cloud::Oci)?;
            holders::on_oci(oci, group).await?
        }
    };
    let rows: Vec<Row> = holders.into_iter().map(Row::from).collect();
    output.result(&serde_json::json!({"cloud": cloud, "group": group, "holders": rows}), || {
        let mut lines = vec![format!("{} is on {}", styled(BOLD, group), count(rows.len(), "endpoint"))];
        lines.extend(rows.iter().map(Row::line));
        if rows.iter().any(|row| row.hold.is_some()) {
            lines.push(format!("`mountlink release --group {group}` detaches it wherever mountlink attached it."));
        }
        lines.join("\n")
    });
    Ok(Exit::Fine)
}
