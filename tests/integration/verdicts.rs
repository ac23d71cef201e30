//! A `yes` accounts for every part of a volume, and an ordinary volume gets one.

use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::worlds::{run_on, scenario_world};

/// A driver's healthy world, and the volumes that its documentation shows, with this world's ids.
struct Driver {
    world: Value,
    examples: Vec<Value>,
    /// Where a volume has text that the node is known to pass over, or the first part of such a text.
    ignored: &'static [&'static str],
}

const HANDLE: &str = "/csi/volumeHandle";
const PROVISIONER: &str = "storage.kubernetes.io/csiProvisionerIdentity";

fn csi(driver: &str, handle: &str, attributes: Value, options: &[&str]) -> Value {
    json!({
        "accessModes": ["ReadWriteMany"], "volumeMode": "Filesystem", "mountOptions": options,
        "csi": {"driver": driver, "volumeHandle": handle, "volumeAttributes": attributes},
    })
}

fn with(mut volume: Value, pointer: &str, key: &str, value: Value) -> Value {
    volume.pointer_mut(pointer).unwrap()[key] = value;
    volume
}

/// With no pod but the plugin, so that only the configuration speaks for a volume.
fn healthy(scenario: &str, change: impl FnOnce(&mut Value)) -> Value {
    let mut world = scenario_world(&format!("{scenario}-repaired"));
    let objects = world["kubernetes"].as_array_mut().unwrap();
    objects.retain(|object| {
        object["metadata"]["namespace"] != "shop" && object["kind"] != "PersistentVolume"
    });
    for pod in objects.iter_mut().filter(|object| object["kind"] == "Pod") {
        pod["spec"]["containers"] =
            json!([{"name": "plugin", "image": "host:5000/driver:v3.1.0-eksbuild.1"}]);
    }
    change(&mut world);
    world
}

fn file_system(world: &mut Value) -> &mut Value {
    &mut world["aws"]["file_systems"]["fs-0a1b"]
}

fn of_helper() -> [Driver; 2] {
    let efs = |handle, attributes, options| csi("efs.csi.aws.com", handle, attributes, options);
    let by_zone = r#"{"us-east-1a": "10.0.1.10", "us-east-1b": "10.0.2.10"}"#;
    let tuning = [
        "rsize=1048576",
        "wsize=1048576",
        "hard",
        "timeo=600",
        "retrans=2",
        "noresvport",
    ];
    let of_efs = Driver {
        world: healthy("pod-efs-zone", |world| {
            let name = "sbox-az2.fs-0a1b.efs.us-east-1.amazonaws.com";
            world["aws"]["hosted_zones"]["Z01"] =
                json!({"name": name, "vpcs": ["vpc-1"], "records": {name: ["10.0.2.10"]}});
        }),
        examples: vec![
            efs(
                "efs:fs-0a1b:/reports:fsap-0e1f",
                json!({"encryptInTransit": "true"}),
                &["tls", "iam", "az=us-east-1b"],
            ),
            efs(
                "fs-0a1b",
                json!({"mounttargetip": "10.0.2.10"}),
                &["region=us-east-1"],
            ),
            with(
                efs("fs-0a1b", json!({}), &[]),
                "",
                "accessModes",
                json!(["ReadWriteOnce"]),
            ),
            efs("fs-0a1b", json!({"encryptInTransit": "false"}), &[]),
            efs("fs-0a1b:/dir1", json!({}), &tuning),
            efs(
                "fs-0a1b::fsap-0e1f",
                json!({PROVISIONER: "1-efs.csi.aws.com"}),
                &["stunnel"],
            ),
            efs("fs-0a1b", json!({"crossaccount": "true"}), &["tls", "iam"]),
            efs("fs-0a1b", json!({"mounttargetipmap": by_zone}), &[]),
        ],
        ignored: &[],
    };
    let of_s3_files = Driver {
        world: healthy("pod-s3files-plugin-crashes", |world| {
            file_system(world)["access_points"] = json!({"fsap-0e1f": {}});
            file_system(world)["policy"] = json!({"Statement": [{"Effect": "Allow", "Principal": "*", "Action": "s3files:Client*"}]});
            world["aws"]["roles"] = json!({"node": {}});
            for node in world["aws"]["nodes"].as_object_mut().unwrap().values_mut() {
                node["role"] = "node".into();
            }
        }),
        examples: vec![
            efs(
                "s3files:fs-0a1b::fsap-0e1f",
                json!({}),
                &["azid=sbox-az1", "nfsvers=4.2"],
            ),
            efs("s3files:fs-0a1b", json!({}), &[]),
            efs("s3files:fs-0a1b:/dir1", json!({}), &["nodirects3read"]),
        ],
        ignored: &[],
    };
    [of_efs, of_s3_files]
}

