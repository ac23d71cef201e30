//! Asks IAM's simulator about the calls that a driver makes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::{CHECK, Role};
use crate::core::join;
use crate::core::model::iam::{Decision, Simulation, TAG_KEYS, name_in};
use crate::core::model::ids::Tags;
use crate::core::model::inventory::{Evidence, all};
use crate::diagnosis::causes::RoleCause;
use crate::diagnosis::causes::role::Obstacle;
use crate::diagnosis::checks::iam::Request;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::{Fix, IdentityFix};

type Context = BTreeMap<String, Vec<String>>;

/// How the condition keys end or start, in lower case, of which a call has all that it ever has.
const CLOSED_KEYS: [&str; 4] = [
    "aws:requesttag/",
    "aws:tagkeys",
    ":createaction",
    ":accesspointarn",
];

#[derive(Clone, Debug, Default)]
pub struct Call {
    pub action: String,
    pub resource: String,
    pub context: Context,
    /// It is sent only if a policy tests it, so that one answer serves many volumes.
    pub further_context: Context,
    pub tags: Tags,
    /// Those that the driver sets only because it is told to.
    pub extra_tags: Tags,
}

impl Call {
    pub fn to_mount(request: &Request, action: &str) -> Self {
        let (service, holds) = (request.service, vec!["true".to_owned()]);
        let via_mount_target = request
            .has_mount_target_key
            .then(|| format!("{service}:AccessedViaMountTarget"));
        let keys = via_mount_target
            .into_iter()
            .chain(["aws:SecureTransport".to_owned()]);
        Self {
            action: format!("{service}:{action}"),
            resource: request.file_system.to_owned(),
            context: keys.map(|key| (key, holds.clone())).collect(),
            further_context: request
                .access_point
                .iter()
                .map(|arn| (format!("{service}:AccessPointArn"), vec![(*arn).to_owned()]))
                .collect(),
            ..Self::default()
        }
    }

    /// What allows it, and little else. A call that tags what it makes is authorized before that has an ARN.
    fn statement(&self) -> Value {
        let mut statement =
            json!({"Effect": "Allow", "Action": self.action, "Resource": self.resource});
        if let Some((key, values)) = self
            .context
            .iter()
            .find(|(key, _)| key.ends_with(":CreateAction"))
        {
            statement["Resource"] = "*".into();
            statement["Condition"]["StringEquals"] = json!({key: values[0]});
        }
        if !self.extra_tags.is_empty() {
            let keys = Vec::from_iter(self.tags.keys().chain(self.extra_tags.keys()));
            statement["Condition"]["ForAllValues:StringEquals"] = json!({TAG_KEYS: keys});
        }
        statement
    }
}

/// What the simulator says of a call.
pub struct Answer {
    call: Call,
    pub verdict: Verdict,
    pub obstacle: Option<Obstacle>,
    /// The condition keys on which it depends, and whose values are not known.
    missing: BTreeSet<String>,
    passes_without_extra_tags: bool,
}

