//! Reads a volume as its driver would: what it mounts, with which options, and what it refuses.

use std::collections::BTreeMap;
use std::net::IpAddr;

use Unusable::{Foreign, Refused};

use super::objects::{Csi, Labels, Nfs, VolumeSpec};
use super::usage::{MountSource, Name};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::drivers::{CSI_DRIVERS, CsiDriver, Form};
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Service;
use crate::core::join;
use crate::diagnosis::causes::VolumeCause;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::mount::{BadOption, MountMethod, Options, Volume};

/// How the attributes start that Kubernetes itself adds, in lower case.
const KUBERNETES_OWN: [&str; 2] = ["storage.kubernetes.io/", "csi.storage.k8s.io/"];
const HELPER_ATTRIBUTES: [&str; 5] = [
    "encryptintransit",
    "mounttargetip",
    "mounttargetipmap",
    "crossaccount",
    "path",
];

#[derive(Debug)]
pub struct Reading {
    /// `None` where the kubelet mounts.
    pub driver: Option<&'static CsiDriver>,
    pub wanted: MountSource,
    /// The kinds that the driver takes this volume for.
    pub kinds: &'static [Kind],
    /// The address that the nodes of each zone mount, if the volume has such a map.
    pub by_zone: BTreeMap<String, IpAddr>,
    pub doubts: Vec<Finding>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Unusable {
    /// It is no storage that mountlink knows.
    Foreign(VolumeCause),
    /// Its own driver would refuse it.
    Refused(VolumeCause),
}

/// `options` take the place of its own.
pub fn read(spec: &VolumeSpec, options: Option<&Options>) -> Result<Reading, Unusable> {
    let options = options
        .cloned()
        .map_or_else(|| join(&spec.mount_options, ",").parse(), Ok);
    let options = options.map_err(|error: BadOption| {
        Refused(VolumeCause::BadOptions {
            error: error.to_string(),
        })
    });
    match (&spec.csi, &spec.nfs) {
        (Some(csi), _) => {
            driver_called(&csi.driver)?;
            of_csi(csi, Some(options?))
        }
        (None, Some(nfs)) => of_nfs(nfs, Some(options?)),
        (None, None) => Err(Foreign(VolumeCause::UnsupportedType)),
    }
}

pub fn driver_called(name: &str) -> Result<&'static CsiDriver, Unusable> {
    let found = CSI_DRIVERS.iter().find(|driver| driver.name == name);
    found.ok_or_else(|| {
        Foreign(VolumeCause::UnsupportedDriver {
            driver: name.to_owned(),
        })
    })
}

pub fn of_nfs(nfs: &Nfs, options: Option<Options>) -> Result<Reading, Unusable> {
    let volume = Volume {
        options,
        method: MountMethod::Kernel,
        ..Volume::default()
    };
    Ok(Reading::of(source(host(&nfs.server)?, &nfs.path), volume))
}

/// `options` is `None` where the volume's own are not known.
pub fn of_csi(csi: &Csi, options: Option<Options>) -> Result<Reading, Unusable> {
    let driver = driver_called(&csi.driver)?;
    let (handle, attributes) = (&csi.volume_handle, &csi.volume_attributes);
    let given = |key: &str| attributes.get(key).filter(|value| !value.is_empty());
    let required =
        |key: &'static str| given(key).ok_or(Refused(VolumeCause::AttributeMissing { key }));
    let mut volume = Volume {
        options,
        ..Volume::default()
    };
    let mut reading = match driver.form {
        Form::HelperHandle => for_helper(handle, attributes, volume)?,
        Form::LnetAttributes => {
            let mount_name = given("mountname").map_or("fsx", String::as_str);
            let text = format!("{}@tcp:/{mount_name}", host(required("dnsname")?)?);
            Reading::of(Name::Source(text), volume)
        }
        Form::NfsAttributes => {
            let host = host(required("DNSName")?)?;
            let path = match (required("ResourceType")?.as_str(), given("VolumePath")) {
                ("volume", _) => required("VolumePath")?,
                ("filesystem", path) => path.map_or("fsx", String::as_str),
                (other, _) => {
                    return Err(Refused(VolumeCause::BadResourceType {
                        value: other.to_owned(),
                    }));
                }
            };
            Reading::of(source(host, path), volume)
        }
        Form::InternalName if given("protocol").is_some_and(|protocol| protocol != "file") => {
            return Err(Foreign(VolumeCause::Block));
        }
        Form::InternalName => {
            // With none of its own, it gets those of Trident's backend, which no volume shows.
            volume.options = volume
                .options
                .filter(|options| *options != Options::default());
            let name = given("internalName").unwrap_or(handle);
            Reading::of(Name::OnStorage(name.clone()), volume)
        }
        Form::ExportHandle => {
            if flag(attributes.get_key_value("encryptInTransit"))? == Some(true) {
                volume.implied.push("tls".to_owned());
            }
            let parts = handle
                .split_once(':')
                .and_then(|(id, rest)| Some((id, rest.rsplit_once(':')?)));
            let name = match parts {
                Some((id, _)) if id.starts_with("ocid1.") => Name::Source(handle.clone()),
                Some((_, (address, path))) => source(address, path),
                None => return Err(bad_handle(handle, "FILE_SYSTEM_OCID:ADDRESS:EXPORT")),
            };
            Reading::of(name, volume)
        }
        Form::LnetHandle if !(handle.contains('@') && handle.contains(":/")) => {
            return Err(bad_handle(handle, "[OCID:]ADDRESS@NETWORK:/NAME"));
        }
        Form::LnetHandle => Reading::of(Name::Source(handle.clone()), volume),
    };
    reading.driver = Some(driver);
    reading.kinds = driver.kinds;
    // A handle that names no kind is for the driver's first.
    if driver.form == Form::HelperHandle && handle.starts_with("fs-") {
        reading.kinds = &driver.kinds[..1];
    }
    Ok(reading)
}

