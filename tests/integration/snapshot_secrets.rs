//! What a snapshot must not hold, with and without `--redact`.

use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::worlds::run_on;

const AWS: &str = include_str!("snapshot_secrets/aws.yaml");
const OCI: &str = include_str!("snapshot_secrets/oci.yaml");
const POD: [&str; 3] = ["pod/web", "-n", "shop"];
const MARKER: &str = "zq";
/// With a marker on one of these a world does not open, or its pod leads to no storage. The redactor's own test, which
/// needs no valid world, marks them too.
const GRAMMAR: &str = "00Z 01T12 Bound CSINode DNSName Event FailedMount InternalIP Node PersistentVolume \
    PersistentVolumeClaim Pod ResourceType True VolumePath access acl active all allow amazonaws app arn attach aws \
    cluster com compartment csi csinodes efs eks encryptInTransit eni false filesystem fs fsap fsmt fss fsvol fsx get i id \
    instance io kubernetes localpeeringgateway lustre lustrefilesystem mountlink mounttarget name networksecuritygroup \
    node oc1 oci ocid1 openzfs oraclecloud pcx pl plugins points region rtb sg stateless subnet tcp tgw topology volume \
    vpc zone";
const SECRET: &str = "hunter2";

fn parse(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).unwrap()
}

fn on_pod(world: &Value, command: &[&str]) -> Ran {
    run_on(world, &[command, &POD].concat(), "")
}

fn object<'a>(world: &'a mut Value, kind: &str, name: &str) -> &'a mut Value {
    let mut objects = world["kubernetes"].as_array_mut().unwrap().iter_mut();
    objects
        .find(|object| object["kind"] == kind && object["metadata"]["name"] == name)
        .unwrap()
}

fn add_event(world: &mut Value, about: [&str; 2], reason: &str, message: &str) {
    world["kubernetes"].as_array_mut().unwrap().push(json!({
        "kind": "Event", "metadata": {"namespace": "shop"}, "involvedObject": {"kind": about[0], "name": about[1]},
        "reason": reason, "message": message,
    }));
}

/// The verdict of each check, for each result.
fn verdicts(ran: &Ran) -> Vec<Vec<String>> {
    let of_result = |result: &Value| {
        let checks = result["checks"].as_array().unwrap().iter();
        Vec::from_iter(checks.map(|check| format!("{} {}", check["check"], check["verdict"])))
    };
    let all = Vec::from_iter(ran.json().iter().map(of_result));
    assert!(!all.is_empty(), "{ran:?}");
    all
}

/// Fails unless `explain` has the same verdicts on a redacted snapshot, which it returns.
#[track_caller]
fn assert_redaction_keeps_verdicts(world: &Value, subject: &[&str]) -> String {
    let taken = run_on(world, &[&["snapshot", "--redact"], subject].concat(), "").exits(0);
    let (_, renamed) = taken.stderr.split_once("run mountlink explain ").unwrap();
    let renamed = renamed.split(' ').take_while(|word| *word != "--world");
    let explain = |world: &Value, subject: &[&str]| {
        let command = ["explain", "--output", "json"];
        verdicts(&run_on(world, &[&command, subject].concat(), ""))
    };
    assert_eq!(
        explain(&parse(&taken.stdout), &Vec::from_iter(renamed)),
        explain(world, subject),
        "{world}\n{}",
        taken.stdout
    );
    taken.stdout
}

/// Changes each text and each key, apart from the fields of the world's grammar, without which it would not open.
fn map_texts(value: &Value, are_keys_free: bool, change: &mut impl FnMut(&str) -> String) -> Value {
    let has_free_keys =
        "tags defined_tags system_tags labels volumeAttributes fargate_profiles Statement";
    match value {
        Value::String(text) => change(text).into(),
        Value::Array(items) => items
            .iter()
            .map(|item| map_texts(item, are_keys_free, change))
            .collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| {
                let is_id = key.contains(['-', '.']);
                let is_cluster = member.get("oidc_id").is_some();
                let frees = are_keys_free || has_free_keys.split(' ').any(|name| name == key);
                let key = if are_keys_free || is_id || is_cluster {
                    change(key)
                } else {
                    key.clone()
                };
                (key, map_texts(member, frees, change))
            })
            .collect(),
        other => other.clone(),
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_separator = |character: char| !character.is_ascii_alphanumeric();
    text.split_inclusive(is_separator).flat_map(move |piece| {
        let (word, separator) = piece.split_at(piece.trim_end_matches(is_separator).len());
        [word, separator]
    })
}

