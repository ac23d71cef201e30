use crate::core::catalog::kinds::Kind;
use crate::core::example::{Example, attachment, config, group, tags};
use crate::core::model::problem::{Code, Reason};
use crate::core::model::record::Hold;
use crate::core::model::resources::{State, Storage};
use crate::core::request::Intent;

fn lists(example: &Example) -> Vec<String> {
    let mut outline = example.plan().outline();
    outline.retain(|line| line.contains(" list "));
    outline
}

#[test]
fn a_group_is_declared_then_attached_then_confirmed() {
    let example = Example::on_aws(&[("default", "")]);
    let plan = example.plan();
    let steps = [
        "e0 record nfs=pending prod",
        "e0 list default nfs",
        "e0 record nfs=held prod",
        "tag groups=default nfs, owners=prod",
    ];
    assert_eq!(plan.outline(), steps);
    assert_eq!(plan.moves(), [attachment("e0", "nfs")]);
    assert_eq!(plan.particulars.account.as_deref(), Some("111"));
    assert_eq!(plan.particulars.names[&"sg-nfs".into()], "nfs");
    assert!(
        !plan.particulars.wanted.is_empty()
            && plan.interrupted.is_empty()
            && plan.warnings.is_empty()
    );

    let again = example.applied().plan();
    assert_eq!(again.refusal(), []);
    assert_eq!(
        again.particulars.as_it_is,
        "the mount target already has nfs"
    );
}

#[test]
fn on_oci_one_write_has_the_list_and_the_record() {
    let example = Example::on_oci("default");
    assert_eq!(example.plan().outline(), ["e0 list default nfs"]);
    assert_eq!(
        example.applied().endpoints.found[0].tags["mountlink:result:owners"],
        "prod/p1"
    );
    assert_eq!(example.applied().plan().refusal(), []);
}

#[test]
fn a_group_that_somebody_else_attached_stays_theirs() {
    let plan = Example::on_aws(&[("nfs", ""), ("nfs", "")]).plan();
    assert_eq!(plan.refusal(), []);
    assert_eq!(
        plan.particulars.as_it_is,
        "every mount target already has nfs"
    );
    assert_eq!(
        Example::on_aws(&[]).plan().particulars.as_it_is,
        "it has no mount target yet"
    );
}

#[test]
fn a_second_owner_of_a_held_group_is_only_recorded() {
    let mut example = Example::on_aws(&[("default nfs", "nfs=held prod")]);
    example.groups = vec![group("nfs", &[("mountlink:storage-for", "dev prod")])];
    example.tag("mountlink:cluster", "dev prod");
    example.tag("mountlink:result:owners:2", "old");
    let plan = example.plan();
    assert_eq!(
        plan.outline(),
        [
            "e0 record nfs=held dev prod",
            "untag owners:2",
            "tag groups=default nfs, owners=dev prod"
        ]
    );
    assert_eq!(
        plan.wordings(),
        ["recorded the result for dev, prod; no group changes"]
    );
}

#[test]
fn a_pending_group_is_finished_from_wherever_its_run_stopped() {
    let attached = Example::on_aws(&[("default nfs", "nfs=pending prod")]).plan();
    assert_eq!(attached.outline()[0], "e0 record nfs=held prod");

    let mut declared = Example::on_aws(&[("default", "nfs=pending prod")]);
    assert_eq!(declared.plan().outline()[0], "e0 list default nfs");
    assert_eq!(
        declared.plan().interrupted,
        [attachment("e0", "nfs")].into()
    );
    declared.history.overwritten.insert(attachment("e0", "nfs"));
    assert!(declared.plan().interrupted.is_empty());

    let unwanted = Example::on_aws(&[
        ("nfs devnfs", "devnfs=pending dev"),
        ("nfs", "devnfs=pending dev"),
    ]);
    assert_eq!(
        unwanted.plan().outline()[..1],
        ["e0 record devnfs=held dev"]
    );
    assert_eq!(unwanted.plan().lanes.len(), 1);
}

#[test]
fn an_accepted_list_that_does_not_show_is_held_and_contested_and_never_sent_again() {
    let mut example = Example::on_aws(&[("default", "nfs=pending prod")]);
    example.history.moved.insert(attachment("e0", "nfs"));
    for intent in [Intent::Attach, Intent::Resume] {
        example.intent = intent;
        assert_eq!(example.plan().outline()[0], "e0 record nfs=held prod");
        assert_eq!(
            (lists(&example), example.plan().reasons()),
            (vec![], vec![Reason::Contested])
        );
    }
}

#[test]
fn a_group_that_somebody_removed_is_held_back_on_every_endpoint() {
    let example = Example::on_aws(&[("default", "nfs=held prod"), ("default", "")]);
    let plan = example.plan();
    assert_eq!(plan.refusal(), [Reason::Contested]);
    assert_eq!(plan.contested, [attachment("e0", "nfs")].into());
    assert!(
        plan.words().contains(
            "somebody removed nfs from e0: if Terraform did, add sg-nfs to security_groups"
        )
    );
    assert!(plan.particulars.wanted.is_empty());

    let both = ["e0 list default nfs", "e1 list default nfs"];
    assert_eq!(
        lists(&Example {
            intent: Intent::Resume,
            ..example.clone()
        }),
        both
    );
    assert_eq!(
        lists(&Example {
            config: config("when_removed: reattach"),
            ..example.clone()
        }),
        both
    );
    let mut overwriter = example;
    overwriter
        .history
        .overwritten
        .insert(attachment("e0", "nfs"));
    assert_eq!(lists(&overwriter), both);
}

