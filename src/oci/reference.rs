//! What an OCID refers to.

use super::wire::type_of;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::ids::ResourceRef;
use crate::engine::work::{Alias, Target};

/// `None` unless it is of something that mountlink works on.
pub fn parse(ocid: &str) -> Option<Target> {
    let r#type = type_of(ocid)?;
    match Service::storage_of(Cloud::Oci).find(|service| service.row().api == r#type) {
        Some(service) => Some(Target::Resource(ResourceRef::new(service, ocid))),
        None => matches!(r#type, "filesystem" | "export").then(|| {
            Target::Alias(Alias::Id {
                service: None,
                id: ocid.into(),
            })
        }),
    }
}
