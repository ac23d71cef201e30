//! The command `doctor`: tries what mountlink needs, with the caller's credentials, and changes nothing.

use aws_sdk_ec2::types::Tag;
use serde::Serialize;

use super::args::Common;
use super::output::{GREEN, Output, RED, YELLOW, plain, styled};
use super::session::Session;
use super::{Exit, Result};
use crate::aws::service::Service;
use crate::aws::{Aws, ec2, eks};
use crate::core::count;
use crate::core::model::Cloud;
use crate::core::outcome::{Problem, Reason};
use crate::oci::network;

/// Ids of the right form that nothing has.
const NO_INTERFACE: &str = "eni-00000000000000000";
const NO_GROUP: &str = "sg-00000000000000000";

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Untried,
    Failed,
}

#[derive(Serialize)]
struct Check<'a> {
    check: &'a str,
    status: Verdict,
    message: &'a str,
}

struct Doctor<'a> {
    output: &'a Output,
    exit: Exit,
}

pub async fn run(common: &Common, output: &Output) -> Result {
    let session = Session::open(common, &[], &[]).await?;
    let mut doctor = Doctor {
        output,
        exit: Exit::Fine,
    };
    let config = &session.run.config;
    doctor.say(
        "configuration",
        Verdict::Ok,
        &format!(
            "mode {:?}, {} under clusters",
            config.mode,
            count(config.clusters.len(), "item")
        )
        .to_lowercase(),
    );
    let examined = match session.default_cloud() {
        Cloud::Aws => doctor.aws(&session).await,
        Cloud::Oci => doctor.oci(&session).await,
        Cloud::Gcp => doctor.gcp(&session).await,
    };
    if let Err(error) = examined {
        doctor.say("credentials", Verdict::Failed, &format!("{error:#}"));
    }
    Ok(doctor.exit)
}

