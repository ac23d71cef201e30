//! How volumes, nodes, events, files and pasted text are read.

use futures_util::FutureExt;
use serde_json::{Value, json};

use super::drivers::{self, Unusable};
use super::objects::{Affinity, Node, Object, Pod, VolumeSpec};
use super::*;
use crate::diagnosis::mount::Means;
use crate::diagnosis::workload::{Agent, Origin};
use crate::support::input;

fn parse<T: serde::de::DeserializeOwned>(yaml: &str) -> T {
    input::yaml(yaml).unwrap()
}

fn csi(
    driver: &str,
    handle: &str,
    attributes: &str,
    options: &str,
) -> Result<drivers::Reading, Unusable> {
    let text = format!(
        "{{mountOptions: [{options}], csi: {{driver: {driver}, volumeHandle: '{handle}', volumeAttributes: {{{attributes}}}}}}}"
    );
    drivers::read(&parse::<VolumeSpec>(&text), None)
}

const EFS: &str = "efs.csi.aws.com";
const ZFS: &str = "fsx.openzfs.csi.aws.com";

#[test]
fn each_driver_s_volume_gives_its_source_and_the_options_that_it_adds() {
    for (driver, handle, attributes, source, implied) in [
        (EFS, "fs-1", "", "fs-1:/:", "tls"),
        (
            EFS,
            "fs-1:sub/dir",
            "ENCRYPTINTRANSIT: 'False'",
            "fs-1:/sub/dir:",
            "",
        ),
        (
            EFS,
            "fs-1::fsap-2",
            "encryptInTransit: '0'",
            "fs-1:/:fsap-2",
            "tls",
        ),
        (
            EFS,
            "s3files:fs-1:",
            "path: /old, storage.kubernetes.io/csiProvisionerIdentity: x",
            "s3files:fs-1:/old:",
            "tls",
        ),
        (
            EFS,
            "efs:fs-1:/new",
            "path: /old, crossaccount: 'true'",
            "efs:fs-1:/new:",
            "tls,crossaccount",
        ),
        (
            "fsx.csi.aws.com",
            "fs-9",
            "dnsname: host",
            "host@tcp:/fsx",
            "",
        ),
        (
            ZFS,
            "fs-9",
            "DNSName: host, ResourceType: filesystem",
            "host:/fsx",
            "",
        ),
        (
            ZFS,
            "fsvol-9",
            "DNSName: host, ResourceType: volume, VolumePath: /fsx/a",
            "host:/fsx/a",
            "",
        ),
        (
            "csi.trident.netapp.io",
            "pvc-1",
            "internalName: trident_pvc_1",
            "trident_pvc_1",
            "",
        ),
        (
            "fss.csi.oraclecloud.com",
            "ocid1.x:10.0.0.1:/a",
            "encryptInTransit: 'true'",
            "ocid1.x:10.0.0.1:/a",
            "tls",
        ),
    ] {
        let wanted = csi(driver, handle, attributes, "").unwrap().wanted;
        assert_eq!(
            (wanted.name.text(), wanted.volume.implied.join(",").as_str()),
            (source, implied)
        );
    }
    let in_tree = drivers::read(&parse("{nfs: {server: '2001:db8::1', path: /a}}"), None)
        .unwrap()
        .wanted;
    assert_eq!(
        (in_tree.name.text(), in_tree.volume.means),
        ("[2001:db8::1]:/a", Means::Kernel)
    );
    assert!(
        csi(EFS, "fs-1:fsap-2", "", "").unwrap().doubts[0]
            .message
            .contains("two colons")
    );
}

#[test]
fn what_a_driver_refuses_is_named() {
    for (driver, handle, attributes, options, cause) in [
        (
            EFS,
            "fs-1",
            "fileSystemId: fs-1",
            "",
            "no attribute fileSystemId",
        ),
        (
            EFS,
            "fs-1",
            "encryptInTransit: 'yes'",
            "",
            "not true or false",
        ),
        (
            EFS,
            "fs-1",
            "encryptInTransit: 'false'",
            "tls",
            "has the option tls",
        ),
        (
            EFS,
            "fs-1::fsap-2",
            "",
            "accesspoint=fsap-3",
            "different access points",
        ),
        (EFS, "fs-1", "mounttargetip: host", "", "not an IP address"),
        (EFS, "fs-1", "mounttargetipmap: '{'", "", "not a JSON map"),
        (EFS, "fs-1", "", "tls iam", "not one option"),
        (EFS, "fsap-2", "", "", "does not have the form"),
        (EFS, "fs-1", "path: data", "", "not an absolute path"),
        (
            "fsx.csi.aws.com",
            "fs-1",
            "dnsname: fs-1",
            "",
            "where a DNS name",
        ),
        (
            "fss.csi.oraclecloud.com",
            "10.0.0.1:/a",
            "",
            "",
            "does not have the form",
        ),
        (
            "lustre.csi.oraclecloud.com",
            "ocid1.x",
            "",
            "",
            "does not have the form",
        ),
        (EFS, "", "", "", "does not have the form"),
        (EFS, "fs-1:/:/:x", "", "", "does not have the form"),
        (
            "fsx.csi.aws.com",
            "fs-1",
            "DNSName: host",
            "",
            "lacks the attribute dnsname",
        ),
        (
            ZFS,
            "fsvol-1",
            "DNSName: host, ResourceType: volume",
            "",
            "lacks the attribute VolumePath",
        ),
    ] {
        let found = csi(driver, handle, attributes, options).unwrap_err();
        assert!(
            matches!(&found, Unusable::Refused(it) if it.contains(cause)),
            "{found:?}"
        );
    }
    for (driver, attributes) in [
        ("ebs.csi.aws.com", ""),
        ("csi.trident.netapp.io", "protocol: block"),
    ] {
        assert!(matches!(
            csi(driver, "x", attributes, ""),
            Err(Unusable::Foreign(_))
        ));
    }
}

