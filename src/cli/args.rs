//! The commands and their flags.

use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, CommandFactory, Parser, Subcommand};

use crate::commands::explain::question::Question;
use crate::commands::options::{
    AuditScope, Common, DoctorOptions, Kubernetes, Profiles, SuggestOptions, Targets,
};
use crate::commands::reference;
use crate::core::join;
use crate::core::model::ids::GroupId;

const TASKS: [(&str, &[&str]); 5] = [
    (
        "Attach security groups",
        &["suggest", "plan", "apply", "release"],
    ),
    ("Find out what is wrong", &["explain", "audit", "doctor"]),
    ("Work with Terraform", &["import", "fill-state"]),
    ("Rehearse with no cloud", &["replay", "snapshot", "sandbox"]),
    ("Set up your tools", &["schema", "completions"]),
];

/// The command line, with a help that lists the commands by task. clap has headings only for options.
pub fn command() -> clap::Command {
    let (command, mut listed) = (Cli::command(), String::new());
    let (header, literal) = (
        command.get_styles().get_header(),
        command.get_styles().get_literal(),
    );
    for (task, names) in TASKS {
        listed += &format!("{header}{task}:{header:#}\n");
        for own in names
            .iter()
            .filter_map(|name| command.find_subcommand(name))
        {
            listed += &format!(
                "  {literal}{:<13}{literal:#}{}\n",
                own.get_name(),
                join(own.get_about(), "")
            );
        }
        listed.push('\n');
    }
    let options = format!("{header}Options:{header:#}\n{{options}}");
    command.help_template(format!(
        "{{about-with-newline}}\n{{usage-heading}} {{usage}}\n\n{listed}{options}{{after-help}}"
    ))
}

/// Attaches a Kubernetes cluster's security groups to its shared storage.
#[derive(Parser)]
#[command(
    version,
    after_help = "\
Examples:
  mountlink replay                  run a built-in example, with no cloud account
  mountlink suggest --cluster prod  print a storage group for a cluster that has none
  mountlink plan                    show what would change in this region
  mountlink explain fs-0a1b         say whether it will mount, and if not, why
  mountlink explain pod/web-0       the same for each volume of a pod
  mountlink explain -A              every stuck pod and claim in a cluster, by cause
  mountlink audit                   list all storage, who reaches it, and what is wrong

An ID is an id, an ARN or an OCID; CLUSTER/ADDON for an EKS add-on; or projects/P/locations/L/clusters/C. For storage it may also be a volume handle, a volume's name, a DNS name, a mount source or an address.

Exit status: 0 fine; 1 something is waiting, refused or failed; 2 bad usage or input; 3 `--check` found a change, a finding or a doubt, or `doctor` could not read a hop; 130 stopped by a signal."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run events through the functions' engine on the sandbox, never on a real cloud
    #[command(after_help = "\
Examples:
  mountlink replay                              the built-in example
  mountlink replay events/oke-module-5.0.2      a scenario, checked against its expected outcomes
  mountlink replay --world world.yaml event.json")]
    Replay {
        /// Scenario folders, a folder of them, or files of events; `-` is standard input
        #[arg(value_name = "SCENARIO_DIR|EVENT_FILE")]
        paths: Vec<PathBuf>,
        /// Rewrite each scenario's expected outcomes
        #[arg(long, requires = "paths")]
        bless: bool,
    },
    /// Show what would change
    #[command(after_help = "\
Examples:
  mountlink plan fs-0a1b
  mountlink plan --check --region eu-west-1
  mountlink plan --verify
  mountlink plan --compartment ocid1.compartment.oc1..aaaa")]
    Plan {
        #[command(flatten)]
        targets: Targets,
        /// Also check that the owners' nodes can mount, as a function with `verify` does
        #[arg(long)]
        verify: bool,
        /// Exit with 3 if anything would change, or an ID is not found
        #[arg(long)]
        check: bool,
    },
    /// Make the changes, after showing them and asking
    #[command(after_help = "\
Examples:
  mountlink apply fs-0a1b
  mountlink apply --resume fs-0a1b
  aws sqs receive-message --queue-url \"$DEAD_LETTERS\" | mountlink apply --yes --event -")]
    Apply {
        #[command(flatten)]
        targets: Targets,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
        /// Also attach what is released or contested
        #[arg(long)]
        resume: bool,
    },
    /// Say why storage will not mount and how to fix it, or what holds on to a group
    #[command(after_help = "\
Examples:
  mountlink explain -A
  mountlink explain pod/web-0 -n shop
  mountlink explain deploy/web pvc/data -n shop
  kubectl describe pod web-0 | mountlink explain --file -
  mountlink explain fs-0a1b
  mountlink explain fs-0a1b::fsap-0e1f --cluster prod --mount-options tls,iam
  mountlink explain 10.0.1.10:/data --node i-0a2b
  mountlink explain pod/web-0 --profiles apps,storage
  mountlink explain fs-0a1b --node 10.1.0.0/20
  mountlink explain sg-0c2d")]
    Explain(Question),
    /// Print a storage group for a cluster, with the least rules for its nodes
    #[command(after_help = "\