#[test]
fn a_released_group_stays_off_until_it_is_resumed() {
    let mut example = Example::on_aws(&[
        ("default", "nfs=released prod, nfs:left=all:done"),
        ("default", ""),
    ]);
    assert_eq!(example.plan().refusal(), [Reason::Released]);
    assert!(!example.plan().codes().contains(&Code::ReleaseUnfinished));
    example.intent = Intent::Resume;
    assert_eq!(
        example.plan().outline()[0],
        "e0 record nfs=pending prod, nfs:left="
    );

    assert_eq!(
        Example::on_aws(&[("nfs", "nfs=held dev, nfs:left=prod")])
            .plan()
            .refusal(),
        [Reason::Released]
    );
    let before_it_came = Example::on_aws(&[("default", "nfs=released dev, nfs:left=all:done")]);
    assert_eq!(before_it_came.plan().refusal(), [Reason::Contested]);
}

#[test]
fn a_released_group_that_a_person_attached_again_becomes_theirs() {
    let mut example = Example::on_aws(&[("nfs", "nfs=released prod, nfs:left=all:done")]);
    example
        .history
        .first_seen
        .insert(attachment("e0", "nfs"), Hold::Released);
    assert_eq!(
        (example.plan().refusal(), example.plan().codes()),
        (vec![Reason::Released], vec![])
    );
    example.intent = Intent::Resume;
    assert_eq!(example.plan().outline()[0], "e0 record nfs=, nfs:left=");
}

#[test]
fn a_group_that_came_just_after_its_release_makes_that_release_unfinished() {
    let released = Example::on_aws(&[("default nfs", "nfs=released prod, nfs:left=all:done")]);
    let (mut attacher, mut restorer) = (released.clone(), released);
    attacher.history.moved.insert(attachment("e0", "nfs"));
    restorer
        .history
        .first_seen
        .insert(attachment("e0", "nfs"), Hold::Held);
    for example in [attacher, restorer] {
        assert_eq!(
            example.plan().outline()[0],
            "e0 record nfs:left=all:pending"
        );
        assert_eq!(example.plan().codes(), [Code::ReleaseUnfinished]);
        let next = Example {
            history: Default::default(),
            ..example.applied()
        };
        assert_eq!(lists(&next.releasing(None, None)), ["e0 list default"]);
    }
}

#[test]
fn a_record_that_cannot_be_read_stops_every_endpoint() {
    for record in [
        "nfs=paused prod",
        "devnfs=held dev, devnfs:left=all:later",
        "caller:prod=maybe",
    ] {
        let example = Example::on_aws(&[("default", ""), ("default", record)]);
        assert_eq!(
            example.plan().refusal(),
            [Reason::UnknownRecord],
            "{record}"
        );
    }
}

#[test]
fn an_endpoint_at_its_limit_is_refused_and_the_others_are_served() {
    let mut example = Example::on_aws(&[
        ("a b c d e", ""),
        ("a b c d", ""),
        ("a b c d e", ""),
        ("a b c d e nfs", ""),
    ]);
    assert_eq!(lists(&example), ["e1 list a b c d nfs"]);
    assert_eq!(example.plan().reasons(), [Reason::GroupLimit]);
    assert!(
        example
            .plan()
            .words()
            .contains("e0 would have 6 groups with nfs, and the limit is 5")
    );
    assert!(example.plan().words().ends_with("(and 1 more like it)"));
    example.config = config("max_groups: 6");
    assert_eq!(lists(&example).len(), 3);

    let on_oci = Example {
        config: config("max_groups: 6"),
        ..Example::on_oci("a b c d e")
    };
    assert_eq!(on_oci.plan().refusal(), [Reason::GroupLimit]);
    assert!(on_oci.plan().words().ends_with("detach one"));

    // No quota raises the limit of S3 Files.
    let s3_files = Example {
        config: config("max_groups: 6"),
        ..Example::of(Storage::new("fs-1", Kind::S3files), &[("a b c d e", "")])
    };
    assert!(s3_files.plan().words().ends_with("is 5: detach one"));
}

#[test]
fn a_group_is_attached_only_if_its_release_could_be_recorded_too() {
    let with_tags = |count: usize| {
        let mut example = Example::on_aws(&[("default", "")]);
        example.endpoints.found[0].tags =
            (0..count).map(|n| (n.to_string(), String::new())).collect();
        example.plan()
    };
    assert!(with_tags(48).writes());
    assert_eq!(with_tags(49).refusal(), [Reason::TagLimit]);
}

