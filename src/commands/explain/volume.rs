//! Asks the cloud about the volumes that Kubernetes has led to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures_util::future::OptionFuture;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Serialize;

use super::answer::Answer;
use super::storage::{Asked, Explanation};
use super::{claim, explain_reference, private_name};
use crate::commands::handle::{Ambiguous, Handle};
use crate::commands::options::{ClientOptions, Common};
use crate::commands::session::{Inputs, Session, lacks_credentials};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::problem::{Problem, Reason, Status};
use crate::core::model::resources::Storage;
use crate::core::plan::outcome::Outcome;
use crate::diagnosis::causes::{CommonCause, DnsCause, MountTargetCause};
use crate::diagnosis::clients::workload::{MountError, Origin};
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::mount::{MountMethod, Volume};
use crate::diagnosis::{ClientSelector, Diagnosis, Question, nodes_side};
use crate::engine::Provider;
use crate::inspect::memo::{Cohort, Reads};
use crate::kubernetes::{About, CloudHints, MountSource, Name, VolumeUse};

/// How many volumes wait for the cloud at a time. `Reads` limits the calls.
const AT_ONCE: usize = 32;

/// What Kubernetes adds to an explanation. Its JSON form is a contract with users.
#[derive(Serialize)]
pub struct InCluster {
    #[serde(flatten)]
    pub about: About,
    pub error: Option<MountError>,
}

/// `show` gets the answers in the order of the volumes, each as soon as it is known. Returns why some profiles failed.
pub async fn explain_all(
    common: &Common,
    inputs: &Inputs,
    usages: &[VolumeUse],
    client_options: &ClientOptions,
    mut show: impl FnMut(Explanation),
) -> Result<BTreeSet<String>> {
    // The volumes in one place share a session, so that its credentials are fetched once.
    let key = |usage| {
        let place = place_of(common, usage);
        (place.cloud, place.region, place.compartment)
    };
    let (mut by_place, mut sessions) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::new());
    usages
        .iter()
        .for_each(|usage| by_place.entry(key(usage)).or_default().push(usage));
    for (key, there) in by_place {
        let session =
            Session::open_with(&place_of(common, there[0]), inputs.clone(), &[], &[]).await?;
        sessions.insert(key, (session, reads_for(there)));
    }
    let explaining = stream::iter(usages).map(|usage| {
        let (session, reads) = &sessions[&key(usage)];
        explain(session, reads, usage, client_options)
    });
    let mut answers = explaining.buffered(AT_ONCE);
    while let Some(explanations) = answers.try_next().await? {
        explanations.into_iter().for_each(&mut show);
    }
    let failures = sessions
        .values()
        .flat_map(|(session, _)| session.failed_profiles());
    Ok(failures.map(|error| error.message).collect())
}

pub fn reads_for<'a>(usages: impl IntoIterator<Item = &'a VolumeUse>) -> Reads {
    let (mut cohort, mut count) = (Cohort::default(), 0);
    for workload in usages.into_iter().map(|usage| &usage.workload) {
        count += 1;
        let controller = workload
            .provisioning
            .iter()
            .flat_map(|claim| &claim.controller);
        for machine in workload
            .machines
            .iter()
            .chain(controller.map(|controller| &controller.node))
        {
            let own = machine
                .plugin()
                .map_or(&[][..], |plugin| &plugin.own_addresses);
            cohort.interfaces.addresses.extend(own);
            match &machine.origin {
                Origin::Instance(id) => {
                    cohort.instances.insert(id.clone());
                    cohort
                        .interfaces
                        .instances
                        .extend((!own.is_empty()).then(|| id.clone()));
                }
                _ => cohort.interfaces.addresses.extend(machine.address),
            }
        }
    }
    if count > 1 {
        Reads::for_cohort(cohort)
    } else {
        Reads::default()
    }
}

