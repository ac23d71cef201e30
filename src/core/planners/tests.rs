use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::example::{Example, config, tags};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::Storage;
use crate::core::planners::*;
use crate::core::request::Scope;

const NODES: &str = "clusters: [{name: prod, node_groups: [{name: web, associated_security_groups: [{name: nfs}]}]}]";

fn node(node_group: &str, yaml: &str) -> Example {
    let tags = tags(&[
        ("aws:eks:cluster-name", "prod"),
        ("eks:nodegroup-name", node_group),
    ]);
    Example {
        tags,
        config: config(yaml),
        ..Example::of(Storage::new("i-1", Kind::EksNode), &[("default", "")])
    }
}

#[test]
fn a_planner_asks_for_no_more_than_it_needs() {
    let mut example = Example::on_aws(&[("default", "")]);
    assert_eq!(example.needs(), "Storage Tags Endpoints Groups");
    assert_eq!(
        Example {
            tags: tags(&[]),
            ..example.clone()
        }
        .needs(),
        "Storage Tags Endpoints"
    );
    assert_eq!(
        Example {
            tags: tags(&[]),
            ..example.applied()
        }
        .needs(),
        "Storage Tags Endpoints Groups"
    );
    example.storage.state = State::Settling("creating".into());
    assert_eq!(example.needs(), "Storage Tags Endpoints");
    example.storage.state = State::Failed("error".into());
    assert_eq!(example.needs(), "Storage");
    assert_eq!(node("web", "{}").needs(), "");
}

#[test]
fn a_batch_shares_the_surroundings_and_never_the_storage() {
    let example = Example::on_aws(&[]);
    assert!(Need::Groups(example.network()).is_shared());
    assert!(!Need::Endpoints(example.resource()).is_shared());
}

#[test]
fn on_oci_groups_are_sought_in_every_compartment_that_is_known() {
    let mut example = Example {
        config: config("oci_compartments: [c]"),
        ..Example::on_oci("")
    };
    (example.storage.compartment, example.subnet.compartment) =
        (Some("a".into()), Some("b".into()));
    example.config.oci_network_compartments = vec!["d".into()];
    let mut network = example.network();
    network.compartments = ["a", "b", "c", "d"].map(str::to_owned).into();
    example
        .other
        .add(Fact::Clusters(network.clone(), example.clusters.clone()));
    example
        .other
        .add(Fact::Groups(network, example.groups.clone()));
    assert!(example.plan().writes());
}

#[test]
fn a_node_is_served_only_if_the_configuration_names_its_node_group() {
    assert!(node("web", NODES).plan().writes());
    assert_eq!(
        node("batch", NODES).plan().refusal(),
        [Reason::IrrelevantEvent]
    );
    let no_longer_named = Example {
        config: config("{}"),
        ..node("web", NODES).applied()
    };
    assert_eq!(
        no_longer_named.releasing(None, None).plan().outline()[1],
        "e0 list default"
    );
}

#[test]
fn a_sweep_lists_only_the_services_that_can_have_work() {
    let listed = |yaml, intent: Intent| {
        let services = Service::all_of(Cloud::Aws)
            .filter(|service| is_listed(*service, &intent, &config(yaml)));
        format!("{:?}", Vec::from_iter(services))
    };
    let (addons, release) = (
        "clusters: [{name: a, addons: {b: {c: 1}}}]",
        Intent::Release(Scope::default()),
    );
    assert_eq!(
        listed("ignore_kinds: [efs, fsx_lustre]", Intent::Attach),
        "[Fsx, S3files, FileCache]"
    );
    assert!(listed(NODES, Intent::Attach).ends_with("FileCache, Nodes]"));
    assert!(listed(addons, Intent::Attach).ends_with("FileCache, Addons]"));
    assert!(listed(addons, release).ends_with("FileCache, Nodes]"));
}

#[test]
fn a_sweep_takes_all_storage_but_only_the_nodes_that_it_can_change() {
    let takes = |mut example: Example, state| {
        example.storage.state = state;
        is_swept(
            &example.inventory(),
            &example.resource(),
            &example.intent,
            &example.config,
        )
    };
    assert!(takes(Example::on_aws(&[]), State::Locked));
    assert!(takes(node("web", NODES), State::Ready));
    assert!(!takes(node("batch", NODES), State::Ready));
    assert!(!takes(node("web", NODES), State::Stopped));
    assert!(takes(
        node("web", NODES).releasing(None, None),
        State::Stopped
    ));
}

#[test]
fn only_a_settings_cluster_is_known_from_its_id() {
    let owner = |service, id| {
        owner_by_name(&ResourceRef::new(service, id)).map(|owner| owner.name().to_owned())
    };
    assert_eq!(owner(Service::Addons, "prod/efs").as_deref(), Some("prod"));
    assert_eq!(
        owner(Service::GkeClusters, "projects/p/locations/l/clusters/dev").as_deref(),
        Some("dev")
    );
    assert_eq!(owner(Service::Efs, "fs-1"), None);
}
