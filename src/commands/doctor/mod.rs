//! The command `doctor`: tries what mountlink needs, with the caller's credentials, and changes nothing.
//!
//! The probes do not depend on each other, so they run at the same time. Their checks are given in a fixed order.

pub mod config_checks;
pub mod deployment;

use futures_util::FutureExt;
use futures_util::future::{LocalBoxFuture, join, ready};
use futures_util::stream::FuturesOrdered;
use serde::Serialize;

use crate::aws::{Aws, dry_run, ec2, eks};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason};
use crate::core::request::Request;
use crate::core::{self, planners, shell_words};
use crate::engine::gather::gather;
use crate::engine::work::Cursor;
use crate::engine::{Provider, sweep};
use crate::gcp::Gcp;
use crate::inspect::{
    account, stored,
    trails::{self, Recording},
};
use crate::oci::{Oci, network};

/// Ids of the right form that nothing has.
const NO_INTERFACE: &str = "eni-00000000000000000";
const NO_GROUP: &str = "sg-00000000000000000";
const NO_INSTANCE: &str = "i-00000000000000000";
const NO_VPC: &str = "vpc-00000000000000000";

/// In rising order of severity.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// It may be a mistake, and stops nothing.
    Warning,
    Untried,
    Failed,
}

/// Its JSON form is a contract with users.
#[derive(Serialize)]
pub struct Check {
    pub check: String,
    pub status: Health,
    pub message: String,
    /// What to do about a failure, where the message does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Check {
    pub fn mended_by(self, remedy: impl Into<String>) -> Self {
        Self {
            remedy: Some(remedy.into()),
            ..self
        }
    }
}

/// Each probe gives some checks.
pub type Probes<'a> = FuturesOrdered<LocalBoxFuture<'a, Vec<Check>>>;

impl Health {
    pub fn of(self, check: impl Into<String>, message: impl Into<String>) -> Check {
        Check {
            check: check.into(),
            status: self,
            message: message.into(),
            remedy: None,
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

    let changing =
        async { dry_run::set_groups(aws, NO_INTERFACE, &[NO_GROUP.into()].into()).await };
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
        try_write("tag interfaces", dry_run::tag(aws, NO_INTERFACE)),
        try_write("change groups of interfaces", changing),
        stated(Health::Untried.of(
            "write to storage and add-ons",
            "their services have no dry run",
        )),
        try_trails(aws, "CloudTrail")
            .map(|check| vec![check])
            .boxed_local(),
        config_checks::against_account(aws, ec2::groups_passing(aws, None)).boxed_local(),
    ]);
    Ok(probes)
}

/// These name an interface that does not exist, which EC2 may object to first.
fn try_write<'a>(
    check: &'a str,
    dry_run: impl Future<Output = dry_run::Tried> + 'a,
) -> LocalBoxFuture<'a, Vec<Check>> {
    let judge = move |(_, result): dry_run::Tried| match result {
        Ok(()) => Health::Ok.of(check, "allowed"),
        Err(error) if error.fault == Fault::Denied => Health::Failed.of(check, error.message),
        Err(_) => Health::Untried.of(check, "the dry run did not say whether it is allowed"),
    };
    dry_run.map(move |tried| vec![judge(tried)]).boxed_local()
}

async fn try_trails(aws: &Aws, check: &str) -> Check {
    let trails = match trails::all(aws).await {
        Ok(trails) => trails,
        Err(error) => return Health::Untried.of(check, error.message),
    };
    let judge =
        |(name, recording): (String, Result<Recording, CloudError>)| {
            match recording {
        Ok(Recording::Writes) => Health::Ok.of(
            check,
            format!("the trail {name} is logging write management events"),
        ),
        Err(error) => {
            Health::Untried.of(check, format!("the trail {name} cannot be read: {error}"))
        }
        Ok(Recording::NoWrites) => Health::Failed
            .of(
                check,
                format!(
                    "the trail {name} logs no write management events, so no event will arrive"
                ),
            )
            .mended_by(format!(
                "in the trail {name}, select management events with the API activity Write"
            )),
        Ok(Recording::Stopped(home)) => Health::Failed
            .of(
                check,
                format!(
                    "no trail is logging in this region, so no event will arrive: {name} is stopped"
                ),
            )
            .mended_by(shell_words(&[
                "aws",
                "cloudtrail",
                "start-logging",
                "--name", &name, "--region", &home])),
    }
        };
    // One good trail is enough.
    let best = trails
        .into_iter()
        .map(judge)
        .min_by_key(|check| check.status);
    best.unwrap_or_else(|| {
        Health::Failed
            .of(
                check,
                "no trail is logging in this region, so no event will arrive",
            )
            .mended_by("create a CloudTrail trail that logs write management events")
    })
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
