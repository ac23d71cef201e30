//! The function's calls against the policy in `template.yaml`.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value;

use crate::support::events::schedule;
use crate::support::lambda::Lambda;
use crate::support::{ROOT, Sandbox, is_full, scenario_events, scenario_file, scenario_names};

fn template() -> Value {
    serde_saphyr::from_str(&std::fs::read_to_string(format!("{ROOT}/template.yaml")).unwrap())
        .unwrap()
}

/// The actions that the role's policies allow, of those whose name `deployed` accepts.
fn allowed(deployed: impl Fn(&str) -> bool) -> BTreeSet<String> {
    let template = template();
    let policies = template["Resources"]["Role"]["Properties"]["Policies"]
        .as_array()
        .unwrap()
        .iter();
    let policies = policies
        .map(|policy| policy.pointer("/Fn::If/1").unwrap_or(policy))
        .filter(|policy| deployed(policy["PolicyName"].as_str().unwrap()));
    let statements =
        policies.flat_map(|policy| policy["PolicyDocument"]["Statement"].as_array().unwrap());
    let actions = statements
        .map(|statement| statement.pointer("/Fn::If/1").unwrap_or(statement))
        .filter(|statement| statement["Effect"] == "Allow")
        .flat_map(|statement| statement["Action"].as_array().unwrap());
    actions
        .map(|action| action.as_str().unwrap().to_owned())
        .collect()
}

/// The scenarios about mounts are run with `verify`, and the others show that its reads are not made without it.
fn config_of(scenario: &str) -> String {
    let verify = if scenario.starts_with("explain-") {
        "\nverify: true"
    } else {
        ""
    };
    scenario_file(scenario, "config.yaml") + verify
}

/// Every call that the function makes for a scenario's events and for a sweep of its world.
fn calls(scenario: &str, mode: &str) -> BTreeSet<String> {
    let mut sandbox = Sandbox::of(scenario);
    sandbox
        .variables
        .insert("MOUNTLINK_MODE".to_owned(), mode.to_owned());
    let config = config_of(scenario) + "\nsweep_calls_per_second: 10000";
    let sandbox = sandbox.configured(&config);
    let mut world = sandbox.world();
    for cluster in world["aws"]["clusters"]
        .as_object_mut()
        .unwrap()
        .values_mut()
    {
        cluster["addons"]
            .as_object_mut()
            .unwrap()
            .values_mut()
            .for_each(|addon| addon["update_takes"] = 0.into());
    }
    sandbox.patch(world);
    sandbox.advance(3600);
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[scenario_events(scenario), vec![schedule()]].concat());
    lambda.drain(&sandbox);
    sandbox.calls().into_iter().collect()
}

/// Of every `step`th scenario.
fn check_scenarios(mode: &str, step: usize, is_deployed: fn(&str) -> bool) -> BTreeSet<String> {
    let mut all = BTreeSet::new();
    for name in scenario_names()
        .iter()
        // A repaired twin makes the calls of its original.
        .filter(|name| !name.ends_with("-repaired"))
        .filter(|name| scenario_events(name)[0].get("detail-type").is_some())
        .step_by(step)
    {
        let config = config_of(name);
        let switched_on = |policy: &str| {
            (!policy.contains("nodes") || config.contains("node_groups"))
                && (!policy.contains("addon") || config.contains("addons"))
                && (!policy.contains("verify") || config.contains("verify"))
        };
        let (made, allowed) = (
            calls(name, mode),
            allowed(|policy| is_deployed(policy) && switched_on(policy)),
        );
        assert!(
            made.is_subset(&allowed),
            "{name} made {:?}, which the policy does not allow",
            made.difference(&allowed)
        );
        all.extend(made);
    }
    all
}

#[test]
fn the_policy_allows_every_call_that_the_function_makes() {
    let made = check_scenarios("enforce", 1, |_| true);
    for call in [
        "ec2:ModifyNetworkInterfaceAttribute",
        "s3files:UpdateMountTarget",
        "eks:UpdateAddon",
        "sqs:SendMessage",
        "ec2:SearchTransitGatewayRoutes",
        "eks:DescribeFargateProfile",
    ] {
        assert!(made.contains(call), "no scenario made {call}");
    }
}

#[test]
fn report_mode_needs_only_the_policies_that_read() {
    let reading = |policy: &str| !policy.starts_with("write") && !policy.starts_with("pass");
    assert!(!allowed(reading).contains("ec2:CreateTags"));
    let step = if is_full() { 1 } else { 4 };
    assert!(check_scenarios("report", step, reading).contains("ec2:DescribeNetworkInterfaces"));
}

/// This also covers the calls that no scenario leads to.
#[test]
fn the_policy_allows_every_call_that_the_source_names() {
    let (allowed, mut named) = (allowed(|_| true), 0);
    let services = [
        "ec2:",
        "eks:",
        "elasticfilesystem:",
        "fsx:",
        "logs:",
        "s3files:",
        "sns:",
        "sqs:",
    ];

    let mut paths = vec![Path::new(ROOT).join("src/aws")];
    while let Some(path) = paths.pop() {
        if path.is_dir() {
            paths.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            continue;
        }
        let source = std::fs::read_to_string(path).unwrap();
        let is_action = |text: &&str| {
            services.iter().any(|service| {
                text.strip_prefix(service)
                    .is_some_and(|name| name.starts_with(char::is_uppercase))
            })
        };
        for action in source.split('"').filter(is_action) {
            assert!(allowed.contains(action), "the policy lacks {action}");
            named += 1;
        }
    }
    assert!(named > 30);
}

#[test]
fn a_waiting_message_outlasts_an_hour_of_creation() {
    let template = template();
    let receives = template["Resources"]
        .as_object()
        .unwrap()
        .values()
        .find_map(|resource| resource.pointer("/Properties/RedrivePolicy/maxReceiveCount"));
    assert!(receives.unwrap().as_u64().unwrap() * 25 > 3600);
}
