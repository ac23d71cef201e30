//! The one place where an OCI error is sorted into a fault. What is retried follows Oracle's table of API errors.

use serde_json::Value;

use super::Call;
use crate::core::model::error::{CloudError, Fault};
use crate::support::http::Reply;

pub fn classify(call: &Call, reply: &Reply) -> CloudError {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let (code, message) = (
        body["code"].as_str().unwrap_or_default(),
        body["message"].as_str().unwrap_or_default(),
    );
    let (status, request_id) = (
        reply.status.as_u16(),
        reply.header("opc-request-id").unwrap_or("none"),
    );
    let said = format!(
        "{} gave {status} {code}: {message} (opc-request-id {request_id})",
        call.name
    );
    match (status, code) {
        (401, _) => Fault::Denied.saying(format!(
            "{said}; check the key, the token's expiry and this machine's clock"
        )),
        (403, _) => Fault::Denied.saying(format!("{said}; the policy needs `{}`", call.permission)),
        // A missing permission has its own code. With any other, the host does not know the path.
        (404, _) if call.api.may_be_absent() && code != "NotAuthorizedOrNotFound" => {
            Fault::NotOffered.saying(said)
        }
        (404, _) | (400, "RelatedResourceNotAuthorizedOrNotFound") => Fault::DeniedOrNotFound
            .saying(format!(
                "{said}; either it does not exist, or the policy needs `{}`",
                call.permission
            )),
        (409, "ResourceLocked") => Fault::Locked.saying(format!("{said}; remove the lock")),
        (409, "IncorrectState" | "ExternalServerIncorrectState" | "LockConflict") | (412, _) => {
            Fault::Outdated.saying(said)
        }
        (429, _) => Fault::Throttled.saying(said),
        (500 | 502..=504, _) => Fault::Unanswered.saying(said),
        _ => Fault::Rejected.saying(said),
    }
}
