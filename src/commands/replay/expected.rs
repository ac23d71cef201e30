//! A scenario's expected outcomes. Only the members in the file are compared, so it outlives new members and new wording.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::commands::explain;
use crate::commands::options::ClientOptions;
use crate::commands::session::Session;
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::Outcome;
use crate::support::input;

const MAX_BYTES: u64 = 16 << 20;

/// What `--bless` keeps of an outcome: all that is not prose.
fn gist(outcome: &Outcome) -> Value {
    let mut gist = json!({
        "resource": outcome.resource, "kind": outcome.kind, "status": outcome.status, "reason": outcome.reason, "changes": outcome.changes,
        "owners": outcome.owners.iter().map(|owner| json!({"cluster": owner.name()})).collect::<Value>(),
        "warnings": outcome.warnings.iter().map(|warning| json!({"code": warning.code})).collect::<Value>(),
    });
    if let Some(by) = &outcome.changed_by {
        gist["changed_by"] = json!(by);
    }
    gist
}

/// What is asked of `explain` after a replay, where it is more than the outcome's resource.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Asked {
    id: Option<String>,
    namespace: Option<String>,
    cluster: Option<String>,
    node: Option<String>,
    mount_options: Option<String>,
}

fn read(file: &Path) -> Result<Vec<Value>> {
    let reading = || anyhow::Ok(serde_json::from_str(&input::read_file(file, MAX_BYTES)?)?);
    reading().with_context(|| format!("cannot read expected outcomes from {}", file.display()))
}

/// For an expected outcome that has `reachable`: the members that `explain` gives it now.
async fn diagnosis(
    session: &Session,
    wanted: Option<&Value>,
    outcome: &Outcome,
) -> Result<Map<String, Value>> {
    let mut members = Map::new();
    let Some(wanted) = wanted.filter(|wanted| wanted.get("reachable").is_some()) else {
        return Ok(members);
    };
    let mut asked = Asked::default();
    if let Some(given) = wanted.get("explain") {
        asked = Asked::deserialize(given).context("bad `explain` in an expected outcome")?;
        members.insert("explain".to_owned(), given.clone());
    }
    let client_options = ClientOptions {
        cluster: asked.cluster,
        node: asked.node,
        mount_options: asked.mount_options.map(|text| text.parse()).transpose()?,
    };
    let answer = match asked.id.or(outcome.resource.clone().map(String::from)) {
        Some(id) => {
            explain::answer(session, &id, asked.namespace.as_deref(), &client_options).await?
        }
        None => None,
    };
    members.insert(
        "reachable".to_owned(),
        json!(answer.as_ref().map(|answer| answer.reachable)),
    );
    let (cause, code) = answer.map_or((None, None), |answer| (answer.cause, answer.code));
    members.insert("cause".to_owned(), json!(cause));
    members.insert("code".to_owned(), json!(code));
    Ok(members)
}

fn with(mut object: Value, members: &Map<String, Value>) -> Value {
    if let Value::Object(own) = &mut object {
        own.extend(members.clone());
    }
    object
}

/// A new file asks, at the last outcome about each piece of storage, whether that mounts.
fn first_questions(outcomes: &[Outcome]) -> Vec<Value> {
    let mut seen = BTreeSet::new();
    let question = |outcome: &Outcome| {
        let is_storage = outcome
            .kind
            .is_some_and(|kind| kind.category() == Category::Storage);
        let is_last = seen.insert(outcome.resource.clone());
        let is_there = outcome.resource.is_some() && outcome.reason != Some(Reason::Gone);
        if is_storage && is_last && is_there && outcome.status != Status::Failed {
            json!({"reachable": null})
        } else {
            json!({})
        }
    };
    let mut questions = Vec::from_iter(outcomes.iter().rev().map(question));
    questions.reverse();
    questions
}

/// An outcome that had `reachable` keeps it, with its present value. Gives a sentence on each that is not `yes`.
pub async fn write(file: &Path, outcomes: &[Outcome], session: &Session) -> Result<Vec<String>> {
    let before = read(file).unwrap_or_else(|_| first_questions(outcomes));
    let (mut lines, mut doubts) = (Vec::new(), Vec::new());
    for (index, outcome) in outcomes.iter().enumerate() {
        let diagnosis = diagnosis(session, before.get(index), outcome).await?;
        let line = with(gist(outcome), &diagnosis);
        if let (Some(verdict), Some(cause)) = (line["reachable"].as_str(), line["cause"].as_str()) {
            let subject = line["explain"]["id"]
                .as_str()
                .or(outcome.resource.as_deref());
            doubts.push(format!(
                "the scenario now expects reachable: {verdict} ({cause}) for {}",
                subject.unwrap_or_default()
            ));
        }
        lines.push(format!("  {line}"));
    }
    let text = format!("[\n{}\n]\n", join(lines, ",\n"));
    std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))?;
    Ok(doubts)
}

/// The first outcome that is not as expected, in words.
pub async fn difference(
    file: &Path,
    outcomes: &[Outcome],
    session: &Session,
) -> Result<Option<String>> {
    let expected = read(file)?;
    for index in 0..expected.len().max(outcomes.len()) {
        let (wanted, mut got) = (expected.get(index), None);
        if let Some(outcome) = outcomes.get(index) {
            let diagnosis = diagnosis(session, wanted, outcome).await?;
            if wanted.is_some_and(|wanted| covers(&with(json!(outcome), &diagnosis), wanted)) {
                continue;
            }
            got = Some(with(gist(outcome), &diagnosis));
        }
        let or_nothing =
            |value: Option<&Value>| value.map_or("nothing".to_owned(), Value::to_string);
        return Ok(Some(format!(
            "outcome {}\n  expected {}\n  got      {}",
            index + 1,
            or_nothing(wanted),
            or_nothing(got.as_ref())
        )));
    }
    Ok(None)
}

fn covers(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| got.get(key).is_some_and(|got| covers(got, wanted))),
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len()
                && got
                    .iter()
                    .zip(wanted)
                    .all(|(got, wanted)| covers(got, wanted))
        }
        _ => got == wanted,
    }
}
