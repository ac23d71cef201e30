//! Gives public addresses and ranges new places, so that each still lies in the same ranges as before.
//!
//! They are packed side by side, within each other too, so nothing is left of them but their sizes and their order.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;

/// Private, shared, local, multicast and FSx's floating ranges. What is in one of them stays as it is.
const KEPT: [&str; 12] = [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "198.18.0.0/15",
    "224.0.0.0/4",
    "::/127",
    "fc00::/7",
    "fe80::/10",
];
/// Reserved, and for documentation.
const UNUSED: [&str; 2] = ["240.0.0.0/4", "3fff::/20"];
const EVERYTHING: [&str; 2] = ["0.0.0.0/0", "::/0"];

/// The new start of each range that is not within a kept one.
#[derive(Default)]
pub struct Addresses(BTreeMap<IpNet, IpAddr>);

/// A range that is being filled. The widest come first, so that each starts at a multiple of its size.
struct Block {
    start: IpAddr,
    free: u128,
}

fn ranges(texts: &[&str]) -> Vec<IpNet> {
    texts.iter().filter_map(|text| text.parse().ok()).collect()
}

/// Of a range that is not a whole family of addresses.
fn size(range: IpNet) -> u128 {
    1 << (range.max_prefix_len() - range.prefix_len())
}

impl Block {
    fn new(start: IpAddr, range: IpNet) -> Self {
        Self {
            start,
            free: size(range),
        }
    }

    fn take(&mut self, range: IpNet) -> Option<IpAddr> {
        let (taken, size) = (self.start, size(range));
        self.free = self.free.checked_sub(size)?;
        self.start = match taken {
            IpAddr::V4(start) => {
                Ipv4Addr::from_bits(start.to_bits().wrapping_add(size as u32)).into()
            }
            IpAddr::V6(start) => Ipv6Addr::from_bits(start.to_bits().wrapping_add(size)).into(),
        };
        Some(taken)
    }
}

/// The unused ranges, and then the rest of the public space, in the widest ranges that hold no kept or unused one.
fn public_space() -> Vec<IpNet> {
    let special = ranges(&[&KEPT[..], &UNUSED].concat());
    let (mut public, mut pending) = (Vec::new(), ranges(&EVERYTHING));
    while let Some(range) = pending.pop() {
        if !special.iter().any(|inner| range.contains(inner)) {
            public.push(range);
        } else if !special.contains(&range) {
            pending.extend(range.subnets(range.prefix_len() + 1).into_iter().flatten());
        }
    }
    public.sort_by_key(|range| (range.prefix_len(), *range));
    [ranges(&UNUSED), public].concat()
}

impl Addresses {
    pub fn for_all(seen: &BTreeSet<IpNet>) -> Self {
        let (kept, space) = (ranges(&KEPT), public_space());
        let lies_in = |range: &IpNet, all: &[IpNet]| all.iter().any(|wide| wide.contains(range));
        let others = seen
            .iter()
            .map(IpNet::trunc)
            .filter(|range| !lies_in(range, &kept));
        // A range that is only partly public, such as 10.0.0.0/7, cannot move. What it holds moves within it.
        let (mut public, fixed): (Vec<_>, Vec<_>) = BTreeSet::from_iter(others)
            .into_iter()
            .partition(|range| lies_in(range, &space));
        let are_neighbours = |one: &IpNet, other: &IpNet| {
            one.addr().is_ipv4() == other.addr().is_ipv4()
                && fixed
                    .iter()
                    .all(|wide| wide.contains(one) == wide.contains(other))
        };
        let mut starts = BTreeMap::from_iter(fixed.iter().map(|range| (*range, range.network())));
        let mut outer = Vec::from_iter(
            space
                .iter()
                .map(|range| (range, Block::new(range.network(), *range))),
        );
        let mut inner = BTreeMap::<IpNet, Block>::new();
        public.sort_by_key(IpNet::prefix_len);
        for range in public {
            let mut around = std::iter::successors(range.supernet(), IpNet::supernet);
            // There is always room, since these ranges had room where they were.
            let start = match around.find(|wide| inner.contains_key(wide)) {
                Some(wide) => inner.get_mut(&wide).and_then(|block| block.take(range)),
                None => outer
                    .iter_mut()
                    .filter(|(wide, _)| are_neighbours(wide, &range))
                    .find_map(|(_, block)| block.take(range)),
            };
            let start = start.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
            starts.insert(range, start);
            inner.insert(range, Block::new(start, range));
        }
        Self(starts)
    }

    pub fn replace(&self, range: IpNet) -> IpAddr {
        self.0.get(&range.trunc()).copied().unwrap_or(range.addr())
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
        let addresses = Addresses::for_all(&seen.iter().copied().collect());
        let moved = crate::core::join(seen.iter().map(|range| addresses.replace(*range)), " ");
        assert_eq!(
            moved,
            "0.0.0.0 10.1.0.0 240.0.0.0 240.0.0.0 240.1.0.0 :: 3fff:: 3fff::"
        );
    }

    proptest! {
        #[test]
        fn ranges_of_any_width_hold_what_they_held(all in prop::collection::vec((any::<u32>(), prop_oneof![0..=9u8, 0..=32u8]), 1..40)) {
            let seen = BTreeSet::from_iter(all.iter().map(|(bits, length)| IpNet::new(Ipv4Addr::from_bits(*bits).into(), *length).unwrap().trunc()));
            let addresses = Addresses::for_all(&seen);
            let moved = |range: &IpNet| IpNet::new(addresses.replace(*range), range.prefix_len()).unwrap();
            for one in &seen {
                for other in &seen {
                    prop_assert_eq!(one.contains(other), moved(one).contains(&moved(other)));
                }
            }
        }

        #[test]
        fn a_range_holds_what_it_held(all in prop::collection::vec((0x3400_0000..0x3404_0000u32, 12..=32u8), 1..20)) {
            let seen = BTreeSet::from_iter(all.iter().map(|(bits, length)| IpNet::new(Ipv4Addr::from_bits(*bits).into(), *length).unwrap().trunc()));
            let addresses = Addresses::for_all(&seen);
            let moved = |range: &IpNet| IpNet::new(addresses.replace(*range), range.prefix_len()).unwrap();
            for a in &seen {
                prop_assert!(!seen.contains(&moved(a)));
                for b in &seen {
                    prop_assert_eq!(a.contains(b), moved(a).contains(&moved(b)));
                }
            }
        }
    }
}
