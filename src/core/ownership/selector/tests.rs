use proptest::prelude::*;

use crate::core::example::{Example, config, group, oke};
use crate::core::model::cluster::Claim;
use crate::core::ownership::selector::*;
use crate::core::request::Request;

fn chosen(cluster: &str, yaml: &str, groups: &[Group]) -> Result<Vec<String>, Reason> {
    let example = Example {
        groups: groups.to_vec(),
        ..Example::on_aws(&[("", "")])
    };
    let (inventory, resource) = (example.inventory(), example.resource());
    let request = Request::to_look_at(&resource, &example.config, &example.intent, example.now);
    let observation = Observation::of(&inventory, &request).unwrap();
    let choices = choose(
        &observation,
        &Owner::named(Claim::new(cluster, "")),
        &config(yaml),
    );
    Ok(choices
        .map_err(|problem| problem.reason)?
        .into_iter()
        .map(|choice| choice.group.into())
        .collect())
}

proptest! {
    #[test]
    fn a_cluster_name_selects_only_its_exact_text(cluster in "[ab*?.\\[\\]{}]{1,3}", other in "[ab*?.]{1,3}") {
        prop_assume!(cluster != other);
        let group = |name: &str| group(&format!("{name}-nfs"), &[(STORAGE_FOR, name)]);
        let groups = [group(&other), group(&cluster)];
        for config in ["{}", "clusters: [{name: '*', storage_groups: [{name: '{cluster}-nfs'}]}]"] {
            prop_assert_eq!(chosen(&cluster, config, &groups), Ok(vec![groups[1].id.to_string()]));
            prop_assert!(chosen(&cluster, config, &groups[..1]).is_err());
        }
    }
}

#[test]
fn terms_add_up_and_their_fields_must_all_match() {
    let groups = [
        group("a", &[("role", "storage"), ("cluster", "prod")]),
        group("b", &[("role", "storage"), (STORAGE_FOR, "prod")]),
        group(
            "c",
            &[
                ("aws:eks:cluster-name", "prod"),
                ("kubernetes.io/cluster/prod", "owned"),
            ],
        ),
    ];
    let with = |terms: &str| {
        chosen(
            "prod",
            &format!("clusters: [{{name: pro*, storage_groups: [{terms}]}}]"),
            &groups,
        )
    };
    let both = "{tags: {role: storage, cluster: '{cluster}'}}, {cluster_security_group: true}";
    assert_eq!(with(both).unwrap(), ["sg-a", "sg-c"]);
    assert_eq!(with("{id: sg-c, kinds: [efs]}").unwrap(), ["sg-c"]);
    assert_eq!(with("{name: a, id: sg-b}"), Err(Reason::GroupNotFound));
    assert_eq!(
        with("{name: a, kinds: [fsx_lustre]}").unwrap(),
        ["sg-b"],
        "the tag is the next source"
    );
    assert_eq!(
        chosen("prod", "{}", &groups[2..]),
        Err(Reason::NoStorageGroup)
    );
}

#[test]
fn a_refusal_names_the_network_the_selector_and_on_aws_shared_vpcs() {
    let config =
        config("clusters: [{name: prod, storage_groups: [{name: '{cluster}-x', tags: {a: b}}]}]");
    let words = |example: Example| {
        Example {
            config: config.clone(),
            ..example
        }
        .plan()
        .words()
    };
    let start = "no group in net-1 matches the selector [name prod-x, tag a=b] for prod: create the group, or correct the configuration";
    assert_eq!(words(Example::on_oci("")), start);
    assert!(words(Example::on_aws(&[("", "")])).starts_with(&format!("{start} (in a shared VPC")));
}

fn in_the_modules_vcn(clusters: &[(&str, &str)]) -> Example {
    let mut example = Example::on_oci("");
    example.clusters = clusters
        .iter()
        .map(|(name, state_id)| oke(name, Some(state_id), &format!("id-{state_id}")))
        .collect();
    example.groups = vec![group("fss-abc", &[]), group("oke-nfs", &[("role", "oke")])];
    example.tag("mountlink:cluster", "abc");
    example
}

#[test]
fn the_oke_modules_group_is_the_last_source_and_must_be_the_only_one_of_its_name() {
    let mut example = in_the_modules_vcn(&[("oke", "abc")]);
    assert_eq!(example.plan().outline(), ["e0 list fss-abc"]);
    example.groups[1].name = "fss-abc".into();
    assert_eq!(example.plan().refusal(), [Reason::AmbiguousGroup]);
}

#[test]
fn a_name_that_two_clusters_have_chooses_no_group() {
    let (alone, namesakes) = (
        in_the_modules_vcn(&[("oke", "abc"), ("other", "xyz")]),
        in_the_modules_vcn(&[("oke", "abc"), ("oke", "xyz")]),
    );
    let selecting = |example: &Example, term: &str| {
        Example {
            config: config(&format!(
                "clusters: [{{name: abc, storage_groups: [{term}]}}]"
            )),
            ..example.clone()
        }
        .plan()
    };
    for term in ["{name: '{cluster}-nfs'}", "{tags: {Role: '{cluster}'}}"] {
        assert_eq!(selecting(&alone, term).outline(), ["e0 list oke-nfs"]);
        assert_eq!(
            selecting(&namesakes, term).refusal(),
            [Reason::AmbiguousOwner]
        );
    }
    assert!(selecting(&namesakes, "{name: oke-nfs}").writes());

    let tagged_for = |names| {
        Example {
            groups: vec![group("nfs", &[(STORAGE_FOR, names)])],
            ..namesakes.clone()
        }
        .plan()
    };
    assert_eq!(tagged_for("oke").refusal(), [Reason::AmbiguousOwner]);
    assert!(tagged_for("oke abc").writes());
}
