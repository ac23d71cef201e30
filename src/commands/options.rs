//! What a command is asked. clap fills these in from the flags, and shows their comments as help.

use std::path::PathBuf;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::{NetworkId, is_id};
use crate::diagnosis::finding::extend_uniquely;
use crate::diagnosis::mount::Options;
use crate::sandbox::world::World;

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Common {
    /// The configuration, in YAML or JSON [default: MOUNTLINK_CONFIG_FILE, then MOUNTLINK_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Text for people, one line of JSON for each result, or for `audit` CSV, HTML or Markdown
    #[arg(long, global = true, default_value = "text", value_name = "FORMAT")]
    pub output: Format,
    /// The cloud to work on when no ID names one [default: aws]
    #[arg(long, global = true)]
    pub cloud: Option<Cloud>,
    /// The AWS or OCI region
    #[arg(long, global = true)]
    pub region: Option<String>,
    /// The profile in the AWS or OCI configuration file
    #[arg(long, global = true)]
    pub profile: Option<String>,
    /// All the AWS profiles that are read as one network, where there are several. `profile` is the first.
    #[arg(skip)]
    pub joined: Vec<String>,
    /// The OCI compartment to sweep [default: MOUNTLINK_OCI_COMPARTMENT]
    #[arg(long, global = true, value_name = "OCID")]
    pub compartment: Option<String>,
    /// The Google Cloud project to sweep [default: MOUNTLINK_GCP_PROJECT]
    #[arg(long, global = true)]
    pub project: Option<String>,
    /// Run on the sandbox with this world file, or with a scenario folder's world and configuration
    #[arg(long, global = true, value_name = "FILE")]
    pub world: Option<PathBuf>,
    /// Show each call, its request id, retries and decisions on standard error, as MOUNTLINK_LOG=debug does
    #[arg(long, short, global = true)]
    pub verbose: bool,
}

/// The accounts to read.
#[derive(Args, Default)]
pub struct Profiles {
    /// Read the accounts of these AWS profiles as one network; for `audit`, also OCI tenancies, one by one
    #[arg(long, value_name = "P,Q", value_delimiter = ',', value_parser = trimmed, conflicts_with = "profile")]
    pub profiles: Vec<String>,
}

