use crate::core::example::{Example, config, tags};
use crate::core::model::needs::Fact;
use crate::core::model::resources::UnreadableValues;
use crate::core::plan::condition::ConditionResult;
use crate::core::planners::addon::*;

fn marked(values: Value) -> Example {
    let mark = settings::mark(&json!({"controller": {"replicaCount": 3}}));
    Example::of_addon(values, |addon| addon.tags = tags(&[(APPLIED, &mark)]))
}

/// The example, in which each of these versions has these objections to the wanted values.
fn with_schemas(mut example: Example, versions: &[(&str, &[&str])]) -> Example {
    let values = example
        .config
        .addon_values("prod")
        .pop_first()
        .unwrap()
        .1
        .to_string();
    for (version, objections) in versions {
        let proposal = Proposal {
            addon: names(&example.resource()).1.into(),
            version: version.to_string(),
            values: values.clone(),
        };
        example.other.add(Fact::Objections(
            proposal,
            objections.iter().map(|text| text.to_string()).collect(),
        ));
    }
    example.other.add(Fact::AddonVersions(
        example.resource(),
        versions
            .iter()
            .map(|(version, _)| version.to_string())
            .collect(),
    ));
    example
}

#[test]
fn the_wanted_values_are_merged_in_and_the_rest_stay_secret() {
    let example = Example::of_addon(
        json!({"controller": {"replicaCount": 2}, "token": "secret"}),
        |_| {},
    );
    let mut plan = example.plan();
    assert_eq!(
        plan.outline(),
        [r#"update {"controller":{"replicaCount":3},"token":"secret"}"#]
    );
    assert_eq!(plan.wordings(), ["set controller.replicaCount"]);
    assert!(plan.has_sequel);

    let step = plan.lanes.remove(0).change.remove(0);
    assert!(!format!("{:?}", step.effect).contains("secret"));
    assert!(matches!(
        step.operation,
        Operation::UpdateAddon { role: Some(_), .. }
    ));
    let judge = |example: Example| {
        step.precondition
            .as_ref()
            .unwrap()
            .judge(&example.inventory(), None)
    };
    assert_eq!(judge(example), Ok(ConditionResult::Met));
    assert_eq!(
        judge(Example::of_addon(json!({}), |_| {})),
        Ok(ConditionResult::Overtaken)
    );
}

#[test]
fn right_values_are_marked_once_and_a_later_change_is_contested() {
    let right = json!({"controller": {"replicaCount": 3}});
    let plan = Example::of_addon(right.clone(), |_| {}).plan();
    assert_eq!(
        plan.outline(),
        [format!("tag applied={}", settings::mark(&right))]
    );
    assert_eq!(marked(right).plan().refusal(), []);
    assert_eq!(marked(json!({})).plan().refusal(), [Reason::Contested]);
    assert!(
        Example {
            intent: Intent::Resume,
            ..marked(json!({}))
        }
        .plan()
        .writes()
    );
}

#[test]
fn an_addon_is_left_alone_unless_it_is_wanted_and_at_rest() {
    let refusal = |change: fn(&mut Addon)| Example::of_addon(json!({}), change).plan().refusal();
    assert_eq!(
        refusal(|addon| addon.status = "CREATING".into()),
        [Reason::NotReady]
    );
    assert_eq!(
        refusal(|addon| addon.status = "UPDATING".into()),
        [Reason::Busy]
    );
    assert_eq!(
        refusal(|addon| addon.status = "DELETING".into()),
        [Reason::Gone]
    );
    assert_eq!(
        refusal(|addon| addon.tags = tags(&[("mountlink:ignore", "yes")])),
        [Reason::Ignored]
    );
    assert_eq!(
        refusal(|addon| addon.values = Err(UnreadableValues::Ambiguous)),
        [Reason::SchemaMismatch]
    );
    let example = Example::of_addon(json!({}), |_| {});
    assert_eq!(
        example.releasing(None, None).plan().refusal(),
        [Reason::IrrelevantEvent]
    );
    assert_eq!(
        Example {
            config: config("{}"),
            ..example
        }
        .plan()
        .refusal(),
        [Reason::IrrelevantEvent]
    );
}

#[test]
fn an_update_is_not_repeated_by_its_run_or_after_a_failure() {
    let mut updated = Example::of_addon(json!({}), |_| {});
    updated.history.updated = true;
    assert_eq!(updated.plan().refusal(), [Reason::Busy]);

    let failed = Example::of_addon(json!({"controller": {"replicaCount": 3}}), |addon| {
        addon.status = "UPDATE_FAILED".into()
    });
    assert_eq!(failed.plan().refusal(), [Reason::UpdateFailed]);
    assert!(
        Example {
            intent: Intent::Resume,
            ..failed
        }
        .plan()
        .outline()[0]
            .starts_with("update")
    );
}

#[test]
fn a_schema_that_objects_names_the_lowest_later_version_that_does_not() {
    let versions: [(&str, &[&str]); 5] = [
        ("v2.0.10", &[]),
        ("v2.0.9", &[]),
        ("v2.0.2", &["no"]),
        ("v2.0.1", &["a", "b"]),
        ("v1.9.0", &[]),
    ];
    let plan = with_schemas(Example::of_addon(json!({}), |_| {}), &versions).plan();
    assert_eq!(plan.refusal(), [Reason::SchemaMismatch]);
    assert!(
        plan.words()
            .starts_with("in the schema of v2.0.1, a; b; v2.0.9 is the lowest version")
    );
}

#[test]
fn without_such_a_version_the_advice_is_a_command_that_keeps_its_text() {
    let wanted = json!({"controller": {"replicaCount": 3, "resources": 1, "other": 1}, "node": {"priorityClassName": "it's"}});
    let advice = advice_without_a_version("aws-efs-csi-driver", &wanted);
    let controller = r#"patch deployment efs-csi-controller --patch '{"spec":{"replicas":3,"template":{"spec":{"containers":[{"name":"efs-plugin","resources":1}]}}}}'`"#;
    assert!(advice.contains(controller), "{advice}");
    assert!(advice.ends_with(
        r#"efs-csi-node --patch '{"spec":{"template":{"spec":{"priorityClassName":"it'\''s"}}}}'`"#
    ));
    for (addon, values) in [
        ("other", wanted),
        ("aws-efs-csi-driver", json!({"node": {"other": 1}})),
    ] {
        assert!(
            advice_without_a_version(addon, &values).ends_with("correct them in the configuration")
        );
    }
}
