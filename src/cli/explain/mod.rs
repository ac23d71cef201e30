//! Prints the answers of `explain`, and gives its exit status.

mod holders;
mod overview;
mod text;

use super::output::{Output, plain};
use super::{Exit, Result, render};
use crate::commands::explain::question::{Explained, Question};
use crate::commands::explain::storage::Explanation;
use crate::commands::options::Common;
use crate::core::model::problem::{Reason, Status};
use crate::diagnosis::finding::Verdict;

pub async fn run(common: &Common, output: &Output, question: &Question) -> Result {
    let (mut exit, mut is_first) = (Exit::Fine, true);
    let mut show = |explained: Explained| match explained {
        Explained::Resource(explanation) => {
            if !std::mem::take(&mut is_first) {
                output.aside("");
            }
            output.result(explanation, || text::of(explanation, question.details));
            exit = exit.max(exit_for(explanation, question.check));
        }
        Explained::Setting(outcome) => {
            output.result(outcome, || render::outcome(outcome));
            if outcome.status >= Status::Refused {
                exit = Exit::Trouble;
            }
        }
        Explained::Overview(overview, all) => {
            is_first = false;
            output.text(&overview::text(overview));
            exit = all
                .iter()
                .map(|one| exit_for(one, question.check))
                .fold(exit, Exit::max);
        }
        Explained::FailedProfile(why) => output.note(&plain(format!("warning: {why}"))),
        Explained::Group(report) => output.result(report, || holders::text(report)),
    };
    question.ask(common, &mut show).await?;
    Ok(exit)
}

fn exit_for(explanation: &Explanation, check: bool) -> Exit {
    let (outcome, answer) = (&explanation.outcome, explanation.answer.as_ref());
    let is_not_found = outcome.resource.is_none() && outcome.reason == Some(Reason::Gone);
    if answer.is_some_and(|answer| answer.reachable == Verdict::No)
        || outcome.status >= Status::Refused
        || is_not_found
    {
        Exit::Trouble
    } else if check && answer.is_none_or(|answer| answer.reachable != Verdict::Yes) {
        Exit::CheckFailed
    } else {
        Exit::Fine
    }
}
