//! How a client mounts: its options, and the connections that follow from them.

use std::fmt;
use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::str::FromStr;

use serde::Serialize;

use super::fixes::Fix;
use crate::core::catalog::kinds::{Kind, KindRow};
use crate::core::catalog::mounting::{Access, Software};
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::join;

/// Linux's default range.
pub const EPHEMERAL: RangeInclusive<u16> = 32768..=60999;
/// What the kernel's NFS client binds, unless it is given `noresvport`.
const PRIVILEGED: RangeInclusive<u16> = 665..=1023;
/// NFS 3 reaches its side services from either sort of port.
const PRIVILEGED_OR_EPHEMERAL: RangeInclusive<u16> = 665..=60999;
/// LNet takes the first free port from 1023 down, and the vendors reckon with these.
const LNET_SOURCES: RangeInclusive<u16> = 1018..=1023;
const NFS: Ports = Ports::tcp(2049, 2049);
/// Options that only the mount helper takes.
const HELPER_OPTIONS: [&str; 6] = [
    "tls",
    "iam",
    "accesspoint",
    "az",
    "mounttargetip",
    "crossaccount",
];
const ADDRESS_OPTIONS: [&str; 2] = ["mounttargetip", "addr"];
const VERSION_OPTIONS: [&str; 2] = ["nfsvers", "vers"];

/// Options as `mount -o` takes them. Those that do not bear on reaching the storage are kept, and ignored.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options(Vec<String>);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadOption {
    #[error("{0:?} is not one option: put commas between them, as in tls,iam")]
    NotOne(String),
    #[error("{option:?} needs {wanted} after its =")]
    BadValue {
        option: String,
        wanted: &'static str,
    },
}

impl FromStr for Options {
    type Err = BadOption;

    fn from_str(text: &str) -> Result<Self, BadOption> {
        let options = Self::unchecked(text);
        for option in &options.0 {
            if option.contains(char::is_whitespace) || option.starts_with(['-', '[']) {
                return Err(BadOption::NotOne(option.clone()));
            }
            let (key, value) = split(option);
            let is_one_of = |keys: &[&str]| keys.iter().any(|text| text.eq_ignore_ascii_case(key));
            let wanted = if is_one_of(&ADDRESS_OPTIONS) && value.parse::<IpAddr>().is_err() {
                "an IP address"
            } else if is_one_of(&VERSION_OPTIONS)
                && !value.starts_with(|c: char| c.is_ascii_digit())
            {
                "a version such as 3 or 4.1"
            } else if is_one_of(&["az", "accesspoint"]) && value.is_empty() {
                "a name or an id"
            } else {
                continue;
            };
            let option = option.clone();
            return Err(BadOption::BadValue { option, wanted });
        }
        Ok(options)
    }
}

fn split(option: &str) -> (&str, &str) {
    option.split_once('=').unwrap_or((option, ""))
}

impl Options {
    fn unchecked(text: &str) -> Self {
        let options = text
            .split(',')
            .map(str::trim)
            .filter(|option| !option.is_empty());
        Self(options.map(str::to_owned).collect())
    }

    /// The value of the last option that has one of these names.
    pub fn value(&self, keys: &[&str]) -> Option<&str> {
        let mut pairs = self.0.iter().map(|option| split(option));
        let last = pairs.rfind(|(key, _)| keys.iter().any(|text| text.eq_ignore_ascii_case(key)));
        last.map(|(_, value)| value)
    }

    pub fn has(&self, key: &str) -> bool {
        self.value(&[key]).is_some()
    }
}

/// Whether AWS's mount helper takes part, for the kinds that may be mounted with it or without.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MountMethod {
    /// The options say.
    #[default]
    Unsaid,
    /// The source is `HOST:/PATH` with an address or a DNS name, as no driver that uses the helper writes it.
    /// Unless options say otherwise, the kernel mounts alone.
    PlainSource,
    Helper,
    Kernel,
}

/// What a person or a PersistentVolume has said about the mount, in options or in the name of the storage.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Volume {
    /// If there are any, they are all that the mount has.
    pub options: Option<Options>,
    /// The options that its driver adds. They are no part of a fix.
    pub implied: Vec<String>,
    /// An access point, a volume, an export or an OCI file system.
    pub share: Option<String>,
    /// A storage virtual machine.
    pub server: Option<String>,
    pub path: Option<String>,
    /// A zone's name or id.
    pub zone: Option<String>,
    pub address: Option<IpAddr>,
    pub method: MountMethod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Storage,
    Nodes,
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Storage => "the storage",
            Self::Nodes => "the nodes",
        })
    }
}

