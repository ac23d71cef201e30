use crate::core::example::{Example, attachment, oke, tags};
use crate::core::model::problem::{Code, Reason};
use crate::core::model::record::Hold;
use crate::core::model::resources::State;

fn all_of(groups: &str, record: &str) -> Example {
    Example::on_aws(&[(groups, record)]).releasing(None, None)
}

#[test]
fn a_release_is_declared_then_detached_then_confirmed() {
    let example = all_of("default nfs", "nfs=held prod");
    let steps = [
        "e0 record nfs=released prod, nfs:left=all:pending",
        "e0 list default",
        "e0 record nfs:left=all:done",
        "tag groups=default",
    ];
    assert_eq!(example.plan().outline(), steps);
    assert_eq!(
        example.plan().particulars.released_for,
        ["prod".into()].into()
    );
    let again = example.applied().plan();
    assert_eq!((again.refusal(), again.codes()), (vec![], vec![]));
}

#[test]
fn only_the_recorded_groups_in_the_scope_go() {
    let example = Example::on_aws(&[("default nfs devnfs", "nfs=held prod, devnfs=held dev")]);
    let outline = |cluster, group| example.releasing(cluster, group).plan().outline();
    assert_eq!(outline(Some("dev"), None)[1], "e0 list default nfs");
    assert_eq!(
        outline(Some("dev"), None)[3],
        "tag groups=default nfs, owners=prod"
    );
    assert_eq!(outline(None, Some("sg-nfs"))[1], "e0 list default devnfs");
    for (cluster, group) in [
        (Some("dev"), Some("sg-nfs")),
        (Some("pro"), None),
        (None, Some("sg-default")),
    ] {
        assert_eq!(outline(cluster, group), [""; 0]);
    }
}

#[test]
fn a_shared_group_stays_for_its_other_owner() {
    let plan = Example::on_aws(&[("nfs", "nfs=held dev prod")])
        .releasing(Some("prod"), None)
        .plan();
    assert_eq!(plan.outline()[0], "e0 record nfs=held dev, nfs:left=prod");
    assert_eq!(plan.wordings(), ["recorded the release; no group changes"]);
    let begun = Example::on_aws(&[("a nfs", "nfs=released dev prod, nfs:left=all:pending")]);
    assert_eq!(
        begun.releasing(Some("prod"), None).plan().outline()[0],
        "e0 list a"
    );
}

#[test]
fn a_release_that_is_made_to_last_shuts_out_no_co_owner() {
    for stage in ["pending", "done"] {
        let record = format!("nfs=released prod, nfs:gone=all:{stage} prod");
        let mut example = Example::on_aws(&[("default", &record)]).releasing(Some("prod"), None);
        example.tags = tags(&[("mountlink:cluster", "dev prod")]);
        example.groups[1].tags = tags(&[("mountlink:storage-for", "dev prod")]);
        assert_eq!(
            example.plan().outline()[0],
            "e0 record nfs=pending dev, nfs:gone=, nfs:left=prod"
        );
    }
}

#[test]
fn a_pending_group_that_may_yet_come_is_left_for_a_later_release_to_look_at() {
    let mut example = all_of("default", "nfs=pending prod");
    assert_eq!(
        example.plan().outline()[0],
        "e0 record nfs=released prod, nfs:left=all:pending"
    );
    example = example.applied();
    assert_eq!(example.plan().outline()[0], "e0 record nfs:left=all:done");
    example
        .history
        .first_seen
        .insert(attachment("e0", "nfs"), Hold::Pending);
    assert_eq!(example.plan().refusal(), [], "it is still the same run");
}

#[test]
fn a_group_that_is_back_is_not_detached_again() {
    let by_a_person = all_of("default nfs", "nfs=released prod, nfs:left=all:done");
    assert_eq!(
        (by_a_person.plan().refusal(), by_a_person.plan().codes()),
        (vec![], vec![Code::AttachedAgain])
    );
    assert_eq!(by_a_person.releasing(Some("dev"), None).plan().codes(), []);

    let mut at_once = all_of("default nfs", "nfs=released prod, nfs:left=all:pending");
    at_once.history.moved.insert(attachment("e0", "nfs"));
    assert_eq!(at_once.plan().refusal(), [Reason::Contested]);
}

#[test]
fn only_aws_refuses_an_empty_list() {
    assert_eq!(
        all_of("nfs", "nfs=held prod").plan().refusal(),
        [Reason::LastGroup]
    );
    assert_eq!(all_of("", "").plan().refusal(), []);
    assert_eq!(
        Example::on_oci("")
            .applied()
            .releasing(None, None)
            .plan()
            .outline(),
        ["e0 list "]
    );
}

#[test]
fn a_release_needs_a_record_that_it_can_read_and_room_for_its_own() {
    assert_eq!(
        all_of("default nfs", "nfs=paused prod").plan().refusal(),
        [Reason::UnknownRecord]
    );
    let mut full = all_of("default nfs", "nfs=held prod");
    full.endpoints.found[0]
        .tags
        .extend((0..50).map(|n| (n.to_string(), String::new())));
    assert_eq!(full.plan().refusal(), [Reason::TagLimit]);
    assert_eq!(full.releasing(Some("dev"), None).plan().refusal(), []);
}

#[test]
fn failed_and_ignored_storage_is_released_but_settling_storage_waits() {
    let in_state = |state: State, record| {
        let mut example = Example {
            is_swept: true,
            ..all_of("default nfs", record)
        };
        example.tag("mountlink:ignore", "true");
        (example.storage.state, example.endpoints.found[0].state) = (state.clone(), state);
        example.plan()
    };
    assert!(in_state(State::Failed("FAILED".into()), "nfs=held prod").writes());
    assert_eq!(
        in_state(State::Gone("deleted".into()), "nfs=held prod").refusal(),
        [Reason::Gone]
    );
    assert_eq!(
        in_state(State::Settling("UPDATING".into()), "nfs=held prod").refusal(),
        [Reason::NotReady]
    );
    assert_eq!(
        in_state(State::Settling("UPDATING".into()), "").refusal(),
        []
    );
}

#[test]
fn an_oke_cluster_is_released_under_its_old_name_and_its_new_one() {
    let mut example = Example::on_oci("default").applied();
    example.clusters[0] = oke("renamed", None, "p1");
    for name in ["prod", "renamed"] {
        assert_eq!(
            example.releasing(Some(name), None).plan().outline(),
            ["e0 list default"]
        );
    }
    assert_eq!(example.releasing(Some("dev"), None).plan().refusal(), []);
}

#[test]
fn live_clusters_are_read_only_where_a_record_may_have_an_old_name() {
    let asks = |example: Example| {
        example
            .releasing(Some("prod"), None)
            .needs()
            .contains("Clusters")
    };
    assert!(asks(Example::on_oci("default").applied()));
    assert!(!asks(Example::on_oci("default")));
    assert!(!asks(Example::on_aws(&[("default", "")]).applied()));
}
