//! Following a pod to its volumes, its node and its errors.

use serde_json::{Value, json};

use super::parse;
use crate::diagnosis::clients::workload::MountAgent;
use crate::kubernetes::objects::Pod;
use crate::kubernetes::{Saved, Source, Subject, Tracer, VolumeUse};

#[test]
fn a_pod_awaits_its_volumes_only_until_anything_of_it_starts() {
    for (status, awaits) in [
        (
            "phase: Pending, containerStatuses: [{state: {waiting: {reason: ContainerCreating}}}]",
            true,
        ),
        (
            "phase: Pending, initContainerStatuses: [{state: {waiting: {reason: PodInitializing}}}]",
            true,
        ),
        (
            "phase: Pending, initContainerStatuses: [{state: {running: {}}}]",
            false,
        ),
        (
            "phase: Pending, containerStatuses: [{state: {waiting: {reason: ErrImagePull}}}]",
            false,
        ),
        (
            "phase: Pending, conditions: [{type: PodReadyToStartContainers, status: 'True'}]",
            false,
        ),
        ("phase: Running", false),
        (
            "phase: Running, conditions: [{type: PodReadyToStartContainers, status: 'False'}], containerStatuses: [{state: {terminated: {}}}]",
            true,
        ),
        (
            "phase: Failed, conditions: [{type: PodReadyToStartContainers, status: 'False'}]",
            false,
        ),
    ] {
        assert_eq!(
            parse::<Pod>(&format!("{{status: {{{status}}}}}")).awaits_volumes(),
            awaits,
            "{status}"
        );
    }
}

const CLUSTER: &str = "
- {kind: Pod, metadata: {name: web, uid: new}, spec: {nodeName: a, volumes: [{name: data, ephemeral: {}}]}}
- {kind: PersistentVolumeClaim, metadata: {name: web-data}, spec: {volumeName: pv}}
- kind: PersistentVolume
  metadata: {name: pv}
  spec:
    csi:
      driver: efs.csi.aws.com
      volumeHandle: fs-1
      volumeAttributes: {mounttargetipmap: '{\"x\": \"10.0.1.1\", \"y\": \"10.0.2.1\"}'}
- {kind: Node, metadata: {name: a, labels: {topology.kubernetes.io/zone: y}}}
- {kind: Node, metadata: {name: b, labels: {topology.kubernetes.io/zone: x}}}
";

fn follow(id: &str, further: &[Value], is_whole: bool) -> Vec<VolumeUse> {
    let source = Source::from(Saved::of([&[parse(CLUSTER)], further].concat(), is_whole).unwrap());
    let tracer = Tracer {
        source: &source,
        node: None,
        options: None,
    };
    let subject = Subject::parse(id, None).unwrap();
    tracer.follow(&subject).unwrap()
}

#[test]
fn each_node_mounts_the_address_of_its_zone() {
    let pairs = |id| {
        let pair = |usage: VolumeUse| {
            format!(
                "{} {}",
                usage.workload.machines[0].name,
                usage.wanted.unwrap().volume.address.unwrap()
            )
        };
        Vec::from_iter(follow(id, &[], true).into_iter().map(pair))
    };
    assert_eq!(pairs("pod/web"), ["a 10.0.2.1"]);
    assert_eq!(pairs("pvc/web-data"), ["a 10.0.2.1"]);
    // It has no claimRef, so no pod is known to use it.
    assert_eq!(pairs("pv/pv"), ["b 10.0.1.1", "a 10.0.2.1"]);
}

#[test]
fn the_quoted_error_is_the_latest_that_names_this_volume_of_this_pod() {
    let event = |minute: u8, uid: &str, message: &str| {
        json!({
            "kind": "Event", "involvedObject": {"kind": "Pod", "name": "web", "uid": uid}, "reason": "FailedMount",
            "lastTimestamp": format!("2026-01-01T00:0{minute}:00Z"), "message": message, "eventTime": null,
        })
    };
    let events = [
        event(2, "new", "failed for volume \"pv\" : later"),
        event(1, "new", "failed for volume \"pv\" : earlier"),
        event(3, "new", "unmounted volumes=[other data]: timed out"),
        event(
            4,
            "new",
            "failed for volume \"settings\" : another volume's",
        ),
        event(5, "old", "failed for volume \"pv\" : another pod's"),
    ];
    let quoted = |events: &[Value]| {
        follow("pod/web", events, true)[0]
            .workload
            .latest_error()
            .map(|error| error.message.clone())
    };
    assert!(quoted(&events).unwrap().ends_with("later"));
    assert!(quoted(&events[2..]).unwrap().ends_with("timed out"));
    assert_eq!(quoted(&events[3..]), None);
}

#[test]
fn what_a_file_lacks_is_no_evidence() {
    let plugin_on = |node: &str| {
        let volumes = json!([{"name": "s", "hostPath": {"path": "/var/lib/kubelet/plugins/efs.csi.aws.com/"}}]);
        json!({"kind": "Pod", "metadata": {"name": "renamed"}, "spec": {"nodeName": node, "volumes": volumes}})
    };
    let seen = |further: &[Value], is_whole| match follow("pod/web", further, is_whole)
        .remove(0)
        .workload
        .machines
        .remove(0)
        .agent
    {
        MountAgent::Driver {
            is_registered,
            plugin,
            ..
        } => (is_registered.ok(), plugin.ok().map(|pod| pod.is_some())),
        other => panic!("{other:?}"),
    };
    assert_eq!(seen(&[], true), (Some(false), Some(false)));
    assert_eq!(seen(&[], false), (None, None));
    assert_eq!(seen(&[plugin_on("b")], false), (None, Some(false)));
    assert_eq!(seen(&[plugin_on("a")], false), (None, Some(true)));
}
