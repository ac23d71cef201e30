//! The command `doctor`: tries what mountlink needs, with the caller's credentials, and changes nothing.
//!
//! The probes do not depend on each other, so they run at the same time. Their checks are given in a fixed order.

pub mod config_checks;

use aws_sdk_ec2::types::Tag;
use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join, ready};
use futures_util::stream::FuturesOrdered;
use serde::Serialize;

use crate::aws::{Aws, ec2, eks};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason};
use crate::core::request::Request;
use crate::core::{self, planners};
use crate::engine::gather::gather;
use crate::engine::work::Cursor;
use crate::engine::{Provider, sweep};
use crate::gcp::Gcp;
use crate::inspect::{account, stored};
use crate::oci::{Oci, network};

/// Ids of the right form that nothing has.
const NO_INTERFACE: &str = "eni-00000000000000000";
const NO_GROUP: &str = "sg-00000000000000000";
const NO_INSTANCE: &str = "i-00000000000000000";
const NO_VPC: &str = "vpc-00000000000000000";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    Untried,
    /// It may be a mistake, and stops nothing.
    Warning,
    Failed,
}

/// Its JSON form is a contract with users.
#[derive(Serialize)]
pub struct Check {
    pub check: String,
    pub status: Health,
    pub message: String,
}

/// Each probe gives some checks.
pub type Probes<'a> = FuturesOrdered<LocalBoxFuture<'a, Vec<Check>>>;

impl Health {
    pub fn of(self, check: impl Into<String>, message: impl Into<String>) -> Check {
        Check {
            check: check.into(),
            status: self,
            message: message.into(),
        }
    }
}

fn tried<T>(check: impl Into<String>, result: Result<T, impl Into<Problem>>) -> Check {
    match result.map_err(Into::into) {
        Ok(_) => Health::Ok.of(check, "allowed"),
        Err(problem) if problem.reason == Reason::NotInRegion => {
            Health::Untried.of(check, problem.message)
        }
        Err(problem) => Health::Failed.of(check, problem.message),
    }
}

fn stated<'a>(check: Check) -> LocalBoxFuture<'a, Vec<Check>> {
    ready(vec![check]).boxed_local()
}

fn try_read<'a, T>(
    check: impl Into<String>,
    reading: impl Future<Output = Result<T, CloudError>> + 'a,
) -> LocalBoxFuture<'a, Vec<Check>> {
    let check = check.into();
    reading
        .map(|result| vec![tried(check, result)])
        .boxed_local()
}

/// Reads the first page of each list of storage, and all that a plan needs of its first item.
fn try_storage(provider: &impl Provider) -> impl Iterator<Item = LocalBoxFuture<'_, Vec<Check>>> {
    let try_list = async move |from: Cursor| {
        let place = from.scope.as_ref().map(|scope| format!(" in {scope}"));
        let name = format!(
            "list {}{}",
            core::join(from.service.row().kinds, ", "),
            place.unwrap_or_default()
        );
        let listing = provider.list(&from).await;
        let first = listing
            .iter()
            .find_map(|listing| listing.resources.first().cloned());
        let mut checks = vec![tried(
            name,
            listing.map_err(|error| sweep::list_problem(&from, error)),
        )];
        if let Some(first) = first {
            let (run, mut known) = (provider.run(), Inventory::default());
            let request = Request::to_look_at(&first, &run.config, &run.intent, run.clock.now());
            let plan = gather(provider, &mut known, |known| {
                planners::plan(known, &request)
            })
            .await;
            checks.push(tried(
                format!("read {}", first.id),
                plan.map_err(CloudError::from),
            ));
        }
        checks
    };
    let lists = stored::storage_lists(provider).into_iter();
    lists.map(move |from| async move { try_list(from).await }.boxed_local())
}

