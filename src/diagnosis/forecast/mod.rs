//! What a planned change makes worse for one piece of storage. The audit's own checks judge it before and after.
//!
//! A value that is known only after the apply is taken both ways, as [`Case`]s. Only what both agree on is certain.

pub mod changes;
mod culprits;
mod footprint;
mod hosts;
pub mod network;
mod overlay;

use std::collections::BTreeSet;

use self::changes::{Case, Change, Changes, Edit, NEW};
use self::overlay::Overlay;
use super::audit::report::{ClusterReachability, Code, Report};
use super::audit::{self, RegionIndex};
use super::finding::Verdict;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::inventory::{Evidence, Inventory, both};
use crate::core::request::Request;

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Harm {
    Breaks,
    MayBreak,
    Opens,
    MayOpen,
    OpensToAll,
}

impl Harm {
    /// What holds even where the unknown values are taken against it is certain.
    fn shows_in(self) -> Case {
        match self {
            Self::Breaks | Self::MayOpen => Case::Open,
            Self::MayBreak | Self::Opens | Self::OpensToAll => Case::Closed,
        }
    }

    fn holds(self, cluster: Option<&Cluster>, before: &Report, after: &Report) -> bool {
        let Some(cluster) = cluster else {
            return self == Self::OpensToAll && after.is_open_to_all && !before.is_open_to_all;
        };
        let loss = before.loss_of(cluster, after);
        // A cluster becomes a stranger only once the storage has an owner.
        let was_in = if before.owners.is_empty() {
            Verdict::No
        } else {
            before.lets_in(cluster)
        };
        let is_in = after.lets_in(cluster);
        match self {
            Self::Breaks => loss.is_some_and(|loss| loss.verdict == Verdict::No),
            Self::MayBreak => loss.is_some(),
            Self::Opens => is_in > was_in && is_in == Verdict::Yes,
            Self::MayOpen => is_in > was_in,
            Self::OpensToAll => false,
        }
    }
}

/// One plan, for all the storage of an account.
pub struct Forecast<'a> {
    changes: &'a Changes,
    closed: Overlay<'a>,
    /// `None` if every value that matters is known.
    open: Option<Overlay<'a>>,
    has_unmodelled: bool,
}

/// One piece of storage, with its audit as it is now and in each case.
struct Subject<'a> {
    live: &'a Inventory,
    request: &'a Request<'a>,
    index: &'a RegionIndex,
    before: &'a Report,
    closed: &'a Report,
    open: &'a Report,
}

impl Subject<'_> {
    fn after(&self, case: Case) -> &Report {
        match case {
            Case::Closed => self.closed,
            Case::Open => self.open,
        }
    }

    /// Its owners. Storage with none is taken to be meant for whoever can mount it now.
    fn users(&self) -> Vec<&Cluster> {
        let Report {
            clusters, owners, ..
        } = self.before;
        let listed = clusters.iter().map(|reached| &reached.cluster);
        listed
            .filter(|cluster| {
                owners.is_empty() || owners.iter().any(|owner| owner.cluster == **cluster)
            })
            .collect()
    }

    /// Each harm that is done, with whom it concerns.
    fn harms(&self) -> Vec<(Harm, Vec<Option<&Cluster>>)> {
        // Storage that loses all its owners is still taken to be theirs.
        let owners = if self.open.owners.is_empty() {
            &self.before.owners
        } else {
            &self.open.owners
        };
        let is_stranger = |cluster: &&Cluster| {
            !owners.is_empty() && owners.iter().all(|owner| owner.cluster != **cluster)
        };
        let strangers = self
            .open
            .strangers
            .iter()
            .map(|(cluster, _)| cluster)
            .filter(is_stranger)
            .map(Some);
        let sorts = [
            (
                &[Harm::Breaks, Harm::MayBreak][..],
                Vec::from_iter(self.users().into_iter().map(Some)),
            ),
            (&[Harm::Opens, Harm::MayOpen], strangers.collect()),
            (&[Harm::OpensToAll], vec![None]),
        ];
        let mut found = Vec::new();
        for (harms, mut rest) in sorts {
            for harm in harms {
                let holds = |whom: &mut Option<&Cluster>| {
                    harm.holds(*whom, self.before, self.after(harm.shows_in()))
                };
                found.push((*harm, Vec::from_iter(rest.extract_if(.., holds))));
            }
        }
        found.retain(|(_, whom)| !whom.is_empty());
        found
    }

    /// The clusters that are listed now or will be, each with both verdicts.
    fn clusters(&self, is_in_doubt: bool) -> Vec<ClusterReachability> {
        let mut all = self.before.clusters.clone();
        for reached in &self.open.clusters {
            let gets_in = reached.reachable == Verdict::Yes
                || self.open.lets_in(&reached.cluster) != Verdict::No;
            if gets_in && all.iter().all(|listed| listed.cluster != reached.cluster) {
                all.push(ClusterReachability::shut_out(reached.cluster.clone()));
            }
        }
        for reached in &mut all {
            let [closed, open] =
                [self.closed, self.open].map(|after| after.standing_of(&reached.cluster).verdict);
            let is_certain = closed == open && (closed == Verdict::No || !is_in_doubt);
            reached.reachable_after = Some(if is_certain { closed } else { Verdict::Unknown });
        }
        all
    }
}

