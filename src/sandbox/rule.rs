//! A firewall rule as a world file writes it: `tcp 2049 sg-nodes`, `all 0.0.0.0/0`, `udp 111 10.0.0.0/16 stateless`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    text: String,
    /// `tcp`, `udp` or `all`.
    pub protocol: String,
    pub ports: Option<(u16, u16)>,
    pub peer: String,
    pub stateless: bool,
    /// Whether `ports` are the source's, as in a rule for replies.
    pub replies: bool,
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bad = || {
            format!(
                "{text:?} is not a rule such as \"tcp 2048-2050 10.0.0.0/16\" or \"all sg-nodes\""
            )
        };
        let (flags, words): (Vec<&str>, Vec<&str>) = text
            .split_whitespace()
            .partition(|word| ["stateless", "replies"].contains(word));
        let (protocol, ports, peer) = match words[..] {
            ["all", peer] => ("all", None, peer),
            [protocol @ ("tcp" | "udp"), ports, peer] => {
                let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
                (
                    protocol,
                    Some(
                        first
                            .parse()
                            .ok()
                            .zip(last.parse().ok())
                            .filter(|(first, last)| first <= last)
                            .ok_or_else(bad)?,
                    ),
                    peer,
                )
            }
            _ => return Err(bad()),
        };
        if peer.parse::<ipnet::IpNet>().is_err()
            && !["sg-", "pl-", "ocid1."]
                .iter()
                .any(|start| peer.starts_with(start))
        {
            return Err(bad());
        }
        let (stateless, replies) = (flags.contains(&"stateless"), flags.contains(&"replies"));
        Ok(Self {
            protocol: protocol.to_owned(),
            ports,
            peer: peer.to_owned(),
            stateless,
            replies,
            text,
        })
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.text
    }
}

/// The egress of a new AWS group, and of a subnet's default security list.
pub fn anywhere() -> Vec<Rule> {
    Rule::try_from("all 0.0.0.0/0".to_owned())
        .into_iter()
        .collect()
}