impl Role<'_> {
    pub fn check(&self, calls: &[Call]) -> Evidence<Finding> {
        Ok(self.finding(&all(calls.iter().map(|call| self.ask(call)))?))
    }

    pub fn ask(&self, call: &Call) -> Evidence<Answer> {
        let mut answer = self.simulate(call)?;
        if answer.verdict == Verdict::No && !call.extra_tags.is_empty() {
            let plain = Call {
                extra_tags: Tags::new(),
                ..call.clone()
            };
            answer.passes_without_extra_tags = self.simulate(&plain)?.verdict == Verdict::Yes;
        }
        Ok(answer)
    }

    fn simulate(&self, call: &Call) -> Evidence<Answer> {
        let (tags, mut context) = (
            call.tags.iter().chain(&call.extra_tags),
            call.context.clone(),
        );
        for (key, value) in tags {
            context.insert(format!("aws:RequestTag/{key}"), vec![value.clone()]);
            context
                .entry(TAG_KEYS.to_owned())
                .or_default()
                .push(key.clone());
        }
        let ask = |context: &Context| {
            let (role, action, resource) =
                (self.arn.clone(), call.action.clone(), call.resource.clone());
            self.iam
                .inventory
                .simulation(&self.iam.location.locate(&Simulation {
                    role,
                    action,
                    resource,
                    context: context.clone(),
                }))
        };
        let mut said = ask(&context)?;
        let mut wanted = call.further_context.clone();
        wanted.retain(|key, _| {
            said.missing
                .iter()
                .any(|missing| missing.eq_ignore_ascii_case(key))
        });
        if !wanted.is_empty() {
            context.extend(wanted);
            said = ask(&context)?;
        }
        let is_open = |key: &&String| {
            !CLOSED_KEYS
                .iter()
                .any(|part| key.to_lowercase().contains(part))
        };
        let missing = BTreeSet::from_iter(said.missing.iter().filter(is_open).cloned());
        let obstacle = said
            .limited_by
            .map(Obstacle::Limit)
            .or((said.decision == Decision::ExplicitDeny).then_some(Obstacle::Deny));
        Ok(Answer {
            call: call.clone(),
            verdict: if missing.is_empty() {
                Verdict::of(said.decision == Decision::Allowed)
            } else {
                Verdict::Unknown
            },
            obstacle: obstacle.filter(|_| missing.is_empty() && said.decision != Decision::Allowed),
            missing,
            passes_without_extra_tags: false,
        })
    }

    /// With no answers, it is the file system's policy that allows the role.
    pub fn finding(&self, answers: &[Answer]) -> Finding {
        let (holder, role) = (self.holder.clone(), name_in(&self.arn).to_owned());
        let verdict = answers
            .iter()
            .map(|answer| answer.verdict)
            .min()
            .unwrap_or(Verdict::Yes);
        let worst = Vec::from_iter(answers.iter().filter(|answer| answer.verdict == verdict));
        let actions = Vec::from_iter(worst.iter().map(|answer| answer.call.action.clone()));
        let depends_on = match (verdict, &self.doubt) {
            (Verdict::No, _) => return self.refusal(&worst, actions),
            (Verdict::Unknown, _) => {
                let keys = BTreeSet::from_iter(worst.iter().flat_map(|answer| &answer.missing));
                format!(
                    "the condition keys {}, whose values are not known",
                    join(keys, ", ")
                )
            }
            (Verdict::Yes, Some(doubt)) => return doubt.clone(),
            (Verdict::Yes, None) if answers.is_empty() => {
                return CHECK.yes(format!("its policy lets {self} mount"));
            }
            (Verdict::Yes, None) if self.has_session_policy => {
                "the session policy of its Pod Identity association".to_owned()
            }
            (Verdict::Yes, None) => {
                return CHECK.yes(format!("{self} is allowed {}", join(actions, ", ")));
            }
        };
        CHECK.unknown(RoleCause::PermissionUnclear {
            holder,
            role,
            actions,
            depends_on,
        })
    }

    fn refusal(&self, refused: &[&Answer], actions: Vec<String>) -> Finding {
        let (holder, role) = (self.holder.clone(), name_in(&self.arn).to_owned());
        let obstacle = refused.iter().find_map(|answer| answer.obstacle);
        // No Allow overcomes an obstacle.
        let fix = obstacle.is_none().then(|| {
            let statements = refused.iter().map(|answer| answer.call.statement());
            Fix::Identity(IdentityFix::Permissions {
                role: role.clone(),
                statements: statements.collect(),
            })
        });
        let cause = if refused
            .iter()
            .all(|answer| answer.passes_without_extra_tags)
        {
            let keys = refused[0].call.extra_tags.keys().cloned().collect();
            RoleCause::RefusesTags {
                holder,
                role,
                actions,
                keys,
            }
        } else {
            RoleCause::LacksPermission {
                holder,
                role,
                actions,
                obstacle,
            }
        };
        self.iam.placed(CHECK.no(cause).fixed_by(fix))
    }
}