impl<'a> Forecast<'a> {
    pub fn new(changes: &'a Changes) -> Self {
        let mut steps = changes.all.iter().flat_map(|change| &change.steps);
        Self {
            changes,
            closed: Overlay::new(changes, Case::Closed),
            open: steps
                .clone()
                .any(|step| step.only_in.is_some())
                .then(|| Overlay::new(changes, Case::Open)),
            has_unmodelled: steps.any(|step| matches!(step.edit, Edit::Unmodelled)),
        }
    }

    /// The storage's report, whose findings are only what the plan makes worse, and any read that failed.
    pub fn audit(
        &self,
        live: &Inventory,
        request: &Request,
        index: &RegionIndex,
    ) -> Evidence<Report> {
        let before = audit::audit(live, request, index)?;
        let judge = |overlay: &Overlay| overlay.audit(live, request, index);
        let (closed, open) = both(
            judge(&self.closed),
            self.open.as_ref().map(judge).transpose(),
        )?;
        let subject = Subject {
            live,
            request,
            index,
            before: &before,
            closed: &closed,
            open: open.as_ref().unwrap_or(&closed),
        };
        let mut report = before.clone();
        report
            .findings
            .retain(|finding| finding.code == Code::Unverified);
        report.doubts.clear();
        let unmodelled = self.unmodelled(&subject);
        report.clusters = subject.clusters(!unmodelled.is_empty());
        if report.is_ignored {
            return Ok(report);
        }
        for (harm, whom) in subject.harms() {
            let culprits = self.culprits(&subject, harm, &whom)?;
            if harm == Harm::Breaks && culprits.iter().all(|change| change.only_adds_nodes()) {
                note_new_nodes(&mut report, &subject, &whom, &culprits);
            } else {
                note(&mut report, &subject, harm, &whom, &culprits);
            }
        }
        for cluster in subject.users() {
            let hidden = addresses(&self.behind_doubts(&subject, cluster));
            if !hidden.is_empty() {
                let name = report.qualified_name(cluster);
                let message = format!(
                    "it is not known whether {name} can mount it now, so it cannot be told what the change to {} does",
                    join(&hidden, ", ")
                );
                report
                    .add(Code::PlanUnclear, message, "explain", &["--cluster", &name])
                    .causes = hidden;
            }
        }
        if !unmodelled.is_empty() {
            let addresses = addresses(&unmodelled);
            let message = format!(
                "mountlink does not model the change to {}, which may lie on the way to it",
                join(&addresses, ", ")
            );
            report
                .add(Code::PlanUnclear, message, "explain", &[])
                .causes = addresses;
        }
        report.findings.sort_by_key(|finding| finding.code);
        Ok(report)
    }

