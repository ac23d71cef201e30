//! Every scenario's world, held against its own snapshot.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::worlds::scenario_world;
use crate::support::{Files, Ran, is_full, run, scenario, scenario_file, scenario_names};

/// A world, and the configuration to use on it.
struct Place {
    world: String,
    config: Option<String>,
    /// Whether a read fails, other than by a denial, so that `snapshot` exits with 1.
    is_broken: bool,
    /// What each command has answered, so that none is run twice.
    answered: RefCell<BTreeMap<String, (i32, Vec<Value>)>>,
}

impl Place {
    fn run(&self, arguments: &[&str]) -> Ran {
        let mut all = [arguments, &["--world", &self.world]].concat();
        all.extend(self.config.iter().flat_map(|file| ["--config", file]));
        run(&all)
    }

    /// The exit status and the results, which a sweep gives in no set order.
    fn answers(&self, arguments: &[&str]) -> (i32, Vec<Value>) {
        let ask = || {
            let ran = self.run(&[arguments, &["--output", "json"]].concat());
            let mut lines = ran.json();
            lines.sort_by_key(|line| line["resource"].to_string());
            (ran.code, lines)
        };
        let mut answered = self.answered.borrow_mut();
        answered
            .entry(arguments.join(" "))
            .or_insert_with(ask)
            .clone()
    }

    fn snapshot(&self, files: &Files, arguments: &[&str]) -> (Self, Ran) {
        let ran = self
            .run(&[&["snapshot"], arguments].concat())
            .exits(self.is_broken.into());
        let place = Self {
            is_broken: self.is_broken,
            world: files.add(&format!("{}.yaml", arguments.len()), &ran.stdout),
            config: self
                .config
                .clone()
                .filter(|_| !arguments.contains(&"--redact")),
            answered: RefCell::default(),
        };
        (place, ran)
    }
}

/// The scenarios on AWS and OCI, without their scripts: those change the world while it is read. A repaired world has
/// nearly the same parts as its faulty one, so only the full run takes those.
fn for_each_scenario(check: impl Fn(&str, &Value, &Place, &Files) + Sync) {
    let mut names = scenario_names();
    names.retain(|name| is_full() || !name.ends_with("-repaired"));
    names.retain(|name| scenario_world(name).get("gcp").is_none());
    assert!(names.len() > 100);
    let failed = Mutex::new(Vec::new());
    let check_all = |names: &[String]| {
        for name in names {
            let (files, mut world) = (Files::new(), scenario_world(name));
            world.as_object_mut().unwrap().remove("script");
            let config = scenario(name).join("config.yaml");
            let source = Place {
                is_broken: world["faults"]["always"][0]["fail"] == "cut"
                    || world.to_string().contains("deny_all"),
                world: files.add("source.yaml", world.to_string()),
                config: config.exists().then(|| config.display().to_string()),
                answered: RefCell::default(),
            };
            let checking = AssertUnwindSafe(|| check(name, &world, &source, &files));
            if catch_unwind(checking).is_err() {
                failed.lock().unwrap().push(name.clone());
            }
        }
    };
    std::thread::scope(|scope| {
        for some in names.chunks(names.len().div_ceil(2)) {
            scope.spawn(|| check_all(some));
        }
    });
    assert_eq!(failed.into_inner().unwrap(), [""; 0]);
}

/// The arguments of each `explain` that a scenario expects an answer to.
fn questions(name: &str) -> Vec<Vec<String>> {
    let expected: Vec<Value> = serde_json::from_str(&scenario_file(name, "expected.json")).unwrap();
    let arguments = |outcome: &Value| {
        let asked = outcome.get("explain")?;
        let mut words = vec![
            asked["id"]
                .as_str()
                .or(outcome["resource"].as_str())?
                .to_owned(),
        ];
        for (key, value) in asked.as_object()?.iter().filter(|(key, _)| *key != "id") {
            words.push(format!("--{}={}", key.replace('_', "-"), value.as_str()?));
        }
        Some(words)
    };
    expected.iter().filter_map(arguments).collect()
}

fn is_in_kubernetes(question: &[&str]) -> bool {
    ["pod/", "pvc/", "pv/"]
        .iter()
        .any(|it| question[0].starts_with(it))
}

