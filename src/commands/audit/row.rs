//! One piece of storage in an audit, with where it is. Its JSON form is a contract with users.

use serde::{Serialize, Serializer};
use serde_json::json;

use crate::commands::options::Common;
use crate::core::catalog::clouds::Cloud;
use crate::core::plan::outcome::Outcome;
use crate::core::shell_words;
use crate::diagnosis::audit::report::{Code, Finding, Report};
use crate::diagnosis::finding::Verdict;

pub struct Row {
    pub cloud: Cloud,
    pub account: Option<String>,
    pub region: Option<String>,
    pub profile: Option<String>,
    /// The flags that lead a further command to the same place.
    flags: Vec<String>,
    pub report: Report,
}

impl Row {
    pub fn of(report: Report, origin: &Outcome, place: &Common) -> Self {
        let given = [("--profile", &place.profile), ("--region", &place.region)].into_iter();
        let flags = given.filter_map(|(flag, value)| Some([flag.to_owned(), value.clone()?]));
        Self {
            cloud: origin.cloud,
            account: report.account.clone().or(origin.account.clone()),
            region: origin.region.clone(),
            profile: place.profile.clone(),
            flags: flags.flatten().collect(),
            report,
        }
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
        let words = finding.next.iter().chain(&self.flags).map(String::as_str);
        shell_words(&Vec::from_iter(["mountlink"].into_iter().chain(words)))
    }

    /// A finding's message, which ends in its command.
    pub fn message(&self, finding: &Finding) -> String {
        format!("{}; next: {}", finding.message, self.command(finding))
    }

    pub fn owners(&self) -> impl Iterator<Item = &str> {
        self.report.owners.iter().map(|owner| owner.name())
    }

    pub fn clusters_with(&self, verdict: Verdict) -> impl Iterator<Item = &str> {
        let clusters = self.report.clusters.iter();
        clusters
            .filter(move |reached| reached.reachable == verdict)
            .map(|reached| reached.cluster.name())
    }
}

impl Serialize for Row {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let report = &self.report;
        let clusters = report.clusters.iter();
        let clusters = clusters.map(
            |reached| json!({"cluster": reached.cluster.name(), "reachable": reached.reachable}),
        );
        let list = |findings: &[Finding]| {
            Vec::from_iter(findings.iter().map(|finding| {
                json!({"code": finding.code, "message": self.message(finding), "command": self.command(finding), "accepted": finding.is_accepted})
            }))
        };
        let line = json!({
            "cloud": self.cloud, "account": self.account, "region": self.region, "resource": report.id,
            "name": report.name, "kind": report.kind, "owners": report.owners, "ignored": report.is_ignored,
            "clusters": Vec::from_iter(clusters), "findings": list(&report.findings), "doubts": list(&report.doubts),
            "status": report.status(),
        });
        line.serialize(serializer)
    }
}
