//! A diagnosis in the form that `explain` prints. Its JSON form is a contract with users.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::core::catalog::kinds::Kind;
use crate::core::join;
use crate::core::model::resources::Storage;
use crate::diagnosis::checks::security_group::Gap;
use crate::diagnosis::finding::{Check, Finding, Verdict, extend_uniquely};
use crate::diagnosis::{Diagnosis, Entry};
use crate::kubernetes::About;
use crate::terraform::fixes;

#[derive(Serialize)]
pub struct Answer {
    pub reachable: Verdict,
    /// The first check that has that verdict, unless it is `yes`.
    pub cause: Option<Check>,
    /// The code of that check's cause.
    pub code: Option<&'static str>,
    pub reachable_after_apply: Verdict,
    pub clusters: BTreeSet<String>,
    pub clients: Counts,
    pub checks: Vec<CheckAnswer>,
    pub assumed: Vec<String>,
    pub advice: BTreeSet<String>,
    /// The rules that would still be missing after `apply`.
    pub gaps: Vec<GapAnswer>,
    /// What is missing now, and what `apply` would put right.
    pub closed_by_apply: Vec<String>,
    /// What would be wrong after `apply`, unless that would change no group.
    #[serde(skip)]
    pub left_by_apply: Option<Vec<String>>,
    /// The messages of the checks that are `unknown`, apart from the gaps.
    pub doubts: Vec<String>,
    pub not_checked: String,
    /// The storage's, where several accounts are read.
    #[serde(skip)]
    pub account: Option<String>,
}

/// How many clients have each verdict.
#[derive(Serialize)]
pub struct Counts {
    pub yes: usize,
    pub no: usize,
    pub unknown: usize,
}

#[derive(Serialize)]
pub struct CheckAnswer {
    pub check: Check,
    pub verdict: Verdict,
    pub code: Option<&'static str>,
    pub clients: BTreeSet<String>,
    pub message: String,
    pub fix: Option<String>,
    /// The parts of `fix`. Two checks may share some.
    #[serde(skip)]
    pub pieces: Vec<String>,
}

impl CheckAnswer {
    pub fn is_unread(&self) -> bool {
        matches!(
            self.code,
            Some("read_failed" | "no_cloud_credentials" | "claim_events_unread")
        )
    }
}

#[derive(Serialize)]
pub struct GapAnswer {
    #[serde(flatten)]
    pub gap: Gap,
    pub message: String,
    pub hcl: Option<String>,
}

impl Answer {
    /// The check that `cause` names.
    pub fn main_check(&self) -> Option<&CheckAnswer> {
        self.checks
            .iter()
            .find(|check| check.verdict == self.reachable && check.verdict != Verdict::Yes)
    }

    /// For a diagnosis that got to no storage, and so has no fix that needs one.
    pub fn without_storage(diagnosis: Diagnosis) -> Self {
        Self::of(&Storage::new("", Kind::EksNode), diagnosis, None)
    }

    /// Gives the first check that lacks rights or credentials the command that somebody who has them can run.
    pub fn refer_to_platform_team(&mut self, about: &About) {
        if self
            .main_check()
            .is_none_or(|check| check.verdict == Verdict::No && check.fix.is_some())
        {
            return;
        }
        let mut checks = self.checks.iter_mut();
        let Some((check, subject)) = checks
            .find(|check| check.is_unread())
            .zip(about.subject.as_deref())
        else {
            return;
        };
        let namespace = about
            .namespace
            .iter()
            .filter(|_| !subject.starts_with("pv/"));
        let words = ["mountlink", "explain", subject]
            .into_iter()
            .chain(namespace.flat_map(|name| ["-n", name]));
        let piece = fixes::ask_platform_team(&Vec::from_iter(words));
        check.fix = Some(piece.clone());
        check.pieces = vec![piece];
    }

