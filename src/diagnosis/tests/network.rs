//! The checks `route` and `network_acl`.

use super::site::{Site, range, route};
use crate::core::catalog::kinds::Kind;
use crate::core::model::serving::Floating;
use crate::core::model::topology::{Attachment, Hop, Peering, RouteTable, TransitGateway};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::mount::MountMethod;

const ALL_OUT: &str = "9 allow out all 0.0.0.0/0";
const ALL_IN: &str = "9 allow in all 0.0.0.0/0";

fn peered(kind: Kind) -> Site {
    let peering = Peering {
        id: "pcx-1".into(),
        networks: vec!["vpc-0".into(), "vpc-1".into()],
        peer: None,
        fault: None,
    };
    Site::new(kind, "10.1.2.7")
        .route("vpc-0", route("10.1.0.0/16", Hop::Peering, "pcx-1"))
        .route("vpc-1", route("10.0.0.0/16", Hop::Peering, "pcx-1"))
        .with(|site| site.peerings = vec![peering])
}

/// The gateway's interfaces are in each VPC's subnet 9.
pub fn through_gateway(kind: Kind) -> Site {
    let mut site = Site::new(kind, "10.1.2.7");
    let attachments = ["0", "1"].map(|vpc| Attachment {
        id: format!("attach-{vpc}").into(),
        network: format!("vpc-{vpc}").into(),
        subnets: vec![site.subnet(&format!("10.{vpc}.9.1")).id],
        route_table: Some("tgw-rtb".into()),
        has_references: true,
    });
    site.gateways = vec![TransitGateway {
        owner: None,
        peerings: Vec::new(),
        id: "tgw-1".into(),
        has_references: true,
        attachments: attachments.into(),
    }];
    site.gateway_routes = vec![
        route("10.0.0.0/16", Hop::Attachment, "attach-0"),
        route("10.1.0.0/16", Hop::Attachment, "attach-1"),
    ];
    let anywhere = route("0.0.0.0/0", Hop::TransitGateway, "tgw-1");
    site.route("vpc-0", anywhere.clone())
        .route("vpc-1", anywhere)
}

fn floating(site: Site) -> Site {
    let floating = Floating {
        ranges: vec![range("198.19.0.0/24")],
        ..Floating::default()
    };
    site.with(|site| site.storage.serving.floating = Some(floating))
}

#[test]
fn a_peering_must_be_active_and_join_the_two_networks() {
    let site = peered(Kind::FsxWindows);
    site.gives("", "the peering pcx-1 carries");
    site.clone()
        .with(|site| site.peerings[0].fault = Some("expired".to_owned()))
        .gives("route:no", "which is expired");
    site.clone()
        .with(|site| site.peerings[0].networks[0] = "vpc-5".into())
        .gives("route:no", "passes nothing on");
    site.with(|site| site.peerings.clear())
        .gives("route:unknown", "cannot be seen");
}

#[test]
fn what_a_route_leads_to_decides() {
    for (hop, failures, text) in [
        (Hop::Internet, "route:no", "other than to the internet"),
        (Hop::Nat, "route:no", "other than to the internet"),
        (Hop::Blackhole, "route:no", "is gone"),
        (Hop::Local, "route:no", "overlap"),
        (Hop::Interface, "route:unknown", "cannot follow"),
        (Hop::Other, "route:unknown", "cannot follow"),
    ] {
        peered(Kind::FsxWindows)
            .route("vpc-1", route("10.0.0.0/8", hop, "x"))
            .gives(failures, text);
    }
}

#[test]
fn a_nat_gateway_may_lead_on_if_another_table_has_the_route() {
    let private = RouteTable {
        id: "rtb-private".into(),
        subnets: vec!["subnet-1-2".into()],
        routes: vec![route("0.0.0.0/0", Hop::Nat, "nat-1")],
        ..RouteTable::default()
    };
    let site =
        peered(Kind::FsxWindows).with(|site| site.tables.push(("vpc-1".to_owned(), private)));
    site.gives("route:unknown", "NAT gateway nat-1");
}