fn for_helper(handle: &str, attributes: &Labels, mut volume: Volume) -> Result<Reading, Unusable> {
    let is_known = |key: &str| {
        HELPER_ATTRIBUTES.contains(&key)
            || KUBERNETES_OWN.iter().any(|prefix| key.starts_with(prefix))
    };
    if let Some(key) = attributes.keys().find(|key| !is_known(&key.to_lowercase())) {
        return Err(Refused(VolumeCause::AttributeUnknown { key: key.clone() }));
    }
    let given = |key: &str| {
        attributes
            .iter()
            .find(|(it, _)| it.eq_ignore_ascii_case(key))
    };

    // The id may come after a kind.
    let mut parts = Vec::from_iter(handle.split(':'));
    let id_ends = if parts[0].contains('-') { 1 } else { 2 };
    let rest = parts.split_off(id_ends.min(parts.len()));
    let (path, access_point) = match rest[..] {
        _ if !parts[parts.len() - 1].starts_with("fs-") || handle.contains(char::is_whitespace) => {
            None
        }
        [] => Some(("", "")),
        [path] => Some((path, "")),
        [path, point] if point.is_empty() || point.starts_with("fsap-") => Some((path, point)),
        _ => None,
    }
    .ok_or_else(|| bad_handle(handle, "FILE_SYSTEM[:PATH[:ACCESS_POINT]]"))?;

    let own = volume.options.clone().unwrap_or_default();
    let encrypts = flag(given("encryptInTransit"))?.unwrap_or(true);
    if own.has("tls") && !encrypts {
        return Err(Refused(VolumeCause::TlsConflict));
    }
    if own
        .value(&["accesspoint"])
        .is_some_and(|named| ![named, ""].contains(&access_point))
    {
        return Err(Refused(VolumeCause::AccessPointConflict));
    }
    volume.method = MountMethod::Helper;
    if encrypts || !access_point.is_empty() {
        volume.implied.push("tls".to_owned());
    }
    if flag(given("crossaccount"))? == Some(true) {
        volume.implied.push("crossaccount".to_owned());
    }
    if let Some((key, text)) = given("mounttargetip") {
        let address = text.parse().map_err(|_| bad_value(key, "an IP address"))?;
        volume.address = Some(address);
    }

    if let Some((key, _)) = given("path").filter(|(_, it)| !it.starts_with('/')) {
        return Err(bad_value(key, "an absolute path"));
    }
    let directory = given("path")
        .filter(|_| path.is_empty())
        .map_or(path, |(_, it)| it);
    let text = format!(
        "{}:/{}:{access_point}",
        parts.join(":"),
        directory.trim_start_matches('/')
    );
    let mut reading = Reading::of(Name::Source(text), volume);
    if let Some((key, text)) = given("mounttargetipmap") {
        reading.by_zone = serde_json::from_str(text)
            .map_err(|_| bad_value(key, "a JSON map from zones to addresses"))?;
    }
    if path.starts_with("fsap-") {
        reading
            .doubts
            .push(Check::Path.unknown(VolumeCause::AccessPointAsPath {
                path: path.to_owned(),
            }));
    }
    Ok(reading)
}

/// An attribute that is a boolean, in the spellings that Go takes.
fn flag(attribute: Option<(&String, &String)>) -> Result<Option<bool>, Unusable> {
    let parse = |(key, value): (&String, &String)| match value.as_str() {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err(bad_value(key, "true or false")),
    };
    attribute.map(parse).transpose()
}

fn bad_value(key: &str, wanted: &'static str) -> Unusable {
    Refused(VolumeCause::AttributeInvalid {
        key: key.to_owned(),
        wanted,
    })
}

fn bad_handle(handle: &str, form: &'static str) -> Unusable {
    Refused(VolumeCause::BadHandle {
        handle: handle.to_owned(),
        form,
    })
}

/// The hex digits of the id of storage on AWS, if the text is one.
pub fn digits_of_id(text: &str) -> Option<&str> {
    let mut services = Service::storage_of(Cloud::Aws);
    let digits = services.find_map(|service| text.strip_prefix(service.row().id_prefix));
    digits.filter(|digits| digits.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Only the mount helper takes a file system's id for a host.
fn host(text: &str) -> Result<&str, Unusable> {
    if digits_of_id(text).is_some() {
        return Err(Refused(VolumeCause::IdAsHost {
            id: text.to_owned(),
        }));
    }
    Ok(text)
}

fn source(host: &str, path: &str) -> Name {
    let path = path.trim_start_matches('/');
    Name::Source(match host.parse() {
        Ok(IpAddr::V6(address)) => format!("[{address}]:/{path}"),
        _ => format!("{host}:/{path}"),
    })
}

impl Reading {
    fn of(name: Name, volume: Volume) -> Self {
        Self {
            driver: None,
            kinds: &[],
            wanted: MountSource { name, volume },
            by_zone: BTreeMap::new(),
            doubts: Vec::new(),
        }
    }
}

impl Unusable {
    pub fn finding(&self) -> Finding {
        match self {
            Foreign(cause) => Check::Client.unknown(cause.clone()),
            Refused(cause) => Check::Client.no(cause.clone()),
        }
    }
}
