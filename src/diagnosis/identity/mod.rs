//! Which role a driver's pod has, whether it may assume that role, and what the role may do.

mod permissions;
mod trust;

use std::fmt;

use super::causes::RoleCause;
use super::causes::role::Lack;
use super::finding::{Check, Finding, Verdict};
use super::fixes::{Fix, IdentityFix};
use crate::core::model::iam::{Association, InstanceProfile, ServiceAccount, name_in};
use crate::core::model::inventory::{Evidence, Inventory, attempt, both};
use crate::core::model::location::{Accounts, Location};

pub use self::permissions::Call;
use self::trust::Assumption;

const CHECK: Check = Check::Policy;

/// What a pod shows of its role.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Credentials {
    pub namespace: String,
    /// Its service account.
    pub account: String,
    pub mechanism: Mechanism,
    /// The role that the service account names now.
    pub annotated_role: Option<String>,
    pub has_host_network: bool,
    /// Access keys come before any role, and may be in a Secret that does not exist.
    pub may_have_keys: bool,
    pub has_proxy: bool,
    pub asks_regional_sts: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mechanism {
    PodIdentity,
    /// IRSA, with the role's ARN.
    WebIdentity(String),
    /// The variable that names the role comes from another object.
    Hidden,
    #[default]
    Node,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Controller,
    NodePlugin,
}

/// A driver's pod, with all that decides its role.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holder {
    pub part: Part,
    /// That of its node, if it is not the storage's.
    pub account: Option<Location>,
    pub credentials: Credentials,
    pub cluster: Option<String>,
    /// That of its node, if the instance was found.
    pub profile: Option<InstanceProfile>,
    pub is_on_fargate: bool,
}

impl Holder {
    pub fn on_its_nodes_role(&self) -> Self {
        let mut holder = self.clone();
        holder.credentials.mechanism = Mechanism::Node;
        holder
    }

    pub fn without_role(&self, lack: Lack) -> Finding {
        let Credentials {
            namespace, account, ..
        } = self.credentials.clone();
        let fix = IdentityFix::Association {
            cluster: self.cluster.clone(),
            namespace,
            account,
        };
        CHECK
            .no(RoleCause::NoRole {
                holder: self.to_string(),
                lack,
            })
            .fixed_by([Fix::Identity(fix)])
    }

    /// That its service account has a role which its pod lacks, if that is so.
    pub fn outdated(&self, associated: Option<&Association>) -> Option<Finding> {
        let annotated = self.credentials.annotated_role.as_ref();
        let role = match &self.credentials.mechanism {
            Mechanism::Node => associated
                .map(|association| &association.role)
                .or(annotated),
            Mechanism::WebIdentity(own) => annotated.filter(|role| *role != own),
            Mechanism::PodIdentity | Mechanism::Hidden => None,
        };
        let cause = RoleCause::NotRestarted {
            holder: self.to_string(),
            role: name_in(role?).to_owned(),
        };
        Some(CHECK.no(cause).fixed_by([self.restart()]))
    }

    /// Two roles are in play, so the error has to say which of them lacks the permission.
    pub fn unread(&self, error: impl fmt::Display) -> Finding {
        let name = match &self.credentials.mechanism {
            Mechanism::WebIdentity(arn) => format!(" {}", name_in(arn)),
            _ => String::new(),
        };
        let error = error.to_string().replace("the role needs", "they need");
        CHECK.unread(format!(
            "these credentials cannot look at the role{name} of {self}: {error}"
        ))
    }

    /// What an error shows, where the trust policy was not read.
    pub fn untrusted(&self) -> Option<Finding> {
        let Mechanism::WebIdentity(arn) = &self.credentials.mechanism else {
            return None;
        };
        let needs = format!(
            "the subject {}, from the cluster's OIDC provider",
            self.subject()
        );
        let (holder, role) = (self.to_string(), name_in(arn).to_owned());
        Some(CHECK.no(RoleCause::TrustRefuses {
            holder,
            role,
            needs,
            names: Vec::new(),
        }))
    }

    fn subject(&self) -> String {
        format!(
            "system:serviceaccount:{}:{}",
            self.credentials.namespace, self.credentials.account
        )
    }

    fn restart(&self) -> Fix {
        let Credentials {
            namespace, account, ..
        } = self.credentials.clone();
        Fix::Identity(IdentityFix::Restart {
            namespace,
            account,
            carries_mounts: self.part == Part::NodePlugin,
        })
    }

    pub fn unknown(&self, why: &'static str) -> Box<Finding> {
        CHECK
            .unknown(RoleCause::Unknown {
                holder: self.to_string(),
                why,
            })
            .into()
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let part = match self.part {
            Part::Controller => "controller",
            Part::NodePlugin => "node plugin",
        };
        write!(
            f,
            "the driver's {part} ({}/{})",
            self.credentials.namespace, self.credentials.account
        )
    }
}

/// Where IAM and EKS are asked.
#[derive(Clone, Copy)]
pub struct Iam<'a> {
    pub inventory: &'a Inventory,
    /// The cluster's account.
    pub location: &'a Location,
    pub accounts: &'a Accounts,
}

/// A role that a pod has, or may have.
pub struct Role<'a> {
    iam: Iam<'a>,
    pub arn: String,
    holder: String,
    /// What is in doubt about its trust policy.
    doubt: Option<Finding>,
    has_session_policy: bool,
}

impl Role<'_> {
    /// Whether the pod is known to be allowed to assume it.
    pub fn is_trusted(&self) -> bool {
        self.doubt.is_none()
    }
}

impl fmt::Display for Role<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the role {} of {}", name_in(&self.arn), self.holder)
    }
}