fn of_fsx() -> [Driver; 4] {
    let lustre = |scenario, driver, id: &str| {
        let attributes =
            json!({"dnsname": format!("{id}.fsx.us-east-1.amazonaws.com"), "mountname": "abcd"});
        let by_address = json!({"dnsname": "10.0.1.10", "mountname": "abcd", PROVISIONER: "1"});
        Driver {
            world: healthy(scenario, |_| {}),
            examples: vec![
                csi(driver, id, attributes.clone(), &["flock"]),
                csi(driver, id, by_address, &["relatime", "flock", "_netdev"]),
                csi(driver, id, attributes, &["noatime", "x-systemd.automount"]),
            ],
            ignored: &[HANDLE],
        }
    };
    let openzfs = |handle, mut attributes: Value| {
        attributes["DNSName"] = "fs-0a1b.fsx.us-east-1.amazonaws.com".into();
        let options = [
            "nfsvers=4.1",
            "rsize=1048576",
            "wsize=1048576",
            "timeo=600",
            "nconnect=16",
        ];
        csi("fsx.openzfs.csi.aws.com", handle, attributes, &options)
    };
    let of_openzfs = Driver {
        world: healthy("pod-openzfs-plugin-address", |world| {
            file_system(world)["volumes"] = json!({
                "fsvol-0a": {"name": "fsx", "path": "/fsx", "exports": ["* rw,crossmnt"]},
                "fsvol-0b": {"name": "one", "path": "/fsx/one", "exports": ["* rw,crossmnt"]},
            });
        }),
        examples: vec![
            openzfs(
                "fsvol-0b",
                json!({"ResourceType": "volume", "VolumePath": "fsx/one"}),
            ),
            openzfs("fs-0a1b", json!({"ResourceType": "filesystem"})),
        ],
        ignored: &[HANDLE],
    };
    let attributes = json!({"backendUUID": "0b1c", "name": "shop-data", "internalName": "trident_shop_data", "protocol": "file"});
    let trident = |options| {
        csi(
            "csi.trident.netapp.io",
            "shop-data",
            attributes.clone(),
            options,
        )
    };
    let of_trident = Driver {
        world: healthy("pod-trident-nfs-3", |_| {}),
        examples: vec![
            trident(&["nfsvers=4.1", "nconnect=4"]),
            with(trident(&[]), "/csi", "fsType", "nfs".into()),
            with(trident(&[]), "", "accessModes", json!(["ReadOnlyMany"])),
        ],
        ignored: &[
            HANDLE,
            "/csi/volumeAttributes/backendUUID",
            "/csi/volumeAttributes/name",
        ],
    };
    [
        lustre("pod-lustre-mount-name", "fsx.csi.aws.com", "fs-0a1b"),
        lustre("pod-file-cache-driver", "filecache.csi.aws.com", "fc-0a1b"),
        of_openzfs,
        of_trident,
    ]
}

