//! The check `policy`, for a file system that can have a policy: do that and the role that mounts let this mount in?

use serde_json::json;

use super::iam::{Policy, Request, Ruling};
use crate::core::catalog::mounting::Access;
use crate::core::model::inventory::{Evidence, attempt, both};
use crate::diagnosis::causes::access::Refusal;
use crate::diagnosis::causes::{Caveat, PolicyCause, RoleCause};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::identity::{Call, Holder, Iam, Mechanism, Role};

const CHECK: Check = Check::Policy;
const MOUNT: &str = "ClientMount";
const WRITE: &str = "ClientWrite";
const SQUASHED: &str = "the policy allows no ClientRootAccess, so root is squashed";

/// The options with which the mount helper takes other credentials than its pod's.
const OTHER_CREDENTIALS: [&str; 3] = ["awsprofile", "rolearn", "awscredsuri"];

/// `holder` is the node plugin, if it is known.
pub fn check(context: &CheckContext, holder: Option<&Holder>) -> Evidence<Vec<Finding>> {
    if context.mounting.access != Access::Policy {
        return Ok(Vec::new());
    }
    let mount = &context.mount;
    if !mount.has_tls && (mount.has_iam || mount.share.is_some()) {
        let finding = CHECK.no(PolicyCause::OptionNeedsTls);
        return Ok(vec![finding.fixed_by([mount.adding("tls")])]);
    }
    let policy = match context
        .inventory
        .policy(&context.question.resource)?
        .as_deref()
        .map(Policy::parse)
    {
        None if !context.mounting.is_closed_by_default => {
            return Ok(vec![
                CHECK.yes("it has no policy that could refuse a client"),
            ]);
        }
        Some(Err(fault)) => {
            return Ok(vec![CHECK.unknown(PolicyCause::Malformed {
                error: fault.to_string(),
            })]);
        }
        parsed => parsed.and_then(Result::ok),
    };
    let access_point = match &mount.share {
        // That it does not exist is for the check `path` to say.
        Some(_) if context.shares()?.is_empty() => return Ok(Vec::new()),
        Some(_) => Some(context.shares()?[0].arn.as_str()),
        None => None,
    };
    let request = request(context, access_point);
    let holder = holder.filter(|_| {
        mount.has_iam
            && !OTHER_CREDENTIALS
                .iter()
                .any(|option| mount.options.has(option))
    });
    let unread = match holder {
        Some(holder) => match attempt(as_role(context, policy.as_ref(), &request, holder))?
            .unwrap_or_else(|error| holder.unread(error))
        {
            finding if finding.is_unread() => Some(finding.message()),
            finding => return Ok(vec![finding]),
        },
        None => None,
    };
    let action = format!("{}:{MOUNT}", request.service);
    let Some(policy) = policy else {
        return Ok(vec![
            CHECK.unknown(PolicyCause::NoPolicy { action, unread }),
        ]);
    };
    let ruling = policy.rule_on(MOUNT, &request);
    // The role's own policies may deny what the file system's allows.
    let unchecked = unread.clone().map(|why| {
        CHECK.unknown(RoleCause::Unchecked {
            action: action.clone(),
            why,
        })
    });
    Ok(vec![
        match (ruling.verdict(&request), ruling.statement.clone()) {
            (Verdict::Yes, _) => unchecked.unwrap_or_else(|| admitted(&policy, &request)),
            (Verdict::Unknown, None) => CHECK.unknown(PolicyCause::UpToRole { action, unread }),
            (Verdict::Unknown, Some(statement)) => in_doubt(context, statement, &request)
                .advising(unchecked.map(|finding| finding.message())),
            (Verdict::No, _) => refused(context, &policy, &ruling, &request)?,
        },
    ])
}

/// The mount helper goes on to the node's role if it cannot have its pod's.
fn as_role(
    context: &CheckContext,
    policy: Option<&Policy>,
    request: &Request,
    holder: &Holder,
) -> Evidence<Finding> {
    let iam = Iam {
        inventory: context.inventory,
        location: holder.account.as_ref().unwrap_or(context.location),
        accounts: context.accounts,
    };
    let judge = |holder: &Holder| match iam.role_of(holder)? {
        Ok(role) => {
            with_both_policies(context, policy, request, &role).map(|finding| (finding, true))
        }
        Err(finding) => Ok((*finding, false)),
    };
    let (own, has_role) = judge(holder)?;
    if !has_role && own.verdict == Verdict::No && holder.credentials.mechanism != Mechanism::Node {
        let (of_node, _) = judge(&holder.on_its_nodes_role())?;
        match of_node.verdict {
            Verdict::Yes => return Ok(of_node.advising([own.message()])),
            Verdict::Unknown => return Ok(own.doubted_for(Caveat::MayUseNodesRole)),
            Verdict::No => {}
        }
    }
    let own = iam.or_outdated(holder, own)?;
    Ok(match own.verdict {
        _ if !holder.credentials.may_have_keys => own,
        Verdict::Yes => *holder.unknown("its pod may have access keys from a Secret"),
        Verdict::No | Verdict::Unknown => own.doubted_for(Caveat::MayUseKeys),
    })
}

