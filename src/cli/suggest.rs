//! The command `suggest`: prints a storage group for a cluster, and writes nothing.

use std::collections::BTreeSet;

use anyhow::bail;
use serde_json::json;

use super::args::{Common, Syntax, Wanted};
use super::output::Output;
use super::session::Session;
use super::{Exit, Result};
use crate::core::clouds::Cloud;
use crate::core::cluster::Cluster;
use crate::core::error::CloudError;
use crate::core::inventory::Inventory;
use crate::core::join;
use crate::core::kinds::Kind;
use crate::diagnosis::mount::Volume;
use crate::diagnosis::suggestion::{Wish, suggest};
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::inspect::clusters;
use crate::terraform::suggestion::{as_commands, as_hcl};

pub async fn run(common: &Common, output: &Output, wanted: &Wanted) -> Result {
    let session = Session::open(common, &[], &[]).await?;
    let by_id = wanted.cluster.starts_with("ocid1.").then_some(Cloud::Oci);
    let cloud = wanted.kind.map(Kind::cloud).or(by_id);
    let cloud = cloud.unwrap_or_else(|| session.default_cloud());
    let Some(kind) = wanted
        .kind
        .or(Kind::all_storage().find(|it| it.cloud() == cloud))
    else {
        bail!("mountlink knows no storage on Google Cloud");
    };
    session.require_scope(cloud)?;
    if cloud == Cloud::Oci {
        let oci = session.oci().await?;
        print(
            oci,
            oci.cluster_compartments(),
            kind,
            common,
            output,
            wanted,
        )
        .await
    } else {
        let aws = session.aws().await?;
        print(aws, BTreeSet::new(), kind, common, output, wanted).await
    }
}

async fn print(
    provider: &impl Provider,
    compartments: BTreeSet<String>,
    kind: Kind,
    common: &Common,
    output: &Output,
    wanted: &Wanted,
) -> Result {
    let mut known = Inventory::default();
    let all = clusters::all(provider, &mut known).await?;
    let wish = Wish {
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
    let suggesting = gather(provider, &mut known, |known| suggest(known, &wish));
    let suggestion = suggesting.await.map_err(CloudError::from)??;

    let text = match wanted.format {
        Syntax::Hcl => as_hcl(&wish, &suggestion),
        Syntax::Shell => {
            let region = provider.outcome(None).region;
            let flags = [("--region", &region), ("--profile", &common.profile)];
            let given = flags
                .iter()
                .filter_map(|(flag, it)| Some([*flag, it.as_deref()?]));
            as_commands(&wish, &suggestion, &Vec::from_iter(given.flatten()))
        }
    };
    let result = json!({
        "cluster": wish.cluster.name(), "kind": kind, "network": suggestion.network,
        "notes": suggestion.notes, "text": text,
    });
    output.result(&result, || text.trim_end().to_owned());
    Ok(Exit::Fine)
}

fn find(all: &BTreeSet<Cluster>, name: &str) -> Result<Cluster> {
    match Vec::from_iter(all.iter().filter(|it| it.names().contains(&name)))[..] {
        [only] => Ok(only.clone()),
        [] => bail!(
            "no cluster here is called {name}, or has a node that is tagged so{}",
            clusters::hint(name, all.iter().map(Cluster::name))
        ),
        ref several => bail!(
            "several clusters are called {name} ({}): give --cluster a state_id or an OCID",
            join(several.iter().map(|it| it.unique_name()), ", ")
        ),
    }
}