/// The flags, with the place in which a volume is. A flag comes first, then a DNS name, and then the node's labels.
pub fn place_of(common: &Common, usage: &VolumeUse) -> Common {
    let CloudHints {
        cloud,
        region,
        compartment,
    } = usage.site.clone();
    let in_name = usage
        .wanted
        .as_ref()
        .and_then(|source| handle_of(source)?.region);
    Common {
        cloud: common.cloud.or(cloud),
        region: common.region.clone().or(in_name).or(region),
        compartment: common.compartment.clone().or(compartment),
        ..common.clone()
    }
}

pub fn handle_of(wanted: &MountSource) -> Option<Handle> {
    match &wanted.name {
        Name::Source(text) => Handle::parse(text).ok(),
        Name::OnStorage(name) => Some(Handle::of_volume_name(name)),
    }
}

/// Whatever goes wrong with one volume is its answer, so that the others get theirs.
pub async fn explain(
    session: &Session,
    reads: &Reads,
    usage: &VolumeUse,
    client_options: &ClientOptions,
) -> Result<Vec<Explanation>> {
    let blank = Outcome::on(session.default_cloud());
    let asking = match (&usage.workload.provisioning, &usage.wanted) {
        (Some(claim), _) if claim.class.is_some() => {
            Box::pin(claim::explain(session, reads, usage, claim))
                .await
                .map(|one| vec![one])
        }
        (_, Some(wanted)) => {
            Box::pin(in_cloud(session, reads, usage, wanted, client_options)).await
        }
        (_, None) => Ok(vec![without_storage(usage, unplanned(session), None)]),
    };
    let mut all = match asking {
        Ok(all) => all,
        Err(error) => {
            let has_credentials = !lacks_credentials(&error);
            let (problem, finding) = unanswered(error, usage)?;
            let asking =
                has_credentials.then(|| Box::pin(from_nodes(session, reads, usage, &finding)));
            let outcome = blank.clone().stopped(problem);
            vec![match OptionFuture::from(asking).await.flatten() {
                Some(answer) => Explanation::of_only(outcome, answer),
                None => without_storage(usage, outcome, Some(finding)),
            }]
        }
    };
    all.retain(|one| {
        !usage.is_bystander
            || one
                .answer
                .iter()
                .any(|answer| answer.reachable == Verdict::No)
    });
    for explanation in &mut all {
        if let Some(refusal) = usage
            .refusal
            .as_ref()
            .filter(|_| explanation.outcome.status < Status::Refused)
        {
            explanation.outcome = explanation
                .outcome
                .clone()
                .stopped(Reason::CloudError.because(refusal));
        }
        explanation
            .answer
            .iter_mut()
            .for_each(|answer| answer.refer_to_platform_team(&usage.about));
        explanation.kubernetes = Some(InCluster {
            about: usage.about.clone(),
            error: usage.workload.latest_error().cloned(),
        });
    }
    Ok(all)
}

pub(super) fn unplanned(session: &Session) -> Outcome {
    Outcome::on(session.default_cloud()).done(Status::Skipped, "no storage was looked at")
}

async fn in_cloud(
    session: &Session,
    reads: &Reads,
    usage: &VolumeUse,
    wanted: &MountSource,
    client_options: &ClientOptions,
) -> Result<Vec<Explanation>> {
    let (handle, private_name) = match handle_of(wanted) {
        Some(handle) => (handle, None),
        None => match private_name::look_up(session, reads, &usage.workload, wanted.name.text())
            .await
        {
            Ok((handle, name)) => (handle, Some(name)),
            Err(findings) => return Ok(vec![without_storage(usage, unplanned(session), findings)]),
        },
    };
    let (reference, named) = handle.resolve(session, reads).await?;
    if reference.category() != Some(Category::Storage) || reference.cloud == Cloud::Gcp {
        return Err(Fault::NotFound
            .saying(format!("{} is no storage", wanted.name.text()))
            .into());
    }
    let own = wanted.volume.clone();
    let volume = Volume {
        options: own.options,
        implied: own.implied,
        method: Some(own.method)
            .filter(|method| *method != MountMethod::Unsaid)
            .unwrap_or(named.method),
        address: own.address.or(named.address),
        lnet_range: own.lnet_range,
        private_name,
        ..named
    };
    let asked = Asked {
        volume,
        client_options,
        workload: Some(&usage.workload),
        reads,
    };
    Box::pin(explain_reference(session, &reference, asked)).await
}

