//! How to get the same groups without mountlink.

use super::hcl::{Block, Value};
use crate::core::catalog::kinds::NativeFix;
use crate::core::join;
use crate::core::model::ids::Groups;

/// What would give a resource its groups at creation. `wanted` are the ones that mountlink
/// attaches, and `all` are those with the ones that it should keep.
pub fn native_fix(fix: NativeFix, wanted: &Groups, all: &Groups, node_group: &str) -> String {
    match fix {
        NativeFix::JsonParameter(introduction, name) => {
            format!("{introduction}:\n  {name}: '{}'", serde_json::json!(wanted))
        }
        NativeFix::ListParameter(name) => format!(
            "Give the StorageClass this parameter:\n  {name}: {}",
            join(all, ",")
        ),
        NativeFix::MountTargetArgument => format!(
            "Where Terraform makes the mount targets, list the groups:\n  security_groups = {}",
            list(all)
        ),
        NativeFix::CreationArgument => format!(
            "Create the next one with these groups; changing the argument on this one would replace it:\n  security_group_ids = {}",
            list(all)
        ),
        NativeFix::LaunchTemplate => format!(
            "A new node runs without these groups until its event is handled. A node group made with this launch template has no such gap:\n{}",
            launch_template(node_group, all).trim_end()
        ),
    }
}

/// A launch template with all of a node's groups: once a template names any, EKS adds none of its own.
fn launch_template(node_group: &str, groups: &Groups) -> String {
    let ids: Value = groups.iter().map(|id| &**id).collect();
    let template = Block::new("resource", &["aws_launch_template", "nodes"])
        .set("name_prefix", format!("{node_group}-").as_str());
    template.set("vpc_security_group_ids", ids).to_string()
}

/// Ids as an HCL list.
fn list(groups: &Groups) -> String {
    groups
        .iter()
        .map(|id| &**id)
        .collect::<Value>()
        .expression(0)
        .to_string()
}
