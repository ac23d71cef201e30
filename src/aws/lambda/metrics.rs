//! One invocation's counts, as a line in CloudWatch's embedded metric format. The template's alarms read them.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::core::model::problem::{Code, Status};
use crate::core::plan::outcome::{Outcome, Running};
use crate::engine::sweep::SWEEP_MARK;

#[derive(Default)]
pub struct Metrics {
    counts: BTreeMap<&'static str, usize>,
    swept_by: Option<Running>,
}

impl Metrics {
    fn count(&mut self, name: &'static str, happened: bool) {
        if happened {
            *self.counts.entry(name).or_default() += 1;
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

    pub fn sweep_started(&mut self, running: Running) {
        self.swept_by = Some(running);
        self.count("Sweeps", true);
    }

    /// `None` if nothing was counted.
    pub fn line(&self, function: &str, now: Timestamp) -> Option<Value> {
        let metrics: Vec<Value> = self
            .counts
            .keys()
            .map(|name| json!({"Name": name, "Unit": "Count"}))
            .collect();
        let mut line = json!(self.counts);
        if let Some(running) = &self.swept_by {
            line[SWEEP_MARK] = json!(running);
        }
        line["Function"] = function.into();
        line["_aws"] = json!({
            "Timestamp": now.as_millisecond(),
            "CloudWatchMetrics": [{"Namespace": "mountlink", "Dimensions": [["Function"]], "Metrics": metrics}],
        });
        (!self.counts.is_empty()).then_some(line)
    }
}