/// Connections that one side opens to the other.
#[derive(Clone, Debug)]
pub struct Flow {
    pub opener: Side,
    pub ports: Ports,
    pub source_ports: RangeInclusive<u16>,
    /// Whether a mount is known to fail without it.
    pub is_required: bool,
    /// Whether it is only a rule that the vendor asks of groups, and nothing listens on its ports.
    pub is_only_for_groups: bool,
}

/// A volume's options, completed by those of its kind.
pub struct Mount {
    row: &'static KindRow,
    options: Options,
    implied: Vec<String>,
    method: MountMethod,
    /// Whether the options are a person's, and so complete.
    pub is_given: bool,
    /// Whether it is taken for the kernel's own mount only by the form of its source, and may well have `noresvport`.
    pub is_guess: bool,
    pub share: Option<String>,
    pub server: Option<String>,
    pub path: Option<String>,
    pub zone: Option<String>,
    pub address: Option<IpAddr>,
}

impl Mount {
    pub fn of(kind: Kind, volume: &Volume) -> Self {
        let row = kind.row();
        let is_guess = matches!(
            volume.method,
            MountMethod::PlainSource | MountMethod::Kernel
        ) && volume.options.is_none()
            && row.mounting.software == Software::Helper
            && row.mounting.fixed_options.is_empty();
        let defaults = || {
            Options::unchecked(if is_guess {
                "nfsvers=4.1"
            } else if volume.method == MountMethod::Helper {
                ""
            } else {
                row.mounting.default_options
            })
        };
        let mut options = volume.options.clone().unwrap_or_else(defaults);
        let fixed = Options::unchecked(row.mounting.fixed_options).0;
        for option in fixed.into_iter().chain(volume.implied.iter().cloned()) {
            if !options.has(&option) {
                options.0.push(option);
            }
        }
        let text = |key| options.value(&[key]).map(str::to_owned);
        let address = options.value(&ADDRESS_OPTIONS);
        Self {
            row,
            is_given: volume.options.is_some(),
            is_guess,
            implied: volume.implied.clone(),
            method: volume.method,
            share: text("accesspoint").or(volume.share.clone()),
            server: volume.server.clone(),
            path: volume.path.clone(),
            zone: text("az").or(volume.zone.clone()),
            address: address
                .and_then(|text| text.parse().ok())
                .or(volume.address),
            options,
        }
    }

    pub fn has(&self, option: &str) -> bool {
        self.options.has(option)
    }

    pub fn uses_helper(&self) -> bool {
        self.row.mounting.software == Software::Helper
            && (self.method == MountMethod::Helper
                || HELPER_OPTIONS.iter().any(|option| self.has(option)))
    }

    /// The version of NFS that the options ask for, unless it is served. A bare 4 stands for any 4.x.
    pub fn unserved_version(&self) -> Option<&str> {
        let served = self.row.mounting.nfs_versions;
        let asked = self
            .options
            .value(&VERSION_OPTIONS)
            .filter(|_| !served.is_empty())?;
        (!served.iter().any(|version| version.starts_with(asked))).then_some(asked)
    }

    fn uses_nfs_4(&self) -> bool {
        let advised = self.row.mounting.nfs_versions.first().copied();
        self.options
            .value(&VERSION_OPTIONS)
            .or(advised)
            .is_some_and(|version| version.starts_with('4'))
    }