#[test]
fn a_node_leads_to_its_instance_by_its_provider_id_or_its_name() {
    let instance = |id: &str| Origin::Instance(id.into());
    for (name, id, origin, address) in [
        ("a", "aws:///us-east-1a/i-01", instance("i-01"), None),
        ("i-02.ec2.internal", "", instance("i-02"), None),
        (
            "ip-10-0-1-5.ec2.internal",
            "",
            Origin::Unsaid,
            Some("10.0.1.5"),
        ),
        (
            "fargate-ip-10-0-1-5",
            "aws:///z/1/fargate-ip-10-0-1-5",
            Origin::Fargate,
            Some("10.0.1.5"),
        ),
        (
            "10.0.1.5",
            "oci://ocid1.instance.oc1.iad.a",
            instance("ocid1.instance.oc1.iad.a"),
            Some("10.0.1.5"),
        ),
        (
            "v",
            "ocid1.virtualnode.oc1.iad.a",
            Origin::Virtual(None),
            None,
        ),
        ("a", "aws:///z/i-*", Origin::Unsaid, None),
    ] {
        let node = json!({"metadata": {"name": name}, "spec": {"providerID": id}});
        let machine = nodes::machine(&Node::decode(node).unwrap());
        assert_eq!(
            (machine.origin, machine.address),
            (origin, address.map(|it| it.parse().unwrap()))
        );
    }
}

#[test]
fn a_volume_s_affinity_chooses_nodes_as_the_scheduler_does() {
    let node: Node = parse("{metadata: {name: a, labels: {zone: x, cores: '8'}}}");
    for (terms, admits) in [
        ("", true),
        (
            "{matchExpressions: [{key: zone, operator: In, values: [y, x]}]}",
            true,
        ),
        (
            "{matchExpressions: [{key: zone, operator: In, values: [x]}, {key: gpu, operator: Exists}]}",
            false,
        ),
        (
            "{matchExpressions: [{key: zone, operator: NotIn, values: [x]}]}, {matchExpressions: [{key: gpu, operator: DoesNotExist}]}",
            true,
        ),
        (
            "{matchExpressions: [{key: cores, operator: Gt, values: ['10']}]}",
            false,
        ),
        (
            "{matchExpressions: [{key: cores, operator: Lt, values: ['10']}]}",
            true,
        ),
        (
            "{matchFields: [{key: metadata.name, operator: In, values: [b]}]}",
            false,
        ),
    ] {
        let affinity: Affinity = parse(&format!("{{required: {{nodeSelectorTerms: [{terms}]}}}}"));
        assert_eq!(nodes::admits(&affinity, &node), admits, "{terms}");
    }
    assert!(!nodes::admits(
        &Affinity::default(),
        &parse("{spec: {unschedulable: true}}")
    ));
}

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

fn follow(id: &str, further: &[Value], is_whole: bool) -> Vec<Usage> {
    let source = Source::from(Saved::of([&[parse(CLUSTER)], further].concat(), is_whole).unwrap());
    let tracer = Tracer {
        source: &source,
        node: None,
        options: None,
    };
    let subject = Subject::parse(id, None).unwrap();
    tracer.follow(&subject).now_or_never().unwrap().unwrap()
}