impl Profiles {
    /// The common flags for reading these. With no profile named, all of a world's accounts are read.
    pub fn joined(&self, common: &Common, world: Option<&World>) -> Common {
        let mut all = Vec::new();
        extend_uniquely(&mut all, self.profiles.iter().cloned());
        if all.is_empty() && common.profile.is_none() {
            all.extend(
                world
                    .into_iter()
                    .flat_map(World::profiles)
                    .map(str::to_owned),
            );
        }
        Common {
            profile: all.first().or(common.profile.as_ref()).cloned(),
            joined: if all.len() > 1 { all } else { Vec::new() },
            ..common.clone()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
    Csv,
    Html,
    Markdown,
}

#[derive(Args)]
pub struct Targets {
    /// What to work on; with no ID and no event, everything in the region or compartment
    #[arg(value_name = "ID")]
    pub ids: Vec<String>,
    /// Work on what the events in this file name; `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub event: Vec<PathBuf>,
}

/// Who mounts, and how.
#[derive(Args, Default)]
pub struct ClientOptions {
    /// Check this cluster's nodes; PROFILE/NAME says whose it is [default: the owners', or with no owner those of every cluster in the storage's network]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub cluster: Option<String>,
    /// Check only this instance, Fargate profile, OKE node pool, address or range; for a pod, a claim or a volume, this Kubernetes node
    #[arg(long, value_name = "ID", value_parser = NonEmptyStringValueParser::new())]
    pub node: Option<String>,
    /// All the options of the mount, as in `mount -o` [default: those of the CSI driver]
    #[arg(long, value_name = "LIST")]
    pub mount_options: Option<Options>,
}

/// Where the pod, the claim or the volume is.
#[derive(Args, Default)]
#[command(next_help_heading = "Kubernetes options")]
pub struct Kubernetes {
    /// The namespace of the IDs; with no ID, take all that is stuck on shared storage there [default: the context's]
    #[arg(long, short, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub namespace: Option<String>,
    /// Take every pod and claim in the cluster that is stuck on shared storage
    #[arg(long, short = 'A', conflicts_with = "namespace")]
    pub all_namespaces: bool,
    /// The context in the kubeconfig [default: the current one]
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub context: Option<String>,
    /// The kubeconfig [default: KUBECONFIG, then ~/.kube/config]
    #[arg(long, value_name = "FILE")]
    pub kubeconfig: Option<PathBuf>,
}

impl Kubernetes {
    /// Whether they say by themselves what to work on.
    pub fn name_a_place(&self) -> bool {
        self.all_namespaces || self.namespace.is_some()
    }

    pub fn is_given(&self) -> bool {
        self.name_a_place() || self.context.is_some() || self.kubeconfig.is_some()
    }
}

/// What an audit covers.
#[derive(Args)]
pub struct AuditScope {
    /// Only the storage that this cluster owns, holds a group on, or may reach
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub cluster: Option<String>,
    /// Each of these regions
    #[arg(long, value_name = "A,B", value_delimiter = ',', value_parser = trimmed, conflicts_with = "region")]
    pub regions: Vec<String>,
    #[command(flatten)]
    pub profiles: Profiles,
    /// Report only what this plan makes worse; it is the output of `tofu show -json PLAN_FILE`, and `-` is standard input
    #[arg(long, value_name = "FILE")]
    pub terraform_plan: Option<PathBuf>,
}

/// The deployment for `doctor` to check.
#[derive(Args)]
pub struct DoctorOptions {
    /// Check each hop of the deployment that has this Name, or on OCI this function's OCID
    #[arg(long, value_name = "NAME", value_parser = deployment_name)]
    pub deployment: Option<String>,
    /// Also send it a real event, by setting and removing the tag mountlink:probe on this storage
    #[arg(long, value_name = "ID", requires = "deployment")]
    pub probe: Option<String>,
    /// How long to wait for the probe's answer
    #[arg(
        long,
        value_name = "SECONDS",
        default_value = "300",
        requires = "probe"
    )]
    pub wait: u16,
}

fn deployment_name(text: &str) -> Result<String, &'static str> {
    let name = Some(text.trim().to_owned()).filter(|name| is_id(name));
    name.ok_or("it is neither the name of a Lambda function nor an OCID")
}

/// The group to suggest.
#[derive(Args)]
pub struct SuggestOptions {
    /// The cluster whose nodes it should admit
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub cluster: String,
    /// The kind of storage [default: efs, or on OCI oci_mount_target]
    #[arg(long, value_parser = storage_kind())]
    pub kind: Option<Kind>,
    /// The storage's VPC or VCN [default: the nodes']
    #[arg(long, value_name = "ID", value_parser = network_id)]
    pub network: Option<NetworkId>,
    /// All the options of the mounts, where they change the ports [default: those of the CSI driver]
    #[arg(long, value_name = "LIST")]
    pub mount_options: Option<Options>,
    /// For Terraform or OpenTofu, or commands for the cloud's own command line
    #[arg(long, default_value = "hcl")]
    pub format: Syntax,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Syntax {
    Hcl,
    Shell,
}

fn storage_kind() -> impl TypedValueParser<Value = Kind> {
    PossibleValuesParser::new(Kind::all_storage().map(|kind| kind.to_string()))
        .try_map(|name| serde_json::from_value(name.into()))
}

fn network_id(text: &str) -> Result<NetworkId, &'static str> {
    let is_network = is_id(text) && (text.starts_with("vpc-") || text.starts_with("ocid1.vcn."));
    is_network
        .then(|| text.into())
        .ok_or("it is not the id of a VPC or a VCN")
}

/// An item of a list, which people also type with a space after each comma.
fn trimmed(text: &str) -> Result<String, &'static str> {
    let item = Some(text.trim().to_owned());
    item.filter(|text| !text.is_empty())
        .ok_or("an item is empty")
}
