//! Writes out the fixes to the role of a driver's pod.

use serde_json::json;

use super::fixes::{command, command_in_account};
use super::hcl::{Block, Value, comment};
use super::rules::label;
use crate::core::model::resources::Storage;
use crate::core::short_hash;
use crate::diagnosis::fixes::IdentityFix;

/// For a claim, the storage's id is the name of the class.
pub fn write(storage: &Storage, fix: &IdentityFix) -> String {
    match fix {
        IdentityFix::Permissions { role, statements } => {
            let document = json!({"Version": "2012-10-17", "Statement": statements});
            // One role may need several, and an inline policy replaces its namesake.
            let name = label(&[
                "storage",
                &storage.id,
                &short_hash(&format!("{role}{document}"), 2),
            ]);
            Block::new("resource", &["aws_iam_role_policy", &name])
                .set("name", name.as_str())
                .set("role", role.as_str())
                .set("policy", Value::Json(document))
                .to_string()
        }
        IdentityFix::Trust { role, document } => {
            let words = [
                "aws",
                "iam",
                "update-assume-role-policy",
                "--role-name",
                role,
                "--policy-document",
                &document.to_string(),
            ];
            comment("The present trust policy, with a last statement for this service account:")
                + &command_in_account(storage, &words)
        }
        IdentityFix::Association {
            cluster,
            namespace,
            account,
        } => {
            let block = Block::new(
                "resource",
                &[
                    "aws_eks_pod_identity_association",
                    &label(&["driver", account]),
                ],
            )
            .set("cluster_name", cluster.as_deref().unwrap_or("CLUSTER"))
            .set("namespace", namespace.as_str())
            .set("service_account", account.as_str())
            .set("role_arn", "arn:aws:iam::111122223333:role/ROLE");
            comment(
                "Name a role that has the driver's policy and trusts pods.eks.amazonaws.com, and then replace the driver's pods. The cluster needs the add-on eks-pod-identity-agent.",
            ) + &block.to_string()
        }
        IdentityFix::Restart {
            namespace,
            account,
            carries_mounts,
        } => {
            let selector = format!("spec.serviceAccountName={account}");
            let warning = if *carries_mounts {
                " To replace a node plugin can interrupt its node's mounts."
            } else {
                ""
            };
            comment(&format!("A pod gets its role when it is made.{warning}"))
                + &command(&[
                    "kubectl",
                    "delete",
                    "pods",
                    "-n",
                    namespace,
                    "--field-selector",
                    &selector,
                ])
        }
    }
}