    /// An option that this mount's client does not know, and refuses.
    pub fn foreign_option(&self) -> Option<&'static str> {
        let mounting = self.row.mounting;
        let is_known = |option| {
            self.method != MountMethod::Kernel
                && (mounting.software == Software::Helper
                    || option == "tls" && mounting.tls_ports.is_some())
        };
        HELPER_OPTIONS
            .into_iter()
            .find(|option| self.has(option) && !is_known(*option))
    }

    /// An option that sends NFS to another port, or over another protocol than TCP.
    pub fn diverting_option(&self) -> Option<&String> {
        self.options.0.iter().find(|option| match split(option) {
            ("port", port) => !["0", "2049"].contains(&port),
            ("proto", protocol) => !protocol.starts_with("tcp"),
            (name, _) => ["udp", "rdma"].contains(&name),
        })
    }

    /// How the client authenticates to NFS, as the option `sec` names it.
    pub fn flavour(&self) -> &str {
        self.options.value(&["sec"]).unwrap_or("sys")
    }

    /// Whether NFS comes from a port below 1024. With TLS it is a proxy that connects.
    pub fn has_privileged_port(&self) -> bool {
        !(self.uses_helper() || self.has("noresvport") || self.has("tls"))
    }

    /// The same options with one more, in place of any of its name; or what the volume needs to get that option.
    pub fn adding(&self, option: &str) -> Fix {
        if option == "tls" && self.method == MountMethod::Helper {
            return Fix::Attribute("encryptInTransit", "true");
        }
        if self.method == MountMethod::Kernel && HELPER_OPTIONS.contains(&split(option).0) {
            return Fix::Driver(option.to_owned());
        }
        let mut options = self.own_options();
        let is_version = |key: &str| VERSION_OPTIONS.contains(&key);
        let new = split(option).0;
        options.retain(|old| split(old).0 != new && !(is_version(split(old).0) && is_version(new)));
        options.push(option.to_owned());
        Fix::MountOptions(options)
    }

    /// The same options without one.
    pub fn dropping(&self, option: &str) -> Fix {
        if option == "crossaccount" && self.implied.iter().any(|text| text == option) {
            return Fix::Attribute("crossaccount", "false");
        }
        let mut options = self.own_options();
        options.retain(|old| split(old).0 != option);
        Fix::MountOptions(options)
    }

    fn own_options(&self) -> Vec<String> {
        let all = self.options.0.iter();
        all.filter(|option| !self.implied.contains(option))
            .cloned()
            .collect()
    }

    pub fn flows(&self) -> Vec<Flow> {
        let (row, mounting) = (self.row, self.row.mounting);
        let ports = match mounting.tls_ports {
            Some(ports) if self.has("tls") => ports,
            _ if self.uses_nfs_4() => row.least_ports.unwrap_or(row.ports),
            _ => row.ports,
        };
        let from_nodes = ports.iter().enumerate().map(|(position, &ports)| Flow {
            opener: Side::Nodes,
            ports,
            source_ports: self.source_ports(ports),
            is_required: true,
            is_only_for_groups: mounting.software == Software::Lnet && position > 0,
        });
        let mut flows: Vec<Flow> = from_nodes.collect();
        // The side services of NFS 3 follow the protocol of the mount, if that is given.
        let side_protocol = self
            .options
            .value(&["mountproto"])
            .or(self.options.value(&["proto"]));
        if side_protocol.map_or(self.has("tcp"), |protocol| protocol.starts_with("tcp")) {
            flows.retain(|flow| flow.ports.protocol == Protocol::Tcp);
        }
        if row.calls_back {
            let back = flows.iter().map(|flow| Flow {
                opener: Side::Storage,
                is_required: mounting.needs_calls_back,
                ..flow.clone()
            });
            flows.extend(back.collect::<Vec<_>>());
        }
        flows
    }

    fn source_ports(&self, ports: Ports) -> RangeInclusive<u16> {
        match self.row.mounting.software {
            Software::Lnet => LNET_SOURCES,
            Software::Smb => EPHEMERAL,
            Software::Helper | Software::KernelNfs if !self.has_privileged_port() => EPHEMERAL,
            Software::Helper | Software::KernelNfs if ports == NFS => PRIVILEGED,
            Software::Helper | Software::KernelNfs => PRIVILEGED_OR_EPHEMERAL,
        }
    }

    pub fn assumed(&self) -> Vec<String> {
        if self.is_given || self.options.0.is_empty() {
            return Vec::new();
        }
        vec![format!(
            "the mount has {}, {}; give a volume's own with --mount-options",
            if self.is_guess {
                "no mount helper, as its source suggests, and only the option"
            } else {
                "the CSI driver's default options"
            },
            join(&self.options.0, ",")
        )]
    }

    pub fn not_checked(&self, sees_the_driver: bool, sees_the_path: bool) -> Vec<String> {
        let mounting = self.row.mounting;
        let on_the_node = if sees_the_driver {
            &["the node's kernel client, unless an event tells of it"]
        } else {
            mounting.only_in_kubernetes
        };
        let mut all = Vec::from_iter(
            on_the_node
                .iter()
                .chain(mounting.not_checked)
                .map(ToString::to_string),
        );
        if mounting.access == Access::Policy && self.has("iam") {
            all.push("the policies of the role that mounts".to_owned());
        }
        let path = self.path.as_ref().filter(|path| match mounting.software {
            // The first part is the file system's name.
            Software::Lnet => path.trim_matches('/').contains('/'),
            Software::Helper | Software::KernelNfs | Software::Smb => {
                *path != "/" && !sees_the_path
            }
        });
        all.extend(path.map(|path| format!("whether the directory {path} exists")));
        all
    }
}
