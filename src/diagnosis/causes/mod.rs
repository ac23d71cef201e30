//! Why a check does not pass. A cause is a value with a stable code, and its words stand only here.
//!
//! Each file is a table that [`causes!`] turns into an enum. A cause names no client, so that the findings of all the
//! clients that share it are equal, and become one.

/// A row is a line for `docs/reference/causes.md`, a variant with its fields, its code, and the format of its message.
macro_rules! causes {
    ($name:ident {$(
        #[doc = $meaning:literal]
        $variant:ident $({ $($field:ident: $type:ty),* $(,)? })? = $code:literal => ($($message:tt)*);
    )*}) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name {$(
            #[doc = $meaning]
            $variant $({ $($field: $type),* })?,
        )*}

        impl $name {
            /// Each code, with its meaning.
            #[cfg(test)]
            pub const CODES: &[(&str, &str)] = &[$(($code, $meaning)),*];

            pub fn code(&self) -> &'static str {
                match self {
                    $(Self::$variant { .. } => $code,)*
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self {
                    $(Self::$variant $({ $($field),* })? => write!(f, $($message)*),)*
                }
            }
        }
    };
}

pub mod access;
pub mod claim;
pub mod client;
pub mod dns;
pub mod firewall;
pub mod mount_target;
pub mod options;
pub mod pod;
pub mod role;
pub mod route;
pub mod volume;

use std::fmt;

pub use self::access::{PathCause, PolicyCause};
pub use self::claim::ClaimCause;
pub use self::client::{ClientCause, DiscoveryCause};
pub use self::dns::DnsCause;
pub use self::firewall::{AclCause, GroupCause};
pub use self::mount_target::MountTargetCause;
pub use self::options::OptionCause;
pub use self::pod::PodCause;
pub use self::role::RoleCause;
pub use self::route::RouteCause;
pub use self::volume::VolumeCause;

causes! { CommonCause {
    /// A read that the check needs was denied or failed. The message names the call.
    Unread { error: String } = "read_failed" => ("this could not be checked: {error}");
    /// There are no credentials for the cloud, so only Kubernetes was read.
    NoCredentials { why: String } = "no_cloud_credentials" => ("only Kubernetes was read, and not the cloud's side: {why}");
    /// The storage, or a part of it, is still being created.
    Creating { id: String, state: String } = "still_creating" => ("{id} is {state}: wait until it is ready");
    /// The storage, or a part of it, has failed or is being deleted.
    Unusable { id: String, state: String } = "unusable_state" => ("{id} is in the state {state}");
    /// The storage, or a part of it, is in a state in which it may not answer.
    Unsettled { id: String, state: String } = "unsettled_state"
        => ("{id} is {state}, and may not answer while that lasts");
}}

/// Joins the tables into [`Cause`]. Each has its heading in `docs/reference/causes.md`.
macro_rules! tables {
    ($($variant:ident($table:ident) = $heading:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Cause {
            $($variant($table),)*
        }

        $(impl From<$table> for Cause {
            fn from(cause: $table) -> Self {
                Self::$variant(cause)
            }
        })*

        impl Cause {
            #[cfg(test)]
            const TABLES: &[(&str, &[(&str, &str)])] = &[$(($heading, $table::CODES)),*];

            /// It is a contract with users.
            pub fn code(&self) -> &'static str {
                match self {
                    $(Self::$variant(cause) => cause.code(),)*
                }
            }
        }

        impl fmt::Display for Cause {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                match self {
                    $(Self::$variant(cause) => cause.fmt(f),)*
                }
            }
        }
    };
}

tables! {
    Common(CommonCause) = "Any check",
    Volume(VolumeCause) = "Volumes and claims",
    Claim(ClaimCause) = "Claims that get no volume",
    Role(RoleCause) = "Roles of the drivers",
    Option(OptionCause) = "Mount options",
    Pod(PodCause) = "Pods and their errors",
    Client(ClientCause) = "Nodes and drivers",
    Discovery(DiscoveryCause) = "Finding the clients",
    MountTarget(MountTargetCause) = "Mount targets",
    Dns(DnsCause) = "DNS",
    Route(RouteCause) = "Routes",
    Acl(AclCause) = "Network ACLs",
    Group(GroupCause) = "Security groups",
    Policy(PolicyCause) = "Policies and export options",
    Path(PathCause) = "Paths",
}

