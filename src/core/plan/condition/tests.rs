use crate::core::example::{Example, attachment};
use crate::core::model::needs::Fact;
use crate::core::model::resources::Job;
use crate::core::plan::Step;
use crate::core::plan::condition::*;

fn on_aws(groups: &str, record: &str) -> Inventory {
    Example::on_aws(&[(groups, record)]).inventory()
}

/// The step that replaces the list, on an endpoint that already holds `old`.
fn replacement() -> Step {
    Example::on_aws(&[("default", "old=held dev")])
        .plan()
        .lanes
        .remove(0)
        .change
        .remove(1)
}

#[test]
fn a_list_is_replaced_only_on_a_read_that_shows_the_declaration_and_nothing_else() {
    let judge = |groups, record| {
        replacement()
            .precondition
            .unwrap()
            .judge(&on_aws(groups, record), None)
            .unwrap()
    };
    assert_eq!(
        judge("default", "old=held dev, nfs=pending prod"),
        ConditionResult::Met
    );
    assert_eq!(judge("default", "old=held dev"), ConditionResult::NotShown);
    assert_eq!(
        judge("default rival", "old=held dev, nfs=pending prod"),
        ConditionResult::Overtaken
    );
    assert_eq!(
        judge("default", "old=held dev, nfs=released prod"),
        ConditionResult::Overtaken
    );
}

#[test]
fn a_read_after_the_replacement_may_be_behind_or_ahead() {
    let condition = replacement().postcondition.unwrap();
    let judge = |groups, record| condition.judge(&on_aws(groups, record), None).unwrap();
    assert_eq!(
        judge("default nfs", "old=held dev, nfs=pending prod"),
        ConditionResult::Met
    );
    assert_eq!(
        judge("default rival", "old=held dev, nfs=pending prod"),
        ConditionResult::NotShown
    );
    assert_eq!(
        judge("default nfs rival", "old=held dev, nfs=pending prod"),
        ConditionResult::Overtaken
    );
    assert_eq!(
        judge("default nfs", "old=held dev, nfs=held prod"),
        ConditionResult::Overtaken
    );

    let at = Example::on_aws(&[("", "")]).endpoints.found.remove(0).at;
    assert_eq!(
        condition.judge(&Fact::Endpoint(at, None).into(), None),
        Ok(ConditionResult::Overtaken)
    );
}

#[test]
fn only_a_group_that_was_recorded_since_the_plan_counts_as_overwritten() {
    let condition = replacement().postcondition.unwrap();
    let record = "old=held dev, nfs=pending prod, devnfs=held dev";
    assert_eq!(
        condition.overwritten(&on_aws("default nfs", record)),
        [attachment("e0", "devnfs")]
    );
    assert_eq!(
        condition.overwritten(&on_aws("default", record)),
        [],
        "somebody has replaced our list too"
    );
}

#[test]
fn a_conditional_write_is_followed_until_its_version_shows() {
    let before = Example::on_oci("default");
    let (step, after) = (
        before.plan().lanes.remove(0).change.remove(0),
        before.applied(),
    );
    let changed = |example: &Example, change: fn(&mut Endpoint)| {
        let mut example = example.clone();
        change(&mut example.endpoints.found[0]);
        example.inventory()
    };
    let (check, watch) = (step.precondition.unwrap(), step.postcondition.unwrap());
    for (condition, example) in [(&check, &before), (&watch, &after)] {
        assert_eq!(
            condition.judge(&example.inventory(), None),
            Ok(ConditionResult::Met)
        );
        assert_eq!(
            condition.judge(&changed(example, |now| now.groups.clear()), None),
            Ok(ConditionResult::Overtaken)
        );
        let tagged = changed(example, |now| drop(now.tags.insert("a".into(), "b".into())));
        assert_eq!(
            condition.judge(&tagged, None),
            Ok(ConditionResult::Overtaken)
        );
    }
    assert_eq!(
        watch.judge(&before.inventory(), None),
        Ok(ConditionResult::NotShown)
    );
    assert_eq!(
        watch.judge(
            &changed(&after, |now| now.state = State::Settling("UPDATING".into())),
            None
        ),
        Ok(ConditionResult::InProgress)
    );
}

#[test]
fn a_job_is_judged_by_its_progress() {
    let (resource, id) = (Example::on_aws(&[]).resource(), JobId::from("job-1"));
    let judge = |progress| {
        let job = Job {
            id: id.clone(),
            purpose: String::new(),
            progress,
            ended: None,
            is_ours: true,
        };
        let inventory = Fact::Job((resource.clone(), id.clone()), job).into();
        Condition::JobDone {
            resource: resource.clone(),
        }
        .judge(&inventory, Some(&id))
        .unwrap()
    };
    assert_eq!(judge(Progress::Running), ConditionResult::InProgress);
    assert_eq!(judge(Progress::Done), ConditionResult::Met);
    assert_eq!(
        judge(Progress::Failed("no room".into())),
        ConditionResult::Failed("job-1 failed: no room".into())
    );
}