Examples:
  mountlink suggest --cluster prod > storage-group.tf
  mountlink suggest --cluster prod --format shell
  mountlink suggest --cluster oke --compartment ocid1.compartment.oc1..aaaa")]
    Suggest {
        #[command(flatten)]
        wanted: SuggestOptions,
    },
    /// List who reaches all storage and what is wrong, or check a Terraform plan
    #[command(after_help = "\
Examples:
  mountlink audit
  mountlink audit --regions eu-west-1,us-east-1 --profiles prod,staging --check
  mountlink audit --terraform-plan plan.json --check --output markdown
  mountlink audit --compartment ocid1.compartment.oc1..aaaa --output csv > storage.csv")]
    Audit {
        #[command(flatten)]
        scope: AuditScope,
        /// Exit with 3 unless all storage is fine, ignored, or accepted by its tag mountlink:accept
        #[arg(long)]
        check: bool,
    },
    /// Print a world file on which the other commands answer as on the account
    #[command(after_help = "\
Examples:
  mountlink snapshot > world.yaml
  mountlink snapshot pod/web-0 -n shop --redact > incident.yaml
  mountlink explain fs-0a1b --world world.yaml")]
    Snapshot {
        /// Storage, or Kubernetes's objects as for explain; with no ID, -n or -A, all storage in the region or compartment
        #[arg(value_name = "ID", conflicts_with = "all_namespaces")]
        ids: Vec<String>,
        /// Replace accounts, ids, names, tag values and public addresses, for a public bug report
        #[arg(long)]
        redact: bool,
        #[command(flatten)]
        profiles: Profiles,
        #[command(flatten)]
        kubernetes: Kubernetes,
    },
    /// Print the Terraform blocks that import storage without changing it
    #[command(after_help = "\
Examples:
  mountlink import fs-0a1b > storage.tf
  mountlink import --cluster prod > storage.tf
  mountlink import --compartment ocid1.compartment.oc1..aaaa > storage.tf")]
    Import {
        /// The storage; with no ID, all of it in the region or compartment
        #[arg(value_name = "ID")]
        ids: Vec<String>,
        /// Only storage that mountlink has recorded as this cluster's
        #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
        cluster: Option<String>,
    },
    /// Write FSx's configured groups into a state, so that an import is not replaced
    #[command(after_help = "\
The state comes on standard input and goes to standard output. It may be 256 MiB long, and the plan 1024 MiB.

Example:
  tofu plan -out plan.bin && tofu show -json plan.bin > plan.json
  tofu state pull | mountlink fill-state --plan plan.json > filled.tfstate && tofu state push filled.tfstate")]
    FillState {
        /// The plan that would replace the file systems, as `show -json` prints it
        #[arg(long, value_name = "PLAN.json")]
        plan: PathBuf,
    },
    /// Detach groups that mountlink attached, and keep them off
    #[command(group(ArgGroup::new("scope").required(true).multiple(true)), after_help = "\
Examples:
  mountlink release --cluster prod      before destroying a cluster whose storage stays
  mountlink release --group sg-0c2d     before destroying a group
  mountlink release fs-0a1b")]
    Release {
        /// Only on this storage or these nodes
        #[arg(value_name = "ID", group = "scope")]
        ids: Vec<String>,
        /// Only what was attached for this cluster
        #[arg(long, value_name = "NAME", group = "scope", value_parser = NonEmptyStringValueParser::new())]
        cluster: Option<String>,
        /// Only this group
        #[arg(long, value_name = "ID", group = "scope", value_parser = reference::group_id)]
        group: Option<GroupId>,
        /// Do not ask
        #[arg(long, short)]
        yes: bool,
    },
    /// Serve a world on loopback, and print the variables that point other tools at it
    #[command(after_help = "Example:\n  mountlink sandbox --world world.yaml --port 4599")]
    Sandbox {
        /// The port [default: any free one]
        #[arg(long)]
        port: Option<u16>,
    },
    /// Check the credentials, permissions and configuration, or a deployed function
    #[command(after_help = "\
Examples:
  mountlink doctor --profile prod --config mountlink.yaml
  mountlink doctor --deployment mountlink
  mountlink doctor --deployment mountlink --probe fs-0a1b")]
    Doctor(DoctorOptions),
    /// Print the JSON Schema of the configuration
    Schema,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(mountlink completions bash)")]
    Completions { shell: clap_complete::Shell },
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_help_lists_each_command_once_on_one_line() {
        let help = command().render_help().to_string();
        for own in Cli::command().get_subcommands() {
            let start = format!("  {} ", own.get_name());
            let lines = Vec::from_iter(help.lines().filter(|line| line.starts_with(&start)));
            assert!(
                matches!(lines[..], [line] if line.len() <= 100),
                "{start}: {lines:?}"
            );
        }
    }
}