/// Either policy may deny a mount. In one account either may allow it, and across two both have to.
fn with_both_policies(
    context: &CheckContext,
    policy: Option<&Policy>,
    request: &Request,
    role: &Role,
) -> Evidence<Finding> {
    let request = &Request {
        role: Some(&role.arn),
        ..request.clone()
    };
    let ruling = policy.map(|policy| (policy, policy.rule_on(MOUNT, request)));
    if let Some((policy, ruling)) = ruling
        .as_ref()
        .filter(|(_, ruling)| ruling.denied == Verdict::Yes)
    {
        return refused(context, policy, ruling, request);
    }
    let call = |action| Call::to_mount(request, action);
    let (mount, write) = both(role.ask(&call(MOUNT)), role.ask(&call(WRITE)))?;
    let by_policy = |action| {
        policy.map_or(Verdict::No, |policy| {
            policy.rule_on(action, request).allowed
        })
    };
    let unclear = ruling
        .as_ref()
        .and_then(|(_, ruling)| ruling.statement.clone());
    let may_be_denied = ruling.is_some_and(|(_, ruling)| ruling.denied == Verdict::Unknown);
    let read_only = |may_write: bool| {
        (!may_write).then(|| format!("{role} is not allowed {WRITE}, so the mount is read-only"))
    };
    if request.is_from_another_account() {
        return Ok(match (by_policy(MOUNT), unclear) {
            (Verdict::No, _) => unlisted(policy, request, role),
            _ if mount.verdict != Verdict::Yes => role.finding(&[mount, write]),
            (_, Some(statement)) => in_doubt(context, statement, request),
            (_, None) => {
                let ruling = policy.map(|policy| policy.rule_on(WRITE, request));
                let may_write = ruling.is_some_and(|it| {
                    it.allowed.min(it.denied.negated()).min(write.verdict) != Verdict::No
                });
                role.finding(&[mount]).advising(read_only(may_write))
            }
        });
    }
    let finding = match (policy, by_policy(MOUNT), unclear) {
        _ if mount.obstacle.is_some() || mount.verdict == Verdict::Unknown => {
            role.finding(&[mount])
        }
        (_, _, Some(statement)) if may_be_denied || mount.verdict != Verdict::Yes => {
            in_doubt(context, statement, request)
        }
        (Some(policy), Verdict::Yes, _) if write.verdict != Verdict::Yes && role.is_trusted() => {
            admitted(policy, request)
        }
        (_, Verdict::Yes, _) => role.finding(&[]),
        _ if mount.verdict == Verdict::Yes => {
            let is_denied =
                policy.is_some_and(|policy| policy.rule_on(WRITE, request).denied == Verdict::Yes);
            let may_write = write.verdict.max(by_policy(WRITE)) != Verdict::No && !is_denied;
            role.finding(&[mount]).advising(read_only(may_write))
        }
        _ => role.finding(&[mount, write]),
    };
    Ok(finding)
}

/// That the file system's policy does not let in another account's role.
fn unlisted(policy: Option<&Policy>, request: &Request, role: &Role) -> Finding {
    let mut statement = allowing(request);
    statement["Principal"]["AWS"] = role.arn.as_str().into();
    let document = match policy {
        Some(policy) => policy.with(statement),
        None => json!({"Version": "2012-10-17", "Statement": [statement]}),
    };
    let cause = PolicyCause::OtherAccountsRole {
        role: role.arn.clone(),
        action: format!("{}:{MOUNT}", request.service),
    };
    CHECK.no(cause).fixed_by([Fix::Policy(document)])
}

fn request<'a>(context: &'a CheckContext, access_point: Option<&'a str>) -> Request<'a> {
    Request {
        service: context.storage.kind.service().row().api,
        file_system: &context.storage.arn,
        has_mount_target_key: context.mounting.has_mount_target_key,
        has_tls: context.mount.has_tls,
        has_identity: context.mount.has_iam,
        role: None,
        access_point,
    }
}

/// Whether a client that reaches the storage gets in, if it chooses its own mount options and access point.
pub fn admits_somebody(context: &CheckContext) -> Evidence<Verdict> {
    if context.mounting.access != Access::Policy {
        return Ok(Verdict::Yes);
    }
    let Some(text) = context.inventory.policy(&context.question.resource)? else {
        return Ok(Verdict::Yes);
    };
    let Ok(policy) = Policy::parse(text) else {
        return Ok(Verdict::Unknown);
    };
    let access_points = context.shares()?.into_iter().map(|share| Some(&*share.arn));
    let mut requests = Vec::new();
    for access_point in access_points.chain([None]) {
        let usual = request(context, access_point);
        let signed = Request {
            has_identity: true,
            ..usual.clone()
        };
        // The option iam and access points work only with TLS.
        let in_plain_text = Request {
            has_tls: usual.has_identity || access_point.is_some(),
            ..usual.clone()
        };
        requests.extend([usual, signed, in_plain_text]);
    }
    let verdict = |request: &Request| policy.rule_on(MOUNT, request).verdict(request);
    Ok(Verdict::any(requests.iter().map(verdict)))
}

