//! The command `suggest`: writes out a storage group for a cluster, and changes nothing.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use serde::Serialize;

use super::options::{Common, SuggestOptions, Syntax};
use super::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::ids::NetworkId;
use crate::core::model::inventory::Inventory;
use crate::diagnosis::fixes::suggestion::{SuggestRequest, suggest};
use crate::diagnosis::mount::Volume;
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::inspect::clusters;
use crate::terraform::suggestion::{as_commands, as_hcl};

/// Its JSON form is a contract with users.
#[derive(Serialize)]
pub struct Suggested {
    cluster: String,
    kind: Kind,
    network: NetworkId,
    notes: Vec<String>,
    pub text: String,
}

pub async fn run(common: &Common, wanted: &SuggestOptions) -> Result<Suggested> {
    let session = Session::open(common, &[], &[]).await?;
    let by_id = wanted.cluster.starts_with("ocid1.").then_some(Cloud::Oci);
    let cloud = wanted.kind.map(Kind::cloud).or(by_id);
    let cloud = cloud.unwrap_or_else(|| session.default_cloud());
    let Some(kind) = wanted
        .kind
        .or(Kind::all_storage().find(|kind| kind.cloud() == cloud))
    else {
        bail!("mountlink knows no storage on Google Cloud");
    };
    session.require_scope(cloud)?;
    if cloud == Cloud::Oci {
        let oci = session.oci().await?;
        write(oci, oci.cluster_compartments(), kind, common, wanted).await
    } else {
        let aws = session.aws().await?;
        write(aws, BTreeSet::new(), kind, common, wanted).await
    }
}

async fn write(
    provider: &impl Provider,
    compartments: BTreeSet<String>,
    kind: Kind,
    common: &Common,
    wanted: &SuggestOptions,
) -> Result<Suggested> {
    let mut known = Inventory::default();
    let all = clusters::all(provider, &provider.location(), &mut known).await?;
    let request = SuggestRequest {
        cluster: &find(&all, &wanted.cluster)?,
        location: provider.location(),
        kind,
        volume: Volume {
            options: wanted.mount_options.clone(),
            ..Volume::default()
        },
        network: wanted.network.clone(),
        config: &provider.run().config,
        compartments,
    };
    let suggesting = gather(provider, &mut known, |known| suggest(known, &request));
    let suggestion = suggesting.await.map_err(CloudError::from)??;

    let text = match wanted.format {
        Syntax::Hcl => as_hcl(&request, &suggestion),
        Syntax::Shell => {
            let region = provider.outcome(None).region;
            let flags = [("--region", &region), ("--profile", &common.profile)];
            let given = flags
                .iter()
                .filter_map(|(flag, it)| Some([*flag, it.as_deref()?]));
            as_commands(&request, &suggestion, &Vec::from_iter(given.flatten()))
        }
    };
    Ok(Suggested {
        cluster: request.cluster.name().to_owned(),
        kind,
        network: suggestion.network,
        notes: suggestion.notes,
        text,
    })
}

fn find(all: &BTreeSet<Cluster>, name: &str) -> Result<Cluster> {
    match Vec::from_iter(all.iter().filter(|cluster| cluster.names().contains(&name)))[..] {
        [only] => Ok(only.clone()),
        [] => bail!(
            "no cluster here is called {name}, or has a node that is tagged so{}",
            clusters::hint(name, all.iter().map(Cluster::name))
        ),
        ref several => bail!(
            "several clusters are called {name} ({}): give --cluster a state_id or an OCID",
            join(several.iter().map(|cluster| cluster.unique_name()), ", ")
        ),
    }
}
