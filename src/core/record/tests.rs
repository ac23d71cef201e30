use crate::core::model::ids::ClusterLabel;
use crate::core::model::record::Bar;
use proptest::collection::{btree_map, btree_set};
use proptest::prelude::*;

use crate::core::example::Example;
use crate::core::record::*;

fn records(id: &'static str, callers: usize) -> impl Strategy<Value = Record> {
    let labels =
        |pattern: &'static str, sizes| btree_set(pattern.prop_map(ClusterLabel::from), sizes);
    let names = move |most| labels("[a-z][a-z0-9._-]{0,9}", 0..=most);
    let parts = (0..3usize, labels("[a-z]{1,9}", 1..=3), names(2), 0..4usize);
    let entry = parts.prop_map(|(n, owners, left, gone)| {
        let (hold, left) = (Hold::ALL[n], &left - &owners);
        let leavers = left
            .iter()
            .chain(owners.iter().filter(|_| hold.is_let_go()));
        let gone = leavers.take(gone).cloned().collect();
        Entry {
            hold,
            owners,
            left,
            gone,
        }
    });
    (
        btree_map(id.prop_map(GroupId::from), entry, 0..5),
        names(callers),
    )
        .prop_map(|(groups, callers)| Record {
            groups,
            callers,
            ..Record::default()
        })
}

proptest! {
    #[test]
    fn an_update_turns_one_record_into_another(old in records("sg-[ab]", 2), new in records("sg-[abc]", 2)) {
        let mut tags = old.to_interface();
        tags.extend(old.interface_update(&new));
        prop_assert_eq!(Record::from_interface(&tags), new.clone());
        prop_assert!(new.interface_update(&new).is_empty());
    }

    #[test]
    fn an_oci_record_reads_back_only_on_its_own_resource(record in records("ocid1\\.nsg\\.[a-z]{30}", 0)) {
        let (tags, known) = (record.to_freeform("ocid1.a"), record.groups.keys().collect::<Vec<_>>());
        prop_assert_eq!(&Record::from_freeform(&tags, "ocid1.a", &known), &record);
        prop_assert_eq!(Record::from_freeform(&tags, "ocid1.a", &[]).groups.len(), record.groups.len());
        prop_assert_eq!(Record::from_freeform(&tags, "ocid1.copy", &known), Record::default());
    }

    #[test]
    fn a_damaged_value_is_unreadable_and_says_nothing(value in "[i-o].*") {
        let tags = Tags::from([(format!("{PREFIX}sg-1"), value.clone()), (format!("{PREFIX}record"), value)]);
        let unreadable = |key| Record { unreadable: [format!("{PREFIX}{key}")].into(), ..Record::default() };
        prop_assert_eq!(Record::from_interface(&tags), unreadable("sg-1"));
        prop_assert_eq!(Record::from_freeform(&tags, "ocid1.a", &[]), unreadable("record"));
    }
}

#[test]
fn an_unknown_letter_position_or_hash_on_oci_is_unreadable() {
    for value in [
        "ba7816bf x:q:0",
        "ba7816bf x:h:1",
        "ba7816bf x:h:0::later",
        "ba7816b x:h:0",
        "za7816bf x:h:0",
    ] {
        let tags = Tags::from([
            (format!("{PREFIX}owners"), "a".into()),
            (format!("{PREFIX}record"), value.into()),
        ]);
        assert_eq!(
            Record::from_freeform(&tags, "abc", &[]).unreadable.len(),
            1,
            "{value}"
        );
    }
}

#[test]
fn a_release_outlives_a_racing_write_to_the_groups_key() {
    let read = |value, left| {
        Entry::from_interface(value, left, "").map(|entry| (entry.hold, join(entry.owners, " ")))
    };
    assert_eq!(
        read("held dev prod", "all:done"),
        Some((Hold::Released, "dev prod".into()))
    );
    assert_eq!(
        read("held prod", "prod"),
        Some((Hold::Releasing, "prod".into()))
    );
    assert_eq!(
        read("released prod", ""),
        Some((Hold::Releasing, "prod".into()))
    );
    assert_eq!(
        read("held dev prod", "prod"),
        Some((Hold::Held, "dev".into()))
    );
    assert_eq!(read("held", ""), Some((Hold::Held, String::new())));
}

#[test]
fn a_persons_release_outlives_a_racing_automatic_one() {
    let bar = |value, left, gone| {
        let entry = Entry::from_interface(value, left, gone).unwrap();
        entry.bar_to(&"prod".into())
    };
    assert_eq!(
        bar("released prod", "", "all:done prod"),
        Some(Bar::WhileGone)
    );
    assert_eq!(bar("held dev", "", "prod"), Some(Bar::WhileGone));
    assert_eq!(
        bar("released prod", "all:pending", "all:done prod"),
        Some(Bar::Own)
    );
    assert_eq!(bar("held dev", "prod", "prod"), Some(Bar::Own));
    assert_eq!(bar("held dev", "all:done", "prod"), Some(Bar::Others));
    assert_eq!(Entry::from_interface("held prod", "", "later:word"), None);
}

#[test]
fn a_holder_is_recorded_under_its_present_name_alone() {
    let mut entry = Entry {
        hold: Hold::Held,
        owners: ["old/1".into(), "b/2".into()].into(),
        left: ["older/1".into(), "c/3".into()].into(),
        gone: [].into(),
    };
    entry.hold_for(&"new/1".into());
    assert_eq!(
        (join(&entry.owners, " "), join(&entry.left, " ")),
        ("b/2 new/1".into(), "c/3".into())
    );
    entry.hold = Hold::Released;
    entry.hold_for(&"b/2".into());
    assert_eq!(
        (entry.hold, join(&entry.owners, " ")),
        (Hold::Held, "b/2".into())
    );
}

#[test]
fn format_1_is_written_as_documented() {
    let entry = Entry {
        hold: Hold::Held,
        owners: ["a".into(), "c".into()].into(),
        left: ["b".into()].into(),
        gone: [].into(),
    };
    let record = Record {
        groups: [("sg-0123456789abcdef0".into(), entry)].into(),
        ..Record::default()
    };
    assert_eq!(
        Vec::from_iter(record.to_interface().into_values()),
        ["held a c", "b"]
    );
    assert_eq!(
        Vec::from_iter(record.to_freeform("abc").into_values()),
        ["a b c", "ba7816bf 56789abcdef0:h:0.2:1"]
    );
}

#[test]
fn a_record_fits_up_to_the_clouds_limits() {
    let fit = |example: Example, others: usize, name_length: usize| {
        let mut endpoint = example.endpoints.found[0].clone();
        endpoint.tags = (0..others)
            .map(|n| (n.to_string(), "x".repeat(300)))
            .collect();
        endpoint.tags.insert("aws:free".into(), String::new());
        let entry = Entry {
            owners: ["x".repeat(name_length).into()].into(),
            ..Entry::new(Hold::Held)
        };
        let record = Record {
            groups: [("sg-1".into(), entry)].into(),
            ..Record::default()
        };
        record
            .check_fit(&endpoint)
            .map_err(|problem| problem.message)
    };
    assert_eq!(fit(Example::on_oci(""), 8, 256), Ok(()));
    assert!(
        fit(Example::on_oci(""), 11, 1)
            .unwrap_err()
            .ends_with("13 free-form tags, and the limit is 10: remove 3")
    );
    assert!(
        fit(Example::on_aws(&[("", "")]), 0, 252)
            .unwrap_err()
            .contains("would pass 256 characters")
    );
}
