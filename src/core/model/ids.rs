//! Ids, each with a type of its own so that one cannot be passed for another.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::core::catalog::services::Service;

pub type Tags = BTreeMap<String, String>;
pub type Groups = BTreeSet<GroupId>;
/// A group on an endpoint.
pub type Attachment = (EndpointId, GroupId);

/// How many characters from the end of an OCID stand for it.
const SHORT_ID: usize = 12;

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub struct $name(Arc<str>);

        impl std::ops::Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(id: &str) -> Self {
                Self(id.into())
            }
        }

        impl From<String> for $name {
            fn from(id: String) -> Self {
                Self(id.into())
            }
        }

        impl From<$name> for String {
            fn from(id: $name) -> Self {
                id.0.to_string()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    )*};
}

ids! {
    /// An AWS security group or an OCI network security group.
    GroupId,
    /// What an outcome is about: storage, a node, `CLUSTER/ADDON`, or the full name of a GKE cluster.
    ResourceId,
    /// What holds one list of groups: a mount target or an interface.
    EndpointId,
    /// A VPC or a VCN.
    NetworkId,
    SubnetId,
    /// On OCI, a list of rules that applies to a whole subnet.
    SecurityListId,
    /// An instance, or a pod's own interface.
    NodeId,
    /// A node pool or a Fargate profile.
    PoolId,
    RouteTableId,
    /// A VPC peering connection, or OCI's local peering gateway.
    PeeringId,
    PrefixListId,
    AclId,
    TransitGatewayId,
    /// A VPC's attachment to a transit gateway.
    AttachmentId,
    /// What a route leads to: a gateway, a peering, an attachment or an interface.
    TargetId,
    /// An access point, a volume or an export.
    ShareId,
    /// A storage virtual machine, or a private IP of an OCI mount target.
    ServerId,
    /// An AWS account, an OCI tenancy or a Google Cloud project.
    AccountId,
    RegionName,
    /// A profile in the AWS configuration file.
    ProfileName,
    /// An update that a cloud carries out in the background.
    JobId,
    /// A cluster in a record: its name, or on OKE `NAME/STATE_ID/END_OF_OCID`.
    ClusterLabel,
}

/// A resource, and the service to ask about it. Several AWS services mint ids of the same form.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ResourceRef {
    pub service: Service,
    pub id: ResourceId,
}

impl ResourceRef {
    pub fn new(service: Service, id: &str) -> Self {
        Self {
            service,
            id: id.into(),
        }
    }
}

/// The end of an OCID, which is its random part.
pub fn short_id(ocid: &str) -> &str {
    ocid.get(ocid.len().saturating_sub(SHORT_ID)..)
        .unwrap_or(ocid)
}

/// Whether text can go into a URL or a filter without acting as a path or a pattern.
pub fn is_id(text: &str) -> bool {
    text.len() <= 255
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_no_path_and_no_pattern() {
        assert!(is_id("fs-0a.b_c"));
        for text in ["", "-a", "a/b", "fs-*", &"a".repeat(256)] {
            assert!(!is_id(text), "{text}");
        }
    }
}
