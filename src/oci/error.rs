//! The one place where an OCI error becomes a reason. What is retried follows Oracle's table of API errors.

use serde_json::Value;

use super::client::Call;
use crate::core::outcome::{Problem, Reason};
use crate::http::Reply;

pub fn classify(call: &Call, reply: &Reply) -> Problem {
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
        (401, _) => Reason::AccessDenied.because(format!(
            "{said}; check the key, the token's expiry and this machine's clock"
        )),
        (403, _) => {
            Reason::AccessDenied.because(format!("{said}; the policy needs `{}`", call.permission))
        }
        // OCI does not tell "gone" from "not permitted", and the second must not pass for success.
        (404, _) | (400, "RelatedResourceNotAuthorizedOrNotFound") => {
            Reason::AccessDenied.because(format!(
                "{said}; either it does not exist, or the policy needs `{}`",
                call.permission
            ))
        }
        (409, "ResourceLocked") => Reason::Locked.because(format!("{said}; remove the lock")),
        (409, "IncorrectState" | "ExternalServerIncorrectState" | "LockConflict") | (412, _) => {
            Reason::Busy.because(said).transient()
        }
        (429, _) => Reason::Throttled.because(said).transient(),
        (500 | 502..=504, _) => Reason::CloudError.because(said).transient(),
        _ => Reason::CloudError.because(said),
    }
}