    /// The changes that touch the ways of some clusters, as far as `counts` takes them.
    fn near(
        &self,
        subject: &Subject,
        clusters: &[&Cluster],
        counts: impl Fn(&Edit) -> bool,
    ) -> BTreeSet<usize> {
        let ids = footprint::of(subject.live, &subject.before.storage, clusters);
        let steps = ids.into_iter().flat_map(|id| self.changes.touching(id));
        steps
            .filter(|at| counts(&self.changes.step(*at).edit))
            .map(|(change, _)| change)
            .collect()
    }

    fn unmodelled(&self, subject: &Subject) -> Vec<&Change> {
        // Its neighbours count too, since it may let them in.
        let clusters = Vec::from_iter(
            subject
                .before
                .clusters
                .iter()
                .map(|reached| &reached.cluster),
        );
        if !self.has_unmodelled || clusters.is_empty() {
            return Vec::new();
        }
        let near = self.near(subject, &clusters, |edit| matches!(edit, Edit::Unmodelled));
        near.into_iter()
            .map(|number| &self.changes.all[number])
            .collect()
    }

    /// A check that is in doubt both before and after shows no harm, whatever is done to what it looks at.
    fn behind_doubts(&self, subject: &Subject, cluster: &Cluster) -> Vec<&Change> {
        let after = subject.closed.reached_by(cluster).filter(|after| {
            after.reachable == Verdict::Unknown
                && subject.before.standing_of(cluster).verdict == Verdict::Unknown
                && subject.before.loss_of(cluster, subject.closed).is_none()
        });
        let Some(after) = after else {
            return Vec::new();
        };
        // With no node that runs, no check has looked at anything.
        let is_hidden = |edit: &Edit| match after.by_subnet.is_empty() {
            true => edit.may_close(None),
            false => after
                .doubts
                .keys()
                .any(|check| edit.may_close(Some(*check))),
        };
        let near = self
            .near(subject, &[cluster], is_hidden)
            .into_iter()
            .take(culprits::MOST);
        near.map(|number| &self.changes.all[number]).collect()
    }

    fn culprits(
        &self,
        subject: &Subject,
        harm: Harm,
        whom: &[Option<&Cluster>],
    ) -> Evidence<Vec<&Change>> {
        let holds = |after: &Report| {
            whom.iter()
                .any(|cluster| harm.holds(*cluster, subject.before, after))
        };
        // Where the other case does no harm, it is the unknown values that do.
        let case = harm.shows_in();
        let otherwise = Some(case.opposite()).filter(|other| !holds(subject.after(*other)));
        let overlay = self
            .open
            .as_ref()
            .filter(|_| case == Case::Open)
            .unwrap_or(&self.closed);
        let is_harmed = |changes| {
            let after = overlay.except(changes, otherwise).audit(
                subject.live,
                subject.request,
                subject.index,
            )?;
            Ok(holds(&after))
        };
        let near = self.near(
            subject,
            &Vec::from_iter(whom.iter().copied().flatten()),
            |_| true,
        );
        let suspects = match near.is_empty() || is_harmed(near.clone())? {
            true => Vec::from_iter(0..self.changes.count()),
            false => Vec::from_iter(near),
        };
        let found = culprits::among(&suspects, is_harmed)?;
        Ok(found
            .into_iter()
            .map(|number| &self.changes.all[number])
            .collect())
    }
}

/// As in any audit, only a node that runs can make a verdict `no`.
fn note_new_nodes(
    report: &mut Report,
    subject: &Subject,
    whom: &[Option<&Cluster>],
    culprits: &[&Change],
) {
    for cluster in whom.iter().copied().flatten() {
        for reached in report
            .clusters
            .iter_mut()
            .filter(|reached| reached.cluster == *cluster)
        {
            reached.reachable_after = Some(Verdict::Unknown);
        }
        let (name, addresses) = (report.qualified_name(cluster), addresses(culprits));
        let message = format!(
            "the nodes that {} adds to {name} could not mount it{}",
            join(&addresses, ", "),
            fault_of(subject, Case::Open, Some(cluster))
        );
        report
            .add(Code::PlanUnclear, message, "explain", &["--cluster", &name])
            .causes = addresses;
    }
}

