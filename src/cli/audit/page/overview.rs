//! The top of the page: what the audit lacks, its counts, and what it read.

use std::collections::BTreeSet;

use maud::{Markup, html};

use super::grid::home_of_place;
use super::{codes, dotted, tone_of_code, tone_of_status};
use crate::cli::audit::Counts;
use crate::cli::output::plain;
use crate::commands::audit::row::Row;
use crate::commands::audit::{Audited, Place};
use crate::core::catalog::clouds::Cloud;
use crate::diagnosis::audit::report::{Code, Status};

const STATUSES: [(Status, &str); 5] = [
    (Status::Findings, "Has a finding that is not accepted"),
    (Status::Unsure, "Not known to be fine"),
    (Status::Accepted, "Its tag accepts all that was found"),
    (Status::Fine, "Its owners mount it, and no other cluster"),
    (Status::Ignored, "Tagged mountlink:ignore"),
];

fn meaning(code: Code) -> &'static str {
    match code {
        Code::BreaksMount => "After the plan, an owner cannot mount it.",
        Code::PlanUnclear => "What the plan does to it cannot be told.",
        Code::Unreachable => "An owner cannot mount it, or it is in a failed state.",
        Code::FutureNodes => "Nodes that an owner may start could not mount it.",
        Code::OpenToOthers => {
            "A cluster other than its owners can reach it, or its rules admit the whole internet."
        }
        Code::WideRule => {
            "A rule admits a range that reaches beyond its own network and those of its owners."
        }
        Code::Refused => "mountlink apply would refuse to change it.",
        Code::NotAttached => {
            "mountlink apply would change it, as when a security group is missing."
        }
        Code::Unverified => "A read failed, so there may be more findings.",
        Code::StaleAttachment => {
            "It still has a group that mountlink attached, which no owner needs."
        }
        Code::OwnerAbsent => "Its owner was not found. It may be deleted, misspelt or elsewhere.",
        Code::Released => "A person released an owner's group, so mountlink keeps it off.",
        Code::NoOwner => "Nothing says which cluster it belongs to.",
        Code::Unsure => {
            "A doubt: an owner is not known to mount it, or another cluster may get in. Counted where there is no open finding."
        }
    }
}

/// Why the page may not show all the storage.
pub fn limits(audited: &Audited, cluster: Option<&str>) -> Markup {
    let places = audited.places.iter();
    let failed = Vec::from_iter(places.filter_map(|place| Some((place, place.failure.as_ref()?))));
    let is_repeat = |error: &str| {
        let mut failures = failed.iter();
        failures.any(|(_, failure)| error.ends_with(&format!("was not audited: {failure}")))
    };
    html! {
        @if !failed.is_empty() || !audited.errors.is_empty() {
            section.notice.bad #errors {
                h2 { "This audit is incomplete" }
                ul {
                    @for (place, failure) in &failed {
                        li {
                            b { (dotted([&place.profile, &place.account, &place.region, &place.compartment].map(Option::as_ref))) }
                            " was not audited: " (plain(failure))
                        }
                    }
                    @for error in audited.errors.iter().filter(|error| !is_repeat(error)) {
                        li { (plain(error)) }
                    }
                }
            }
        }
        @if let Some(cluster) = cluster {
            p.notice.doubt {
                "Limited by " code { "--cluster " (plain(cluster)) }
                " to the storage that this cluster owns, has a group on or may reach, and whatever is unverified."
            }
        }
    }
}

pub fn counts(audited: &Audited) -> Markup {
    let (rows, counts) = (&audited.rows, Counts::of(&audited.rows));
    let present = BTreeSet::from_iter(rows.iter().flat_map(codes));
    let accepting = |code: Code| {
        let accepts = |row: &&Row| {
            row.has(code)
                && row
                    .report
                    .open_findings()
                    .all(|finding| finding.code != code)
        };
        rows.iter().filter(accepts).count()
    };
    html! {
        section #counts {
            dl.tiles {
                div { dt { "total" } dd { (rows.len()) } dd { "Pieces of storage" } }
                @for (status, meaning) in STATUSES {
                    @let count = counts.of_status.get(&status).unwrap_or(&0);
                    div {
                        dt.tag.(if *count == 0 { "quiet" } else { tone_of_status(status) }) { (status) }
                        dd { (count) } dd { (meaning) }
                    }
                }
            }
            @if rows.is_empty() {
                p { "No storage was found" @if !audited.errors.is_empty() { " in what could be read" } "." }
            }
            @if !present.is_empty() {
                table.plain #codes {
                    thead { tr {
                        th scope="col" { "Finding" } th.number scope="col" { "Storage" }
                        th.number scope="col" { "Accepted" } th scope="col" { "Meaning" }
                    } }
                    tbody { @for code in present { tr {
                        th scope="row" { span.tag.(tone_of_code(code)) { (code) } }
                        @if code == Code::Unsure {
                            td.number { (counts.of_status.get(&Status::Unsure).unwrap_or(&0)) } td {}
                        } @else {
                            td.number { (counts.of_code.get(&code).unwrap_or(&0)) }
                            td.number.muted { (accepting(code)) }
                        }
                        td { (meaning(code)) }
                    } } }
                }
            }
        }
    }
}

pub fn places(places: &[Place], rows: &[Row]) -> Markup {
    let has_compartments = places.iter().any(|place| place.compartment.is_some());
    let or_dash = |text: Option<&str>| plain(text.unwrap_or("–"));
    html! {
        section #places {
            h2 { "What was read" }
            table.plain {
                thead { tr {
                    @for heading in ["Cloud", "Profile", "Account", "Region"] { th scope="col" { (heading) } }
                    @if has_compartments { th scope="col" { "Compartment" } }
                    th.number scope="col" { "Clusters found" }
                } }
                tbody { @for place in places { tr {
                    @let (account, region) = home_of_place(place, rows);
                    td { (match place.cloud { Cloud::Aws => "AWS", Cloud::Oci => "OCI", Cloud::Gcp => "Google Cloud" }) }
                    @for text in [place.profile.as_deref(), account, region] { td { (or_dash(text)) } }
                    @if has_compartments { td { (or_dash(place.compartment.as_deref())) } }
                    td.number {
                        @if place.failure.is_some() { span.tag.bad { "not audited" } } @else { (place.clusters.len()) }
                    }
                } } }
            }
        }
    }
}
