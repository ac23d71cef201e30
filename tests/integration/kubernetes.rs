//! `explain` for pods, claims, volumes and files. The acceptance checks have the same against a real API server.

use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::worlds::{run_on, scenario_world};
use crate::support::{Files, Ran, mountlink, run};

const SECRET: &str = "s3cr3t-t0ken";

fn object<'a>(world: &'a mut Value, kind: &str) -> &'a mut Value {
    let mut all = world["kubernetes"].as_array_mut().unwrap().iter_mut();
    all.find(|it| it["kind"] == kind).unwrap()
}

fn add(world: &mut Value, object: Value) {
    world["kubernetes"].as_array_mut().unwrap().push(object);
}

fn explain(world: &Value, arguments: &[&str]) -> Ran {
    run_on(world, &[&["explain"], arguments].concat(), "")
}

/// Each answer as `verdict` or `verdict:cause`.
fn verdicts(world: &Value, arguments: &[&str]) -> Vec<String> {
    let ran = explain(world, &[arguments, &["--output", "json"]].concat());
    assert!(!ran.stdout.is_empty(), "{}", ran.stderr);
    let verdict = |it: &Value| {
        format!("{}:{}", it["reachable"], it["cause"])
            .replace(":null", "")
            .replace('"', "")
    };
    ran.json().iter().map(verdict).collect()
}