/// Gives some words a marker wherever they come, so that what names another thing still does. Fails if a redacted
/// snapshot has a marker, and returns the words whose marker is in the plain one.
fn plant(world: &Value, chosen: &[String]) -> BTreeSet<String> {
    let marked = |word: &String| format!("{word}{MARKER}");
    let renames = BTreeMap::from_iter(chosen.iter().map(|word| (word.as_str(), marked(word))));
    let mut mark = |text: &str| {
        String::from_iter(words(text).map(|word| renames.get(word).map_or(word, String::as_str)))
    };
    let planted = map_texts(world, false, &mut mark);
    let subject = [format!("pod/{}", mark("web")), mark("shop")];
    let snapshot = |flags: &[&str]| {
        let command = ["snapshot", &subject[0], "-n", &subject[1]];
        let ran = run_on(&planted, &[&command, flags].concat(), "");
        ran.exits(0).stdout.to_lowercase()
    };
    let (plain, redacted) = (snapshot(&[]), snapshot(&["--redact"]));
    let leak = redacted.lines().find(|line| line.contains(MARKER));
    assert_eq!(leak, None, "with markers on {chosen:?}");
    let has_arrived = |word: &&String| plain.contains(&marked(word).to_lowercase());
    chosen.iter().filter(has_arrived).cloned().collect()
}

/// Marks the words of a world, all at once and then a seeded half, so that marked words also stand beside known ones.
/// At least `least` of them, and the `named` ones, must reach a plain snapshot.
fn assert_no_marker_survives(yaml: &str, least: usize, named: &str) {
    let (mut world, mut all) = (parse(yaml), BTreeSet::new());
    world["about"] = "".into();
    map_texts(&world, false, &mut |text| {
        let is_free = |word: &&str| {
            word.contains(char::is_alphabetic)
                && !GRAMMAR.split_whitespace().any(|fixed| fixed == *word)
        };
        all.extend(words(text).filter(is_free).map(str::to_owned));
        String::new()
    });
    let mut chosen = Vec::from_iter(all);
    let shown = plant(&world, &chosen);
    assert!(shown.len() >= least, "only {}: {shown:?}", shown.len());
    for word in named.split(' ') {
        assert!(shown.contains(word), "{word} is not among {shown:?}");
    }
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    chosen.retain(|_| random.next_u32().is_multiple_of(2));
    assert!(plant(&world, &chosen).len() >= least / 3);
}

#[test]
fn no_marker_in_an_aws_world_survives_redaction() {
    let named = "login sub StringEquals BackupStarted OOMKilled fast crossmnt elastic kms euw1";
    assert_no_marker_survives(AWS, 130, named);
}

#[test]
fn no_marker_in_an_oci_world_survives_redaction() {
    let named = "zrh zurich servicegateway REVOKED KRB5 LDAP UPDATING qwerty team";
    assert_no_marker_survives(OCI, 60, named);
}

/// One file system and one node, which the storage's group admits by these ranges.
fn account(storage: &str, node: &str, ranges: &[&str]) -> Value {
    let rules = Vec::from_iter(ranges.iter().map(|range| format!("tcp 2049 {range}")));
    json!({"aws": {
        "groups": {"sg-1": {"name": "nodes"}, "sg-2": {"name": "storage", "ingress": rules}},
        "nodes": {"i-1": {"tags": {"eks:cluster-name": "prod"}, "interface": {"groups": ["sg-1"], "address": node}}},
        "file_systems": {"fs-0a1b": {
            "kind": "efs", "tags": {"mountlink:cluster": "prod"}, "access_points": {"fsap-0a77": {}, "fsap-0b88": {}},
            "endpoints": {"fsmt-1": {"groups": ["sg-2"], "address": storage}},
        }},
    }})
}

