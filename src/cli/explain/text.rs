//! An explanation as text for somebody on call: the verdict and its cause, the way, the fix, and then the rest.

use crate::core::model::problem::Status;
use std::collections::BTreeSet;

use crate::cli::output::{BOLD, GREEN, RED, YELLOW, plain, plain_lines, styled};
use crate::cli::render;
use crate::commands::explain::answer::{Answer, CheckAnswer, Counts};
use crate::commands::explain::storage::Explanation;
use crate::commands::explain::volume::InCluster;
use crate::core::{count, join};
use crate::diagnosis::clients::workload::MountError;
use crate::diagnosis::finding::{Check, Verdict, extend_uniquely};
use crate::kubernetes::About;

/// How many clients or pods are named in one place. JSON has them all.
const MOST_NAMED: usize = 5;
/// How many findings of one check are shown.
const MOST_FINDINGS: usize = 8;
/// How many characters of an event are quoted. JSON has them all.
const LONGEST_QUOTE: usize = 2000;
/// Where a step's message starts.
const MARGIN: usize = 25;

pub fn of(explanation: &Explanation, wants_details: bool) -> String {
    let mut sections = Vec::new();
    let is_about_groups =
        |check: &CheckAnswer| check.check == Check::SecurityGroup && check.verdict != Verdict::Yes;
    let bears_on_cause = |answer: &Answer| {
        answer
            .checks
            .iter()
            .any(|check| is_about_groups(check) && check.verdict == answer.reachable)
    };
    let shows_groups = wants_details || explanation.answer.as_ref().is_none_or(bears_on_cause);
    // Such a plan also sets the exit status.
    let shows_plan = shows_groups || explanation.outcome.status >= Status::Refused;
    let mut plan = render::outcome(&explanation.outcome).trim_end().to_owned();
    if let Some(answer) = &explanation.answer {
        sections.extend([
            verdict(explanation, answer, shows_groups),
            way(explanation, answer),
        ]);
        sections.extend(fix(answer));
        sections.extend(list("Worth knowing", &answer.advice));
        sections.extend(list("Assumed", &answer.assumed));
        sections.extend(list(
            "Not checked",
            Some(&answer.not_checked).filter(|text| !text.is_empty()),
        ));
        plan = section("Owners and plan", &plan);
    }
    sections.extend((shows_plan && explanation.outcome.resource.is_some()).then_some(plan));
    if shows_groups {
        sections.extend(groups(explanation));
        sections.extend(
            explanation
                .native_fix
                .iter()
                .map(|fix| section("Without mountlink", &plain_lines(fix))),
        );
    }
    join(sections, "\n\n")
}

pub(super) fn section(title: &str, body: &str) -> String {
    format!("{}\n{body}", styled(BOLD, title))
}

fn list<'a>(title: &str, items: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let lines = join(
        items.into_iter().map(|item| format!("  {}", plain(item))),
        "\n",
    );
    (!lines.is_empty()).then(|| section(title, &lines))
}

pub(super) fn coloured(verdict: Verdict, text: impl std::fmt::Display) -> String {
    let colour = match verdict {
        Verdict::Yes => GREEN,
        Verdict::No => RED,
        Verdict::Unknown => YELLOW,
    };
    styled(colour, text)
}

fn question(explanation: &Explanation) -> String {
    let about = explanation
        .kubernetes
        .as_ref()
        .map(|objects| &objects.about);
    let of_object = about.and_then(|about| {
        let volume = about.volume.as_ref().map(|name| format!(", volume {name}"));
        Some(about.subject.clone()? + &volume.unwrap_or_default())
    });
    match (of_object, &explanation.outcome.resource) {
        (Some(subject), _) => format!("{subject}: will it mount?"),
        (None, Some(resource)) => format!("{resource}: can the nodes reach it?"),
        (None, None) => "The volume in the text: will it mount?".to_owned(),
    }
}

pub(super) fn quote(error: &MountError) -> String {
    let when = error.time.map(|time| format!(" at {time:.0}"));
    let past = (!error.ongoing).then_some(", before the pod started");
    let text: String = error.message.trim().chars().take(LONGEST_QUOTE).collect();
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    format!(
        "  Latest {}{}{}:{}",
        plain(&error.reason),
        when.unwrap_or_default(),
        past.unwrap_or_default(),
        join(
            lines.map(|line| format!("\n    > {}", plain(line.replace('\t', "    ")))),
            ""
        )
    )
}

pub(super) fn cause(check: &CheckAnswer) -> String {
    let title = if check.verdict == Verdict::No {
        "Cause"
    } else {
        "In doubt"
    };
    format!("  {title} ({}): {}", check.check, plain(&check.message))
}

/// The first few, and how many more there are.
pub(super) fn some_of<T: std::fmt::Display>(names: impl ExactSizeIterator<Item = T>) -> String {
    let more = names.len().saturating_sub(MOST_NAMED);
    let named = join(names.take(MOST_NAMED).map(plain), ", ");
    if more == 0 {
        named
    } else {
        format!("{named} and {more} more")
    }
}