impl Doctor<'_> {
    fn say(&mut self, check: &str, status: Verdict, message: &str) {
        let mark = match status {
            Verdict::Ok => styled(GREEN, "ok     "),
            Verdict::Untried => styled(YELLOW, "untried"),
            Verdict::Failed => styled(RED, "failed "),
        };
        self.output.result(
            &Check {
                check,
                status,
                message,
            },
            || format!("{mark}  {}: {}", plain(check), plain(message)),
        );
        if status == Verdict::Failed {
            self.exit = Exit::Trouble;
        }
    }

    fn tried<T>(&mut self, check: &str, result: std::result::Result<T, Problem>) -> Option<T> {
        match &result {
            Ok(_) => self.say(check, Verdict::Ok, "allowed"),
            Err(problem) => self.say(check, Verdict::Failed, &problem.message),
        }
        result.ok()
    }

    async fn aws(&mut self, session: &Session) -> Result<()> {
        let aws = session.aws().await?;
        let caller = super::session::caller(aws).await?;
        self.say(
            "credentials",
            Verdict::Ok,
            &format!(
                "{} in {}",
                caller.arn().unwrap_or_default(),
                aws.region().unwrap_or_default()
            ),
        );

        for service in Service::ALL
            .into_iter()
            .filter(|service| !aws.run.config.ignores_all(service.kinds()))
        {
            let listed = self.tried(
                &format!("list {}", crate::core::join(service.kinds(), ", ")),
                service.page(aws, None).await,
            );
            if let Some(first) = listed.and_then(|page| page.items.into_iter().next()) {
                self.tried(
                    &format!("read {}", first.id),
                    aws.observe(&crate::aws::target::Target::storage(service, &first.id))
                        .await,
                );
            }
        }
        self.tried(
            "read interfaces",
            ec2::interfaces_by_id(aws, &[NO_INTERFACE]).await,
        );
        self.tried("read groups", ec2::groups(aws, "group-id", NO_GROUP).await);
        self.tried(
            "read instances",
            ec2::instances(aws, &[("instance-id", "i-00000000000000000")], None).await,
        );
        self.tried("read clusters", eks::clusters(aws).await);

        let tag = Tag::builder()
            .key("mountlink:result:doctor")
            .value("")
            .build();
        let request = aws
            .ec2()
            .create_tags()
            .dry_run(true)
            .resources(NO_INTERFACE)
            .tags(tag);
        self.dry_run(
            "tag interfaces",
            aws.write("ec2:CreateTags", request.send()).await.err(),
        );
        let request = aws
            .ec2()
            .modify_network_interface_attribute()
            .dry_run(true)
            .network_interface_id(NO_INTERFACE)
            .groups(NO_GROUP);
        self.dry_run(
            "change groups of interfaces",
            aws.write("ec2:ModifyNetworkInterfaceAttribute", request.send())
                .await
                .err(),
        );
        self.say(
            "write to EFS, S3 Files, FSx and EKS",
            Verdict::Untried,
            "they have no dry run",
        );

        match logging_trail(aws).await {
            Ok(Some(name)) => self.say("CloudTrail", Verdict::Ok, &format!("the trail {name} is logging")),
            Ok(None) => self.say(
                "CloudTrail",
                Verdict::Failed,
                "no trail is logging in this region, so no event will arrive: start one with write management events",
            ),
            Err(problem) => self.say("CloudTrail", Verdict::Untried, &problem.message),
        }
        Ok(())
    }

    /// EC2 answers a dry run with an error, even when it would have succeeded.
    fn dry_run(&mut self, check: &str, answer: Option<Problem>) {
        match answer {
            Some(problem) if problem.message.contains("DryRunOperation") => {
                self.say(check, Verdict::Ok, "allowed")
            }
            Some(problem) if problem.reason == Reason::AccessDenied => {
                self.say(check, Verdict::Failed, &problem.message)
            }
            _ => self.say(
                check,
                Verdict::Untried,
                "the dry run did not say whether it is allowed",
            ),
        }
    }

    async fn oci(&mut self, session: &Session) -> Result<()> {
        let (oci, compartment) = (session.oci().await?, session.compartment()?);
        let about = oci.outcome();
        self.say(
            "credentials",
            Verdict::Ok,
            &format!(
                "found, for {} in {}",
                about.account.unwrap_or_default(),
                about.region.unwrap_or_default()
            ),
        );
        for compartment in oci.compartments(compartment.as_deref()) {
            self.tried(
                &format!("list clusters in {compartment}"),
                network::clusters(oci, compartment, "").await,
            );
        }
        for (compartment, service) in oci.sources(compartment.as_deref()) {
            let listed = self.tried(
                &format!("list {} in {compartment}", service.kind),
                service.all_in(oci, compartment).await,
            );
            if let Some(first) = listed.unwrap_or_default().first() {
                self.tried(
                    &format!("read {} and its network", first.id),
                    oci.observe(&first.id).await,
                );
            }
        }
        self.say("update storage", Verdict::Untried, "OCI has no dry run");
        Ok(())
    }

    async fn gcp(&mut self, session: &Session) -> Result<()> {
        let (gcp, project) = (session.gcp().await?, session.project()?);
        let listed = self.tried(
            &format!("list clusters in {project}"),
            gcp.clusters(&project).await,
        );
        if let Some(first) = listed.and_then(|(names, _)| names.into_iter().next()) {
            self.tried(
                "read a cluster",
                gcp.get::<serde_json::Value>("container.clusters.get", &first.to_string())
                    .await,
            );
            self.tried(
                "list operations",
                gcp.get::<serde_json::Value>(
                    "container.operations.list",
                    &format!("{}/operations", first.parent()),
                )
                .await,
            );
        }
        self.say("update clusters", Verdict::Untried, "GKE has no dry run");
        Ok(())
    }
}

async fn logging_trail(aws: &Aws) -> std::result::Result<Option<String>, Problem> {
    let client = aws_sdk_cloudtrail::Client::new(aws.sdk());
    let trails = aws
        .read("cloudtrail:DescribeTrails", || {
            client.describe_trails().include_shadow_trails(true).send()
        })
        .await?;
    for trail in trails.trail_list() {
        let status = aws
            .read("cloudtrail:GetTrailStatus", || {
                client
                    .get_trail_status()
                    .set_name(trail.trail_arn.clone())
                    .send()
            })
            .await?;
        if status.is_logging() == Some(true) {
            return Ok(trail.name.clone());
        }
    }
    Ok(None)
}
