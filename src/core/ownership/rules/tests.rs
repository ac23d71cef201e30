use crate::core::catalog::kinds::Kind;
use crate::core::example::{Example, config, oke, tags};
use crate::core::join;
use crate::core::model::caller::{Caller, Identity};
use crate::core::model::cluster::Claim;
use crate::core::model::error::Fault;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::problem::{Code, Reason};
use crate::core::model::resources::{Child, Storage};

const BY_DRIVER: [(&str, &str); 1] = [("CSIVolumeName", "pvc-1")];

fn owners(example: &Example) -> String {
    let found = example.plan().particulars.owners;
    join(
        found
            .iter()
            .map(|owner| format!("{}: {}", owner.label(), owner.evidence)),
        "; ",
    )
}

fn untagged_on_aws() -> Example {
    Example {
        tags: tags(&[]),
        ..Example::on_aws(&[("default", "")])
    }
}

fn untagged_on_oci() -> Example {
    Example {
        tags: tags(&[]),
        ..Example::on_oci("default")
    }
}

fn node() -> Identity {
    Identity::Node("i-1".into())
}

fn called_by_dev(mut example: Example, access_point: Option<&str>) -> Example {
    example.callers = vec![Caller {
        identity: node(),
        access_point: access_point.map(str::to_owned),
    }];
    example.other.add(Fact::Creators(
        node(),
        vec![Claim::new("dev", "its node called")],
    ));
    example
}

fn with_child(mut example: Example, source: &str, pairs: &[(&str, &str)]) -> Example {
    let child = Child {
        id: "fsap-1".into(),
        tagged: "fsap-1".into(),
        tags: tags(pairs),
    };
    example
        .other
        .add(Fact::Children(example.resource(), vec![child]));
    Example {
        config: config(&format!("infer_owner_from: [{source}]")),
        ..example
    }
}

#[test]
fn a_caller_counts_only_for_what_a_driver_made_and_is_then_recorded() {
    let mut example = called_by_dev(untagged_on_aws(), None);
    assert_eq!(owners(&example), "");
    example.tags = tags(&BY_DRIVER);
    assert_eq!(owners(&example), "dev: its node called");
    let later = Example {
        callers: Vec::new(),
        tags: tags(&[]),
        ..example.applied()
    };
    assert_eq!(owners(&later), "dev: recorded as its creator");
}

#[test]
fn a_caller_is_recorded_even_if_a_tag_names_it_or_its_group_does_not_fit() {
    let mut example = called_by_dev(Example::on_aws(&[("a b c d e", "")]), None);
    example.tags = tags(&[BY_DRIVER[0], ("mountlink:cluster", "dev")]);
    assert_eq!(example.plan().outline()[0], "e0 record caller:dev=true");
}

#[test]
fn a_caller_that_cannot_be_looked_up_does_not_hold_up_a_tagged_owner() {
    let mut example = Example::on_aws(&[("default", "")]);
    example.tag("efs.csi.aws.com/cluster", "true");
    example.callers = vec![Caller {
        identity: node(),
        access_point: None,
    }];
    assert!(example.needs().ends_with("Creators"));
    example.fail(Need::Creators(node()), Fault::Throttled);
    assert!(example.plan().writes());
    assert_eq!(example.plan().reasons(), [Reason::Throttled]);

    example.callers[0].identity = Identity::Known(Claim::new("dev", "found earlier"));
    assert_eq!(
        owners(&example),
        "dev: found earlier; prod: tag mountlink:cluster"
    );
}

#[test]
fn access_points_and_exports_name_owners_only_where_the_configuration_lets_them() {
    let tag = [("mountlink:cluster", "dev")];
    assert_eq!(
        owners(&with_child(untagged_on_aws(), "access_points", &tag)),
        "dev: tag mountlink:cluster (fsap-1)"
    );
    assert_eq!(owners(&with_child(untagged_on_aws(), "exports", &tag)), "");
    assert_eq!(
        owners(&with_child(untagged_on_oci(), "exports", &tag)),
        "dev/d1: tag mountlink:cluster (fsap-1)"
    );

    let created = |id| {
        called_by_dev(
            with_child(untagged_on_aws(), "access_points", &BY_DRIVER),
            Some(id),
        )
    };
    assert_eq!(owners(&created("fsap-1")), "dev: its node called (fsap-1)");
    assert_eq!(owners(&created("fsap-2")), "");
}

