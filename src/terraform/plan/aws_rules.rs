//! What filters traffic on AWS, in each of the provider's forms: security groups, prefix lists and network ACLs.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::resource::{Item, Resource, Side};
use crate::core::catalog::ports::Protocol;
use crate::core::model::ids::AccountId;
use crate::core::model::rule::{ALL_PORTS, Direction, Peer, Rule};
use crate::core::model::topology::AclEntry;
use crate::diagnosis::forecast::changes::{
    ANY_GROUP, Case, Created, Edit, NEW, Target, default_group_of,
};
use crate::diagnosis::forecast::network::everywhere;

pub const GROUP: &[&str] = &["aws_security_group"];
pub const SUBNET: &[&str] = &["aws_subnet"];
pub const PREFIX_LIST: &[&str] = &["aws_ec2_managed_prefix_list"];
const ACL: &[&str] = &["aws_network_acl"];
const DIRECTIONS: [(&str, Direction); 2] = [
    ("ingress", Direction::Ingress),
    ("egress", Direction::Egress),
];

/// Whether the type is one of these.
pub fn translate(resource: &Resource) -> bool {
    let of_group = |side: Side| side.id("security_group_id", GROUP);
    match resource.listed.r#type.as_str() {
        "aws_security_group" => {
            resource.renew_group("vpc_id");
            inline_rules(resource, |side| resource.itself(side));
        }
        // Terraform adopts such a resource and empties it, and leaves it as it is when it lets go.
        "aws_default_security_group" | "aws_default_network_acl" if resource.after().is_none() => {}
        "aws_default_security_group" if resource.is_created() => {
            let network = resource
                .after()
                .and_then(|after| after.id("vpc_id", &["aws_vpc"]));
            match network.unwrap_or(Target::Any) {
                Target::One(id) => {
                    let group = Target::One(default_group_of(&id));
                    resource.edit(group.clone(), Edit::ClearRules);
                    inline_rules(resource, |side| {
                        resource
                            .after()
                            .filter(|after| after.value == side.value)
                            .map(|_| group.clone())
                    });
                }
                Target::SomeNew => {}
                Target::Any => resource.edit(Target::Any, Edit::Unmodelled),
            }
        }
        "aws_default_security_group" => inline_rules(resource, |side| resource.itself(side)),
        "aws_security_group_rule" => exchange_rules(resource, of_group, |side| {
            let named = DIRECTIONS
                .into_iter()
                .filter(|(word, _)| side.text("type").is_none_or(|own| own == *word));
            named.map(|(_, direction)| (side, direction)).collect()
        }),
        "aws_vpc_security_group_ingress_rule" => {
            exchange_rules(resource, of_group, |side| vec![(side, Direction::Ingress)])
        }
        "aws_vpc_security_group_egress_rule" => {
            exchange_rules(resource, of_group, |side| vec![(side, Direction::Egress)])
        }

        "aws_ec2_managed_prefix_list" => {
            resource.delete();
            if resource.is_created() {
                resource.edit(
                    &*resource.id(),
                    Edit::Create(resource.id(), Created::PrefixList.into()),
                );
            }
            exchange_ranges(
                resource,
                |side| resource.itself(side),
                |side| side.blocks("entry"),
            );
        }
        "aws_ec2_managed_prefix_list_entry" => {
            exchange_ranges(
                resource,
                |side| side.id("prefix_list_id", PREFIX_LIST),
                |side| vec![side],
            );
        }

        "aws_network_acl" => {
            resource.renew("vpc_id", Created::Acl);
            inline_acl(resource, |side| resource.itself(side));
        }
        "aws_default_network_acl" => {
            let own = |side: Side| side.id("default_network_acl_id", &[]);
            match resource
                .after()
                .and_then(own)
                .filter(|_| resource.is_created())
            {
                Some(Target::SomeNew) => return true,
                Some(acl) => resource.edit_in(
                    acl.id().is_none().then_some(Case::Closed),
                    acl,
                    Edit::RemoveEntry(None),
                ),
                None => {}
            }
            inline_acl(resource, own);
        }
        "aws_network_acl_rule" => exchange_entries(
            resource,
            |side| side.id("network_acl_id", ACL),
            |side| {
                let fits = |direction| {
                    side.is_unknown("egress")
                        || side.is_on("egress") == (direction == Direction::Egress)
                };
                DIRECTIONS
                    .into_iter()
                    .filter(|(_, direction)| fits(*direction))
                    .map(|(_, direction)| (side, direction))
                    .collect()
            },
        ),
        "aws_network_acl_association" => {
            move_subnets(
                resource,
                |side| side.id("network_acl_id", ACL),
                |side| Vec::from_iter(side.id("subnet_id", SUBNET)),
            );
        }
        _ => return false,
    }
    true
}

