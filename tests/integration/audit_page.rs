//! `audit --output html`. What a browser makes of it is in `tests/acceptance/test_audit_page.py`.

use serde_json::{Value, json};

use crate::audit::{two_clusters, with_rule};
use crate::support::fleet::fleet;
use crate::support::worlds::{always, run_on, scenario_world};
use crate::support::{Files, Ran, Sandbox, mountlink, run};

fn page(world: &Value, arguments: &[&str]) -> Ran {
    run_on(
        world,
        &[&["audit", "--output", "html"], arguments].concat(),
        "",
    )
}

#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let (_, rest) = text.split_once(start).expect(start);
    rest.split_once(end).expect(end).0
}

/// The text of each element that ends with `closing`.
fn texts(html: &str, closing: &str) -> Vec<String> {
    let text = |element: &str| {
        let parts = element.split('<');
        String::from_iter(parts.filter_map(|part| Some(part.split_once('>')?.1)))
    };
    let mut texts = Vec::from_iter(html.split(closing).map(text));
    texts.pop();
    texts
}

/// The clusters' cells in a row of the matrix.
fn cells(page: &str, row: usize) -> Vec<String> {
    texts(
        between(page, &format!("<tr id=\"s{row}\""), "</tr>"),
        "</td>",
    )
    .split_off(1)
}

fn columns(page: &str) -> Vec<String> {
    texts(between(page, "<tr id=\"columns\"", "</tr>"), "</th>").split_off(2)
}

#[test]
fn names_and_tags_stay_text() {
    let (mut world, hostile) = (two_clusters(), "\"></script><xmp>&\u{1b}\u{202e}");
    let tags = &mut world["aws"]["file_systems"]["fs-1"]["tags"];
    *tags = json!({"Name": hostile, "mountlink:accept": hostile, "mountlink:cluster": format!("prod {hostile}")});
    world["aws"]["nodes"]["i-d1"]["tags"]["aws:eks:cluster-name"] = "<xmp>\u{202e}".into();
    let page = page(&world, &[]).exits(0).stdout;
    assert!(page.contains("&quot;&gt;&lt;/script&gt;&lt;xmp&gt;&amp;\\u{1b}\\u{202e}"));
    assert!(!page.contains("<xmp") && !page.contains(['\u{1b}', '\u{202e}']));
    assert_eq!(page.matches("</script>").count(), 1);
}

#[test]
fn the_counts_are_those_of_the_table() {
    let world = fleet().world;
    let page = page(&world, &["--check"]).exits(3).stdout;
    let table = run_on(&world, &["audit"], "").stdout;
    let lines = table.rsplit("\n\n").next().unwrap().lines();
    let summary = Vec::from_iter(lines.filter(|line| line.starts_with(char::is_alphabetic)));
    assert_eq!(summary.len(), 12);
    let counts = between(&page, "id=\"counts\"", "</section>");
    for line in summary {
        let (label, count) = line.split_once(' ').unwrap();
        let rest = counts.split_once(&format!(">{label}<")).unwrap().1;
        let mut texts = rest.split(['<', '>']);
        let shown = texts.find(|text| text.parse::<usize>().is_ok());
        assert_eq!(shown, Some(count.trim()), "{label}");
    }
}

#[test]
fn a_cell_is_blank_only_for_a_cluster_that_was_checked() {
    let cells_of = |mut world: Value, status| {
        world["aws"]["clusters"] = json!({"idle": {}});
        let page = page(&world, &[]).exits(status).stdout;
        assert_eq!(columns(&page), ["dev", "idle", "prod"]);
        assert_eq!(page.contains("This audit is incomplete"), status == 1);
        cells(&page, 0)
    };
    assert_eq!(cells_of(two_clusters(), 0), ["–", "", "●"]);
    assert_eq!(cells_of(with_rule("tcp 2049 sg-dev"), 0), ["▲", "", "●"]);
    assert_eq!(
        cells_of(with_rule("tcp 2049 10.0.1.192/26"), 0),
        ["△", "?", "●"]
    );

    let mut unread = two_clusters();
    unread["faults"] = always("elasticfilesystem:DescribeFileSystemPolicy", "deny");
    assert_eq!(cells_of(unread, 1), ["–", "not checked", "◐"]);

    let mut failed = two_clusters();
    failed["aws"]["file_systems"]["fs-1"]["state"] = "error".into();
    assert_eq!(cells_of(failed.clone(), 0), ["not checked", "✕"]);
    failed["aws"]["file_systems"]["fs-1"]["tags"]["mountlink:ignore"] = "true".into();
    assert_eq!(cells_of(failed, 0)[0], "not checked");
}

#[test]
fn each_region_has_its_own_columns_and_a_place_that_failed_comes_first() {
    let (files, sandbox) = (Files::new(), Sandbox::start(&two_clusters().to_string()));
    let profile = |name: &str, more: &str| {
        format!("[profile {name}]\naws_access_key_id = a\naws_secret_access_key = b\n{more}\n")
    };
    let config = profile("eu", "region = eu-west-1")
        + &profile("us", "region = us-east-1")
        + &profile("nowhere", "");
    let mut command = mountlink(&["audit", "--output=html", "--profiles=eu,nowhere,us"]);
    command
        .env("AWS_ENDPOINT_URL", &sandbox.variables["AWS_ENDPOINT_URL"])
        .env("AWS_CONFIG_FILE", files.add("config", config));
    let page = Ran::of(&mut command, b"").exits(1).stdout;

    let errors = texts(between(&page, "<main>", "</section>"), "</li>");
    assert_eq!(errors.len(), 1, "{errors:?}");
    assert!(errors[0].contains("nowhere was not audited: no AWS region is set"));
    assert_eq!(columns(&page), ["dev", "prod", "dev", "prod"]);
    assert!(page.contains("title=\"prod (eu · 111122223333 · eu-west-1)\""));
    assert_eq!(cells(&page, 0), ["–", "●", "not checked"]);
    assert_eq!(cells(&page, 1), ["not checked", "–", "●"]);
}

#[test]
fn oke_clusters_of_one_name_are_two_columns() {
    let mut world = scenario_world("explain-oke-virtual-nodes-repaired");
    let clusters = world["oci"]["clusters"].as_object_mut().unwrap();
    let (id, cluster) = clusters.iter().next().unwrap();
    let twin = (format!("{id}twin"), cluster.clone());
    clusters.extend([twin]);
    let columns = columns(&page(&world, &[]).stdout);
    assert_eq!(columns.len(), 2);
    assert_ne!(columns[0], columns[1]);
}

#[test]
fn it_says_when_it_is_limited_to_a_cluster() {
    page(&two_clusters(), &["--cluster", "dev"])
        .exits(0)
        .says(&["<code>--cluster dev</code>", "No storage was found."]);
}

#[test]
fn no_other_command_prints_it() {
    run(&["plan", "--output", "html"])
        .exits(2)
        .says(&["only `audit` prints HTML"]);
}