/// A role, or why the pod has none that is known.
type Found<'a> = Evidence<Result<Role<'a>, Box<Finding>>>;

impl<'a> Iam<'a> {
    /// For the account that has a role, if that is read.
    fn owning(self, arn: &str) -> Self {
        let location = self
            .accounts
            .with_id(arn.split(':').nth(4))
            .unwrap_or(self.location);
        Self { location, ..self }
    }

    /// Says where its fixes belong, unless they do so already.
    fn placed(self, mut finding: Finding) -> Finding {
        for fix in &mut finding.fixes {
            if self.accounts.are_several() && matches!(fix, Fix::Identity(_)) && fix.is_in_cloud() {
                *fix = Fix::InAccount(self.location.clone(), Box::new(fix.clone()));
            }
        }
        finding
    }

    pub fn role_of(self, holder: &Holder) -> Found<'a> {
        Ok(self
            .by_mechanism(holder)?
            .map_err(|finding| self.placed(*finding).into()))
    }

    fn by_mechanism(self, holder: &Holder) -> Found<'a> {
        match &holder.credentials.mechanism {
            Mechanism::Hidden => Ok(Err(
                holder.unknown("its pod takes AWS_ROLE_ARN from another object")
            )),
            Mechanism::Node => self.of_node(holder),
            Mechanism::WebIdentity(arn) => {
                let issuer = holder
                    .cluster
                    .as_ref()
                    .map(|name| self.inventory.issuer(&self.location.locate(name)));
                let (issuer, _) = both(
                    issuer.transpose(),
                    self.inventory.role(&self.owning(arn).location.locate(arn)),
                )?;
                let assumption = issuer
                    .and_then(Option::as_ref)
                    .map(|issuer| Assumption::web_identity(holder, arn, issuer));
                self.assumed(holder, arn, assumption)
            }
            Mechanism::PodIdentity if holder.cluster.is_none() => {
                Ok(Err(holder.unknown("no tag of its node names the cluster")))
            }
            Mechanism::PodIdentity => {
                let Some(Association {
                    role,
                    target,
                    has_session_policy,
                }) = self.association(holder)?
                else {
                    return Ok(Err(holder.without_role(Lack::NoAssociation).into()));
                };
                let first =
                    self.assumed(holder, role, Some(Assumption::pod_identity(holder, role)))?;
                let of_target = target.as_ref().map(|arn| {
                    let (holder, role) = (holder.to_string(), name_in(arn).to_owned());
                    CHECK.unknown(RoleCause::TrustUnclear {
                        holder,
                        role,
                        why: "mountlink does not follow Pod Identity's chain to a target role",
                    })
                });
                Ok(first.map(|first| Role {
                    doubt: first.doubt.or(of_target),
                    iam: target.as_ref().map_or(first.iam, |arn| self.owning(arn)),
                    arn: target.clone().unwrap_or(first.arn.clone()),
                    has_session_policy: *has_session_policy,
                    ..first
                }))
            }
        }
    }

    /// In place of a failure: that the pod lacks the role which its service account has, if that is so.
    pub fn or_outdated(self, holder: &Holder, finding: Finding) -> Evidence<Finding> {
        if finding.verdict != Verdict::No {
            return Ok(finding);
        }
        let associated = match holder.credentials.mechanism {
            Mechanism::Node => attempt(self.association(holder))?.ok().flatten(),
            _ => None,
        };
        Ok(holder.outdated(associated).unwrap_or(finding))
    }

    fn association(self, holder: &Holder) -> Evidence<Option<&'a Association>> {
        let Some(cluster) = holder.cluster.clone() else {
            return Ok(None);
        };
        let Credentials {
            namespace,
            account: name,
            ..
        } = holder.credentials.clone();
        Ok(self
            .inventory
            .association(&self.location.locate(&ServiceAccount {
                cluster,
                namespace,
                name,
            }))?
            .as_ref())
    }

    fn role(self, holder: &Holder, arn: &str) -> Role<'a> {
        Role {
            iam: self.owning(arn),
            arn: arn.to_owned(),
            holder: holder.to_string(),
            doubt: None,
            has_session_policy: false,
        }
    }

    fn of_node(self, holder: &Holder) -> Found<'a> {
        let lack = match &holder.profile {
            _ if holder.is_on_fargate => Lack::Fargate,
            None => return Ok(Err(holder.unknown("its node's instance was not found"))),
            Some(InstanceProfile { arn: None, .. }) => Lack::NoProfile,
            Some(profile) if profile.is_for_host_only && !holder.credentials.has_host_network => {
                Lack::HopLimit
            }
            Some(InstanceProfile { arn: Some(arn), .. }) => {
                match self.inventory.profile_role(&self.location.locate(arn))? {
                    Some(role) => return Ok(Ok(self.role(holder, role))),
                    None => Lack::NoProfile,
                }
            }
        };
        Ok(Err(holder.without_role(lack).into()))
    }

    /// With no assumption, the cluster's issuer is not known.
    fn assumed(self, holder: &Holder, arn: &String, assumption: Option<Assumption>) -> Found<'a> {
        let Some(found) = self
            .inventory
            .role(&self.owning(arn).location.locate(arn))?
        else {
            return Ok(Err(CHECK
                .no(RoleCause::NotFound {
                    holder: holder.to_string(),
                    role: arn.clone(),
                })
                .into()));
        };
        Ok(
            match trust::check(holder, found, assumption)
                .map(|finding| self.owning(arn).placed(finding))
            {
                Some(refusal) if refusal.verdict == Verdict::No => Err(refusal.into()),
                doubt => Ok(Role {
                    doubt,
                    ..self.role(holder, &found.arn)
                }),
            },
        )
    }
}
