//! Moves public addresses into ranges that nobody uses, so that each still lies in the same ranges as before.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

/// Private, shared, local and FSx's floating ranges. What overlaps one of them stays as it is.
const KEPT: [&str; 11] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "::/64",
    "fc00::/7",
    "fe80::/10",
];
/// Reserved, and for documentation. A range that is wider than these says nothing about anybody.
const UNUSED: [&str; 2] = ["240.0.0.0/4", "3fff::/20"];

#[derive(Debug, thiserror::Error)]
#[error("its public address ranges are too wide to be replaced")]
pub struct NoRoom;

/// Each public range that lies in no other, and the start of the one that takes its place.
#[derive(Default)]
pub struct Addresses(BTreeMap<IpNet, u128>);

fn ranges(texts: &[&str]) -> Vec<IpNet> {
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

fn number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

impl Addresses {
    pub fn for_all(seen: &BTreeSet<IpNet>) -> Result<Self, NoRoom> {
        let (kept, mut moved) = (ranges(&KEPT), BTreeMap::new());
        // A range that is partly private stays, and so must all that is in it.
        let mut straddling = Vec::from_iter(seen.iter().filter(|it| it.prefix_len() > 4));
        straddling.retain(|range| kept.iter().any(|it| range.contains(it)));
        for room in ranges(&UNUSED) {
            let is_public = |range: &IpNet| {
                range.addr().is_ipv6() == room.addr().is_ipv6()
                    && range.prefix_len() > room.prefix_len()
                    && !kept
                        .iter()
                        .any(|it| it.contains(range) || range.contains(it))
                    && !straddling.iter().any(|it| it.contains(range))
            };
            // In this order, a range comes just after any that holds it.
            let public = BTreeSet::from_iter(seen.iter().map(IpNet::trunc).filter(is_public));
            let mut widest = Vec::<IpNet>::new();
            for range in public {
                if !widest.last().is_some_and(|last| last.contains(&range)) {
                    widest.push(range);
                }
            }
            // The largest come first, so that each starts at a multiple of its size.
            widest.sort_by_key(IpNet::prefix_len);
            let mut next = number(room.network());
            for range in widest {
                moved.insert(range, next);
                next += number(range.hostmask()) + 1;
            }
            if next > number(room.broadcast()) + 1 {
                return Err(NoRoom);
            }
        }
        Ok(Self(moved))
    }

    pub fn replace(&self, range: IpNet) -> IpAddr {
        let around = self.0.range(..=range.trunc()).next_back();
        let Some((wide, start)) = around.filter(|(wide, _)| wide.contains(&range)) else {
            return range.addr();
        };
        let moved = start + (number(range.addr()) - number(wide.network()));
        match u32::try_from(moved) {
            Ok(bits) => Ipv4Addr::from_bits(bits).into(),
            Err(_) => Ipv6Addr::from_bits(moved).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn private_ranges_stay_and_public_ones_move() {
        let seen = ranges(&[
            "0.0.0.0/0",
            "10.1.0.0/16",
            "52.95.0.0/16",
            "52.95.3.4/32",
            "8.8.8.8/32",
            "::/0",
            "2600:1f18:1::/56",
            "2600:1f18:1::9/128",
        ]);
        let addresses = Addresses::for_all(&seen.iter().copied().collect()).unwrap();
        let moved = crate::core::join(seen.iter().map(|it| addresses.replace(*it)), " ");
        assert_eq!(
            moved,
            "0.0.0.0 10.1.0.0 240.0.0.0 240.0.3.4 240.1.0.0 :: 3fff:: 3fff::9"
        );
    }

    proptest! {
        #[test]
        fn a_range_holds_what_it_held(all in prop::collection::vec((0x3400_0000..0x3404_0000u32, 12..=32u8), 1..20)) {
            let seen = BTreeSet::from_iter(all.iter().map(|(bits, length)| IpNet::new(Ipv4Addr::from_bits(*bits).into(), *length).unwrap().trunc()));
            let addresses = Addresses::for_all(&seen).unwrap();
            let moved = |it: &IpNet| IpNet::new(addresses.replace(*it), it.prefix_len()).unwrap();
            for a in &seen {
                prop_assert!(!seen.contains(&moved(a)));
                for b in &seen {
                    prop_assert_eq!(a.contains(b), moved(a).contains(&moved(b)));
                }
            }
        }
    }
}