fn subject_of<'a>(question: &[&'a str]) -> Vec<&'a str> {
    let namespace = question.iter().filter(|it| it.starts_with("--namespace"));
    question[..1].iter().chain(namespace).copied().collect()
}

#[test]
fn every_scenario_answers_on_its_snapshot_as_on_its_world_and_also_when_redacted() {
    for_each_scenario(|name, world, source, files| {
        // A snapshot keeps that a read failed, and not how, so the words differ.
        if !source.is_broken {
            assert_same_answers(name, source, files);
        }
        assert_same_verdicts_when_redacted(name, world, source, files);
    });
}

fn assert_same_answers(name: &str, source: &Place, files: &Files) {
    let same = |copy: &Place, arguments: &[&str]| {
        let wanted = source.answers(arguments);
        assert_eq!(copy.answers(arguments), wanted, "{name}: {arguments:?}");
        wanted.1
    };
    let (copy, taken) = source.snapshot(files, &[]);
    assert_eq!(
        copy.run(&["snapshot"]).stdout,
        taken.stdout,
        "{name}: a snapshot of a snapshot"
    );
    same(&copy, &["plan"]);
    same(&copy, &["import"]);
    for line in same(&copy, &["audit"]) {
        same(&copy, &["explain", line["resource"].as_str().unwrap()]);
    }
    for question in questions(name) {
        let question = Vec::from_iter(question.iter().map(String::as_str));
        let (part, _) = source.snapshot(files, &subject_of(&question));
        same(&part, &[&["explain"], &question[..]].concat());
    }
}

/// What is left of results when all that names something is taken out.
fn verdicts((code, lines): (i32, Vec<Value>)) -> (i32, Vec<String>) {
    let each = |list: &Value, members: &[&str]| {
        let items = list.as_array().into_iter().flatten();
        let mut all =
            Vec::from_iter(items.map(|item| {
                Value::from_iter(members.iter().map(|it| item[it].clone())).to_string()
            }));
        all.sort();
        all
    };
    // A redacted snapshot has no add-ons.
    let kept = lines.iter().filter(|line| line["kind"] != "eks_addon");
    let mut all = Vec::from_iter(kept.map(|line| {
        let own = ["kind", "status", "reason", "reachable", "cause", "clients"].map(|it| &line[it]);
        let lists = [
            each(&line["owners"], &[]),
            each(&line["changes"], &[]),
            each(&line["warnings"], &["code"]),
            each(&line["findings"], &["code"]),
            each(&line["clusters"], &["reachable"]),
            each(&line["checks"], &["check", "verdict", "code"]),
        ];
        json!([own, lists]).to_string()
    }));
    all.sort();
    let has_addons = all.len() < lines.len();
    (if has_addons { 0 } else { code }, all)
}

/// The accounts, ids, names and tag values of a world.
pub fn private_texts(value: &Value, key: &str, texts: &mut BTreeSet<String>) {
    match value {
        Value::String(text)
            if [
                "name",
                "namespace",
                "tags",
                "account",
                "path",
                "volumeHandle",
            ]
            .contains(&key) =>
        {
            texts.insert(text.clone());
        }
        Value::Array(items) => items
            .iter()
            .for_each(|item| private_texts(item, key, texts)),
        Value::Object(members) => {
            for (inner, member) in members {
                let is_id = inner.starts_with("ocid1.")
                    || [
                        "groups",
                        "file_systems",
                        "endpoints",
                        "nodes",
                        "clusters",
                        "subnets",
                        "vpcs",
                    ]
                    .contains(&key);
                texts.extend(is_id.then(|| inner.clone()));
                private_texts(member, if key == "tags" { key } else { inner }, texts);
            }
        }
        _ => {}
    }
}

/// What mountlink gives a meaning to, and so keeps. A name may happen to be a part of one of these.
const FIXED: &str = "default owned shared true false all:done all:pending /fsx mountlink:storage-for kubernetes.io/cluster/ \
    aws:eks:cluster-name mountlink:cluster efs.csi.aws.com fsx.csi.aws.com fsx.openzfs.csi.aws.com csi.trident.netapp.io \
    filecache.csi.aws.com fss.csi.oraclecloud.com lustre.csi.oraclecloud.com efs-csi-node fsx-csi-node fsx-openzfs-csi-node trident-node csi-oci-node \
    csi-fss- csi-lustre- plugin:v aws-node AWS_VPC_K8S_CNI_EXTERNALSNAT .efs. storage.k8s.io/v1 ocid1.cluster. \
    AWS_ROLE_ARN AWS_STS_REGIONAL_ENDPOINTS AWS_CONTAINER_CREDENTIALS_FULL_URI";