/// The blocks of a side that each describe traffic in one direction.
type Blocks = for<'a> fn(Side<'a>) -> Vec<(Side<'a>, Direction)>;

fn inline(side: Side) -> Vec<(Side, Direction)> {
    let of_direction = |(key, direction)| {
        side.blocks(key)
            .into_iter()
            .map(move |block| (block, direction))
    };
    DIRECTIONS.into_iter().flat_map(of_direction).collect()
}

fn inline_rules(resource: &Resource, holder: impl Fn(Side) -> Option<Target>) {
    exchange_rules(resource, holder, inline);
}

/// The protocol and the ports, and whether they are known. If not, they are all.
fn traffic(side: Side) -> (Protocol, RangeInclusive<u16>, bool) {
    let is_known = !["protocol", "ip_protocol", "from_port", "to_port"]
        .iter()
        .any(|key| side.is_unknown(key));
    let word = side
        .text("protocol")
        .or(side.text("ip_protocol"))
        .map(str::to_lowercase);
    let protocol = word.map_or(Protocol::All, |word| {
        Protocol::parse(&word).unwrap_or(Protocol::Other(0))
    });
    let ports = side.number("from_port").zip(side.number("to_port"));
    match (protocol, ports) {
        (Protocol::Tcp | Protocol::Udp, Some((first, last))) => (protocol, first..=last, is_known),
        _ => (protocol, ALL_PORTS, is_known),
    }
}

fn peers(side: Side, holder: Option<&Target>) -> Vec<Item<Peer>> {
    let ranges = side.ranges(
        &["cidr_blocks", "ipv6_cidr_blocks", "cidr_ipv4", "cidr_ipv6"],
        Case::Open,
    );
    let mut peers = Vec::from_iter(
        ranges
            .into_iter()
            .map(|(range, case)| (Peer::Range(range), case)),
    );
    for list in side
        .ids("prefix_list_ids", PREFIX_LIST)
        .into_iter()
        .chain(side.id("prefix_list_id", PREFIX_LIST))
    {
        match list {
            Target::One(id) => peers.push((Peer::PrefixList(id.into()), None)),
            _ => peers.extend(everywhere().map(|range| (Peer::Range(range), Some(Case::Open)))),
        }
    }
    let mut groups = side.ids("security_groups", GROUP);
    groups.extend(side.id("referenced_security_group_id", GROUP));
    groups.extend(holder.filter(|_| side.is_on("self")).cloned());
    // The provider computes this one where a rule has another peer, even if a module sets it to null.
    if groups.is_empty() && (peers.is_empty() || side.text("source_security_group_id").is_some()) {
        groups.extend(side.id("source_security_group_id", GROUP));
    }
    for group in groups {
        match group {
            Target::One(id) => peers.push((Peer::Group(id.into()), None)),
            Target::SomeNew => peers.push((Peer::Group(ANY_GROUP.into()), Some(Case::Open))),
            Target::Any => {
                peers.extend(everywhere().map(|range| (Peer::Range(range), Some(Case::Open))))
            }
        }
    }
    peers
}

fn exchange_rules(resource: &Resource, holder: impl Fn(Side) -> Option<Target>, blocks: Blocks) {
    let accounts = RefCell::new(BTreeMap::<Peer, AccountId>::new());
    let rules = |side: Side, is_placed: bool| {
        let mut rules = Vec::new();
        for (block, direction) in blocks(side) {
            let named = [
                "security_groups",
                "referenced_security_group_id",
                "source_security_group_id",
            ];
            let foreign = named
                .iter()
                .flat_map(|key| block.texts(key))
                .filter_map(|text| text.split_once('/'));
            accounts
                .borrow_mut()
                .extend(foreign.map(|(account, id)| (Peer::Group(id.into()), account.into())));
            let (protocol, ports, is_known) = traffic(block);
            let own = peers(block, holder(side).as_ref())
                .into_iter()
                .map(|(peer, case)| {
                    let rule = Rule {
                        direction,
                        protocol,
                        ports: ports.clone(),
                        source_ports: ALL_PORTS,
                        peer,
                        stateless: false,
                    };
                    (
                        rule,
                        case.or((!is_known || !is_placed).then_some(Case::Open)),
                    )
                });
            rules.extend(own.filter(|_| !matches!(protocol, Protocol::Other(_))));
        }
        rules
    };
    resource.exchange(&holder, rules, Edit::RemoveRule, |rule| {
        let account = accounts.borrow().get(&rule.peer).cloned();
        Edit::AddRule(rule, account)
    });
}

fn exchange_ranges(
    resource: &Resource,
    holder: impl Fn(Side) -> Option<Target>,
    blocks: for<'a> fn(Side<'a>) -> Vec<Side<'a>>,
) {
    let ranges = |side: Side, is_placed: bool| {
        let all = blocks(side)
            .into_iter()
            .flat_map(|block| block.ranges(&["cidr"], Case::Open));
        all.map(|(range, case)| (range, case.or((!is_placed).then_some(Case::Open))))
            .collect()
    };
    resource.exchange(holder, ranges, Edit::RemoveRange, Edit::AddRange);
}

