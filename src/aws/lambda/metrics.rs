//! One invocation's counts, as a line in CloudWatch's embedded metric format. The template's alarms read them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::core::model::problem::{Code, Status};
use crate::core::plan::outcome::Outcome;

#[derive(Default)]
pub struct Metrics(BTreeMap<&'static str, usize>);

impl Metrics {
    fn count(&mut self, name: &'static str, happened: bool) {
        if happened {
            *self.0.entry(name).or_default() += 1;
        }
    }

    pub fn event(&mut self, outcome: &Outcome) {
        self.count("Refused", outcome.status == Status::Refused);
        self.count("Failed", outcome.status == Status::Failed);
        self.count(
            "DriverWithoutOwner",
            outcome.warns_of(Code::DriverWithoutOwner),
        );
        self.count("PortsClosed", outcome.warns_of(Code::PortsClosed));
        self.count("Unreachable", outcome.warns_of(Code::Unreachable));
        self.count("Changed", outcome.status == Status::Changed);
    }

    /// A sweep's findings have a metric of their own, so that people get one message for them all.
    pub fn swept(&mut self, outcome: &Outcome) {
        self.count("SweepFindings", outcome.is_finding());
        self.count("Changed", outcome.status == Status::Changed);
    }

    pub fn sweep_started(&mut self) {
        self.count("Sweeps", true);
    }

    /// `None` if nothing was counted.
    pub fn line(&self, function: &str, now: Timestamp) -> Option<Value> {
        let metrics: Vec<Value> = self
            .0
            .keys()
            .map(|name| json!({"Name": name, "Unit": "Count"}))
            .collect();
        let mut line = json!(self.0);
        line["Function"] = function.into();
        line["_aws"] = json!({
            "Timestamp": now.as_millisecond(),
            "CloudWatchMetrics": [{"Namespace": "mountlink", "Dimensions": [["Function"]], "Metrics": metrics}],
        });
        (!self.0.is_empty()).then_some(line)
    }
}