#[test]
fn the_readme_and_the_manual_show_what_their_first_command_prints() {
    let arguments = "explain pod/web-0 -n shop --world events/pod-efs-zone";
    let ran = run(&Vec::from_iter(arguments.split(' '))).exits(1);
    for page in [
        include_str!("../../README.md"),
        include_str!("../../docs/tasks/kubernetes.md"),
    ] {
        let (_, rest) = page.split_once(&format!("{arguments}\n")).unwrap();
        assert!(
            ran.stdout.starts_with(rest.split_once("  ...").unwrap().0),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn each_volume_of_a_pod_gets_its_own_answer_whatever_stops_another() {
    let mut world = scenario_world("pod-efs-zone-repaired");
    let volumes = object(&mut world, "Pod")["spec"]["volumes"]
        .as_array_mut()
        .unwrap();
    volumes.extend([
        json!({"name": "settings", "configMap": {"name": "settings"}}),
        json!({"name": "gone", "nfs": {"server": "fs-0fff.efs.us-east-1.amazonaws.com", "path": "/"}}),
        json!({"name": "own-name", "nfs": {"server": "nas.example.com", "path": "/"}}),
        json!({"name": "no-claim", "persistentVolumeClaim": {"claimName": "typo"}}),
        json!({"name": "other", "csi": {"driver": "secrets-store.csi.k8s.io"}}),
    ]);
    let wanted = [
        "yes",
        "unknown:mount_target",
        "unknown:dns",
        "no:path",
        "unknown:client",
    ];
    assert_eq!(verdicts(&world, &["pods/web-0"]), wanted);
    explain(&world, &["pod/web-0"]).exits(1).says(&[
        "another account or region",
        "nas.example.com",
        "there is no pvc/typo in the namespace shop",
        "the driver secrets-store.csi.k8s.io",
    ]);
}

#[test]
fn an_error_that_goes_on_is_never_called_fine() {
    let mut world = scenario_world("pod-efs-zone-repaired");
    add(
        &mut world,
        object(&mut scenario_world("pod-efs-zone"), "Event").clone(),
    );
    explain(&world, &["pod/web-0"])
        .exits(0)
        .says(&["will it mount? yes", "before the pod started"]);
    object(&mut world, "Pod")["status"]["phase"] = "Pending".into();
    let answer = explain(&world, &["pod/web-0", "--output", "json"])
        .says(&["points to the resolver"])
        .json()
        .remove(0);
    assert_eq!(answer["reachable"], "unknown");
    assert_eq!(answer["kubernetes"]["error"]["ongoing"], true);
    assert_eq!(
        answer["checks"][0]["clients"],
        json!(["ip-10-0-2-21.ec2.internal"])
    );
}

#[test]
fn a_claim_that_no_pod_uses_is_judged_for_the_nodes_that_could_take_one() {
    let mut world = scenario_world("pod-nfs-volume-path-repaired");
    world["aws"]["groups"]["sg-other"] = json!({"name": "other"});
    world["aws"]["nodes"]["i-02"] = json!({"interface": {"groups": ["sg-other"]}});
    add(
        &mut world,
        json!({"kind": "Node", "metadata": {"name": "b"}, "spec": {"providerID": "aws:///z/i-02"}}),
    );
    assert_eq!(verdicts(&world, &["pvc/data"]), ["yes"]);
    assert_eq!(
        verdicts(&world, &["pod/web-0", "--node", "b"]),
        ["no:security_group"]
    );
    explain(&world, &["pod/web-0", "--node", "c"])
        .exits(1)
        .says(&["there is no node/c"]);

    object(&mut world, "Pod")["spec"]["nodeName"] = Value::Null;
    assert_eq!(verdicts(&world, &["pod/web-0"]), ["unknown:client"]);
    assert_eq!(verdicts(&world, &["pvc/data"]), ["no:security_group"]);
    let zoned = json!([{"matchExpressions": [{"key": "topology.kubernetes.io/zone", "operator": "Exists"}]}]);
    object(&mut world, "PersistentVolume")["spec"]["nodeAffinity"] =
        json!({"required": {"nodeSelectorTerms": zoned}});
    assert_eq!(verdicts(&world, &["pv/shop-data"]), ["yes"]);
}

#[test]
fn a_fix_is_one_that_the_volume_can_take() {
    let mut world = scenario_world("pod-efs-plain-text");
    explain(&world, &["pod/web-0"]).says(&[r#"volumeAttributes: {"encryptInTransit":"true"}"#]);
    let spec = &mut object(&mut world, "PersistentVolume")["spec"];
    (spec["csi"], spec["nfs"]) = (Value::Null, json!({"server": "10.0.1.10", "path": "/"}));
    explain(&world, &["pod/web-0"]).says(&["Make it a volume of the storage's CSI driver"]);
    assert_eq!(
        verdicts(&world, &["pod/web-0", "--mount-options", "tls"]),
        ["no:mount_target"]
    );
}

#[test]
fn on_oke_a_node_is_its_instance_and_a_virtual_node_its_pool() {
    let mut world = scenario_world("pod-oke-in-transit-repaired");
    let instance = [
        "ocid1.mounttarget.oc1.iad.one",
        "--node",
        "ocid1.instance.oc1.iad.one",
    ];
    assert_eq!(verdicts(&world, &instance), ["yes"]);
    world["faults"] = json!({"deny": ["oci:GetVnic"]});
    explain(&world, &["pod/web-0"]).says(&["will it mount? unknown", "inspect vnics"]);

    world["faults"] = json!({});
    let pool = "ocid1.virtualnodepool.oc1.iad.burst";
    world["oci"]["virtual_node_pools"] = json!({pool: {"cluster": "ocid1.cluster.oc1.iad.prod", "subnet": "ocid1.subnet.oc1.iad.nodes"}});
    let node = object(&mut world, "Node");
    node["spec"]["providerID"] = "ocid1.virtualnode.oc1.iad.one".into();
    node["metadata"]["annotations"]["oci.oraclecloud.com/virtual-node-pool-id"] = pool.into();
    assert_eq!(verdicts(&world, &["pod/web-0"]), ["no:security_group"]);
    world["oci"]["virtual_node_pools"][pool]["groups"] =
        json!(["ocid1.networksecuritygroup.oc1.iad.workers"]);
    assert_eq!(verdicts(&world, &["pod/web-0"]), ["yes"]);
}

#[test]
fn an_add_on_that_the_configuration_names_keeps_its_id() {
    let (world, files) = (scenario_world("pod-efs-zone"), Files::new());
    let config = files.add(
        "config.yaml",
        "clusters: [{name: pod, addons: {web-0: {a: 1}}}]",
    );
    let answer = explain(
        &world,
        &["pod/web-0", "--config", &config, "--output", "json"],
    )
    .json()
    .remove(0);
    assert_eq!(
        (&answer["resource"], answer.get("kubernetes")),
        (&json!("pod/web-0"), None)
    );
    explain(&world, &["shop/data"]).says(&["pvc/data -n shop"]);
}

#[test]
fn a_wrong_id_or_another_driver_has_its_own_message() {
    let mut world = scenario_world("pod-efs-zone");
    explain(&world, &["pod/web-9"])
        .exits(1)
        .says(&["there is no pod/web-9"]);
    explain(&world, &["pod/web-0", "-n", "other"])
        .exits(1)
        .says(&["in the namespace other"]);
    explain(&world, &["fs-0a1b", "-n", "shop"])
        .exits(2)
        .says(&["are for pod/NAME"]);
    object(&mut world, "PersistentVolume")["spec"]["csi"]["driver"] = "ebs.csi.aws.com".into();
    explain(&world, &["pod/web-0"])
        .exits(0)
        .says(&["driver ebs.csi.aws.com", "Latest FailedMount"]);
    let objects = world["kubernetes"].as_array_mut().unwrap();
    objects.retain(|object| object["kind"] != "Event");
    explain(&world, &["pod/web-0"])
        .exits(2)
        .says(&["data: it is a volume of the driver ebs.csi.aws.com"]);
    add(
        &mut world,
        json!({"kind": "Pod", "metadata": {"name": "web-0", "namespace": "test"}}),
    );
    explain(&world, &["pod/web-0"])
        .exits(2)
        .says(&["-n: shop, test"]);
}

#[test]
fn a_file_that_cannot_be_used_says_why() {
    let mut world = scenario_world("pod-efs-zone");
    let pod = object(&mut world, "Pod").clone();
    for (text, cause) in [
        (
            pod.to_string(),
            "the file lacks pvc/data in the namespace shop: save all",
        ),
        (String::new(), "names no storage"),
        ("Warning FailedMount exit status 1...".to_owned(), "-o yaml"),
        (
            (0..1001).map(|n| format!("fs-{n:08x} ")).collect(),
            "more than 1000 pieces of storage",
        ),
        (" ".repeat((64 << 20) + 1), "limit of 64 MiB"),
    ] {
        run_on(&world, &["explain", "--file", "-"], &text)
            .exits(2)
            .says(&[cause]);
    }
}

#[test]
fn text_from_the_cluster_cannot_steer_the_terminal() {
    let mut world = scenario_world("pod-efs-zone");
    object(&mut world, "Event")["message"] = "\u{1b}[2Jgone\u{202e}".into();
    let ran = explain(&world, &["pod/web-0"]).says(&["gone"]);
    assert!(!ran.stdout.contains(['\u{1b}', '\u{202e}']));
}

#[test]
fn each_way_of_not_reaching_a_cluster_has_its_message_and_none_shows_a_token() {
    let files = Files::new();
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let closed = TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap();
    let kubeconfig = |address, user: Value| {
        json!({
            "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": format!("http://{address}")}}], "users": [{"name": "u", "user": user}],
        })
        .to_string()
    };
    let token = json!({"token": SECRET});
    let plugin = |command: &str, script: String| {
        kubeconfig(
            closed,
            json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": command, "args": ["-c", script]}}),
        )
    };
    for (config, code, message) in [
        (
            kubeconfig(closed, token.clone()),
            1,
            "cannot be reached: Connection refused",
        ),
        (
            kubeconfig(silent.local_addr().unwrap(), token.clone()),
            1,
            "no answer in 8 s",
        ),
        (
            kubeconfig(closed, token).replace(r#"context":"a""#, r#"context":"b""#),
            2,
            "no context \"b\", only these: a",
        ),
        (
            format!("users:\n- user: {{token: {SECRET}\n"),
            2,
            "is not a valid one",
        ),
        (format!("users: {SECRET}"), 2, "is not a valid one"),
        (
            kubeconfig(closed, json!({})).replace(
                r#""server""#,
                &format!(r#""proxy-url":"ftp://u:{SECRET}@{closed}","server""#),
            ),
            2,
            "its proxy",
        ),
        (
            plugin("/bin/sh", format!("echo {SECRET}; exit 3")),
            1,
            "ended with exit status: 3",
        ),
        (
            plugin("/bin/sh", format!("echo 'status: {SECRET}'")),
            1,
            "printed no credential",
        ),
        (
            plugin("/nonexistent", SECRET.to_owned()),
            1,
            "/nonexistent cannot be started",
        ),
    ] {
        let mut command = mountlink(&["explain", "pod/a", "--verbose"]);
        let list = format!("{}:{}", files.path("missing"), files.add("config", config));
        let ran = Ran::of(command.env("KUBECONFIG", list), b"")
            .exits(code)
            .says(&[message]);
        assert!(!(ran.stdout + &ran.stderr).contains(SECRET), "{message}");
    }
    run(&["explain", "pod/a"])
        .exits(2)
        .says(&["there is no kubeconfig at /nonexistent/.kube/config"]);
}

#[test]
fn a_volume_that_is_written_for_another_kind_is_no() {
    let mut world = scenario_world("pod-s3files-plugin-crashes-repaired");
    object(&mut world, "PersistentVolume")["spec"]["csi"]["volumeHandle"] = "fs-0a1b".into();
    explain(&world, &["pod/web-0"])
        .exits(1)
        .says(&["put s3files: before its handle"]);
    let mut world = scenario_world("pod-lustre-mount-name-repaired");
    let spec = &mut object(&mut world, "PersistentVolume")["spec"];
    (spec["csi"], spec["nfs"]) = (Value::Null, json!({"server": "10.0.1.10", "path": "/abcd"}));
    explain(&world, &["pod/web-0"])
        .exits(1)
        .says(&["written for NFS, and fs-0a1b is fsx_lustre"]);
}

#[test]
fn what_holds_a_pod_up_beside_the_way_to_its_storage_is_named() {
    let mut world = scenario_world("pod-efs-zone-repaired");
    object(&mut world, "Pod")["status"]["phase"] = "Pending".into();
    assert_eq!(verdicts(&world, &["pod/web-0"]), ["unknown:client"]);
    let with_volume = |volume: Value| {
        let mut world = world.clone();
        object(&mut world, "Pod")["spec"]["volumes"]
            .as_array_mut()
            .unwrap()
            .push(volume);
        world
    };

    let mut settings = with_volume(json!({"name": "settings", "configMap": {"name": "app"}}));
    let mut event = object(&mut scenario_world("pod-efs-zone"), "Event").clone();
    event["message"] = r#"failed for volume "settings" : configmap "app" not found"#.into();
    add(&mut settings, event);
    assert_eq!(
        verdicts(&settings, &["pod/web-0"]),
        ["unknown:client", "unknown:client"]
    );
    explain(&settings, &["pod/web-0"]).says(&[r#"configmap "app" not found"#]);

    let mut twice =
        with_volume(json!({"name": "more", "persistentVolumeClaim": {"claimName": "more"}}));
    let mut volume = object(&mut twice, "PersistentVolume").clone();
    volume["metadata"]["name"] = "twin".into();
    add(&mut twice, volume);
    add(
        &mut twice,
        json!({"kind": "PersistentVolumeClaim", "metadata": {"name": "more", "namespace": "shop"}, "spec": {"volumeName": "twin"}}),
    );
    explain(&twice, &["pod/web-0"])
        .exits(1)
        .says(&["also has pv/twin, with the same volumeHandle"]);

    object(&mut world, "PersistentVolumeClaim")["metadata"]["deletionTimestamp"] =
        "2026-01-01T00:00:00Z".into();
    explain(&world, &["pod/web-0"])
        .exits(1)
        .says(&["is being deleted"]);
    object(&mut world, "PersistentVolume")["status"] = json!({"phase": "Released"});
    explain(&world, &["pv/shop-data"])
        .exits(1)
        .says(&["pv/shop-data: will it mount? no", "is Released"]);
}

#[test]
fn a_claim_is_judged_by_the_errors_of_all_its_stuck_pods() {
    let mut world = scenario_world("pod-lustre-no-kernel-module");
    let mut quiet = object(&mut world, "Pod").clone();
    quiet["metadata"]["name"] = "new".into();
    world["kubernetes"].as_array_mut().unwrap().insert(0, quiet);
    assert_eq!(verdicts(&world, &["pvc/data"]), ["no:client"]);
}

#[test]
fn a_pending_claim_is_no_only_if_something_says_that_it_should_be_bound() {
    let mut world = scenario_world("pod-claim-pending");
    explain(&world, &["pvc/data"])
        .exits(1)
        .says(&["Latest ProvisioningFailed", "> failed to provision"]);
    object(&mut world, "Event")["reason"] = "WaitForFirstConsumer".into();
    assert_eq!(verdicts(&world, &["pvc/data"]), ["unknown:path"]);
    world["kubernetes"].as_array_mut().unwrap().pop();
    assert_eq!(verdicts(&world, &["pvc/data"]), ["unknown:path"]);
}

#[test]
fn options_that_are_tried_are_held_to_the_driver_s_rules() {
    let mut world = scenario_world("pod-efs-plain-text");
    assert_eq!(
        verdicts(&world, &["pod/web-0", "--mount-options", "tls"]),
        ["no:client"]
    );
    object(&mut world, "PersistentVolume")["spec"]["mountOptions"] = json!(["tls"]);
    assert_eq!(
        verdicts(&world, &["pod/web-0", "--mount-options", "hard"]),
        ["no:policy"]
    );
}

#[test]
fn a_partial_file_or_bare_text_still_gives_what_it_shows() {
    let mut world = scenario_world("pod-lustre-no-kernel-module");
    let waiting = json!([{"name": "main", "state": {"waiting": {"reason": "ContainerCreating"}}}]);
    object(&mut world, "Pod")["status"]["containerStatuses"] = waiting;
    let mut objects = world["kubernetes"].as_array().unwrap().clone();
    objects.retain(|it| it["kind"] != "Event");
    let without_events = Value::from(objects).to_string();
    for (text, wanted) in [
        (
            without_events.clone(),
            "In doubt (client): this could not be checked: the file lacks the events",
        ),
        (
            without_events.replace(r#""claimName":"data""#, r#""claimName":"typo""#),
            "In doubt (path): the file lacks pvc/typo",
        ),
        (
            "FailedMount: driver name x not found in the list of registered CSI drivers".to_owned(),
            "Cause (client)",
        ),
        (
            "Warning ProvisioningFailed 1m failed to provision on fs-0a1b: limit".to_owned(),
            "Cause (path): a claim got no volume",
        ),
    ] {
        run_on(&world, &["explain", "--file", "-"], &text).says(&[wanted]);
    }
}

#[test]
fn a_configuration_or_a_world_that_comes_through_a_pipe_is_read_once() {
    let world = scenario_world("pod-efs-zone-repaired");
    for id in ["fs-0a1b", "pod/web-0"] {
        let arguments = ["explain", id, "--config", "/dev/stdin", "--output", "json"];
        let ran = run_on(&world, &arguments, "ignore_kinds: [efs]");
        assert_eq!(ran.json()[0]["reason"], "ignored", "{id}");
    }
    let mut command = mountlink(&["explain", "pod/web-0", "--world", "/dev/stdin"]);
    Ran::of(&mut command, world.to_string().as_bytes()).says(&["will it mount? yes"]);
}