/// An entry that is not wholly known counts only in the case that it serves.
fn entries(side: Side, direction: Direction, is_placed: bool) -> Vec<Item<AclEntry>> {
    let (protocol, ports, is_known) = traffic(side);
    let action = side.text("action").or(side.text("rule_action"));
    let number = side.number("rule_no").or(side.number("rule_number"));
    let is_known = is_known
        && is_placed
        && !["action", "rule_action", "rule_no", "rule_number", "egress"]
            .iter()
            .any(|key| side.is_unknown(key));
    let mut entries = Vec::new();
    for (word, allows, case) in [("allow", true, Case::Open), ("deny", false, Case::Closed)] {
        let ranges = side
            .ranges(&["cidr_block", "ipv6_cidr_block"], case)
            .into_iter();
        entries.extend(
            ranges
                .filter(|_| action.is_none_or(|own| own.eq_ignore_ascii_case(word)))
                .map(|(range, only_in)| {
                    let entry = AclEntry {
                        number: number.unwrap_or(0),
                        direction,
                        allows,
                        protocol,
                        ports: ports.clone(),
                        range,
                    };
                    (entry, only_in.or((!is_known).then_some(case)))
                }),
        );
    }
    entries
}

fn exchange_entries(resource: &Resource, holder: impl Fn(Side) -> Option<Target>, blocks: Blocks) {
    resource.exchange(
        holder,
        |side, is_placed| {
            blocks(side)
                .into_iter()
                .flat_map(|(block, direction)| entries(block, direction, is_placed))
                .collect()
        },
        |entry| Edit::RemoveEntry(Some((entry.direction, entry.number))),
        Edit::AddEntry,
    );
}

fn inline_acl(resource: &Resource, holder: impl Fn(Side) -> Option<Target>) {
    exchange_entries(resource, &holder, inline);
    if resource.changes(&["subnet_ids"]) {
        move_subnets(resource, holder, |side| side.ids("subnet_ids", SUBNET));
    }
}

fn move_subnets(
    resource: &Resource,
    acl: impl Fn(Side) -> Option<Target>,
    subnets: impl Fn(Side) -> Vec<Target>,
) {
    let [old, new] =
        [resource.before(), resource.after()].map(|side| side.map(&subnets).unwrap_or_default());
    let [from, to] = [resource.before(), resource.after()].map(|side| side.and_then(&acl));
    for subnet in old.iter().filter(|subnet| !new.contains(subnet)) {
        resource.edit(subnet.clone(), Edit::Acl(None));
    }
    let stand_in = format!("{NEW}the ACL of {}", resource.listed.address);
    let mut is_unknown = false;
    for subnet in new
        .into_iter()
        .filter(|subnet| from != to || !old.contains(subnet))
    {
        let id = to
            .as_ref()
            .and_then(Target::id)
            .filter(|_| subnet.id().is_some());
        is_unknown |= id.is_none();
        resource.edit(subnet, Edit::Acl(Some(id.unwrap_or(&stand_in).into())));
    }
    if is_unknown {
        resource.edit(
            Target::Any,
            Edit::Create(stand_in.clone(), Created::Acl.into()),
        );
        for ((_, direction), range) in DIRECTIONS
            .into_iter()
            .flat_map(|way| everywhere().map(|range| (way, range)))
        {
            let entry = AclEntry {
                number: 1,
                direction,
                allows: true,
                protocol: Protocol::All,
                ports: ALL_PORTS,
                range,
            };
            resource.edit_in(Some(Case::Open), &*stand_in, Edit::AddEntry(entry));
        }
    }
}