fn admitted(policy: &Policy, request: &Request) -> Finding {
    let verdict = |action| policy.rule_on(action, request).verdict(request);
    let limit = match (verdict(WRITE), verdict("ClientRootAccess")) {
        (Verdict::No, _) => Some("the policy allows no ClientWrite, so the mount is read-only"),
        (Verdict::Unknown, _) => Some(
            "whether the policy allows ClientWrite cannot be told, so the mount may be read-only",
        ),
        (Verdict::Yes, Verdict::No) if request.access_point.is_none() => Some(SQUASHED),
        (Verdict::Yes, _) => None,
    };
    let message = "its policy lets the client mount";
    let suspect = (limit == Some(SQUASHED)).then(|| {
        CHECK.no(PolicyCause::RootSquashed {
            setting: SQUASHED.to_owned(),
        })
    });
    let finding =
        CHECK.yes(limit.map_or(message.to_owned(), |limit| format!("{message}; {limit}")));
    finding
        .advising(limit.map(str::to_owned))
        .suspecting(suspect)
}

fn in_doubt(context: &CheckContext, statement: String, request: &Request) -> Finding {
    let action = format!("{}:{MOUNT}", request.service);
    let anonymous = CHECK.no(PolicyCause::Anonymous {
        statement: statement.clone(),
    });
    let suspect =
        (!request.has_identity).then(|| anonymous.fixed_by([context.mount.adding("iam")]));
    CHECK
        .unknown(PolicyCause::StatementUnclear { statement, action })
        .suspecting(suspect)
}

fn refused(
    context: &CheckContext,
    policy: &Policy,
    ruling: &Ruling,
    request: &Request,
) -> Evidence<Finding> {
    let (mount, action) = (&context.mount, format!("{}:{MOUNT}", request.service));
    let statement = ruling
        .statement
        .clone()
        .filter(|_| ruling.denied == Verdict::Yes);
    let refusal = Refusal { action, statement };
    let verdict_of = |request: &Request| policy.rule_on(MOUNT, request).verdict(request);
    let with_tls = Request {
        has_tls: true,
        ..request.clone()
    };
    if verdict_of(&with_tls) == Verdict::Yes {
        return Ok(CHECK
            .says(
                if mount.is_given {
                    Verdict::No
                } else {
                    Verdict::Unknown
                },
                PolicyCause::NeedsTls { refusal },
            )
            .fixed_by([mount.adding("tls")]));
    }

    // Other set-ups that the policy leaves room for.
    let with_iam = Request {
        has_identity: true,
        ..with_tls
    };
    let admits_role = !request.has_identity && verdict_of(&with_iam) != Verdict::No;
    let mut access_point = None;
    if mount.share.is_none() {
        let gets_in = |arn, base: &Request| {
            verdict_of(&Request {
                access_point: Some(arn),
                ..base.clone()
            }) != Verdict::No
        };
        let base = if admits_role { request } else { &with_iam };
        let shares = context.shares()?;
        access_point = shares
            .iter()
            .find(|share| gets_in(&share.arn, base))
            .map(|share| share.id.clone());
    }
    let has_alternative = admits_role || access_point.is_some();
    let cause = if has_alternative {
        PolicyCause::NeedsIdentity {
            refusal,
            with_iam: admits_role,
            access_point,
        }
    } else {
        PolicyCause::Refuses { refusal }
    };
    let verdict = if mount.is_given || !has_alternative {
        Verdict::No
    } else {
        Verdict::Unknown
    };
    // A policy that allows some roles or access points is meant to keep others out.
    let fix = (ruling.denied == Verdict::No && !policy.allows_anything())
        .then(|| Fix::Policy(policy.with(allowing(request))));
    Ok(CHECK.says(verdict, cause).fixed_by(fix))
}

/// A statement that lets in what mounts as this request does, and nothing more.
fn allowing(request: &Request) -> serde_json::Value {
    let service = request.service;
    let mut condition = json!({"Bool": {format!("{service}:AccessedViaMountTarget"): "true"}});
    if request.has_tls {
        condition["Bool"]["aws:SecureTransport"] = "true".into();
    }
    if let Some(arn) = request.access_point {
        condition["StringEquals"] = json!({format!("{service}:AccessPointArn"): arn});
    }
    json!({
        "Effect": "Allow", "Principal": {"AWS": "*"}, "Resource": request.file_system, "Condition": condition,
        "Action": [format!("{service}:{MOUNT}"), format!("{service}:ClientWrite")],
    })
}
