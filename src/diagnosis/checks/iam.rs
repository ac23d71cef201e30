//! Evaluates a file system's policy or a role's trust policy for one caller, as IAM does, with `unknown` for all that is not known of it.

use serde_json::{Map, Value};

use crate::core::model::iam::name_in;
use crate::core::wildcard::fits;
use crate::diagnosis::finding::Verdict;

/// What a policy is held against.
pub trait Caller {
    /// Whether a statement's `Principal` names it.
    fn is_among(&self, principal: &Value, is_denial: bool) -> Verdict;
    fn resource(&self) -> &str;
    /// For a condition key in lower case: `None` if it is not known, and `Some(None)` if the request lacks it.
    fn value_of(&self, key: &str) -> Option<Option<&str>>;
}

/// All that is known of a client's request to mount.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// The service's name in actions and condition keys.
    pub service: &'a str,
    pub file_system: &'a str,
    /// Whether the service tells policies that the request came through a mount target.
    pub has_mount_target_key: bool,
    pub has_tls: bool,
    /// Whether it signs as some role. If not, it is anonymous.
    pub has_identity: bool,
    /// That role's ARN.
    pub role: Option<&'a str>,
    pub access_point: Option<&'a str>,
}

impl Request<'_> {
    pub fn is_from_another_account(&self) -> bool {
        let [own, theirs] = [Some(self.file_system), self.role].map(|arn| arn?.split(':').nth(4));
        own.zip(theirs).is_some_and(|(own, theirs)| own != theirs)
    }
}

