//! `explain`, on the mounts that people report as timing out.

use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, oke_world};
use crate::support::sandbox::{efs_world, writes};
use crate::support::{Files, Ran, Sandbox, run};

fn explain(scenario: &str, id: &str) -> Ran {
    run(&["explain", id, "--world", &format!("events/{scenario}")])
}

fn explain_in(world: &Value, id: &str) -> Value {
    let files = Files::new();
    run(&[
        "explain",
        id,
        "--output",
        "json",
        "--world",
        &files.add("world.yaml", world.to_string()),
    ])
    .json()
    .remove(0)
}

#[test]
fn it_names_the_real_cause() {
    let cases: [(&str, i32, &[&str]); 8] = [
        (
            "default-group-only",
            1,
            &[
                "the VPC's default group and no other",
                "reach it? no",
                "After `mountlink apply`: yes",
            ],
        ),
        (
            "rule-for-old-vpc",
            1,
            &[
                "such rules exist only for 192.168.0.0/16",
                "aws_vpc_security_group_ingress_rule",
            ],
        ),
        (
            "no-node-egress",
            1,
            &[
                "no rule on the nodes (prod-nodes) lets TCP 2049 out",
                "aws_vpc_security_group_egress_rule",
            ],
        ),
        (
            "nodes-carry-other-group",
            1,
            &["from the nodes (eks-cluster-sg-prod-1); such rules exist only for prod-nodes"],
        ),
        (
            "fargate",
            0,
            &[
                "reach it? unknown",
                "Fargate pods carry eks-cluster-sg-prod-1",
            ],
        ),
        (
            "cluster-group-too-wide",
            0,
            &[
                "reach it? yes",
                "a cluster's own group",
                r#"security_groups = ["sg-0f5a"]"#,
            ],
        ),
        (
            "lustre-new-servers",
            1,
            &[
                "sg-0f5a, on 2 of 3",
                "After `mountlink apply`: yes",
                "securityGroupIds",
            ],
        ),
        (
            "lustre-ports",
            1,
            &[
                "ports_closed: no rule admits TCP 1018-1023",
                "from_port                    = 1018",
            ],
        ),
    ];
    for (scenario, code, texts) in cases {
        explain(&format!("mount-{scenario}"), "fs-0a1b")
            .exits(code)
            .says(texts)
            .says(&["Not checked: routes, network ACLs"]);
    }
}

#[test]
fn on_oci_it_gives_the_rule_and_the_native_fix() {
    explain("oke-module-5.0.2", MOUNT_TARGET).exits(1).says(&[
        "5.1.5",
        "min = 2048",
        "max = 2050",
        "nsgOcids",
    ]);
    explain("oci-stateless-rules", MOUNT_TARGET)
        .exits(1)
        .says(&["replies of a stateless rule", "source_port_range"]);
}

#[test]
fn on_oci_security_lists_count_and_rules_that_cannot_be_read_are_unknown() {
    let mut world = oke_world();
    world["oci"]["groups"][FSS]["ingress"] = json!([]);
    world["oci"]["subnets"]["ocid1.subnet.oc1.iad.fss"]["ingress"] = json!(["all 10.0.0.0/16"]);
    world["oci"]["subnets"]["ocid1.subnet.oc1.iad.workers"] =
        json!({"cidr": "10.0.8.0/22", "egress": ["all 0.0.0.0/0"]});
    world["oci"]["node_pools"] = json!({"ocid1.nodepool.oc1.iad.a": {"cluster": "ocid1.cluster.oc1.iad.aaaaaaaafirstcluster", "subnet": "ocid1.subnet.oc1.iad.workers"}});
    let found = explain_in(&world, MOUNT_TARGET);
    assert_eq!(
        (&found["reachable"], &found["warnings"]),
        (&json!("yes"), &json!([]))
    );

    world["faults"] = json!({"deny": ["oci:GetSecurityList"]});
    let found = explain_in(&world, MOUNT_TARGET);
    assert_eq!(
        [
            &found["reachable"],
            &found["status"],
            &found["warnings"][0]["code"]
        ],
        ["unknown", "planned", "ports_unchecked"]
    );
}

#[test]
fn it_never_guesses() {
    let mut world = efs_world(1, 1);
    assert_eq!(
        explain_in(&world, "fs-0")["reachable_after_apply"],
        "unknown",
        "there are no nodes"
    );
    world["aws"]["nodes"] = json!({"i-1": {"tags": {"kubernetes.io/cluster/prod": "owned"}, "interface": {"groups": ["sg-default"]}}});
    assert_eq!(explain_in(&world, "fs-0")["reachable_after_apply"], "yes");
    world["aws"]["groups"]["sg-nfs"]["ingress"] = json!(["tcp 2049 pl-1"]);
    let found = explain_in(&world, "fs-0");
    assert_eq!(
        (&found["reachable_after_apply"], &found["gaps"][0]["hcl"]),
        (&json!("unknown"), &Value::Null)
    );
}

#[test]
fn for_a_node_it_prints_the_launch_template() {
    explain("node-joins-later", "i-01")
        .exits(0)
        .says(&["aws_launch_template", "vpc_security_group_ids"]);
}

#[test]
fn for_a_group_it_lists_the_storage_that_holds_it() {
    let sandbox = Sandbox::start(&efs_world(2, 1).to_string());
    sandbox.run(&["apply", "--yes", "fs-1"]).exits(0);
    sandbox.calls();
    let holder =
        json!({"resource": "fs-1", "endpoint": "fsmt-1x0", "hold": "held", "owners": ["prod"]});
    assert_eq!(
        sandbox
            .run(&["explain", "sg-nfs", "--output", "json"])
            .json()[0]["holders"],
        json!([holder])
    );
    sandbox
        .run(&["explain", "sg-default"])
        .exits(0)
        .says(&["on 2 endpoints", "attached by somebody else"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);

    let sandbox = Sandbox::start(&oke_world().to_string());
    sandbox.run(&["apply", "--yes", MOUNT_TARGET]).exits(0);
    sandbox.run(&["explain", FSS]).exits(0).says(&[
        MOUNT_TARGET,
        "held for oke/abcdef",
        "mountlink release --group",
    ]);
}