#[test]
fn a_public_address_is_hidden_in_any_range_and_stays_in_it() {
    for (start, range) in [
        ("11", "10.0.0.0/7"),
        ("52", "52.0.0.0/8"),
        ("52", "0.0.0.0/1"),
        ("52", "128.0.0.0/1"),
        ("52", "48.0.0.0/4"),
    ] {
        let [storage, node] = [110, 121].map(|last| format!("{start}.77.66.{last}"));
        let world = account(&storage, &node, &[range]);
        let redacted = assert_redaction_keeps_verdicts(&world, &["fs-0a1b"]);
        assert!(!redacted.contains("77.66"), "{redacted}");
    }
}

#[test]
fn a_pattern_in_a_policy_matches_what_it_matched() {
    let arn = "arn:aws:elasticfilesystem:us-east-1:111122223333";
    let point = |operator: &str, value: String| json!({operator: {"elasticfilesystem:AccessPointArn": value}});
    for (key, value) in [
        ("Resource", json!(format!("{arn}:file-system/fs-0a*"))),
        (
            "Resource",
            json!("arn:aws:elastic*:us-*:1111*:file-system/*"),
        ),
        ("Resource", json!(format!("{arn}:file-system/fs-0b??"))),
        ("Action", json!("elasticfile*:*Mou?t")),
        (
            "Condition",
            point("ArnLike", format!("{arn}:access-point/fsap-0a*")),
        ),
        ("Condition", point("ArnLike", "*fsap-0a*".to_owned())),
        ("Condition", point("StringNotLike", "*0a7?".to_owned())),
        ("Condition", point("StringEquals", "*0a77".to_owned())),
        (
            "Condition",
            point(
                "StringEqualsIgnoreCase",
                format!("{arn}:access-point/FSAP-0A77"),
            ),
        ),
    ] {
        let mut world = account("10.0.1.10", "10.0.1.21", &["sg-1"]);
        let mut statement = json!({"Effect": "Allow", "Principal": "*", "Action": "*"});
        statement[key] = value;
        world["aws"]["file_systems"]["fs-0a1b"]["policy"] = json!({"Statement": [statement]});
        let redacted = assert_redaction_keeps_verdicts(&world, &["fs-0a1b::fsap-0a77"]);
        assert!(
            !redacted.contains("0a7") && !redacted.contains("fs-0a"),
            "{redacted}"
        );
    }
}

#[test]
fn options_and_numbers_that_decide_a_verdict_still_do_when_redacted() {
    for (option, cores) in [("rdma", "16"), ("TLS", "16"), ("hard", "16"), ("hard", "4")] {
        let mut world = account("10.0.1.10", "10.0.1.21", &["sg-1"]);
        let requirement = json!({"key": "cores", "operator": "Gt", "values": ["8"]});
        world["kubernetes"] = json!([
            {"kind": "Node", "metadata": {"name": "ip-10-0-1-21", "labels": {"cores": cores}}},
            {"kind": "PersistentVolume", "metadata": {"name": "books"}, "spec": {
                "nfs": {"server": "10.0.1.10", "path": "/"}, "mountOptions": [option],
                "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [requirement]}]}},
            }},
        ]);
        assert_redaction_keeps_verdicts(&world, &["pv/books"]);
    }
}

/// Fails if the pod's snapshot has the secret, or does not explain the pod as its source does.
#[track_caller]
fn assert_snapshot_lacks_secret(world: &Value) -> Ran {
    let taken = on_pod(world, &["snapshot"]).exits(0);
    assert!(!taken.stdout.contains(SECRET), "{}", taken.stdout);
    let explain = |world: &Value| on_pod(world, &["explain", "--output", "json"]).stdout;
    let mut copy = parse(&taken.stdout);
    copy["config"] = world["config"].clone();
    assert_eq!(explain(&copy), explain(world));
    taken
}