#[test]
fn a_firewall_within_the_network_is_a_doubt_and_a_default_route_is_none() {
    let site = |destination| {
        Site::new(Kind::Efs, "10.0.2.7").route("vpc-0", route(destination, Hop::Other, "vpce-1"))
    };
    site("10.0.1.0/24").gives("route:unknown", "vpce-1");
    site("0.0.0.0/0").gives("", "one network");
}

#[test]
fn a_transit_gateway_needs_attachments_zones_tables_and_routes() {
    let spoilt = |change: fn(&mut Site)| through_gateway(Kind::FsxWindows).with(change);
    spoilt(|_| {}).gives("", "the transit gateway tgw-1 carries");
    spoilt(|site| drop(site.gateways[0].attachments.pop()))
        .gives("route:no route:unknown", "no working attachment");
    spoilt(|site| site.nodes[0].zone = Some("b".to_owned()))
        .gives("route:no", "has no subnet in b");
    spoilt(|site| site.gateways[0].attachments[0].route_table = None)
        .gives("route:no", "associated with no route table");
    spoilt(|site| drop(site.gateway_routes.pop())).gives("route:no", "has no route to the nodes");
    spoilt(|site| site.gateway_routes[0].hop = Hop::Blackhole)
        .gives("route:no", "drops traffic for the storage");
    spoilt(|site| site.gateway_routes[0].target = "attach-firewall".into())
        .gives("route:unknown", "attach-firewall");
    spoilt(|site| site.denied = vec!["GatewayRoutes"]).gives("route:unknown", "the role needs");
    spoilt(|site| {
        site.gateways[0].attachments[1].route_table = None;
        site.gateways[0].owner = Some("999999999999".into());
    })
    .gives("route:unknown", "another account's");
}

#[test]
fn a_floating_address_is_reached_only_by_the_route_that_its_service_keeps() {
    let kept = route("198.19.0.0/24", Hop::Interface, "eni-1");
    let near = floating(Site::new(Kind::FsxOntap, "10.0.1.7"));
    near.gives("route:no", "lacks the route that FSx wrote");
    near.route("vpc-0", kept.clone())
        .gives("", "lacks the tag AmazonFSx");
    floating(peered(Kind::FsxOntap))
        .route("vpc-1", route("0.0.0.0/0", Hop::Peering, "pcx-1"))
        .gives("route:no", "a peering cannot reach");

    let far =
        floating(through_gateway(Kind::FsxOntap)).with(|site| site.tables[0].1.routes.push(kept));
    far.gives(
        "route:no",
        "tgw-rtb, a route table of tgw-1, has no route to the storage",
    );
    let far = far.with(|site| {
        site.gateway_routes
            .push(route("198.19.0.0/16", Hop::Attachment, "attach-0"))
    });
    far.gives("", "carries the traffic");
    let own = RouteTable {
        id: "rtb-9".into(),
        subnets: vec!["subnet-0-9".into()],
        ..RouteTable::default()
    };
    far.with(|site| site.tables.push(("vpc-0".to_owned(), own)))
        .gives("route:no", "rtb-9 is not among");
}

#[test]
fn replies_go_to_the_source_ports_that_each_client_really_has() {
    for (kind, options, replies, failures) in [
        (Kind::Efs, "tls", "1024-65535", ""),
        (Kind::Efs, "nfsvers=4.1", "1024-65535", "network_acl:no"),
        (Kind::Efs, "nfsvers=4.1,noresvport", "1024-65535", ""),
        (Kind::Efs, "nfsvers=4.1", "665-1023", ""),
        (Kind::Efs, "tls", "49152-65535", "network_acl:unknown"),
        (Kind::FsxOpenzfs, "", "1024-65535", "network_acl:no"),
        (Kind::FsxLustre, "", "988-1023", ""),
        // The servers' own calls to port 988 are only asked for.
        (Kind::FsxLustre, "", "1018-1023", "network_acl:unknown"),
    ] {
        let site = Site::new(kind, "10.0.2.7").options(options);
        site.acl(
            "subnet-0-2",
            &[ALL_OUT, &format!("9 allow in tcp {replies} 0.0.0.0/0")],
        )
        .gives(failures, "");
    }
}