/// Fails if the credentials do not work at all.
pub async fn on_aws(aws: &Aws) -> Result<Probes<'_>, CloudError> {
    let principal = account::principal(aws).await?;
    let caller = format!("{} in {}", principal.arn, aws.region().unwrap_or_default());
    let mut probes = Probes::from_iter([stated(Health::Ok.of("credentials", caller))]);
    probes.extend(try_storage(aws));

    let tag = Tag::builder().key("mountlink:result:doctor").value("");
    let tagging = ec2::client(aws)
        .create_tags()
        .dry_run(true)
        .resources(NO_INTERFACE)
        .tags(tag.build());
    let changing = ec2::client(aws)
        .modify_network_interface_attribute()
        .dry_run(true)
        .network_interface_id(NO_INTERFACE)
        .groups(NO_GROUP);
    probes.extend([
        try_read(
            "read interfaces",
            ec2::interfaces(aws, vec![ec2::filter("vpc-id", [NO_VPC])]),
        ),
        try_read("read groups", ec2::groups(aws, "group-id", NO_GROUP)),
        try_read(
            "read instances",
            ec2::instances(aws, &[("instance-id", NO_INSTANCE)], None),
        ),
        try_read("read clusters", eks::clusters(aws)),
        dry_run(
            "tag interfaces",
            aws.write("ec2:CreateTags", tagging.send()),
        ),
        dry_run(
            "change groups of interfaces",
            aws.write("ec2:ModifyNetworkInterfaceAttribute", changing.send()),
        ),
        stated(Health::Untried.of(
            "write to storage and add-ons",
            "their services have no dry run",
        )),
        try_trail(aws).boxed_local(),
        config_checks::against_account(aws, ec2::groups_passing(aws, None)).boxed_local(),
    ]);
    Ok(probes)
}

/// EC2 answers a dry run with an error, even when it would have succeeded.
fn dry_run<'a, T>(
    check: &'a str,
    writing: impl Future<Output = Result<T, CloudError>> + 'a,
) -> LocalBoxFuture<'a, Vec<Check>> {
    let judge = move |answer: Result<T, CloudError>| match answer.err() {
        Some(error) if error.fault == Fault::DryRunPassed => Health::Ok.of(check, "allowed"),
        Some(error) if error.fault == Fault::Denied => Health::Failed.of(check, error.message),
        _ => Health::Untried.of(check, "the dry run did not say whether it is allowed"),
    };
    writing.map(move |answer| vec![judge(answer)]).boxed_local()
}

async fn try_trail(aws: &Aws) -> Vec<Check> {
    vec![match account::logging_trail(aws).await {
        Ok(Some(name)) => Health::Ok.of("CloudTrail", format!("the trail {name} is logging")),
        Ok(None) => Health::Failed.of(
            "CloudTrail",
            "no trail is logging in this region, so no event will arrive: start one with write management events",
        ),
        Err(error) => Health::Untried.of("CloudTrail", error.message),
    }]
}

pub fn on_oci(oci: &Oci) -> Probes<'_> {
    let caller = format!(
        "found, for {} in {}",
        oci.identity.tenancy, oci.identity.region
    );
    let mut probes = Probes::from_iter([stated(Health::Ok.of("credentials", caller))]);
    probes.extend(oci.compartments().into_iter().map(|compartment| {
        try_read(
            format!("list clusters in {compartment}"),
            network::clusters_by_vcn(oci, compartment),
        )
    }));
    probes.extend(try_storage(oci));
    let groups = async { network::groups_in(oci, &oci.cluster_compartments(), None).await };
    probes.extend([
        stated(Health::Untried.of("update storage", "OCI has no dry run")),
        config_checks::against_account(oci, groups).boxed_local(),
    ]);
    probes
}

pub fn on_gcp(gcp: &Gcp) -> Probes<'_> {
    Probes::from_iter([try_clusters(gcp).boxed_local()])
}

async fn try_clusters(gcp: &Gcp) -> Vec<Check> {
    let (mut checks, mut clusters) = (Vec::new(), Some(Vec::new()));
    for from in sweep::lists(gcp) {
        let listing = gcp.list(&from).await.map(|listing| listing.resources);
        let listed = listing.clone().ok();
        checks.push(tried(
            format!("list clusters in {}", from.scope.unwrap_or_default()),
            listing,
        ));
        if let Some(first) = listed.iter().flatten().next() {
            let needs = [Need::GkeCluster, Need::Jobs].map(|need| need(first.clone()));
            let nothing = Inventory::default();
            let (cluster, jobs) = join(
                gcp.observe(&needs[0], &nothing),
                gcp.observe(&needs[1], &nothing),
            )
            .await;
            checks.extend([
                tried("read a cluster", cluster),
                tried("list operations", jobs),
            ]);
        }
        clusters = clusters.zip(listed).map(|(all, more)| [all, more].concat());
    }
    checks.push(Health::Untried.of("update clusters", "GKE has no dry run"));
    if let Some(clusters) = clusters {
        let names = clusters
            .iter()
            .filter_map(|cluster| cluster.id.rsplit('/').next());
        checks.extend(config_checks::check_globs(
            &gcp.run().config,
            &Vec::from_iter(names),
        ));
    }
    checks
}
