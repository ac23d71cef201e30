//! The one place where an AWS error becomes a reason.

use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};

use crate::core::outcome::{Problem, Reason};
use crate::run::root_cause;

pub fn classify<E: ProvideErrorMetadata + std::error::Error + 'static>(
    action: &str,
    error: &SdkError<E>,
) -> Problem {
    let Some(status) = error
        .raw_response()
        .map(|response| response.status().as_u16())
    else {
        let cause = root_cause(error);
        return match error {
            SdkError::DispatchFailure(failure) if failure.is_io() || failure.is_timeout() => {
                Reason::CloudError
                    .because(format!("{action} did not reach AWS: {cause}"))
                    .transient()
            }
            _ => Reason::CloudError.because(format!(
                "{action} was not sent; check the credentials, region and endpoint: {cause}"
            )),
        };
    };
    match (error.code(), error.message()) {
        (Some(code), Some(message)) => {
            of_reply(action, status, code, &format!("{code}: {message}"))
        }
        (Some(code), None) => of_reply(action, status, code, code),
        (None, _) => of_reply(
            action,
            status,
            "",
            &format!("HTTP {status} with a reply that cannot be read"),
        ),
    }
}

fn of_reply(action: &str, status: u16, code: &str, detail: &str) -> Problem {
    let said = format!("{action} gave {detail}");
    match code {
        // EFS throttles with HTTP 400, so the code has to decide.
        "RequestLimitExceeded" | "TooManyRequestsException" => {
            Reason::Throttled.because(said).transient()
        }
        _ if code.contains("Throttl") || status == 429 => {
            Reason::Throttled.because(said).transient()
        }
        "AuthFailure"
        | "InvalidClientTokenId"
        | "UnrecognizedClientException"
        | "ExpiredToken"
        | "ExpiredTokenException" => {
            Reason::AccessDenied.because(format!("{said}; renew the credentials"))
        }
        _ if code.starts_with("AccessDenied")
            || code == "UnauthorizedOperation"
            || status == 403 =>
        {
            Reason::AccessDenied.because(format!("the role needs {action} ({detail})"))
        }
        // A new group may not have reached every part of EC2 yet.
        "SecurityGroupNotFound" | "InvalidGroup.NotFound" => {
            Reason::GroupNotFound.because(said).transient()
        }
        _ if code.contains("NotFound") => Reason::Gone.because(said),
        _ if code.contains("SecurityGroup") && code.ends_with("LimitExceeded") => {
            Reason::GroupLimit.because(format!(
                "{said}; set max_groups to the account's quota, or raise the quota"
            ))
        }
        "TagLimitExceeded" => Reason::TagLimit.because(said),
        "IncorrectMountTargetState" | "IncorrectFileSystemLifeCycleState" => {
            Reason::NotReady.because(said)
        }
        "ConflictException" | "ResourceInUseException" => Reason::Busy.because(said),
        _ if status >= 500 || status == 200 => Reason::CloudError.because(said).transient(),
        _ => Reason::CloudError.because(said),
    }
}
