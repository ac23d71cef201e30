//! The check `security_group`, its fixes, and the putting together of clients that are alike.

use proptest::prelude::*;

use super::network::through_gateway;
use super::site::{Site, range, rule};
use crate::core::catalog::kinds::Kind;
use crate::core::model::rule::{Peer, Rule};
use crate::diagnosis::fixes::{Fix, NewRule, RuleTarget};

fn efs() -> Site {
    Site::new(Kind::Efs, "10.0.2.7")
}

fn new_rule(site: &Site) -> NewRule {
    match &site.diagnose().cause().unwrap().finding.fixes[..] {
        [Fix::Rule(rule)] => rule.clone(),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_rule_admits_by_group_range_or_prefix_list() {
    for (peer, failures) in [
        ("sg-nodes", ""),
        ("10.0.0.0/16", ""),
        ("pl-1", ""),
        ("10.1.0.0/16", "security_group:no"),
        ("::/0", "security_group:no"),
        ("sg-other", "security_group:no"),
    ] {
        efs()
            .rules("sg-storage", &[&format!("in tcp 2049 {peer}")])
            .gives(failures, "");
    }
    let by_list = |node| Site::new(Kind::Efs, node).rules("sg-storage", &["in tcp 2049 pl-1"]);
    by_list("10.0.2.200").gives("security_group:no", "only for 10.0.2.0/25");
    by_list("10.0.2.7")
        .with(|site| site.denied = vec!["PrefixList"])
        .gives("security_group:unknown", "the role needs");
}

#[test]
fn a_group_that_cannot_be_seen_may_have_the_rule() {
    let site = efs()
        .rules("sg-storage", &[])
        .with(|site| site.endpoints[0].groups.extend(["sg-shared".into()]));
    site.gives("security_group:unknown", "sg-shared cannot be seen");
    assert_eq!(site.diagnose().cause().unwrap().finding.fixes, []);
}

#[test]
fn a_stateless_rule_needs_one_for_replies_even_beside_a_stateful_one() {
    let stateful = rule("in all 10.0.0.0/16");
    let stateless = Rule {
        stateless: true,
        ..stateful.clone()
    };
    let replies = Rule {
        stateless: true,
        source_ports: 2049..=2049,
        ..rule("out all 10.0.0.0/16")
    };
    let site = |rules: [&Rule; 2]| {
        efs().with(|site| site.groups[0].rules = Some(rules.map(Rule::clone).into()))
    };
    site([&stateful, &stateless]).gives("security_group:no", "the replies of a stateless rule");
    site([&stateless, &replies]).gives("", "");
}

#[test]
fn a_rule_for_some_source_ports_is_held_against_the_real_ones() {
    for (sources, failures) in [
        (512..=1023, ""),
        (1020..=1023, "security_group:unknown"),
        (1024..=65535, "security_group:no"),
    ] {
        let limited = Rule {
            source_ports: sources,
            ..rule("in all 10.0.0.0/16")
        };
        let site = Site::new(Kind::FsxLustre, "10.0.2.7");
        site.with(|site| site.groups[0].rules.as_mut().unwrap()[0] = limited)
            .gives(failures, "");
    }
}

#[test]
fn across_a_transit_gateway_only_some_rules_can_name_a_group() {
    let by_group = ["in tcp 2049 sg-nodes", "out all 0.0.0.0/0"];
    let site = through_gateway(Kind::Efs)
        .options("tls,mounttargetip=10.0.1.5")
        .rules("sg-storage", &by_group);
    site.gives("", "");
    site.clone()
        .rules("sg-storage", &by_group[..1])
        .gives("security_group:no", "allow all egress");
    site.clone()
        .rules("sg-nodes", &["out tcp 2049 sg-storage"])
        .gives("security_group:no", "only inbound rules");
    site.clone()
        .with(|site| site.subnets[1].zone_id = Some("use1-az3".to_owned()))
        .gives("security_group:no", "use1-az3");
    let switched_off = site.with(|site| site.gateways[0].attachments[1].has_references = false);
    switched_off.gives("security_group:no", "referencing is off");
    assert_eq!(
        new_rule(&switched_off).peer,
        Peer::Range(range("10.1.2.0/24"))
    );
}

#[test]
fn tridents_port_is_advice_and_lowers_no_verdict() {
    let site = |rules| Site::new(Kind::FsxOntap, "10.0.2.7").rules("sg-storage", rules);
    site(&["in tcp 2049 sg-nodes"]).gives("", "TCP 443");
    assert!(
        site(&["in tcp 2049 sg-nodes", "in tcp 443 sg-nodes"])
            .diagnose()
            .advice
            .is_empty()
    );
    site(&["in tcp 2049 sg-nodes"])
        .options("nfsvers=3")
        .gives("security_group:no", "TCP 111, TCP 635, TCP 4045-4046");
}

#[test]
fn a_fix_never_opens_the_default_group_or_another_clusters() {
    let closed = || efs().rules("sg-storage", &[]);
    assert_eq!(
        new_rule(&closed()).holder,
        RuleTarget::Group("sg-storage".into())
    );
    let tagged = |key: &str, value: &str| {
        closed().with(|site| site.groups[1].tags = [(key.to_owned(), value.to_owned())].into())
    };
    assert_eq!(
        new_rule(&tagged("mountlink:storage-for", "ml prod")).holder,
        RuleTarget::Group("sg-storage".into())
    );
    for site in [
        closed().with(|site| site.groups[1].name = "default".to_owned()),
        tagged("aws:eks:cluster-name", "ml"),
        tagged("kubernetes.io/cluster/ml", "owned"),
        tagged("mountlink:storage-for", "ml"),
        closed().node("10.0.2.8").with(|site| {
            (site.nodes[1].clusters, site.nodes[1].groups) =
                (vec!["ml".to_owned()], ["sg-storage".into()].into())
        }),
    ] {
        assert!(matches!(new_rule(&site).holder, RuleTarget::New(_)));
    }
    // To admit the default group would admit all that has it.
    let site = closed().with(|site| site.groups[0].name = "default".to_owned());
    assert_eq!(new_rule(&site).peer, Peer::Range(range("10.0.2.0/24")));
}

fn some_range() -> impl Strategy<Value = String> {
    (2..4, 0..16, 28..=32).prop_map(|(subnet, host, length)| {
        range(&format!("10.0.{subnet}.{host}/{length}"))
            .trunc()
            .to_string()
    })
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn a_client_gets_the_same_verdict_among_others_as_alone(admitted in prop::collection::vec(some_range(), 0..6), denied in some_range()) {
        let rules = Vec::from_iter(admitted.iter().map(|range| format!("in tcp 2049 {range}")));
        let entries = [&format!("1 deny in all {denied}"), "2 allow in all 0.0.0.0/0", "2 allow out all 0.0.0.0/0"];
        let site = efs().rules("sg-storage", &Vec::from_iter(rules.iter().map(String::as_str))).acl("subnet-0-1", &entries);
        let site = (0..16).fold(site, |site, n| site.node(&format!("10.0.{}.{n}", 2 + n % 2)));
        let together = site.diagnose();
        for (id, verdict) in together.by_client() {
            let alone = site.clone().with(|site| site.question.selector.only = Some(id.clone()));
            prop_assert_eq!(alone.diagnose().verdict(), verdict, "{}", id);
        }
    }
}

#[test]
fn where_a_route_is_missing_groups_are_judged_for_the_way_that_its_fix_opens() {
    let site = through_gateway(Kind::FsxWindows)
        .rules("sg-storage", &["in tcp 445 sg-nodes"])
        .with(|site| site.gateways[0].has_references = false);
    for without_route in [
        site.clone().with(|site| site.tables.clear()),
        site.with(|site| site.gateway_routes.clear()),
    ] {
        without_route.gives("route:no security_group:no", "referencing is off");
    }
}

#[test]
fn on_aws_the_rule_among_lustres_servers_is_advice() {
    let site = Site::new(Kind::FsxLustre, "10.0.2.7");
    assert!(site.diagnose().advice.is_empty());
    site.rules("sg-storage", &["in all sg-nodes", "out all 0.0.0.0/0"])
        .gives("", "from its own servers");
}