fn addresses(changes: &[&Change]) -> Vec<String> {
    changes
        .iter()
        .map(|change| change.address.clone())
        .collect()
}

/// The end of a message: why a cluster cannot mount it, if that is known.
fn fault_of(subject: &Subject, case: Case, cluster: Option<&Cluster>) -> String {
    let cause =
        cluster.and_then(|cluster| subject.before.loss_of(cluster, subject.after(case))?.cause);
    join(
        cause.map(|cause| format!(": {}", cause.replace(NEW, ""))),
        "",
    )
}

fn note(
    report: &mut Report,
    subject: &Subject,
    harm: Harm,
    whom: &[Option<&Cluster>],
    culprits: &[&Change],
) {
    let (after, clusters) = (
        subject.after(harm.shows_in()),
        Vec::from_iter(whom.iter().copied().flatten()),
    );
    let names = join(clusters.iter().map(|cluster| report.title(cluster)), ", ");
    let addresses = addresses(culprits);
    let causes = join(&addresses, ", ");
    let fault = fault_of(subject, harm.shows_in(), clusters.first().copied());
    let unknown = culprits.iter().filter(|change| !change.unknown.is_empty());
    let unknown = join(
        unknown.map(|change| format!("{} of {}", join(&change.unknown, " and "), change.address)),
        ", ",
    );
    let doubt = match unknown.is_empty() {
        true => format!("after the change to {causes}{fault}"),
        false => format!("since the plan does not know {unknown}"),
    };
    let (code, message) = match harm {
        Harm::Breaks => {
            let advice = about_own_groups(subject, culprits, after);
            (
                Code::BreaksMount,
                format!("the change to {causes} stops {names} from mounting it{fault}{advice}"),
            )
        }
        Harm::MayBreak => (
            Code::PlanUnclear,
            format!("it cannot be told whether {names} will still mount it, {doubt}"),
        ),
        Harm::Opens => (
            Code::OpenToOthers,
            format!("the change to {causes} lets in {names}, which it does not belong to"),
        ),
        Harm::MayOpen => (
            Code::PlanUnclear,
            format!("it cannot be told whether {names} will still be kept out, {doubt}"),
        ),
        Harm::OpensToAll => (
            Code::OpenToOthers,
            format!("the change to {causes} makes its rules admit the whole internet"),
        ),
    };
    let first = clusters
        .first()
        .map(|cluster| report.qualified_name(cluster));
    let flags = Vec::from_iter(first.iter().flat_map(|name| ["--cluster", name]));
    report.add(code, message, "explain", &flags).causes = addresses;
}

/// What a broken mount has to do with the groups that mountlink attaches, if anything.
fn about_own_groups(subject: &Subject, culprits: &[&Change], after: &Report) -> String {
    let mut taken_off = BTreeSet::new();
    for step in culprits.iter().flat_map(|change| &change.steps) {
        if let Edit::Groups(listed) = &step.edit {
            let held = subject
                .before
                .held
                .iter()
                .filter(|(endpoint, _)| step.target.id() == Some(endpoint));
            taken_off.extend(
                held.map(|(_, group)| group)
                    .filter(|group| !listed.contains(group)),
            );
        }
    }
    let due = after
        .findings
        .iter()
        .find(|finding| finding.code == Code::NotAttached);
    match (after.kind.row().reverting_argument, due) {
        (Some(argument), _) if !taken_off.is_empty() => {
            format!(
                "; it takes off {}, which mountlink attached: list that in {argument}",
                join(taken_off, ", ")
            )
        }
        (_, Some(due)) => format!("; {}, until mountlink attaches it", due.message),
        (_, None) => String::new(),
    }
}