    /// `after` is the diagnosis with the groups that `apply` would add, if it would add any.
    pub fn of(storage: &Storage, now: Diagnosis, after: Option<Diagnosis>) -> Self {
        let at_last = after.as_ref().unwrap_or(&now);
        let (mut checks, mut closed_by_apply) = (Vec::new(), Vec::new());
        for Entry { finding, clients } in &now.entries {
            let pieces = match &after {
                Some(after) if !finding.gaps.is_empty() => {
                    let is_left = |entry: &&Entry| {
                        !entry.finding.gaps.is_empty()
                            && (clients.is_empty() || !entry.clients.is_disjoint(clients))
                    };
                    let left = Vec::from_iter(
                        after.failures().filter(is_left).map(|entry| &entry.finding),
                    );
                    let stays = left
                        .iter()
                        .any(|candidate| is_at_same_border(finding, candidate));
                    closed_by_apply.extend((!stays).then(|| finding.message()));
                    with_apply(storage, &left)
                }
                _ => fixes::pieces(storage, &finding.fixes),
            };
            checks.push(CheckAnswer {
                check: finding.check,
                verdict: finding.verdict,
                code: finding.code(),
                clients: clients.clone(),
                message: finding.message(),
                fix: (!pieces.is_empty()).then(|| join(&pieces, "\n")),
                pieces,
            });
        }
        let verdicts = now.by_client();
        let count = |wanted| {
            verdicts
                .values()
                .filter(|verdict| **verdict == wanted)
                .count()
        };
        let doubts = now
            .failures()
            .map(|entry| &entry.finding)
            .filter(|finding| finding.verdict == Verdict::Unknown && finding.gaps.is_empty());
        Self {
            reachable: now.verdict(),
            cause: now.cause().map(|entry| entry.finding.check),
            code: now.cause().and_then(|entry| entry.finding.code()),
            reachable_after_apply: at_last.verdict(),
            clients: Counts {
                yes: count(Verdict::Yes),
                no: count(Verdict::No),
                unknown: count(Verdict::Unknown),
            },
            checks,
            gaps: gaps(storage, at_last),
            closed_by_apply,
            left_by_apply: after.as_ref().map(|after| {
                after
                    .failures()
                    .map(|entry| entry.finding.message())
                    .collect()
            }),
            doubts: doubts.map(|finding| finding.message()).collect(),
            not_checked: join(&now.not_checked, "; "),
            account: storage
                .location
                .profile
                .as_ref()
                .map(|_| storage.location.to_string()),
            clusters: now.clusters,
            assumed: now.assumed,
            advice: now.advice,
        }
    }
}

/// Whether two findings are about the same nodes and the same direction of the same side's rules.
fn is_at_same_border(one: &Finding, other: &Finding) -> bool {
    let border = |gap: &Gap| (gap.side, gap.direction, gap.node_groups.clone());
    one.gaps.iter().any(|gap| {
        other
            .gaps
            .iter()
            .any(|candidate| border(candidate) == border(gap))
    })
}

/// The fix of a missing rule, where `apply` would change the groups and leave only these findings.
fn with_apply(storage: &Storage, left: &[&Finding]) -> Vec<String> {
    if left.is_empty() {
        return vec![fixes::apply_command(storage)];
    }
    let mut pieces = fixes::pieces(storage, left.iter().flat_map(|finding| &finding.fixes));
    if !pieces.is_empty() {
        pieces.push(fixes::then_apply(storage));
    }
    pieces
}

/// A new group's own block goes only with its first rule, so that the HCL of all the gaps can stand in one file.
fn gaps(storage: &Storage, diagnosis: &Diagnosis) -> Vec<GapAnswer> {
    let (mut all, mut written) = (Vec::<GapAnswer>::new(), Vec::new());
    for Entry { finding, .. } in diagnosis.failures() {
        for gap in &finding.gaps {
            let mut pieces = fixes::pieces(storage, &gap.fix);
            let rule = pieces.pop();
            pieces.retain(|piece| !written.contains(piece));
            extend_uniquely(&mut written, pieces.clone());
            all.push(GapAnswer {
                gap: gap.clone(),
                message: finding.message(),
                hcl: rule.map(|rule| join(pieces.iter().chain([&rule]), "\n")),
            });
        }
    }
    all
}
