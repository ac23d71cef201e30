//! Protocols, and ranges of ports.

use std::fmt;

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    Tcp,
    Udp,
    All,
    /// By its number. It carries no storage traffic.
    Other(u8),
}

impl Protocol {
    /// Reads either cloud's spelling.
    pub fn parse(text: &str) -> Option<Self> {
        match text {
            "tcp" | "6" => Some(Self::Tcp),
            "udp" | "17" => Some(Self::Udp),
            "all" | "-1" => Some(Self::All),
            "icmp" => Some(Self::Other(1)),
            "icmpv6" => Some(Self::Other(58)),
            number => number.parse().ok().map(Self::Other),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ports {
    pub protocol: Protocol,
    pub first: u16,
    pub last: u16,
}

impl Ports {
    pub const ALL: Self = Self {
        protocol: Protocol::All,
        first: 0,
        last: u16::MAX,
    };

    pub const fn tcp(first: u16, last: u16) -> Self {
        Self {
            protocol: Protocol::Tcp,
            first,
            last,
        }
    }

    pub const fn udp(port: u16) -> Self {
        Self {
            protocol: Protocol::Udp,
            first: port,
            last: port,
        }
    }
}

/// Those of the ports for which `pick` holds, as ranges.
pub fn filter(ports: &[Ports], mut pick: impl FnMut(Protocol, u16) -> bool) -> Vec<Ports> {
    let mut picked: Vec<Ports> = Vec::new();
    for &Ports {
        protocol,
        first,
        last,
    } in ports
    {
        for port in (first..=last).filter(|port| pick(protocol, *port)) {
            match picked.last_mut() {
                Some(range) if range.protocol == protocol && range.last + 1 == port => {
                    range.last = port
                }
                _ => picked.push(Ports {
                    protocol,
                    first: port,
                    last: port,
                }),
            }
        }
    }
    picked
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = match self.protocol {
            Protocol::Tcp => "TCP",
            Protocol::Udp => "UDP",
            Protocol::All => return f.write_str("all traffic"),
            Protocol::Other(number) => return write!(f, "protocol {number}"),
        };
        write!(f, "{protocol} {}", self.first)?;
        if self.last != self.first {
            write!(f, "-{}", self.last)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_clouds_spell_protocols_their_own_way() {
        let parsed = ["tcp", "6", "udp", "17", "all", "-1"].map(Protocol::parse);
        let (tcp, udp, all) = (
            Some(Protocol::Tcp),
            Some(Protocol::Udp),
            Some(Protocol::All),
        );
        assert_eq!(parsed, [tcp, tcp, udp, udp, all, all]);
        let others = ["icmp", "1", "icmpv6", "50", "x"].map(Protocol::parse);
        let numbers = [Some(1), Some(1), Some(58), Some(50), None];
        assert_eq!(others, numbers.map(|number| number.map(Protocol::Other)));
    }
}
