use jiff::Timestamp;

use crate::core::catalog::kinds::Kind;
use crate::core::example::{Example, config, tags};
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Job, Storage};
use crate::core::planners::fuse::*;
use crate::core::request::Intent;

fn cluster(change: impl FnOnce(&mut GkeCluster)) -> Example {
    let mut example = Example::of(
        Storage::new("projects/p/locations/l/clusters/prod", Kind::GkeCluster),
        &[],
    );
    let mut cluster = GkeCluster {
        status: "RUNNING".into(),
        has_workload_pool: true,
        ..GkeCluster::default()
    };
    change(&mut cluster);
    example
        .other
        .add(Fact::GkeCluster(example.resource(), cluster));
    example
        .other
        .add(Fact::Jobs(example.resource(), Vec::new()));
    Example {
        config: config("clusters: [{name: prod, gcs_fuse: true}]"),
        ..example
    }
}

fn switch_on(cluster: &mut GkeCluster) {
    cluster.addons.insert(ADDON.into(), wanted());
}

fn label(cluster: &mut GkeCluster) {
    cluster
        .labels
        .insert(APPLIED.into(), settings::mark(&json!({"enabled": true})));
}

/// A cluster that this process has updated, and whose other add-on is now as given.
fn updated(dns: bool) -> impl FnOnce(&mut GkeCluster) {
    move |cluster| {
        cluster.addons_before = json!({"dns": true}).as_object().cloned();
        cluster.addons.insert("dns".into(), dns.into());
        switch_on(cluster);
    }
}

#[test]
fn the_addon_is_switched_on_and_then_the_cluster_is_labelled() {
    let (first, second) = (cluster(|_| {}).plan(), cluster(updated(true)).plan());
    assert_eq!(
        (first.outline(), first.has_sequel, first.codes()),
        (vec!["enable".into()], true, vec![])
    );
    assert_eq!(
        (second.outline(), second.has_sequel, second.codes()),
        (vec![format!("label {APPLIED}")], false, vec![])
    );
    assert_eq!(
        cluster(|cluster| [switch_on, label].iter().for_each(|change| change(cluster)))
            .plan()
            .refusal(),
        []
    );
}

#[test]
fn an_addon_that_somebody_else_switched_on_is_labelled_with_a_warning_except_on_autopilot() {
    assert_eq!(cluster(switch_on).plan().codes(), [Code::AddonsUnchecked]);
    let autopilot = cluster(|cluster| {
        cluster.is_autopilot = true;
        switch_on(cluster);
    });
    assert_eq!(autopilot.plan().refusal(), []);
    assert_eq!(
        cluster(|cluster| cluster.has_workload_pool = false)
            .plan()
            .codes(),
        [Code::NoWorkloadIdentity]
    );
}

#[test]
fn another_addon_that_changed_with_it_is_a_failure() {
    let plan = cluster(updated(false)).plan();
    assert_eq!(plan.refusal(), [Reason::CloudError]);
    assert!(plan.words().ends_with("need checking: dns was true"));
}

#[test]
fn the_addons_from_before_are_needed_until_the_work_is_finished_or_has_failed() {
    let settles = |status: &str, dns, is_labelled| {
        let mut cluster = GkeCluster {
            status: status.into(),
            ..GkeCluster::default()
        };
        updated(dns)(&mut cluster);
        if is_labelled {
            label(&mut cluster);
        }
        cluster.settles_comparison()
    };
    assert!(settles("RUNNING", true, true) && settles("RUNNING", false, false));
    assert!(!settles("RUNNING", true, false) && !settles("RECONCILING", true, true));
}

#[test]
fn it_is_switched_on_only_once() {
    assert_eq!(cluster(label).plan().refusal(), [Reason::Contested]);
    assert!(
        Example {
            intent: Intent::Resume,
            ..cluster(label)
        }
        .plan()
        .writes()
    );
    let mut example = cluster(|_| {});
    example.history.updated = true;
    assert_eq!(example.plan().refusal(), [Reason::CloudError]);
}

#[test]
fn a_cluster_is_left_alone_unless_it_is_wanted_and_running() {
    let in_status = |status: &str| {
        cluster(|cluster| cluster.status = status.into())
            .plan()
            .refusal()[0]
    };
    let reasons = ["STOPPING", "DEGRADED", "RECONCILING", "PROVISIONING"].map(in_status);
    assert_eq!(
        reasons,
        [
            Reason::Gone,
            Reason::CloudError,
            Reason::Busy,
            Reason::NotReady
        ]
    );
    assert_eq!(
        cluster(|cluster| cluster.labels = tags(&[("mountlink-ignore", "")]))
            .plan()
            .refusal(),
        [Reason::Ignored]
    );
    assert_eq!(
        cluster(|_| {}).releasing(None, None).plan().refusal(),
        [Reason::IrrelevantEvent]
    );
    let unwanted = Example {
        config: config("clusters: [{name: prod}, {name: dev, gcs_fuse: true}]"),
        ..cluster(|_| {})
    };
    assert_eq!(unwanted.plan().refusal(), [Reason::IrrelevantEvent]);

    let with_labels = |count| {
        cluster(|cluster| {
            cluster.labels = (0..count)
                .map(|n: usize| (n.to_string(), String::new()))
                .collect()
        })
        .plan()
    };
    assert!(with_labels(63).writes());
    assert_eq!(with_labels(64).refusal(), [Reason::TagLimit]);
}

#[test]
fn an_update_waits_until_others_have_been_quiet_for_two_minutes() {
    let after = |progress, seconds, is_ours| {
        let mut example = Example {
            now: Timestamp::from_second(seconds).unwrap(),
            ..cluster(|_| {})
        };
        let job = Job {
            id: "op".into(),
            purpose: "DELETE".into(),
            progress,
            ended: Some(Timestamp::UNIX_EPOCH),
            is_ours,
        };
        example.other.add(Fact::Jobs(example.resource(), vec![job]));
        example
    };
    assert_eq!(
        after(Progress::Running, 999, true).plan().refusal(),
        [Reason::Busy]
    );
    assert_eq!(
        after(Progress::Done, 119, false).plan().refusal(),
        [Reason::Busy]
    );
    assert!(after(Progress::Done, 120, false).plan().writes());
    assert!(after(Progress::Done, 1, true).plan().writes());
    assert!(
        Example {
            write: false,
            ..after(Progress::Running, 1, false)
        }
        .plan()
        .writes(),
        "a preview does not wait"
    );
}