#[test]
fn a_snapshot_has_only_what_explain_reads_of_kubernetes() {
    let mut world = parse(AWS);
    world["faults"] = json!({});
    let (pod, claim) = (["Pod", "web"], ["PersistentVolumeClaim", "later"]);
    add_event(&mut world, pod, "Unhealthy", SECRET);
    add_event(
        &mut world,
        pod,
        "FailedMount",
        &format!("failed for volume \"books\" : {SECRET}"),
    );
    add_event(&mut world, claim, "ProvisioningFailed", "no capacity");
    add_event(&mut world, claim, "Provisioning", SECRET);

    let pod = object(&mut world, "Pod", "web");
    pod["metadata"]["labels"]["app"] = SECRET.into();
    pod["status"]["conditions"][0]["message"] = SECRET.into();
    pod["status"]["conditions"][2]["type"] = SECRET.into();
    pod["spec"]["volumes"][4]["csi"]["volumeHandle"] = format!("bucket#{SECRET}").into();
    let volumes = pod["spec"]["volumes"].as_array_mut().unwrap();
    volumes.push(json!({"name": "host", "hostPath": {"path": SECRET}}));
    let node = object(&mut world, "Node", "alpha");
    node["metadata"]["labels"][SECRET] = SECRET.into();
    node["status"]["conditions"][1]["type"] = SECRET.into();
    node["status"]["addresses"][1]["address"] = SECRET.into();
    object(&mut world, "PersistentVolume", "reports")["spec"]["csi"]["volumeAttributes"]["key"] =
        SECRET.into();
    object(&mut world, "PersistentVolume", "books")["spec"]["csi"]["volumeAttributes"]["unknown"] =
        SECRET.into();
    let drivers = json!([{"name": SECRET}, {"name": "fsx.openzfs.csi.aws.com"}]);
    let objects = world["kubernetes"].as_array_mut().unwrap();
    objects.push(
        json!({"kind": "CSINode", "metadata": {"name": "alpha"}, "spec": {"drivers": drivers}}),
    );

    assert_snapshot_lacks_secret(&world).says(&[
        "access denied by",
        "no capacity",
        "protocol: fast",
    ]);
}

#[test]
fn no_secret_of_a_failed_mount_is_saved_or_printed() {
    let mut world = parse(AWS);
    let message = format!(
        "MountVolume.SetUp failed for volume \"books\" : cannot reach https://bob:{SECRET}@proxy.example/a\n\
         Mounting arguments: -t efs -o tls,pass=a,{SECRET} {SECRET} fs-0a1b:/ /mnt\n\
         Output: Connection timed out with name=admin,secret={SECRET}"
    );
    object(&mut world, "Event", "web.one")["message"] = message.into();
    object(&mut world, "Event", "later.two")["message"] =
        format!("login failed: key={SECRET}").into();
    object(&mut world, "PersistentVolume", "books")["spec"]["mountOptions"] = json!([
        "tls",
        format!("awscredsuri=/v2/{SECRET}"),
        format!("password=a,{SECRET}")
    ]);
    object(&mut world, "PersistentVolume", "reports")["spec"]["mountOptions"] =
        json!([format!("password=a {SECRET}")]);
    object(&mut world, "Pod", "web")["spec"]["volumes"][3]["nfs"]["server"] =
        format!("nfs://bob:{SECRET}@nas.example").into();
    assert_snapshot_lacks_secret(&world).says(&[
        "-t efs -o tls,",
        "fs-0a1b:/ /mnt",
        "Connection timed out",
    ]);

    let objects = world["kubernetes"].to_string();
    let events = json!([object(&mut world, "Event", "web.one")]).to_string();
    for format in ["text", "json"] {
        let from_file = |text| {
            run_on(
                &world,
                &["explain", "--output", format, "--file", "-"],
                text,
            )
        };
        let of_cluster = on_pod(&world, &["explain", "--output", format]);
        for ran in [of_cluster, from_file(&objects), from_file(&events)] {
            let ran = ran.says(&["Mounting arguments: -t efs -o tls,"]);
            assert!(!format!("{ran:?}").contains(SECRET), "{ran:?}");
        }
    }
}

