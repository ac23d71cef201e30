//! The causes of the checks `network_acl` and `security_group`.

use std::fmt;

use ipnet::IpNet;

use crate::core::catalog::ports::Ports;
use crate::core::model::ids::{AclId, SecurityListId, SubnetId};
use crate::core::model::rule::Direction;
use crate::core::{count, join};
use crate::diagnosis::mount::Side;

/// How many of the peers that rules do allow are named in a message.
const MOST_PEERS_NAMED: usize = 6;

/// Where an ACL stops some packets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AclDenial {
    pub acl: AclId,
    pub subnet: SubnetId,
    pub direction: Direction,
    pub peer: Side,
    pub is_peer_floating: bool,
    /// Whether it stops them whatever their source port and address are.
    pub is_total: bool,
    /// The number of the entry that denies them, unless that is the last.
    pub entry: Option<u16>,
}

impl AclDenial {
    fn of(&self, traffic: impl fmt::Display) -> String {
        let Self {
            acl, subnet, peer, ..
        } = self;
        let lets = if self.is_total {
            "does not let"
        } else {
            "lets only some of"
        };
        let passing = match self.direction {
            Direction::Ingress => "in from",
            Direction::Egress => "out to",
        };
        let floating = if self.is_peer_floating {
            "'s floating address"
        } else {
            ""
        };
        let decider = self
            .entry
            .map_or("no entry allows it".to_owned(), |number| {
                format!("entry {number} denies it")
            });
        format!(
            "{acl}, the network ACL of {subnet}, {lets} {traffic} {passing} {peer}{floating}: {decider}"
        )
    }
}

causes! { AclCause {
    /// A network ACL stops all or some of the requests.
    BlocksRequests { denial: AclDenial, ports: Ports } = "acl_blocks_requests" => ("{}", denial.of(ports));
    /// A network ACL stops all or some of the replies, which go to the client's source port.
    BlocksReplies { denial: AclDenial, ports: Ports } = "acl_blocks_replies"
        => ("{}", denial.of(format!("the replies, which go to the source ports {ports},")));
    /// This account cannot see a subnet's network ACL.
    Unseen { subnet: SubnetId } = "acl_not_visible" => ("the network ACL of {subnet} cannot be seen from this account");
}}

/// Traffic for which one end has no rule that is known to apply.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MissingRule {
    pub side: Side,
    /// The names of that end's groups.
    pub groups: String,
    pub security_lists: Vec<SecurityListId>,
    pub direction: Direction,
    pub ports: Vec<Ports>,
    /// Whether it is the replies to a stateless rule for those ports.
    pub replies: bool,
    /// The other end, with the names of its groups, unless the storage's servers call each other.
    pub peer: Option<(Side, String)>,
    pub remarks: Vec<RuleRemark>,
}

/// Why the rules that are there do not settle it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RuleRemark {
    FloatingAddress(Vec<IpNet>),
    /// A rule names the other end's group, and this keeps it from applying.
    ReferenceFails(&'static str),
    OnlyFor(Vec<String>),
    Unread(String),
}

impl fmt::Display for MissingRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "on {} ({})", self.side, self.groups)?;
        if !self.security_lists.is_empty() {
            write!(
                f,
                " or in its subnet's security list ({})",
                join(&self.security_lists, ", ")
            )?;
        }
        let replies = if self.replies {
            "the replies of a stateless rule for "
        } else {
            ""
        };
        let traffic = format!("{replies}{}", join(&self.ports, ", "));
        match self.direction {
            Direction::Ingress => write!(f, " admits {traffic} from ")?,
            Direction::Egress => write!(f, " lets {traffic} out to ")?,
        }
        match &self.peer {
            Some((side, groups)) => write!(f, "{side} ({groups})")?,
            None => f.write_str("its own servers")?,
        }
        self.remarks
            .iter()
            .try_for_each(|remark| write!(f, "; {remark}"))
    }
}

impl fmt::Display for RuleRemark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::FloatingAddress(ranges) => write!(
                f,
                "it is mounted at a floating address in {}",
                join(ranges, " or ")
            ),
            Self::ReferenceFails(obstacle) => write!(f, "a rule names the group, but {obstacle}"),
            Self::OnlyFor(peers) => {
                write!(
                    f,
                    "such rules exist only for {}",
                    join(peers.iter().take(MOST_PEERS_NAMED), ", ")
                )?;
                match peers.len().saturating_sub(MOST_PEERS_NAMED) {
                    0 => Ok(()),
                    others => write!(f, ", and {others} more"),
                }
            }
            Self::Unread(error) => f.write_str(error),
        }
    }
}

causes! { GroupCause {
    /// No rule on the storage admits the traffic.
    StorageIngress { rule: MissingRule } = "storage_ingress_missing" => ("no rule {rule}");
    /// No rule on the nodes lets the traffic out.
    NodeEgress { rule: MissingRule } = "node_egress_missing" => ("no rule {rule}");
    /// No rule on the storage lets out the connections that its servers open.
    StorageEgress { rule: MissingRule } = "storage_egress_missing" => ("no rule {rule}");
    /// No rule on the nodes admits the connections that the storage opens.
    NodeIngress { rule: MissingRule } = "node_ingress_missing" => ("no rule {rule}");
    /// A stateless rule passes the requests, and no rule passes the replies.
    StatelessReplies { rule: MissingRule } = "stateless_replies_missing" => ("no rule {rule}");
    /// A rule may apply, but that depends on something that mountlink cannot see.
    Unclear { rule: MissingRule } = "rule_unclear" => ("it cannot be told whether a rule {rule}");
    /// Storage with EFA lacks rules for all traffic by group id.
    Efa { missing: usize, example: String } = "efa_rules_missing" => (
        "with EFA, the storage and the nodes must allow all traffic both ways by group id, and the storage also with itself, and no address range counts; they lack {} for that, such as this: {example}",
        count(*missing, "rule")
    );
}}