/// Fails if a redacted world has one of its source's texts. Private addresses stay, also as the names of nodes.
#[track_caller]
pub fn assert_nothing_private(name: &str, source: &Value, redacted: &str) {
    let (mut texts, mut left) = (BTreeSet::from(["111122223333".to_owned()]), BTreeSet::new());
    private_texts(source, "", &mut texts);
    every_text(&serde_saphyr::from_str(redacted).unwrap(), "", &mut left);
    let without_fixed = |text: &String| {
        FIXED
            .split_whitespace()
            .fold(text.clone(), |text, it| text.replace(it, " "))
    };
    let left = Vec::from_iter(left.iter().map(without_fixed));
    let is_boundary = |c: Option<char>| c.is_none_or(|c| !c.is_alphanumeric());
    for text in texts
        .iter()
        .filter(|it| it.contains(char::is_alphanumeric) && !it.starts_with("10."))
    {
        let has_it = |found: &&String| {
            let mut places = found.match_indices(text.as_str()).map(|(at, _)| at);
            places.any(|at| {
                is_boundary(found[..at].chars().next_back())
                    && is_boundary(found[at + text.len()..].chars().next())
            })
        };
        assert_eq!(left.iter().find(has_it), None, "{name}: {text}");
    }
}

fn every_text(value: &Value, key: &str, texts: &mut BTreeSet<String>) {
    match value {
        // A group may have this name too.
        Value::String(text) if key == "fsType" && text == "lustre" => {}
        Value::String(text) if !["about", "kind", "state"].contains(&key) => {
            texts.insert(text.clone());
        }
        Value::Array(items) => items.iter().for_each(|item| every_text(item, key, texts)),
        Value::Object(members) => {
            for (inner, member) in members {
                // The other keys are the world's own.
                let is_own = inner.chars().all(|c| c.is_ascii_alphabetic() || c == '_')
                    && !["tags", "clusters", "labels"].contains(&key);
                texts.extend((!is_own).then(|| inner.clone()));
                every_text(member, inner, texts);
            }
        }
        _ => {}
    }
}

fn assert_same_verdicts_when_redacted(name: &str, world: &Value, source: &Place, files: &Files) {
    let (copy, taken) = source.snapshot(files, &["--redact"]);
    assert_nothing_private(name, world, &taken.stdout);
    for command in ["plan", "audit"] {
        let (got, wanted) = (
            verdicts(copy.answers(&[command])),
            verdicts(source.answers(&[command])),
        );
        assert_eq!(got, wanted, "{name}: {command}");
    }
    let blocks = |place: &Place| place.answers(&["import"]).1.len();
    assert_eq!(blocks(&copy), blocks(source), "{name}: import");

    let of_audit = source.answers(&["audit"]).1;
    let mut asked = questions(name);
    asked.extend(
        of_audit
            .iter()
            .take(1)
            .map(|it| vec![it["resource"].as_str().unwrap().to_owned()]),
    );
    for question in asked {
        let question = Vec::from_iter(question.iter().map(String::as_str));
        let subject = subject_of(&question);
        let (part, taken) = source.snapshot(files, &[&subject[..], &["--redact"]].concat());
        assert_nothing_private(name, world, &taken.stdout);
        let command = taken
            .stderr
            .split_once("run mountlink ")
            .unwrap()
            .1
            .split_once(" --world")
            .unwrap()
            .0;
        let renamed = Vec::from_iter(command.split(' ').map(|word| word.trim_matches('\'')));
        assert_eq!(is_in_kubernetes(&renamed[1..]), is_in_kubernetes(&subject));
        let wanted = verdicts(source.answers(&[&["explain"], &subject[..]].concat()));
        assert_eq!(
            verdicts(part.answers(&renamed)),
            wanted,
            "{name}: {subject:?}"
        );
    }
}