/// A circumstance that qualifies a cause, and leaves its code as it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caveat {
    /// It holds only for this address family.
    OnlyOver(&'static str),
    /// It holds only if the node does, or does not, translate the address of the plugin's pod.
    OnlyIfTranslated(bool),
    /// It holds for nodes that the cluster may start.
    FutureNodes,
    /// It holds where a node's pods have their addresses.
    PodInterface,
    /// It holds for some mount targets, and it is not known which the client uses.
    OnlySomeTargets,
    ConfirmedByError,
    ConfirmedByClaim,
    MayUseKeys,
    MayUseNodesRole,
    FailsOtherwise,
    NoFaultFound,
    PluginAddressUnread,
    OptionalDirection,
    PassesWithNoresvport,
    MayUseAnotherShare,
    NameLagsBehind,
}

impl Caveat {
    pub fn qualify(self, message: String) -> String {
        let remark = match self {
            Self::OnlyOver(family) => {
                return format!(
                    "over {family}, which the client may pick since both ends have IPv4 and IPv6, {message}"
                );
            }
            Self::FutureNodes => return format!("for nodes that the cluster may start, {message}"),
            Self::OnlyIfTranslated(true) => {
                "; unless the node leaves the address of the plugin's pod as it is, which no aws-node pod shows"
            }
            Self::OnlyIfTranslated(false) => {
                "; unless the node translates the address of the plugin's pod, which no aws-node pod shows"
            }
            Self::PodInterface => {
                "; that is from an interface of the node's pods, and the driver's plugin mounts from there unless it is on the host's network"
            }
            Self::OnlySomeTargets => {
                "; that is so at some of its mount targets, and it is not known which the client uses"
            }
            Self::ConfirmedByError => "; the pod's error fits that",
            Self::ConfirmedByClaim => "; the claim's error fits that",
            Self::MayUseKeys => {
                "; unless its pod has access keys from a Secret, which mountlink does not read"
            }
            Self::MayUseNodesRole => {
                "; the mount helper then takes the node's role, which could not be checked"
            }
            Self::FailsOtherwise => "; but the claim's latest error is about something else",
            Self::NoFaultFound => {
                "; its class and its controller show no fault now, and after a repair the provisioner tries again within five minutes"
            }
            Self::PluginAddressUnread => {
                "; but the mount may come from the address of the plugin's pod, which could not be read"
            }
            Self::OptionalDirection => {
                "; the vendor asks for this direction too, though mounts may work without it"
            }
            Self::PassesWithNoresvport => {
                "; with the option noresvport they go to higher ports, which it lets through"
            }
            Self::MayUseAnotherShare => "; if the volume uses another, explain that one",
            Self::NameLagsBehind => ", and a further 90 seconds if it is mounted by name",
        };
        message + remark
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use crate::core::join;
    use crate::diagnosis::causes::Cause;

    #[test]
    fn no_two_causes_have_one_code() {
        let mut seen = BTreeSet::new();
        for (code, _) in Cause::TABLES.iter().flat_map(|(_, codes)| *codes) {
            assert!(seen.insert(code), "{code}");
        }
    }

    #[test]
    fn the_manual_lists_every_code() {
        let table = |(heading, codes): &(&str, &[(&str, &str)])| {
            let rows = codes
                .iter()
                .map(|(code, meaning)| format!("| `{code}` |{meaning} |\n"));
            format!(
                "\n## {heading}\n\n| Code | Meaning |\n|---|---|\n{}",
                join(rows, "")
            )
        };
        let file = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/reference/causes.md");
        let page = std::fs::read_to_string(file).unwrap();
        let introduction = page.split("\n## ").next().unwrap();
        let wanted = format!(
            "{introduction}{}",
            join(Cause::TABLES.iter().map(table), "")
        );
        if std::env::var_os("MOUNTLINK_BLESS").is_some() {
            std::fs::write(file, wanted).unwrap();
        } else {
            assert!(
                page == wanted,
                "docs/reference/causes.md is out of date: run this test with MOUNTLINK_BLESS=1"
            );
        }
    }
}
