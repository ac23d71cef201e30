//! The ways in which a call goes wrong: an error, no reply, or a reply that is not whole.

use serde::{Deserialize, Serialize};

use super::Response;
use super::script::Failure;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Throttle,
    Deny,
    Error,
    NotInRegion,
    Hang,
    CloseBefore,
    CloseAfter,
    Cut,
    CutGroups,
    CutTags,
    Empty,
}

/// What the caller gets.
pub enum Delivery {
    Reply(Response),
    /// The connection stays open, and nothing comes.
    Silence,
    /// The connection is closed without a reply.
    Closed,
}

impl Fault {
    /// `serve` makes the call take effect, and `fail` writes an error as the call's cloud does.
    pub(super) fn deliver(
        self,
        serve: impl FnOnce() -> Response,
        fail: impl FnOnce(Failure) -> Response,
    ) -> Delivery {
        Delivery::Reply(match self {
            Self::Throttle => fail(Failure::Throttle),
            Self::Deny => fail(Failure::Deny),
            Self::Error => fail(Failure::Error),
            Self::NotInRegion => fail(Failure::NotInRegion),
            Self::Hang => return Delivery::Silence,
            Self::CloseBefore => return Delivery::Closed,
            Self::CloseAfter => {
                serve();
                return Delivery::Closed;
            }
            Self::Cut => cut(serve(), middle),
            Self::CutGroups => cut(serve(), |body| after_first_item(body, "<groupSet>")),
            Self::CutTags => cut(serve(), |body| after_first_item(body, "<tagSet>")),
            Self::Empty => cut(serve(), |_| 0),
        })
    }
}

fn cut(mut response: Response, length: impl FnOnce(&str) -> usize) -> Response {
    response.body.truncate(length(&response.body));
    response
}

fn middle(body: &str) -> usize {
    body.floor_char_boundary(body.len() / 2)
}

/// The end of the first item of the last such list in EC2's XML. The SDK takes what comes before it for a whole reply.
fn after_first_item(body: &str, list: &str) -> usize {
    const END: &str = "</item>";
    body.rfind(&format!("{list}<item>"))
        .and_then(|start| Some(start + body[start..].find(END)? + END.len()))
        .unwrap_or_else(|| middle(body))
}
