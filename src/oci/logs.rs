//! Searches a function's log.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Oci;
use super::client::{Api, Call};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::is_id;
use crate::engine::paging;
use crate::support::input::Fields;
use crate::support::log::Line;

const SEARCH: Call = Call {
    name: "SearchLogs",
    api: Api::LogSearch,
    path: "search",
    permission: "read log-groups and read log-content",
};

/// The lines of a log group that hold a word, oldest first.
pub async fn lines(
    oci: &Oci,
    compartment: &str,
    group: &str,
    word: &str,
    since: Timestamp,
) -> Result<Vec<Line>, CloudError> {
    if let Some(odd) = [compartment, group, word]
        .into_iter()
        .find(|text| !is_id(text))
    {
        return Err(
            Fault::Rejected.saying(format!("{odd:?} cannot be part of a search of the log"))
        );
    }
    let question = json!({
        "searchQuery": format!("search \"{compartment}/{group}\" | where data.message = '*{word}*'"),
        "timeStart": format!("{since:.3}"),
        "timeEnd": format!("{:.3}", oci.run.clock.now()),
    });
    let results = paging::all(async |page: Option<String>| {
        oci.search(&SEARCH, &question, page.as_deref()).await
    });
    let lines_of = |result: &Value| {
        let (time, text) = ("data.logContent.time", "data.logContent.data.message");
        let result = Fields(result);
        Line::all_in(
            result.text(text).unwrap_or_default(),
            result.time(&[time]).unwrap_or_default(),
        )
    };
    let mut lines = Vec::from_iter(results.await?.iter().flat_map(lines_of));
    lines.sort_by_key(|line| line.time);
    Ok(lines)
}