#[test]
fn a_full_file_system_loses_only_its_summary() {
    let mut example = Example::on_aws(&[("default", "")]);
    (0..48).for_each(|n| example.tag(&n.to_string(), ""));
    let plan = example.plan();
    assert_eq!(
        (plan.outline().len(), plan.codes()),
        (3, vec![Code::SummaryNotWritten])
    );
}

#[test]
fn the_state_of_the_storage_decides_whether_it_is_touched() {
    let in_state = |state: State, groups| {
        let mut example = Example::on_aws(&[(groups, "")]);
        example.storage.state = state;
        example.plan()
    };
    assert_eq!(
        in_state(State::Gone("deleting".into()), "default").refusal(),
        [Reason::Gone]
    );
    assert_eq!(
        in_state(State::Failed("FAILED".into()), "default").refusal(),
        [Reason::Gone]
    );
    assert_eq!(
        in_state(State::Settling("creating".into()), "default").refusal(),
        [Reason::NotReady]
    );
    assert_eq!(
        in_state(State::Locked, "default").refusal(),
        [Reason::Locked]
    );
    assert_eq!(in_state(State::Locked, "nfs").refusal(), []);
    let growing = in_state(State::Growing, "default");
    assert!(growing.writes() && growing.reasons() == [Reason::NotReady]);
}

#[test]
fn endpoints_that_do_not_show_yet_are_waited_for_while_the_rest_are_served() {
    let mut example = Example::on_aws(&[("default", ""), ("default", "")]);
    example.endpoints.found[1].state = State::Failed("error".into());
    example.endpoints.unseen = vec!["e7".into()];
    example.created = ["e0", "e7", "e8", "fsap-1"].map(str::to_owned).into();
    assert_eq!(lists(&example), ["e0 list default nfs"]);
    assert_eq!(example.plan().words(), "e7, e8 cannot be seen yet");
}

#[test]
fn a_tag_or_the_configuration_opts_storage_out() {
    let tagged = |value| {
        let mut example = Example::on_aws(&[("default", "")]);
        example.tag("Mountlink:Ignore", value);
        example.plan()
    };
    assert_eq!(tagged("").refusal(), [Reason::Ignored]);
    assert!(tagged(" False").writes());
    let listed = Example {
        config: config("ignore_kinds: [efs]"),
        ..Example::on_aws(&[("default", "")])
    };
    assert_eq!(listed.plan().refusal(), [Reason::Ignored]);
}

#[test]
fn storage_outside_the_deployments_networks_is_left_alone() {
    let serving = |networks: &[&str]| {
        let mut example = Example::on_aws(&[("default", "")]);
        example.config.only_networks = networks.iter().map(|id| (*id).into()).collect();
        example.plan()
    };
    assert_eq!(serving(&["net-2"]).refusal(), [Reason::Ignored]);
    assert!(serving(&["net-2", "net-1"]).writes());
}

#[test]
fn storage_with_no_owner_is_skipped_but_a_drivers_is_a_finding() {
    let mut example = Example {
        tags: tags(&[]),
        ..Example::on_oci("default")
    };
    assert_eq!(
        (example.plan().refusal(), example.plan().codes()),
        (vec![Reason::NoOwner], vec![])
    );
    example.storage.name = "csi-fss-1".into();
    assert!(example.plan().words().contains("(it is called csi-fss-1)"));
    example.subnet.name = "storage".into();
    assert_eq!(example.plan().codes(), [Code::DriverWithoutOwner]);
    assert!(
        example
            .plan()
            .words()
            .contains("(it is called csi-fss-1, in the subnet storage)")
    );
}

#[test]
fn storage_with_only_the_default_group_and_none_designated_says_so() {
    let warnings = |groups, record| {
        let mut example = Example::on_aws(&[(groups, record)]);
        example.tag("mountlink:cluster", "new");
        assert_eq!(example.plan().refusal(), [Reason::NoStorageGroup]);
        example.plan().codes()
    };
    assert_eq!(warnings("default", ""), [Code::DefaultGroupOnly]);
    assert_eq!(warnings("default nfs", ""), []);
    assert_eq!(warnings("default", "nfs=held prod"), []);
}

#[test]
fn a_node_never_gets_a_second_group_with_its_clusters_tag() {
    let plan = |present, wanted: &str| {
        let mut example = Example::of(Storage::new("i-1", Kind::EksNode), &[(present, "")]);
        example.tags = tags(&[("eks:cluster-name", "prod"), ("eks:nodegroup-name", "web")]);
        example.groups.extend(
            ["own", "second"].map(|name| group(name, &[("kubernetes.io/cluster/prod", "owned")])),
        );
        example.config = config(&format!(
            "clusters: [{{name: prod, node_groups: [{{name: w*, associated_security_groups: [{{name: {wanted}}}]}}]}}]"
        ));
        example.plan()
    };
    assert_eq!(
        plan("own", "second").refusal(),
        [Reason::SecondClusterGroup]
    );
    assert_eq!(
        plan("default", "second").outline()[1],
        "e0 list default second"
    );
    assert_eq!(
        plan("own second", "nfs").outline().len(),
        3,
        "a node has no summary"
    );
}
