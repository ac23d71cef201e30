//! The causes of the check `dns`.

use std::fmt;
use std::net::IpAddr;

use crate::core::join;
use crate::core::model::ids::{NetworkId, SubnetId};

/// How to mount if the name does not resolve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workaround {
    MountHelper,
    OtherAccount,
    Address(Option<IpAddr>),
}

impl fmt::Display for Workaround {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MountHelper => f.write_str(
                "the mount then needs the option mounttargetip, or a driver whose role allows elasticfilesystem:DescribeMountTargets and ec2:DescribeAvailabilityZones",
            ),
            Self::OtherAccount => f.write_str(
                "in another account the volume then needs mounttargetip, or crossaccount with its hosted zones",
            ),
            Self::Address(Some(address)) => write!(f, "the mount then has to name the address {address}"),
            Self::Address(None) => f.write_str("the mount then has to name an address"),
        }
    }
}

causes! { DnsCause {
    /// The volume names a host that is not the cloud's own name for mounting the storage.
    UnknownHost { name: String } = "unknown_host_name" => (
        "{name} is not a name at which the cloud lets storage be mounted, so mountlink cannot tell what it stands for: check its spelling, or explain the address that it resolves to"
    );
    /// A private hosted zone of the nodes' VPC answers for the name, and has no record of it.
    NotInZone { name: String, zone: String } = "name_not_in_zone"
        => ("{name} does not resolve on the nodes: their VPC's private hosted zone {zone} has no address for it");
    /// A private hosted zone of the nodes' VPC gives the name another address than the storage has.
    LeadsElsewhere { name: String, addresses: Vec<IpAddr> } = "name_leads_elsewhere" => (
        "a private hosted zone of the nodes' VPC resolves {name} to {}, which is not where they reach this storage",
        join(addresses, ", ")
    );
    /// A name of the user's own has several addresses, and the path to one was checked.
    SeveralAddresses { name: String, addresses: Vec<IpAddr> } = "name_has_several_addresses" => (
        "{name} resolves to {}, of which a node may pick any, and only the lowest was checked: explain the others",
        join(addresses, ", ")
    );
    /// These credentials find no such storage, and the pod's error says that its name does not resolve.
    NotResolved { uses_helper: bool } = "name_not_resolved" => (
        "the pod's error shows that the name does not resolve on the node, and this account and region have no such storage: if it is in another account, the volume needs {}; if not, it is gone or its id is wrong",
        if *uses_helper { "the attribute mounttargetip or crossaccount" } else { "its address in place of the name" }
    );
    /// The name that `crossaccount` uses does not resolve.
    CrossAccountName = "crossaccount_name_not_resolved" => (
        "with crossaccount the name starts with the id of the node's zone, and the pod's error shows that it does not resolve: the nodes' VPC needs a private hosted zone of that name"
    );
    /// No private hosted zone of the nodes' VPC has the name that `crossaccount` uses.
    NoCrossAccountZone { name: String, network: NetworkId } = "crossaccount_zone_not_found" => (
        "with crossaccount the nodes look up {name}, and no private hosted zone of {network} has it, unless a Route 53 Profile or a resolver rule brings one"
    );
    /// The nodes are in another VPC, where the storage's name does not resolve by itself.
    OtherNetwork { of_storage: NetworkId, of_nodes: NetworkId, workaround: Workaround } = "name_in_other_vpc" => (
        "the name resolves only in {of_storage}, and the nodes are in {of_nodes}, unless a private hosted zone there has it; {workaround}"
    );
    /// The VPC's DHCP options name other DNS servers than Amazon's.
    CustomServers { network: NetworkId, servers: Vec<String>, workaround: Workaround } = "custom_dns_servers" => (
        "{network} gives its nodes other DNS servers ({}), and the name resolves only if those forward to Amazon's; if not, {workaround}",
        join(servers, ", ")
    );
    /// The VPC has `enableDnsSupport` or `enableDnsHostnames` off.
    AttributesOff { network: NetworkId, attributes: Vec<&'static str>, workaround: Workaround } = "vpc_dns_off"
        => ("{network} has {} off, so the name does not resolve; {workaround}", join(attributes, " and "));
    /// DNS64 gives the name an address that does not lead to the storage.
    Dns64 { subnet: SubnetId } = "dns64_address" => (
        "{subnet} has DNS64 on, so the name also gets a made-up IPv6 address, which clients may try first and which leads to the NAT gateway, not to the storage; switch DNS64 off, or mount by address"
    );
    /// The mount has both `crossaccount` and `mounttargetip`.
    CrossAccountWithAddress = "crossaccount_with_address"
        => ("the options crossaccount and mounttargetip exclude each other");
}}
