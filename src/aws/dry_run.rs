//! EC2's dry runs of the two writes that have one. Each gives the call's name, and whether it would be allowed.

use aws_sdk_ec2::types::Tag;

use super::{Aws, ec2};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::Groups;

pub type Tried = (&'static str, Result<(), CloudError>);

pub async fn tag(aws: &Aws, interface: &str) -> Tried {
    let (action, tag) = (
        "ec2:CreateTags",
        Tag::builder().key("mountlink:result:doctor").value(""),
    );
    let request = ec2::client(aws)
        .create_tags()
        .dry_run(true)
        .resources(interface)
        .tags(tag.build());
    (action, judge(aws.write(action, request.send()).await))
}

pub async fn set_groups(aws: &Aws, interface: &str, groups: &Groups) -> Tried {
    let action = "ec2:ModifyNetworkInterfaceAttribute";
    let request = ec2::client(aws)
        .modify_network_interface_attribute()
        .dry_run(true)
        .network_interface_id(interface)
        .set_groups(Some(groups.iter().map(ToString::to_string).collect()));
    (action, judge(aws.write(action, request.send()).await))
}

/// EC2 answers a dry run with an error, even when it would have succeeded.
fn judge<T>(answer: Result<T, CloudError>) -> Result<(), CloudError> {
    match answer {
        Err(error) if error.fault == Fault::DryRunPassed => Ok(()),
        Err(error) => Err(error),
        Ok(_) => Err(Fault::Rejected.saying("the dry run did not say whether it is allowed")),
    }
}