fn of_oci() -> [Driver; 2] {
    let handle = "ocid1.filesystem.oc1.iad.data:10.0.1.10:/data";
    let file_storage =
        |attributes, options| csi("fss.csi.oraclecloud.com", handle, attributes, options);
    let lustre = |handle, attributes| {
        let volume = csi("lustre.csi.oraclecloud.com", handle, attributes, &[]);
        with(volume, "/csi", "fsType", "lustre".into())
    };
    let tuned =
        json!({"setupLnet": "true", "lustrePostMountParameters": r#"[{"at_history": 600}]"#});
    [
        Driver {
            world: healthy("pod-oke-in-transit", |_| {}),
            examples: vec![
                file_storage(json!({"encryptInTransit": "true"}), &[]),
                file_storage(json!({}), &["nosuid", "nconnect=16"]),
            ],
            ignored: &["ocid1."],
        },
        Driver {
            world: healthy("verdict-oci-lustre-no-fstype", |_| {}),
            examples: vec![
                lustre(
                    "10.0.1.10@tcp:/lustre",
                    json!({"setupLnet": "true", "lustreSubnetCidr": "10.0.144.0/20"}),
                ),
                lustre(
                    "ocid1.lustrefilesystem.oc1.iad.one:10.0.1.10@tcp:/lustre",
                    json!({}),
                ),
                lustre("10.0.1.10@tcp:/lustre", tuned),
            ],
            ignored: &["ocid1.", "/csi/volumeAttributes/lustrePostMountParameters"],
        },
    ]
}

fn in_tree() -> Driver {
    let nfs = |server, options: &[&str]| json!({"mountOptions": options, "nfs": {"server": server, "path": "/"}});
    let advised = [
        "nfsvers=4.1",
        "rsize=1048576",
        "wsize=1048576",
        "hard",
        "timeo=600",
        "retrans=2",
        "noresvport",
    ];
    Driver {
        world: healthy("pod-efs-zone", |_| {}),
        examples: vec![
            nfs("us-east-1b.fs-0a1b.efs.us-east-1.amazonaws.com", &advised),
            nfs("fs-0a1b.efs.us-east-1.amazonaws.com", &[]),
            nfs(
                "10.0.2.10",
                &["ro", "noatime", "vers=4", "lookupcache=positive"],
            ),
        ],
        ignored: &[],
    }
}

fn drivers() -> impl Iterator<Item = Driver> {
    of_helper()
        .into_iter()
        .chain(of_fsx())
        .chain(of_oci())
        .chain([in_tree()])
}

/// The answer for each volume. A pod that has ended shows nothing about its mounts, and lets one run ask for them all.
fn answers(world: &Value, volumes: &[Value]) -> Vec<Value> {
    let mut world = world.clone();
    let objects = world["kubernetes"].as_array_mut().unwrap();
    let node = objects
        .iter()
        .find(|object| object["kind"] == "Node")
        .unwrap()["metadata"]["name"]
        .clone();
    let mut in_pod = Vec::new();
    for (index, spec) in volumes.iter().enumerate() {
        let name = format!("v{index}");
        objects.push(json!({"kind": "PersistentVolume", "metadata": {"name": name}, "spec": spec}));
        objects.push(json!({"kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": {"volumeName": name}}));
        in_pod.push(json!({"name": name, "persistentVolumeClaim": {"claimName": name}}));
    }
    objects.push(json!({
        "kind": "Pod", "metadata": {"name": "all"}, "spec": {"nodeName": node, "volumes": in_pod}, "status": {"phase": "Succeeded"},
    }));
    let ran = run_on(&world, &["explain", "pod/all", "--output", "json"], "");
    let all = ran.json();
    assert_eq!(all.len(), volumes.len(), "{}", ran.stderr);
    all
}

#[test]
fn the_volumes_in_each_driver_s_documentation_mount() {
    for Driver {
        world, examples, ..
    } in drivers()
    {
        for (answer, example) in answers(&world, &examples).iter().zip(&examples) {
            assert_eq!(
                answer["reachable"], "yes",
                "{example}: {}",
                answer["checks"]
            );
        }
    }
}

/// The pointer to each text in a volume.
fn texts(value: &Value, pointer: &str, all: &mut Vec<String>) {
    match value {
        Value::String(_) => all.push(pointer.to_owned()),
        Value::Array(items) => {
            (0..items.len()).for_each(|at| texts(&items[at], &format!("{pointer}/{at}"), all))
        }
        Value::Object(members) => {
            for (key, member) in members.iter().filter(|(key, _)| *key != PROVISIONER) {
                texts(member, &format!("{pointer}/{key}"), all);
            }
        }
        _ => {}
    }
}

/// The volume with one more field, and with each part of each of its texts in turn, set to a word.
fn spoilt(volume: &Value, ignored: &[&str], word: &str) -> Vec<Value> {
    let mut all = vec![
        with(
            volume.clone(),
            "",
            "accessModes",
            json!(["ReadWriteMany", word]),
        ),
        with(volume.clone(), "", "volumeMode", word.into()),
    ];
    for name in ["", "rsize=", "sec=", "proto=", "flock="] {
        let mut spoilt = volume.clone();
        spoilt["mountOptions"]
            .as_array_mut()
            .unwrap()
            .push(format!("{name}{word}").into());
        all.push(spoilt);
    }
    if volume.get("csi").is_some() {
        let like_the_provisioner_s = format!("storage.kubernetes.io/{word}");
        all.push(with(
            volume.clone(),
            "/csi/volumeAttributes",
            &like_the_provisioner_s,
            "1".into(),
        ));
        all.push(with(volume.clone(), "/csi", "fsType", word.into()));
        all.push(with(
            volume.clone(),
            "/csi/volumeAttributes",
            word,
            "1".into(),
        ));
    }
    let mut pointers = Vec::new();
    texts(volume, "", &mut pointers);
    for pointer in pointers
        .iter()
        .filter(|pointer| !ignored.contains(&pointer.as_str()))
    {
        let text = volume.pointer(pointer).unwrap().as_str().unwrap();
        let is_partly_ignored = ignored.iter().any(|start| text.starts_with(start));
        let mut at = 0;
        for part in text.split([':', '.', '/', '@', '=']) {
            if !(part.is_empty() || is_partly_ignored && Some(at) < text.find(':')) {
                let mut spoilt = volume.clone();
                *spoilt.pointer_mut(pointer).unwrap() =
                    format!("{}{word}{}", &text[..at], &text[at + part.len()..]).into();
                all.push(spoilt);
            }
            at += part.len() + 1;
        }
    }
    all
}

proptest! {
    #![proptest_config(ProptestConfig { max_shrink_iters: 0, ..ProptestConfig::with_cases(if crate::support::is_full() { 8 } else { 1 }) })]

    /// No API shows a directory, so a `yes` with another one has to name it as not checked.
    #[test]
    fn one_unknown_value_in_a_healthy_volume_never_gives_yes(word in "[g-z]q[g-z]{3,9}") {
        for Driver { world, examples, ignored } in drivers() {
            let spoilt = Vec::from_iter(examples[..2].iter().flat_map(|volume| spoilt(volume, ignored, &word)));
            prop_assert!(spoilt.len() > 25);
            for (answer, volume) in answers(&world, &spoilt).iter().zip(&spoilt) {
                let not_checked = answer["not_checked"].as_str().unwrap();
                let is_directory = not_checked.contains(&format!("/{word} exists"));
                prop_assert!(answer["reachable"] != "yes" || is_directory, "{volume}");
            }
        }
    }
}

#[test]
fn what_is_not_understood_is_named_and_a_value_that_may_be_secret_is_not() {
    let [efs, _] = of_helper();
    let [lustre, ..] = of_fsx();
    let options = |list: &[&str]| with(efs.examples[2].clone(), "", "mountOptions", json!(list));
    let volumes = [
        options(&["frobnicate"]),
        options(&["timeo=0"]),
        options(&[
            "pw=hunter2",
            "hunter3",
            "user=a/hunter4",
            "awscredsuri=/hunter5",
        ]),
    ];
    let said = Vec::from_iter(
        answers(&efs.world, &volumes)
            .iter()
            .map(|answer| answer["doubts"].to_string()),
    );
    assert!(said[0].contains("the option frobnicate "), "{}", said[0]);
    assert!(said[1].contains("the option timeo=0 "), "{}", said[1]);
    assert!(
        said[2].contains("the option pw ") && !said[2].contains("hunter"),
        "{}",
        said[2]
    );

    let volume = with(
        lustre.examples[0].clone(),
        "/csi/volumeAttributes",
        "mountName",
        "hunter2".into(),
    );
    let said = answers(&lustre.world, &[volume])[0].to_string();
    assert!(
        said.contains("the attribute mountName ") && !said.contains("hunter"),
        "{said}"
    );
}

#[test]
fn options_that_fail_together_or_with_one_helper_are_refused() {
    let ([efs, s3_files], kernel) = (of_helper(), in_tree());
    type OptionsAndCode = (&'static [&'static str], &'static str);
    let refused: [(&Driver, &[OptionsAndCode]); 3] = [
        (
            &efs,
            &[
                (&["azid=use1-az1"], "option_refused"),
                (&["notls"], "options_conflict"),
                (&["proto=tcp6"], "option_not_checked"),
                (&["port=2049"], "options_conflict"),
                (&["nfsvers=4.2"], "unsupported_nfs_version"),
            ],
        ),
        (
            &s3_files,
            &[
                (&["stunnel"], "option_refused"),
                (&["nfsvers=4.0"], "unsupported_nfs_version"),
                (&["nconnect=2"], "option_not_checked"),
            ],
        ),
        (
            &kernel,
            &[
                (&["nfsvers=4.1", "vers=4.0"], "options_conflict"),
                (&["vers=4.1", "mountproto=tcp"], "options_conflict"),
                (&["mountproto=tcp"], "unsupported_nfs_version"),
                (&["vers=4", "minorversion=2"], "unsupported_nfs_version"),
                (&["tlsport=20049"], "option_needs_mount_helper"),
                (&["proto=tcp6"], "option_names_wrong_ip_version"),
                (&["xprtsec=none"], "option_not_checked"),
            ],
        ),
    ];
    for (driver, cases) in refused {
        let volume = |(options, _): &(&[&str], &str)| {
            with(
                driver.examples[1].clone(),
                "",
                "mountOptions",
                json!(options),
            )
        };
        let volumes = Vec::from_iter(cases.iter().map(volume));
        for (answer, (options, code)) in answers(&driver.world, &volumes).iter().zip(cases) {
            assert_eq!(answer["code"], *code, "{options:?}");
        }
    }
}

#[test]
fn the_fix_for_a_version_takes_the_options_of_nfs_3_with_it() {
    let Driver {
        world, examples, ..
    } = in_tree();
    let volume = with(
        examples[1].clone(),
        "",
        "mountOptions",
        json!(["hard", "mountproto=tcp"]),
    );
    let checks = answers(&world, &[volume])[0]["checks"].to_string();
    assert!(checks.contains(r#"[\"hard\",\"nfsvers=4.1\"]"#), "{checks}");
}