#[test]
fn the_lowest_number_decides_and_traffic_within_a_subnet_meets_no_acl() {
    let site = |node, first| {
        Site::new(Kind::Efs, node).acl(
            "subnet-0-1",
            &[first, "8 deny in tcp 2049 10.0.0.0/16", ALL_IN, ALL_OUT],
        )
    };
    site("10.0.2.7", "7 allow in tcp 2049 10.0.2.7/32").gives("", "no ACL stops");
    site("10.0.2.8", "7 allow in tcp 2049 10.0.2.7/32")
        .gives("network_acl:no", "entry 8 denies it");
    site("10.0.2.7", "7 allow in udp 2049 10.0.2.7/32")
        .gives("network_acl:no", "entry 8 denies it");
    site("10.0.1.8", "7 deny in all 0.0.0.0/0").gives("", "no ACL stops");
}

#[test]
fn the_subnets_of_a_gateways_attachments_have_acls_too() {
    for (subnet, entries) in [
        ("subnet-1-9", [ALL_IN]),
        ("subnet-1-9", [ALL_OUT]),
        ("subnet-0-9", [ALL_IN]),
        ("subnet-0-9", [ALL_OUT]),
    ] {
        through_gateway(Kind::FsxWindows)
            .acl(subnet, &entries)
            .gives("network_acl:no", subnet);
    }
}

#[test]
fn a_sender_in_the_subnet_of_the_attachment_meets_its_acl_in_both_directions() {
    let with = |entries: &[&str]| {
        through_gateway(Kind::FsxWindows)
            .with(|site| site.gateways[0].attachments[1].subnets = vec!["subnet-1-2".into()])
            .acl("subnet-1-2", entries)
    };
    with(&[ALL_IN]).gives("network_acl:no", "subnet-1-2");
    // Inbound it is judged by its own address, and the replies are not judged.
    with(&[ALL_OUT, "9 allow in all 10.0.0.0/16"]).gives("network_acl:no", "subnet-1-2");
    with(&[ALL_OUT, "9 allow in all 10.1.0.0/16"]).gives("", "no ACL stops");
}

#[test]
fn new_entries_get_free_numbers_before_the_denial() {
    let numbers = |entries: &[&str]| {
        let site = Site::new(Kind::Efs, "10.0.2.7")
            .node("10.0.3.7")
            .acl("subnet-0-1", entries);
        let diagnosis = site.diagnose();
        let fixes = diagnosis.failures().flat_map(|entry| &entry.finding.fixes);
        Vec::from_iter(fixes.map(|fix| match fix {
            Fix::AclEntry { number, .. } => *number,
            other => panic!("{other:?}"),
        }))
    };
    assert_eq!(
        numbers(&[
            "4 allow in tcp 22 0.0.0.0/0",
            "5 deny in all 0.0.0.0/0",
            ALL_OUT
        ]),
        [3, 2]
    );
    assert_eq!(
        numbers(&["100 allow in tcp 22 0.0.0.0/0", ALL_OUT]),
        [110, 120]
    );
    assert_eq!(numbers(&["1 deny in all 0.0.0.0/0", ALL_OUT]), [0_u16; 0]);
}

#[test]
fn a_plain_source_is_taken_for_the_kernels_mount_which_noresvport_may_save() {
    let site = |replies: &str| {
        let site = Site::new(Kind::Efs, "10.0.2.7")
            .with(|site| site.question.volume.method = MountMethod::PlainSource);
        site.acl(
            "subnet-0-2",
            &[ALL_OUT, &format!("9 allow in tcp {replies} 0.0.0.0/0")],
        )
    };
    site("1024-65535").gives("network_acl:unknown", "noresvport");
    site("1024-65535").options("tls").gives("", "");
    site("22").gives("network_acl:no", "665-1023");
}

#[test]
fn a_fix_replaces_a_narrower_route_that_would_still_win() {
    let site =
        peered(Kind::FsxWindows).route("vpc-1", route("10.0.1.5/32", Hop::Blackhole, "pcx-0"));
    let fixes = site.diagnose().cause().unwrap().finding.fixes.clone();
    assert!(
        matches!(&fixes[..], [Fix::Route { destination, replaces: true, .. }] if *destination == range("10.0.1.5/32"))
    );
}
