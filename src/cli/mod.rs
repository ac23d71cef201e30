//! The command line. Results go to standard output; questions, progress and errors to standard error.

mod args;
mod audit;
mod doctor;
mod explain;
mod fill_state;
mod import;
mod output;
mod render;
mod replay;
mod serve;
mod snapshot;
mod work;

use std::process::ExitCode;

use clap::FromArgMatches;
use tracing::level_filters::LevelFilter;

use self::args::{Cli, Command};
use self::output::Output;
use crate::commands::options::{Format, Targets};
use crate::commands::suggest;
use crate::core::config::Config;
use crate::core::model::error::CloudError;
use crate::core::model::problem::Problem;
use crate::core::request::{Intent, Scope};
use crate::support::{runtime, trace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Fine,
    /// `--check` found something to change, a finding or a doubt.
    CheckFailed,
    /// Something is waiting, refused or failed.
    Trouble,
    /// A signal ended the work early.
    Interrupted,
}

/// Bad usage or input is an error, unless its cause is a `Problem` or a `CloudError`.
type Result<T = Exit> = anyhow::Result<T>;

pub fn main() -> ExitCode {
    let cli =
        Cli::from_arg_matches(&args::command().get_matches()).unwrap_or_else(|error| error.exit());
    let output = Output::new(cli.common.output);
    let running = || {
        let least = if cli.common.verbose {
            LevelFilter::DEBUG
        } else {
            LevelFilter::OFF
        };
        trace::start(trace::Style::Text, least)?;
        let runtime = runtime()?;
        let result = match cli.command {
            Command::Sandbox { .. } => runtime.block_on(run(cli, &output)),
            _ => runtime.block_on(output.while_working(run(cli, &output))),
        };
        // Dropping it would wait for the look-up of a name that was given up.
        runtime.shutdown_background();
        output.finish(result?)
    };
    ExitCode::from(match running() {
        Ok(Exit::Fine) => 0,
        Ok(Exit::Trouble) => 1,
        Ok(Exit::CheckFailed) => 3,
        Ok(Exit::Interrupted) => 130,
        Err(error) => {
            output.note(&format!(
                "error: {}",
                output::plain_lines(&format!("{error:#}"))
            ));
            if error.is::<Problem>() || error.is::<CloudError>() {
                1
            } else {
                2
            }
        }
    })
}

async fn run(Cli { common, command }: Cli, output: &Output) -> Result {
    let only_for_audit = match common.output {
        Format::Text | Format::Json => None,
        Format::Csv => Some("CSV"),
        Format::Html => Some("HTML"),
        Format::Markdown => Some("Markdown"),
    };
    if let Some(format) = only_for_audit
        && !matches!(command, Command::Audit { .. })
    {
        anyhow::bail!("only `audit` prints {format}: pass --output text or --output json");
    }
    match command {
        Command::Audit { scope, check } => audit::run(&common, output, &scope, check).await,
        Command::Replay { paths, bless } => replay::run(&common, output, &paths, bless).await,
        Command::Plan {
            targets,
            verify,
            check,
        } => work::plan(&common, output, &targets, verify, check).await,
        Command::Apply {
            targets,
            yes,
            resume,
        } => {
            work::apply(
                &common,
                output,
                &targets,
                if resume {
                    Intent::Resume
                } else {
                    Intent::Attach
                },
                yes,
            )
            .await
        }
        Command::Release {
            ids,
            cluster,
            group,
            yes,
        } => {
            let intent = Intent::Release(Scope { cluster, group });
            work::apply(
                &common,
                output,
                &Targets {
                    ids,
                    event: Vec::new(),
                },
                intent,
                yes,
            )
            .await
        }
        Command::Explain(question) => explain::run(&common, output, &question).await,
        Command::Snapshot {
            ids,
            redact,
            profiles,
            kubernetes,
        } => snapshot::run(&common, output, &ids, &profiles, &kubernetes, redact).await,
        Command::Import { ids, cluster } => {
            import::run(&common, output, &ids, cluster.as_deref()).await
        }
        Command::Suggest { wanted } => {
            let suggested = suggest::run(&common, &wanted).await?;
            output.result(&suggested, || suggested.text.trim_end().to_owned());
            Ok(Exit::Fine)
        }
        Command::FillState { plan } => fill_state::run(&common, output, &plan).await,
        Command::Doctor(options) => doctor::run(&common, output, &options).await,
        Command::Sandbox { port } => serve::run(&common, output, port).await,
        Command::Schema => {
            output.text(&serde_json::to_string_pretty(&schemars::schema_for!(
                Config
            ))?);
            Ok(Exit::Fine)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut args::command(), "mountlink", &mut script);
            output.text(String::from_utf8(script)?.trim_end());
            Ok(Exit::Fine)
        }
    }
}