#[test]
fn each_node_mounts_the_address_of_its_zone() {
    let pairs = |id| {
        let pair = |it: Usage| {
            format!(
                "{} {}",
                it.workload.machines[0].name,
                it.wanted.unwrap().volume.address.unwrap()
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
            .map(|it| it.message.clone())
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
        Agent::Driver {
            is_registered,
            plugin,
            ..
        } => (is_registered.ok(), plugin.ok().map(|it| it.is_some())),
        other => panic!("{other:?}"),
    };
    assert_eq!(seen(&[], true), (Some(false), Some(false)));
    assert_eq!(seen(&[], false), (None, None));
    assert_eq!(seen(&[plugin_on("b")], false), (None, Some(false)));
    assert_eq!(seen(&[plugin_on("a")], false), (None, Some(true)));
}

#[test]
fn objects_come_in_lists_and_documents_and_broken_ones_are_never_taken_for_text() {
    let pod = r#"{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}}"#;
    for text in [
        format!("{pod}\n{pod}"),
        format!("[{pod}]"),
        r#"{"kind": "PodList", "items": [{"metadata": {"name": "a"}}]}"#.to_owned(),
        format!("---\nkind: Secret\ndata: 1\n---\n---\nkind: List\nitems: [{pod}]"),
        format!("kind: Pod\napiVersion: example.com/v1\nspec: 1\n---\n{pod}"),
    ] {
        assert_eq!(
            Saved::parse(&text).unwrap().unwrap().all::<Pod>(None).len(),
            1,
            "{text}"
        );
    }
    for (text, cause) in [
        (&pod[..40], "EOF"),
        ("apiVersion: v1\nitems:\n- metadata: {}", "no `kind`"),
        ("kind: Pod\nkind: Pod", "---"),
        ("kind: pod", "is not a kind"),
        ("kind: Pod.", "is not a kind"),
        (
            "kind: Pod\nmetadata: {name: a}\nspec: {hostNetwork: maybe}",
            "pod/a: spec.hostNetwork",
        ),
    ] {
        let error = Saved::parse(text).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!(
        Saved::parse("Name: a\n  {\"apiVersion\": 1}")
            .unwrap()
            .is_none()
    );
}

#[test]
fn pasted_text_gives_each_piece_of_storage_once_by_its_most_exact_name() {
    let names = |text: &str| {
        let all = pasted::usages(text, |word| !word.contains("/var/"));
        Vec::from_iter(
            all.into_iter()
                .map(|it| it.wanted.unwrap().name.text().to_owned()),
        )
    };
    let uid = "pvc-00000000-0000-4000-8000-000000000001";
    for (text, wanted) in [
        (format!("volume \"{uid}\": fs-0a, or \"fs-0a.efs.r.amazonaws.com\"."), &["fs-0a.efs.r.amazonaws.com"][..]),
        (format!("failed for volume \"{uid}\" on 10.0.0.9"), &[uid]),
        ("mounting 127.0.0.1:/ and 10.0.0.1:/a, 10.0.0.2@tcp:/b; fs-type".to_owned(), &["10.0.0.2@tcp:/b", "10.0.0.1:/a"]),
        (r#"err="Could not mount \"fs-0a:/long/path\"\nMounting arguments: -t efs -o tls fs-0a:/ /var/x""#.to_owned(), &["fs-0a:/"]),
    ] {
        assert_eq!(names(&text), wanted);
    }

    let text = "Node:  ip-10-0-1-5.ec2.internal/10.0.1.6\nEvents:
  Warning  FailedMount  3m  kubelet  MountVolume.SetUp failed for volume \"a\" : mount failed
Mounting arguments: --description=Kubernetes transient mount --scope -- mount -t nfs -o noresvport 10.0.0.1:/a /var/x
  Warning  FailedMount  1m  kubelet  Unable to attach or mount volumes: unmounted volumes=[a]
  Normal   Pulled  1m  kubelet  Done";
    let Usage {
        wanted, workload, ..
    } = pasted::usages(text, |_| true).remove(0);
    let volume = wanted.unwrap().volume;
    assert_eq!(
        (volume.means, volume.options),
        (Means::Kernel, "noresvport".parse().ok())
    );
    assert_eq!(workload.machines[0].address, "10.0.1.6".parse().ok());
    let message = &workload.errors[0].message;
    assert!(
        message.starts_with("MountVolume.SetUp") && message.ends_with("/var/x"),
        "{message}"
    );
}

#[test]
fn pasted_volumes_on_one_file_system_stay_apart_and_each_gets_its_own_error() {
    let volume = |name: &str, point: &str| {
        format!(
            "Name: {name}\rSource:\r    Type: CSI\r    Driver: efs.csi.aws.com\r    VolumeHandle: fs-0a::{point}\r"
        )
    };
    let pods = "Name: one\rStatus: Running\rName: two\rStatus: Pending\r  Warning  FailedMount  MountVolume.SetUp failed for volume \"b\" : no";
    let all = pasted::usages(
        &(volume("a", "fsap-1") + &volume("b", "fsap-2") + pods),
        |_| true,
    );
    let seen = all.iter().map(|it| {
        (
            it.wanted.as_ref().unwrap().name.text(),
            it.workload.latest_error().map(|it| it.ongoing),
        )
    });
    assert_eq!(
        Vec::from_iter(seen),
        [("fs-0a:/:fsap-1", None), ("fs-0a:/:fsap-2", Some(true))]
    );
}
