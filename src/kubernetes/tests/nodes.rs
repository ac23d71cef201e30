//! Which machine a node is, and which nodes a volume admits.

use serde_json::json;

use super::parse;
use crate::diagnosis::clients::workload::Origin;
use crate::kubernetes::nodes;
use crate::kubernetes::objects::{Affinity, Node, Object};

#[test]
fn a_node_leads_to_its_instance_by_its_provider_id_or_its_name() {
    let instance = |id: &str| Origin::Instance(id.into());
    for (name, id, origin, address) in [
        ("a", "aws:///us-east-1a/i-01", instance("i-01"), None),
        ("i-02.ec2.internal", "", instance("i-02"), None),
        (
            "ip-10-0-1-5.ec2.internal",
            "",
            Origin::Unsaid,
            Some("10.0.1.5"),
        ),
        (
            "fargate-ip-10-0-1-5",
            "aws:///z/1/fargate-ip-10-0-1-5",
            Origin::Fargate,
            Some("10.0.1.5"),
        ),
        (
            "10.0.1.5",
            "oci://ocid1.instance.oc1.iad.a",
            instance("ocid1.instance.oc1.iad.a"),
            Some("10.0.1.5"),
        ),
        (
            "v",
            "ocid1.virtualnode.oc1.iad.a",
            Origin::Virtual(None),
            None,
        ),
        ("a", "aws:///z/i-*", Origin::Unsaid, None),
    ] {
        let node = json!({"metadata": {"name": name}, "spec": {"providerID": id}});
        let machine = nodes::machine(&Node::decode(node).unwrap());
        assert_eq!(
            (machine.origin, machine.address),
            (origin, address.map(|text| text.parse().unwrap()))
        );
    }
}

#[test]
fn a_volume_s_affinity_chooses_nodes_as_the_scheduler_does() {
    let node: Node = parse("{metadata: {name: a, labels: {zone: x, cores: '8'}}}");
    for (terms, admits) in [
        ("", true),
        (
            "{matchExpressions: [{key: zone, operator: In, values: [y, x]}]}",
            true,
        ),
        (
            "{matchExpressions: [{key: zone, operator: In, values: [x]}, {key: gpu, operator: Exists}]}",
            false,
        ),
        (
            "{matchExpressions: [{key: zone, operator: NotIn, values: [x]}]}, {matchExpressions: [{key: gpu, operator: DoesNotExist}]}",
            true,
        ),
        (
            "{matchExpressions: [{key: cores, operator: Gt, values: ['10']}]}",
            false,
        ),
        (
            "{matchExpressions: [{key: cores, operator: Lt, values: ['10']}]}",
            true,
        ),
        (
            "{matchFields: [{key: metadata.name, operator: In, values: [b]}]}",
            false,
        ),
    ] {
        let affinity: Affinity = parse(&format!("{{required: {{nodeSelectorTerms: [{terms}]}}}}"));
        assert_eq!(nodes::admits(&affinity, &node), admits, "{terms}");
    }
    assert!(!nodes::admits(
        &Affinity::default(),
        &parse("{spec: {unschedulable: true}}")
    ));
}
