//! The table of CSI drivers.

use super::clouds::Cloud;
use super::kinds::Kind;

#[derive(Debug)]
pub struct CsiDriver {
    pub name: &'static str,
    pub kinds: &'static [Kind],
    /// The label `app` of its node plugin's pods, or how their names start.
    pub plugin: &'static str,
    /// Whether that plugin is on the host's network, unless it is installed otherwise.
    pub has_host_network: bool,
    pub form: Form,
}

impl CsiDriver {
    pub fn cloud(&self) -> Cloud {
        self.kinds[0].cloud()
    }
}

/// Where a driver's volume says what is mounted, and how.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// The handle is `[KIND:]ID[:PATH[:ACCESS_POINT]]`, and the attributes are options of the mount helper.
    HelperHandle,
    /// The attributes `dnsname` and `mountname`.
    LnetAttributes,
    /// The attributes `DNSName`, `ResourceType` and `VolumePath`.
    NfsAttributes,
    /// The attribute `internalName`, which is a volume's name on the storage.
    InternalName,
    /// The handle is `OCID:ADDRESS:EXPORT`, and an attribute switches TLS on.
    ExportHandle,
    /// The handle is `[OCID:]ADDRESS@NETWORK:/NAME`.
    LnetHandle,
}

/// What an EKS add-on runs in its cluster.
pub struct Driver {
    pub addon: &'static str,
    pub container: &'static str,
    /// Each key of its values, and the workload that the key is about.
    pub workloads: &'static [(&'static str, &'static str)],
}

/// The add-ons whose workloads are known.
pub const DRIVERS: [Driver; 1] = [Driver {
    addon: "aws-efs-csi-driver",
    container: "efs-plugin",
    workloads: &[
        ("controller", "deployment efs-csi-controller"),
        ("node", "daemonset efs-csi-node"),
    ],
}];

pub const CSI_DRIVERS: [CsiDriver; 6] = [
    CsiDriver {
        name: "efs.csi.aws.com",
        kinds: &[Kind::Efs, Kind::S3files],
        plugin: "efs-csi-node",
        has_host_network: true,
        form: Form::HelperHandle,
    },
    CsiDriver {
        name: "fsx.csi.aws.com",
        kinds: &[Kind::FsxLustre, Kind::FsxFileCache],
        plugin: "fsx-csi-node",
        has_host_network: false,
        form: Form::LnetAttributes,
    },
    CsiDriver {
        name: "fsx.openzfs.csi.aws.com",
        kinds: &[Kind::FsxOpenzfs],
        plugin: "fsx-openzfs-csi-node",
        has_host_network: false,
        form: Form::NfsAttributes,
    },
    CsiDriver {
        name: "csi.trident.netapp.io",
        kinds: &[Kind::FsxOntap],
        plugin: "trident-node",
        has_host_network: true,
        form: Form::InternalName,
    },
    CsiDriver {
        name: "fss.csi.oraclecloud.com",
        kinds: &[Kind::OciMountTarget],
        plugin: "csi-oci-node",
        has_host_network: true,
        form: Form::ExportHandle,
    },
    CsiDriver {
        name: "lustre.csi.oraclecloud.com",
        kinds: &[Kind::OciLustre],
        plugin: "csi-oci-node",
        has_host_network: true,
        form: Form::LnetHandle,
    },
];