impl Caller for Request<'_> {
    fn is_among(&self, principal: &Value, is_denial: bool) -> Verdict {
        let Some(named) = (if principal.is_object() {
            principal.get("AWS")
        } else {
            Some(principal)
        }) else {
            return Verdict::No;
        };
        let everybody = any_text(named, |text| text == "*");
        let Some(role) = self.role else {
            return everybody.max(if self.has_identity {
                Verdict::Unknown
            } else {
                Verdict::No
            });
        };
        // To allow an account leaves the decision to its roles' own policies. Another account's role needs both anyway.
        let account = role.split(':').nth(4).unwrap_or_default();
        let is_its_account =
            |text: &str| text == account || text.ends_with(&format!(":{account}:root"));
        let session = format!(":{account}:assumed-role/{}/", name_in(role));
        let may_be = any_text(named, |text| text.contains(&session)).min(Verdict::Unknown);
        everybody.max(may_be).max(any_text(named, |text| {
            text == role || (is_denial || self.is_from_another_account()) && is_its_account(text)
        }))
    }

    fn resource(&self) -> &str {
        self.file_system
    }

    /// AWS enforces only these keys for a mount, and aws:SourceIp, which depends on an address that is not known.
    fn value_of(&self, key: &str) -> Option<Option<&str>> {
        match key.split_once(':')? {
            ("aws", "securetransport") => Some(Some(if self.has_tls { "true" } else { "false" })),
            ("aws", "principalarn") => self.role.map(Some),
            (service, "accessedviamounttarget")
                if service == self.service && self.has_mount_target_key =>
            {
                Some(Some("true"))
            }
            (service, "accesspointarn") if service == self.service => Some(self.access_point),
            _ => None,
        }
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadPolicy {
    #[error("it is not JSON")]
    NotJson,
    #[error("it has no Statement")]
    NoStatement,
    #[error("statement {0} lacks an Effect, a Principal or an Action")]
    Incomplete(usize),
}

pub struct Policy {
    pub document: Value,
    statements: Vec<Map<String, Value>>,
}

/// What a policy says about one action.
#[derive(Debug)]
pub struct Ruling {
    pub allowed: Verdict,
    pub denied: Verdict,
    /// The statement that denies it, or else one that may or may not apply.
    pub statement: Option<String>,
}

impl Ruling {
    /// A role's own policies can allow what this one does not, but cannot undo a denial.
    pub fn verdict(&self, request: &Request) -> Verdict {
        let by_identity = if request.has_identity {
            Verdict::Unknown
        } else {
            Verdict::No
        };
        self.allowed.max(by_identity).min(self.denied.negated())
    }
}

impl Policy {
    pub fn parse(text: &str) -> Result<Self, BadPolicy> {
        let document: Value = serde_json::from_str(text).map_err(|_| BadPolicy::NotJson)?;
        let listed = document.get("Statement").ok_or(BadPolicy::NoStatement)?;
        let mut statements = Vec::new();
        for (number, statement) in (1..).zip(one_or_many(listed)) {
            let has = |key: &str| {
                statement
                    .get(key)
                    .or(statement.get(format!("Not{key}")))
                    .is_some()
            };
            let is_whole = matches!(statement["Effect"].as_str(), Some("Allow" | "Deny"))
                && has("Principal")
                && has("Action");
            let statement = statement.as_object().filter(|_| is_whole);
            statements.push(statement.ok_or(BadPolicy::Incomplete(number))?.clone());
        }
        Ok(Self {
            document,
            statements,
        })
    }

    /// On one of the actions of the request's service.
    pub fn rule_on(&self, action: &str, request: &Request) -> Ruling {
        self.rule_for(&format!("{}:{action}", request.service), request)
    }

    pub fn rule_for(&self, action: &str, request: &dyn Caller) -> Ruling {
        let action = action.to_lowercase();
        let applying = |effect: &str| {
            let all = (1..)
                .zip(&self.statements)
                .filter(|(_, statement)| statement["Effect"] == effect);
            let all = all.map(|(number, statement)| {
                (
                    applies(statement, &action, request),
                    label(number, statement),
                )
            });
            all.min_by_key(|(verdict, _)| verdict.negated())
                .unwrap_or((Verdict::No, String::new()))
        };
        let ((allowed, allower), (denied, denier)) = (applying("Allow"), applying("Deny"));
        let doubtful = (allowed == Verdict::Unknown).then_some(allower);
        Ruling {
            allowed,
            denied,
            statement: (denied != Verdict::No).then_some(denier).or(doubtful),
        }
    }

    pub fn statements(&self) -> &[Map<String, Value>] {
        &self.statements
    }

    pub fn allows_anything(&self) -> bool {
        self.statements
            .iter()
            .any(|statement| statement["Effect"] == "Allow")
    }

    /// The document with one more statement.
    pub fn with(&self, statement: Value) -> Value {
        let mut document = self.document.clone();
        let own = self.statements.iter().cloned().map(Value::Object);
        document["Statement"] = own.chain([statement]).collect();
        document
    }
}

fn label(number: usize, statement: &Map<String, Value>) -> String {
    let id = statement
        .get("Sid")
        .and_then(Value::as_str)
        .filter(|id| !id.is_empty());
    id.map_or_else(
        || format!("statement {number}"),
        |id| format!("statement {id}"),
    )
}

pub fn one_or_many(value: &Value) -> &[Value] {
    value
        .as_array()
        .map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// Whether any of the values passes a test. One with a policy variable, or that is no plain value, is unknown.
pub fn any_text(values: &Value, test: impl Fn(&str) -> bool) -> Verdict {
    Verdict::any(one_or_many(values).iter().map(|value| match value {
        Value::String(text) if !text.contains("${") => Verdict::of(test(text)),
        Value::Bool(flag) => Verdict::of(test(&flag.to_string())),
        _ => Verdict::Unknown,
    }))
}

fn applies(statement: &Map<String, Value>, action: &str, request: &dyn Caller) -> Verdict {
    // Each element may be given as its own opposite. A file system's policy may leave out the resource.
    let element = |key: &str, test: &dyn Fn(&Value) -> Verdict| {
        let negated = || {
            statement
                .get(&format!("Not{key}"))
                .map(|value| test(value).negated())
        };
        statement
            .get(key)
            .map(test)
            .or_else(negated)
            .unwrap_or(Verdict::Yes)
    };
    let verdicts = [
        element("Principal", &|value| {
            request.is_among(value, statement["Effect"] == "Deny")
        }),
        element("Action", &|value| {
            any_text(value, |pattern| fits(&pattern.to_lowercase(), action))
        }),
        element("Resource", &|value| {
            any_text(value, |pattern| fits(pattern, request.resource()))
        }),
        statement
            .get("Condition")
            .map_or(Verdict::Yes, |block| conditions_hold(block, request)),
    ];
    verdicts.into_iter().fold(Verdict::Yes, Verdict::min)
}

fn conditions_hold(block: &Value, request: &dyn Caller) -> Verdict {
    let Some(operators) = block.as_object() else {
        return Verdict::Unknown;
    };
    let of_operator = |(operator, keys): (&String, &Value)| match keys.as_object() {
        Some(keys) => keys
            .iter()
            .map(|(key, wanted)| holds(operator, key, wanted, request))
            .fold(Verdict::Yes, Verdict::min),
        None => Verdict::Unknown,
    };
    operators
        .iter()
        .map(of_operator)
        .fold(Verdict::Yes, Verdict::min)
}

fn holds(operator: &str, key: &str, wanted: &Value, request: &dyn Caller) -> Verdict {
    let Some(actual) = request.value_of(&key.to_lowercase()) else {
        return Verdict::Unknown;
    };
    let (quantifier, operator) = operator.split_once(':').unwrap_or(("", operator));
    let (operator, is_optional) = operator
        .strip_suffix("IfExists")
        .map_or((operator, false), |rest| (rest, true));
    if operator == "Null" {
        return any_text(wanted, |text| {
            text.eq_ignore_ascii_case(&actual.is_none().to_string())
        });
    }
    let is_negated = operator.contains("Not");
    let test: fn(&str, &str) -> bool = match operator.replace("Not", "").as_str() {
        "StringEquals" => |wanted, actual| wanted == actual,
        "Bool" | "StringEqualsIgnoreCase" => |wanted, actual| wanted.eq_ignore_ascii_case(actual),
        "StringLike" => fits,
        "ArnEquals" | "ArnLike" => arn_fits,
        _ => return Verdict::Unknown,
    };
    match (actual, quantifier) {
        (Some(actual), "" | "ForAnyValue" | "ForAllValues") => {
            let verdict = any_text(wanted, |wanted| test(wanted, actual));
            if is_negated {
                verdict.negated()
            } else {
                verdict
            }
        }
        (None, "") => Verdict::of(is_optional || is_negated),
        (None, "ForAllValues") => Verdict::Yes,
        (None, "ForAnyValue") if !is_optional => Verdict::No,
        _ => Verdict::Unknown,
    }
}

/// An ARN is matched one part at a time, so a `*` stops at a colon.
fn arn_fits(pattern: &str, arn: &str) -> bool {
    let [patterns, parts] = [pattern, arn].map(|text| Vec::from_iter(text.splitn(6, ':')));
    pattern == "*"
        || patterns.len() == parts.len()
            && patterns
                .iter()
                .zip(parts)
                .all(|(pattern, part)| fits(pattern, part))
}
