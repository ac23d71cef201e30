//! Tries what mountlink needs, with the caller's credentials, and changes nothing.

use std::collections::BTreeSet;

use aws_sdk_ec2::types::Tag;
use serde::Serialize;

use super::account;
use crate::aws::{Aws, ec2, eks};
use crate::core::error::{CloudError, Fault};
use crate::core::inventory::{Inventory, Need};
use crate::core::kinds::Category;
use crate::core::outcome::{Problem, Reason};
use crate::core::request::Request;
use crate::core::resources::Network;
use crate::core::{join, planner};
use crate::engine::gather::gather;
use crate::engine::{Provider, sweep};
use crate::gcp::Gcp;
use crate::oci::{Oci, network};

/// Ids of the right form that nothing has.
const NO_INTERFACE: &str = "eni-00000000000000000";
const NO_GROUP: &str = "sg-00000000000000000";
const NO_INSTANCE: &str = "i-00000000000000000";
const NO_VPC: &str = "vpc-00000000000000000";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    Untried,
    /// It may be a mistake, and stops nothing.
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Check<'a> {
    pub check: &'a str,
    pub status: Verdict,
    pub message: &'a str,
}

/// Hands on each check as it is made.
pub struct Doctor<'a>(pub &'a mut dyn FnMut(Check));

