use super::*;
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::example::{Example, admitting_all, tags};
use crate::core::join;
use crate::core::model::location::{Located, Location};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::problem::Code;
use crate::core::model::resources::Storage;
use crate::core::model::rule::RuleSet;

fn admitting(first: u16, last: u16) -> Rule {
    Rule {
        protocol: Protocol::Tcp,
        ports: first..=last,
        ..admitting_all()
    }
}

/// Gives `nfs` and `default` these rules.
fn with_rules(mut example: Example, nfs: &[Rule], default: &[Rule]) -> Example {
    (example.groups[0].rules, example.groups[1].rules) =
        (Some(default.to_vec()), Some(nfs.to_vec()));
    example
}

fn of_kind(kind: Kind, nfs: &[Rule], default: &[Rule]) -> Example {
    with_rules(
        Example::of(Storage::new("fs-1", kind), &[("default", "")]),
        nfs,
        default,
    )
}

fn on_oci(set: RuleSet) -> Located<RuleSet> {
    Location::on(Cloud::Oci).locate(&set)
}

#[test]
fn neighbouring_ports_of_one_protocol_form_a_range() {
    let all = [Ports::tcp(1, 6), Ports::udp(7)];
    assert_eq!(
        join(filter(&all, |_, port| port != 2 && port != 3), ", "),
        "TCP 1, TCP 4-6, UDP 7"
    );
}

#[test]
fn closed_ports_are_reported_for_as_long_as_they_are_closed() {
    let example = of_kind(Kind::FsxFileCache, &[admitting(988, 988)], &[]);
    for plan in [example.plan(), example.applied().plan()] {
        assert_eq!(plan.codes(), [Code::PortsClosed]);
        assert_eq!(
            plan.words(),
            "no rule admits TCP 1018-1023 from clients: add one to nfs"
        );
    }
}

#[test]
fn only_ingress_in_the_right_protocol_opens_a_port() {
    for rule in [
        Rule {
            direction: Direction::Egress,
            ..admitting_all()
        },
        Rule {
            protocol: Protocol::Udp,
            ..admitting_all()
        },
    ] {
        assert_eq!(
            of_kind(Kind::Efs, &[rule], &[]).plan().codes(),
            [Code::PortsClosed]
        );
    }
}

#[test]
fn nfs_4_alone_is_enough_where_it_can_mount() {
    for kind in [Kind::Efs, Kind::FsxOntap, Kind::FsxOpenzfs] {
        assert_eq!(
            of_kind(kind, &[admitting(2049, 2049)], &[]).plan().codes(),
            []
        );
    }
}

#[test]
fn a_mount_that_depends_on_another_group_is_said_once() {
    let example = of_kind(Kind::Efs, &[], &[admitting_all()]);
    assert_eq!(example.plan().codes(), [Code::GroupClosed]);
    assert_eq!(example.applied().plan().codes(), []);
}

#[test]
fn a_group_that_admits_its_own_members_admits_nodes_only_if_it_is_a_clusters() {
    let from = |id: &str| {
        of_kind(
            Kind::Efs,
            &[],
            &[Rule {
                peer: Peer::Group(id.into()),
                ..admitting_all()
            }],
        )
    };
    let mut example = from("sg-default");
    assert_eq!(example.plan().codes(), [Code::PortsClosed]);
    example.groups[0].tags = tags(&[("kubernetes.io/cluster/prod", "owned")]);
    for example in [example, from("sg-nodes"), from("sg-nfs")] {
        assert_eq!(example.plan().codes(), [Code::GroupClosed]);
    }
}

#[test]
fn on_oci_a_security_list_counts_and_is_read_only_when_it_is_needed() {
    let mut example = Example::on_oci("default");
    example.subnet.security_lists = vec!["list-1".into()];
    assert!(example.needs().ends_with("Groups Rules"));
    example = with_rules(example, &[admitting(30000, 32767)], &[]);
    example.other.add(Fact::Rules(
        on_oci(RuleSet::SecurityList("list-1".into())),
        vec![admitting_all()],
    ));
    assert_eq!(example.plan().codes(), []);
    example.other.add(Fact::Rules(
        on_oci(RuleSet::SecurityList("list-1".into())),
        Vec::new(),
    ));
    assert!(example.plan().words().contains("5.1.5 fixes it"));
    assert!(
        !with_rules(example, &[admitting(1, 1)], &[])
            .plan()
            .words()
            .contains("5.1.5")
    );
    assert!(
        !of_kind(Kind::Efs, &[admitting(30000, 32767)], &[])
            .plan()
            .words()
            .contains("5.1.5")
    );
}

#[test]
fn rules_that_are_denied_stop_nothing_but_another_failure_does() {
    let plan = |fault| {
        let mut example = Example::on_oci("default");
        example.fail(Need::Rules(on_oci(RuleSet::Group("sg-nfs".into()))), fault);
        example.plan_on(&example.inventory())
    };
    assert_eq!(
        plan(Fault::DeniedOrNotFound).unwrap().codes(),
        [Code::PortsUnchecked]
    );
    assert!(plan(Fault::Throttled).is_err());
}