/// The objects between the pod and the storage, and the node if there is only one.
fn chain(about: &About, explanation: &Explanation, answer: &Answer) -> Option<String> {
    let resource = explanation
        .outcome
        .resource
        .as_ref()
        .map(ToString::to_string);
    let steps = [
        about.pod.as_ref().map(|name| format!("pod/{name}")),
        about.claim.as_ref().map(|name| format!("pvc/{name}")),
        about
            .persistent_volume
            .as_ref()
            .map(|name| format!("pv/{name}")),
        resource,
    ];
    let steps = Vec::from_iter(steps.into_iter().flatten());
    let nodes = BTreeSet::from_iter(answer.checks.iter().flat_map(|check| &check.clients));
    let node = nodes.first().filter(|_| nodes.len() == 1);
    let namespace = about.namespace.as_ref().map(|name| format!("In {name}: "));
    (steps.len() > 1).then(|| {
        plain(format!(
            "  {}{}{}",
            namespace.unwrap_or_default(),
            steps.join(" -> "),
            join(node.map(|name| format!(", on {name}")), "")
        ))
    })
}

fn verdict(explanation: &Explanation, answer: &Answer, shows_groups: bool) -> String {
    let question = styled(BOLD, question(explanation));
    let mut lines = vec![format!(
        "{question} {}",
        coloured(answer.reachable, answer.reachable)
    )];
    lines.extend(answer.main_check().map(cause));
    let in_cluster = explanation.kubernetes.as_ref();
    lines.extend(
        in_cluster
            .and_then(|objects| objects.error.as_ref())
            .map(quote),
    );
    lines.extend(in_cluster.and_then(|objects| chain(&objects.about, explanation, answer)));
    lines.extend(
        answer
            .account
            .iter()
            .map(|account| plain(format!("  The storage is in {account}"))),
    );
    let Counts { yes, no, unknown } = answer.clients;
    if yes + no + unknown > 0 {
        let of = join(answer.clusters.iter().map(plain), ", ");
        let of = if of.is_empty() {
            of
        } else {
            format!(" of {of}")
        };
        lines.push(format!(
            "  Of {}{of}: {no} failing, {unknown} in doubt, {yes} passing",
            count(yes + no + unknown, "client")
        ));
    }
    if let Some(left) = &answer.left_by_apply
        && (shows_groups || answer.reachable_after_apply != answer.reachable)
    {
        let verdict = answer.reachable_after_apply;
        lines.push(format!(
            "  After `mountlink apply`: {}",
            coloured(verdict, verdict)
        ));
        let new = left
            .iter()
            .filter(|message| answer.checks.iter().all(|check| check.message != **message));
        lines.extend(
            new.take(MOST_FINDINGS)
                .map(|message| format!("    {}", plain(message))),
        );
    }
    lines.join("\n")
}

fn way(explanation: &Explanation, answer: &Answer) -> String {
    let mut lines = Vec::new();
    for findings in answer.checks.chunk_by(|a, b| a.check == b.check) {
        lines.extend(findings.iter().take(MOST_FINDINGS).map(step));
        if findings.len() > MOST_FINDINGS {
            lines.push(format!(
                "{:MARGIN$}and {} more, which --output json lists",
                "",
                findings.len() - MOST_FINDINGS
            ));
        }
    }
    let lacks_volume = |objects: &InCluster| {
        objects.about.claim.is_some() && objects.about.persistent_volume.is_none()
    };
    let title = if explanation.kubernetes.as_ref().is_some_and(lacks_volume) {
        "From claim to volume"
    } else {
        "From node to storage"
    };
    section(title, &lines.join("\n"))
}

fn step(finding: &CheckAnswer) -> String {
    let mark = match finding.verdict {
        Verdict::Yes => "[ ok ]",
        Verdict::No => "[FAIL]",
        Verdict::Unknown => "[ ?? ]",
    };
    let mut text = format!(
        "  {} {:15} {}",
        coloured(finding.verdict, mark),
        finding.check.to_string(),
        plain(&finding.message)
    );
    if finding.verdict != Verdict::Yes && !finding.clients.is_empty() {
        text.push_str(&format!(
            "\n{:MARGIN$}for {}",
            "",
            some_of(finding.clients.iter())
        ));
    }
    text
}

/// What is known to stop the mount comes before what only may.
fn fix(answer: &Answer) -> Vec<String> {
    let (mut shown, mut sections) = (Vec::new(), Vec::new());
    for (verdict, title) in [
        (Verdict::No, "Fix"),
        (Verdict::Unknown, "What would settle the doubts"),
    ] {
        let before = shown.len();
        let findings = answer
            .checks
            .iter()
            .filter(|check| check.verdict == verdict);
        extend_uniquely(&mut shown, findings.flat_map(|check| &check.pieces));
        if shown.len() > before {
            sections.push(section(title, &plain_lines(&join(&shown[before..], "\n"))));
        }
    }
    sections
}

fn groups(explanation: &Explanation) -> Option<String> {
    let mut lines = Vec::new();
    for group in &explanation.groups {
        lines.push(format!(
            "  {}  {}, on {} of {}",
            styled(BOLD, &group.name),
            plain(&group.id),
            group.attached,
            group.endpoints
        ));
        lines.extend(group.why.iter().map(|why| format!("    {}", plain(why))));
        if explanation.answer.is_some() {
            let admits = if group.admits.is_empty() {
                "nobody".to_owned()
            } else {
                join(&group.admits, ", ")
            };
            lines.push(format!(
                "    on the storage's ports it admits {}",
                plain(admits)
            ));
        }
    }
    (!lines.is_empty()).then(|| section("Groups", &lines.join("\n")))
}
