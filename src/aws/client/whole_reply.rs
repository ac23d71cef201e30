//! Refuses a reply that was cut off.
//!
//! The SDKs take an empty body for an empty object, and EC2's XML for whole wherever it ends. A
//! list of groups that was read so, and written back, would lose the groups after the cut.

use aws_sdk_ec2::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_ec2::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_smithy_runtime_api::client::orchestrator::Metadata;

/// How the calls begin whose status says all that mountlink needs. Any other reply has to be whole.
const WRITES: [&str; 8] = [
    "Change", "Create", "Delete", "Modify", "Send", "Tag", "Untag", "Update",
];

#[derive(Debug)]
pub struct WholeReply;

impl Intercept for WholeReply {
    fn name(&self) -> &'static str {
        "WholeReply"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        bag: &mut ConfigBag,
    ) -> Result<(), crate::support::Error> {
        let (response, operation) = (
            context.response(),
            bag.load::<Metadata>().map_or("", Metadata::name),
        );
        let is_write = WRITES.iter().any(|verb| operation.starts_with(verb));
        let body = response.body().bytes().unwrap_or_default().trim_ascii();
        // JSON that is cut off does not parse, so only its absence needs a check.
        let is_whole =
            body.starts_with(b"{") || body.ends_with(format!("</{operation}Response>").as_bytes());
        if response.status().is_success() && !is_write && !is_whole {
            return Err("the reply is cut off".into());
        }
        Ok(())
    }
}