#[test]
fn a_fresh_access_point_or_export_is_waited_for() {
    let mut example = with_child(untagged_on_aws(), "access_points", &[]);
    example.created = ["fsap-1", "fsap-2", "ocid1.export.a", "e0"]
        .map(str::to_owned)
        .into();
    assert_eq!(
        example.plan().words(),
        "fsap-2 cannot be seen yet\nocid1.export.a cannot be seen yet"
    );
}

#[test]
fn nearness_counts_only_when_nothing_names_an_owner_and_it_gives_one_cluster() {
    let mut example = Example {
        config: config("infer_owner_from: [subnet_tags, sole_cluster]"),
        ..untagged_on_aws()
    };
    example.subnet.tags = tags(&[("kubernetes.io/cluster/dev", "shared")]);
    assert_eq!(
        owners(&example),
        "dev: tag kubernetes.io/cluster/dev (subnet-1)"
    );
    example
        .subnet
        .tags
        .extend(tags(&[("kubernetes.io/cluster/prod", "shared")]));
    assert_eq!(example.plan().refusal(), [Reason::AmbiguousOwner]);
    example.tag("mountlink:cluster", "prod");
    assert_eq!(
        (owners(&example), example.plan().reasons()),
        ("prod: tag mountlink:cluster".into(), vec![])
    );
}

#[test]
fn an_owner_tag_that_fits_no_cluster_does_not_fall_through_to_the_only_one() {
    let mut example = Example {
        config: config("infer_owner_from: [sole_cluster]"),
        ..untagged_on_oci()
    };
    example.clusters.truncate(1);
    assert_eq!(owners(&example), "prod/p1: the only cluster in net-1");
    example.tag("mountlink:cluster", "gone");
    assert_eq!(
        (example.plan().refusal(), example.plan().codes()),
        (vec![Reason::NoOwner], vec![Code::BadOwnerTag])
    );
}

#[test]
fn on_oci_a_name_must_fit_one_live_cluster() {
    let with_tag = |key, value| {
        let clusters = vec![oke("oke", Some("abc"), "a1"), oke("oke", Some("xyz"), "x1")];
        Example {
            tags: tags(&[(key, value)]),
            clusters,
            config: config("owner_tags: [Team.Cluster]"),
            ..untagged_on_oci()
        }
    };
    assert_eq!(
        with_tag("mountlink:cluster", "oke").plan().refusal(),
        [Reason::AmbiguousOwner]
    );
    for (key, value) in [
        ("oke.state_id", "xyz"),
        ("orcl-containerengine.cluster", "x1"),
        ("team.cluster", "xyz"),
    ] {
        assert_eq!(
            owners(&with_tag(key, value)),
            format!("oke/xyz/x1: tag {key}")
        );
    }
    assert_eq!(owners(&with_tag("no_state_id", "xyz")), "");
}

#[test]
fn the_drivers_mount_target_belongs_to_the_cluster_whose_subnet_it_is_in() {
    let mut example = untagged_on_oci();
    example.clusters[1] = oke("dev", Some("abc"), "d1");
    example.subnet.name = "fss-abc".into();
    assert_eq!(owners(&example), "");
    example.storage.name = "csi-fss-1".into();
    assert_eq!(
        owners(&example),
        "dev/abc/d1: made by the CSI driver in subnet fss-abc"
    );
}

#[test]
fn a_sweep_looks_past_the_tags_only_of_storage_that_may_have_an_owner() {
    let looks = |example: Example| {
        Example {
            is_swept: true,
            ..example
        }
        .needs()
        .contains("Endpoints")
    };
    assert!(!looks(untagged_on_aws()));
    assert!(looks(Example::on_aws(&[])));
    assert!(looks(Example {
        tags: tags(&BY_DRIVER),
        ..untagged_on_aws()
    }));
    assert!(looks(Example {
        config: config("infer_owner_from: [sole_cluster]"),
        ..untagged_on_aws()
    }));
    assert!(looks(Example {
        storage: Storage::new("fs-1", Kind::FsxLustre),
        ..untagged_on_aws()
    }));
    assert!(!looks(Example {
        tags: tags(&[BY_DRIVER[0], ("mountlink:ignore", "")]),
        ..untagged_on_aws()
    }));
}