/// The nodes' side of the path to storage that cannot be read, if the volume says what that is.
async fn from_nodes(
    session: &Session,
    reads: &Reads,
    usage: &VolumeUse,
    why: &Finding,
) -> Option<Answer> {
    let (wanted, workload) = (usage.wanted.as_ref()?, &usage.workload);
    let kind = workload
        .kinds
        .first()
        .filter(|kind| kind.row().mounting.software.is_aws_helper());
    let kind = kind.filter(|_| !workload.machines.is_empty() && workload.provisioning.is_none())?;
    let account = session.accounts().await.ok()?.any().ok()?;
    let storage = Storage {
        location: account.location(),
        ..Storage::new(handle_of(wanted)?.storage_id()?, *kind)
    };
    let selector = ClientSelector {
        accounts: account.accounts(),
        workload: Some(workload.clone()),
        ..ClientSelector::default()
    };
    let question = Question {
        volume: wanted.volume.clone(),
        ..Question::new(&storage.reference(), selector)
    };
    let mut inventory = nodes_side::inventory_for(storage.clone());
    let diagnosing = reads.gather(&account, &mut inventory, |known| {
        nodes_side::diagnose(known, &question, why)
    });
    Some(Answer {
        account: None,
        ..Answer::of(&storage, diagnosing.await.ok()?, None)
    })
}

/// Bad usage stays an error.
fn unanswered(error: anyhow::Error, usage: &VolumeUse) -> Result<(Problem, Finding)> {
    let check = if usage.workload.provisioning.is_some() {
        Check::Path
    } else {
        Check::MountTarget
    };
    if lacks_credentials(&error) {
        let why = error.to_string();
        return Ok((
            Reason::CloudError.because(&why),
            check.unknown(CommonCause::NoCredentials { why }),
        ));
    }
    if error.is::<Ambiguous>() {
        return Ok((
            Reason::CloudError.because(error.to_string()),
            check.unknown(MountTargetCause::SeveralFit {
                error: error.to_string(),
            }),
        ));
    }
    let problem = match error.downcast::<CloudError>() {
        Ok(error) => Problem::from(error),
        Err(error) => error.downcast::<Problem>()?,
    };
    let finding = match (problem.reason, &usage.wanted) {
        (
            Reason::Gone,
            Some(MountSource {
                name: Name::OnStorage(name),
                ..
            }),
        ) => Check::MountTarget.unknown(MountTargetCause::VolumeNotListed { name: name.clone() }),
        (Reason::Gone, Some(wanted)) => {
            let uses_helper = wanted.volume.method == MountMethod::Helper;
            let cause = MountTargetCause::StorageNotFound {
                error: problem.to_string(),
            };
            Check::MountTarget
                .unknown(cause)
                .suspecting([Check::Dns.no(DnsCause::NotResolved { uses_helper })])
        }
        _ => check.unread(&problem),
    };
    // The mount helper has asked the API itself, and its error may say what it found.
    let reported = [true, false]
        .map(|in_zone| Check::MountTarget.no(MountTargetCause::ReportedMissing { in_zone }));
    let suspects = reported
        .into_iter()
        .chain([Check::Dns.no(DnsCause::CrossAccountName)]);
    Ok((problem, finding.suspecting(suspects)))
}

fn without_storage(
    usage: &VolumeUse,
    outcome: Outcome,
    findings: impl IntoIterator<Item = Finding>,
) -> Explanation {
    let diagnosis = Diagnosis::without_storage(findings, Some(&usage.workload));
    Explanation::of_only(outcome, Answer::without_storage(diagnosis))
}