#[test]
fn a_snapshot_has_only_the_tags_and_tokens_that_a_command_reads() {
    let in_aws = [
        "/aws/groups/sg-0f5a/tags",
        "/aws/subnets/subnet-0c1/tags",
        "/aws/file_systems/fs-0a1b/endpoints/fsmt-0a/tags",
        "/aws/file_systems/fs-0a1b/access_points/fsap-0e1f",
    ];
    let in_oci = [
        "/oci/groups/ocid1.networksecuritygroup.oc1.zrh.share/tags",
        "/oci/groups/ocid1.networksecuritygroup.oc1.zrh.share/defined_tags/corp",
        "/oci/clusters/ocid1.cluster.oc1.zrh.prod/tags",
        "/oci/mount_targets/ocid1.mounttarget.oc1.zrh.front/system_tags/orcl-containerengine",
    ];
    for (yaml, places) in [(AWS, in_aws), (OCI, in_oci)] {
        let mut world = parse(yaml);
        for place in places {
            world.pointer_mut(place).unwrap()[SECRET] = SECRET.into();
        }
        if let Some(token) =
            world.pointer_mut("/aws/file_systems/fs-0a1b/directories/fsap-0e1f/client_token")
        {
            *token = SECRET.into();
        }
        let taken = run_on(&world, &["snapshot"], "").exits(0).stdout;
        assert!(!taken.contains(SECRET), "{taken}");
        let mut copy = parse(&taken);
        copy["config"] = world["config"].clone();
        for command in ["plan", "audit", "import"] {
            assert_eq!(
                run_on(&copy, &[command], "").stdout,
                run_on(&world, &[command], "").stdout
            );
        }
    }
}

#[test]
fn tags_that_are_left_out_still_count_against_the_limit() {
    let mut world = account("10.0.1.10", "10.0.1.21", &["sg-1"]);
    world["aws"]["groups"]["sg-2"]["tags"] = json!({"mountlink:storage-for": "prod"});
    let endpoint = &mut world["aws"]["file_systems"]["fs-0a1b"]["endpoints"]["fsmt-1"];
    endpoint["groups"] = json!(["sg-1"]);
    endpoint["tags"] = (0..50)
        .map(|number| (format!("key{number}"), SECRET))
        .collect();
    let taken = run_on(&world, &["snapshot"], "").exits(0).stdout;
    assert!(!taken.contains(SECRET), "{taken}");
    run_on(&parse(&taken), &["plan", "--output", "json"], "").says(&["tag_limit"]);
}

#[test]
fn a_wide_rule_that_a_tag_accepts_is_still_that_when_redacted() {
    let mut world = parse(OCI);
    world["oci"]["vcns"] = json!({"ocid1.vcn.oc1.iad.sandbox": ["10.0.0.0/20"]});
    world["oci"]["subnets"]["ocid1.subnet.oc1.zrh.back"]["ingress"] =
        json!(["tcp 2048-2050 10.0.0.0/16"]);
    world["oci"]["mount_targets"]["ocid1.mounttarget.oc1.zrh.front"]["tags"]["mountlink:accept"] =
        format!("wide_rule {SECRET}").into();
    let taken = run_on(&world, &["snapshot", "--redact"], "")
        .exits(0)
        .stdout;
    assert!(!taken.contains(SECRET), "{taken}");
    run_on(&parse(&taken), &["audit"], "").says(&["wide_rule (accepted)"]);
}

#[test]
fn no_secret_in_pasted_text_is_printed() {
    let text = format!(
        "Warning ProvisioningFailed failed to log in: key={SECRET}\n\
         Warning FailedMount MountVolume.SetUp failed for volume \"books\" : mount failed\n\
         Mounting arguments: -t efs -o iam,password={SECRET} fs-0a1b:/ /mnt\n"
    );
    let world = account("10.0.1.10", "10.0.1.21", &["sg-1"]);
    for format in ["text", "json"] {
        let command = ["explain", "--output", format, "--file", "-"];
        let ran = run_on(&world, &command, &text).says(&["-o iam,*** fs-0a1b:/"]);
        assert!(!format!("{ran:?}").contains(SECRET), "{ran:?}");
    }
}
