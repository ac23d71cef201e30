//! One piece of storage in an audit, with where it is. Its JSON form is a contract with users.

use serde::{Serialize, Serializer};
use serde_json::json;

use super::Place;
use crate::commands::options::Common;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::cluster::Cluster;
use crate::core::{join, shell_words};
use crate::diagnosis::audit::report::{Code, Finding, Report};
use crate::diagnosis::finding::Verdict;
use crate::terraform::fixes;

pub struct Row {
    pub cloud: Cloud,
    pub account: Option<String>,
    pub region: Option<String>,
    pub profile: Option<String>,
    /// `--region`, if it was given.
    region_flag: Option<String>,
    /// The profiles that were read as one network, if there were several.
    joined: Option<String>,
    pub report: Report,
}

impl Row {
    pub fn of(report: Report, place: &Place, flags: &Common) -> Self {
        Self {
            cloud: place.cloud,
            account: report
                .storage
                .account()
                .map(str::to_owned)
                .or(place.account.clone()),
            region: place.region.clone(),
            profile: place.profile.clone(),
            region_flag: flags.region.clone(),
            joined: (flags.joined.len() > 1).then(|| join(&flags.joined, ",")),
            report,
        }
    }

    /// The account and the profile of one of the report's clusters.
    pub fn home_of<'a>(&'a self, cluster: &'a Cluster) -> (Option<&'a str>, Option<&'a str>) {
        match cluster.account() {
            Some(other) => (other.account.as_deref(), other.profile.as_deref()),
            None => (self.account.as_deref(), self.profile.as_deref()),
        }
    }

    /// `account` is a profile or an id.
    pub fn concerns(&self, account: Option<&str>, name: &str) -> bool {
        self.report.concerns(name, |other| {
            account.is_none_or(|account| match other {
                Some(other) => other.answers_to(account),
                None => [self.account.as_deref(), self.profile.as_deref()].contains(&Some(account)),
            })
        })
    }

    /// HCL or commands that mend a finding, where those are known.
    pub fn fix(&self, finding: &Finding) -> Option<String> {
        let pieces = fixes::pieces(&self.report.storage, &finding.fixes);
        (!pieces.is_empty()).then(|| join(pieces, "\n"))
    }

    pub fn identity(&self) -> (Option<String>, Option<String>, String) {
        (
            self.account.clone(),
            self.region.clone(),
            self.report.id.clone(),
        )
    }

    pub fn has(&self, code: Code) -> bool {
        self.report
            .findings
            .iter()
            .any(|finding| finding.code == code)
    }

    /// The worst finding that is not accepted comes first.
    pub fn rank(&self) -> impl Ord + use<> {
        let worst = self.report.open_findings().next();
        let code = worst.map(|finding| finding.code);
        (self.report.status(), code, self.identity())
    }

    pub fn command(&self, finding: &Finding) -> String {
        let accounts = match &self.joined {
            Some(_) if finding.next[0] == "explain" => ("--profiles", &self.joined),
            _ => ("--profile", &self.profile),
        };
        let flags = [accounts, ("--region", &self.region_flag)].into_iter();
        let flags = flags.filter_map(|(flag, value)| Some([flag, value.as_deref()?]));
        let words = finding
            .next
            .iter()
            .map(String::as_str)
            .chain(flags.flatten());
        shell_words(&Vec::from_iter(["mountlink"].into_iter().chain(words)))
    }

    /// A finding's message, which ends in its command.
    pub fn message(&self, finding: &Finding) -> String {
        format!("{}; next: {}", finding.message, self.command(finding))
    }

    pub fn owners(&self) -> impl Iterator<Item = String> {
        self.report
            .owners
            .iter()
            .map(|owner| self.report.title(&owner.cluster))
    }

    pub fn clusters_with(&self, verdict: Verdict) -> impl Iterator<Item = String> {
        let clusters = self.report.clusters.iter();
        clusters
            .filter(move |reached| reached.reachable == verdict)
            .map(|reached| self.report.title(&reached.cluster))
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = &self.report;
        let clusters = report.clusters.iter();
        let clusters = clusters.map(|reached| {
            let mut item = json!({"cluster": reached.cluster.name(), "account": self.home_of(&reached.cluster).0, "reachable": reached.reachable});
            if let Some(verdict) = reached.reachable_after {
                item["reachable_after"] = json!(verdict);
            }
            item
        });
        let owners = report.owners.iter().map(|owner| {
            // Several accounts may have a cluster of its name.
            let is_found = report
                .clusters
                .iter()
                .any(|reached| reached.cluster == owner.cluster);
            let account = self.home_of(&owner.cluster).0.filter(|_| is_found);
            json!({"cluster": owner.name(), "account": account, "evidence": owner.evidence})
        });
        let list = |findings: &[Finding]| {
            Vec::from_iter(findings.iter().map(|finding| {
                let mut item = json!({"code": finding.code, "message": self.message(finding), "command": self.command(finding), "accepted": finding.is_accepted});
                if !finding.causes.is_empty() {
                    item["causes"] = json!(finding.causes);
                }
                item
            }))
        };
        let line = json!({
            "cloud": self.cloud, "account": self.account, "region": self.region, "resource": report.id,
            "name": report.name, "kind": report.kind, "owners": Vec::from_iter(owners), "ignored": report.is_ignored,
            "clusters": Vec::from_iter(clusters), "findings": list(&report.findings), "doubts": list(&report.doubts),
            "status": report.status(),
        });
        line.serialize(serializer)
    }
}
