//! The needs on AWS that only the command line answers.

use super::{iam, node_groups, private_dns};
use crate::aws::{Aws, eks};
use crate::core::model::error::CloudError;
use crate::core::model::needs::{Fact, Need};
use crate::engine::provider::unsupported;

pub async fn answer(aws: &Aws, need: &Need) -> Result<Fact, CloudError> {
    Ok(match need {
        Need::NodeGroups(cluster) => Fact::NodeGroups(
            cluster.clone(),
            node_groups::read(aws, cluster.name()).await?,
        ),
        Need::Role(arn) => Fact::Role(arn.clone(), iam::role(aws, arn).await?),
        Need::ProfileRole(arn) => {
            Fact::ProfileRole(arn.clone(), iam::profile_role(aws, arn).await?)
        }
        Need::Simulation(asked) => {
            Fact::Simulation(asked.clone(), iam::simulate(aws, asked).await?)
        }
        Need::Association(account) => {
            Fact::Association(account.clone(), iam::association(aws, account).await?)
        }
        Need::Issuer(cluster) => {
            let found = eks::cluster(aws, cluster.key.clone()).await?;
            Fact::Issuer(cluster.clone(), found.and_then(|found| found.issuer))
        }
        Need::ClusterNetwork(cluster) => {
            let found = eks::cluster(aws, cluster.key.clone()).await?;
            let network = found.and_then(|found| found.vpc).map(Into::into);
            Fact::ClusterNetwork(cluster.clone(), network)
        }
        Need::VpcEndpoints(network) => Fact::VpcEndpoints(
            network.clone(),
            private_dns::vpc_endpoints(aws, &network.id).await?,
        ),
        Need::HostedZones(network) => Fact::HostedZones(
            network.clone(),
            private_dns::hosted_zones(aws, &network.id).await?,
        ),
        Need::Records(key) => Fact::Records(
            key.clone(),
            private_dns::records(aws, &key.0, &key.1).await?,
        ),
        _ => return Err(unsupported()),
    })
}