impl Doctor<'_> {
    pub fn say(&mut self, check: &str, status: Verdict, message: &str) {
        (self.0)(Check {
            check,
            status,
            message,
        });
    }

    fn tried<T>(&mut self, check: &str, result: Result<T, impl Into<Problem>>) -> Option<T> {
        let result = result.map_err(Into::into);
        match &result {
            Ok(_) => self.say(check, Verdict::Ok, "allowed"),
            Err(problem) if problem.reason == Reason::NotInRegion => {
                self.say(check, Verdict::Untried, &problem.message)
            }
            Err(problem) => self.say(check, Verdict::Failed, &problem.message),
        }
        result.ok()
    }

    /// Reads the first page of each list of storage, and all that a plan needs of the first item.
    async fn try_storage(&mut self, provider: &impl Provider) {
        let run = provider.run();
        for from in sweep::lists(provider)
            .into_iter()
            .filter(|from| from.service.row().category == Category::Storage)
        {
            let place = from
                .scope
                .as_ref()
                .map(|scope| format!(" in {scope}"))
                .unwrap_or_default();
            let listing = provider
                .list(&from)
                .await
                .map_err(|error| sweep::list_problem(&from, error));
            let listing = self.tried(
                &format!("list {}{place}", join(from.service.row().kinds, ", ")),
                listing,
            );
            if let Some(first) = listing.and_then(|listing| listing.resources.into_iter().next()) {
                let request =
                    Request::to_look_at(&first, &run.config, &run.intent, run.clock.now());
                let plan = gather(provider, &mut Inventory::default(), |known| {
                    planner::plan(known, &request)
                })
                .await;
                self.tried(
                    &format!("read {}", first.id),
                    plan.map_err(CloudError::from),
                );
            }
        }
    }

    pub async fn examine_aws(&mut self, aws: &Aws) -> Result<(), CloudError> {
        let principal = account::principal(aws).await?;
        self.say(
            "credentials",
            Verdict::Ok,
            &format!("{} in {}", principal.arn, aws.region().unwrap_or_default()),
        );
        self.try_storage(aws).await;
        self.tried(
            "read interfaces",
            ec2::interfaces(aws, vec![ec2::filter("vpc-id", [NO_VPC])]).await,
        );
        self.tried("read groups", ec2::groups(aws, "group-id", NO_GROUP).await);
        self.tried(
            "read instances",
            ec2::instances(aws, &[("instance-id", NO_INSTANCE)], None).await,
        );
        self.tried("read clusters", eks::clusters(aws).await);

        let tag = Tag::builder()
            .key("mountlink:result:doctor")
            .value("")
            .build();
        let request = ec2::client(aws)
            .create_tags()
            .dry_run(true)
            .resources(NO_INTERFACE)
            .tags(tag);
        self.dry_run(
            "tag interfaces",
            aws.write("ec2:CreateTags", request.send()).await.err(),
        );
        let request = ec2::client(aws)
            .modify_network_interface_attribute()
            .dry_run(true)
            .network_interface_id(NO_INTERFACE)
            .groups(NO_GROUP);
        let answer = aws
            .write("ec2:ModifyNetworkInterfaceAttribute", request.send())
            .await;
        self.dry_run("change groups of interfaces", answer.err());
        self.say(
            "write to storage and add-ons",
            Verdict::Untried,
            "their services have no dry run",
        );

        match account::logging_trail(aws).await {
            Ok(Some(name)) => self.say("CloudTrail", Verdict::Ok, &format!("the trail {name} is logging")),
            Ok(None) => self.say(
                "CloudTrail",
                Verdict::Failed,
                "no trail is logging in this region, so no event will arrive: start one with write management events",
            ),
            Err(error) => self.say("CloudTrail", Verdict::Untried, &error.message),
        }
        let groups = ec2::groups_passing(aws, None).await;
        Box::pin(self.hold_against_account(aws, groups)).await;
        Ok(())
    }

    /// EC2 answers a dry run with an error, even when it would have succeeded.
    fn dry_run(&mut self, check: &str, answer: Option<CloudError>) {
        match answer {
            Some(CloudError {
                fault: Fault::DryRunPassed,
                ..
            }) => self.say(check, Verdict::Ok, "allowed"),
            Some(CloudError {
                fault: Fault::Denied,
                message,
                ..
            }) => self.say(check, Verdict::Failed, &message),
            _ => self.say(
                check,
                Verdict::Untried,
                "the dry run did not say whether it is allowed",
            ),
        }
    }

    pub async fn examine_oci(&mut self, oci: &Oci) {
        self.say(
            "credentials",
            Verdict::Ok,
            &format!(
                "found, for {} in {}",
                oci.identity.tenancy, oci.identity.region
            ),
        );
        for compartment in oci.compartments() {
            let anywhere = Network {
                id: "".into(),
                compartments: BTreeSet::from([compartment.to_owned()]),
            };
            self.tried(
                &format!("list clusters in {compartment}"),
                network::clusters(oci, &anywhere).await,
            );
        }
        self.try_storage(oci).await;
        self.say("update storage", Verdict::Untried, "OCI has no dry run");
        let groups = network::groups_in(oci, &oci.cluster_compartments(), None).await;
        Box::pin(self.hold_against_account(oci, groups)).await;
    }

    pub async fn examine_gcp(&mut self, gcp: &Gcp) {
        let mut clusters = Some(Vec::new());
        for from in sweep::lists(gcp) {
            let check = format!(
                "list clusters in {}",
                from.scope.as_deref().unwrap_or_default()
            );
            let listing = self.tried(&check, gcp.list(&from).await);
            let listed = listing.as_ref().map(|it| it.resources.clone());
            clusters = clusters.zip(listed).map(|(all, more)| [all, more].concat());
            if let Some(first) = listing.and_then(|listing| listing.resources.into_iter().next()) {
                let nothing = Inventory::default();
                self.tried(
                    "read a cluster",
                    gcp.observe(&Need::GkeCluster(first.clone()), &nothing)
                        .await,
                );
                self.tried(
                    "list operations",
                    gcp.observe(&Need::Jobs(first), &nothing).await,
                );
            }
        }
        self.say("update clusters", Verdict::Untried, "GKE has no dry run");
        if let Some(clusters) = clusters {
            let names = clusters.iter().filter_map(|it| it.id.rsplit('/').next());
            self.check_globs(&gcp.run().config, &Vec::from_iter(names));
        }
    }
}
