//! The check `policy`, for storage that has export options: do they admit this client's address?

use crate::core::mounting::ExportSyntax;
use ipnet::IpNet;
use serde_json::{Value, json};

use super::causes::{Caveat, PolicyCause};
use super::finding::{Check, Finding, Verdict};
use super::fix::Fix;
use super::scene::Scene;
use super::way::Way;
use crate::core::inventory::Known;
use crate::core::mounting::Access;
use crate::core::serving::{ExportOption, Share};

const CHECK: Check = Check::Policy;

pub fn check(scene: &Scene, way: &Way) -> Known<Vec<Finding>> {
    let Some(syntax) = scene.mounting.export_syntax else {
        return Ok(Vec::new());
    };
    let mut findings = Vec::new();
    for share in scene.shares()? {
        findings.push(of_share(scene, way, share, syntax)?);
    }
    // Shares that are meant for others are no fault, but the mount has not said which one it uses.
    if findings
        .iter()
        .any(|finding| finding.verdict != Verdict::No)
    {
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.verdict == Verdict::No)
        {
            *finding = finding
                .clone()
                .with_caveat(Caveat::MayUseAnotherShare)
                .doubted();
        }
    }
    Ok(findings)
}

fn of_share(scene: &Scene, way: &Way, share: &Share, syntax: ExportSyntax) -> Known<Finding> {
    let admitted = || CHECK.yes("the export options admit the clients");
    let Some(options) = &share.export_options else {
        return Ok(admitted());
    };
    let export = format!(
        "{} ({})",
        share.path.as_deref().unwrap_or_default(),
        share.id
    );
    let possible = possible_options(scene, options, &way.nodes.address);
    let admits = |option: &Option<&ExportOption>| match option {
        Some(option) if option.needs_privileged_port && !scene.mount.has_privileged_port() => {
            // With TLS a proxy connects, and which port the server then sees is not documented.
            if scene.mount.has("tls") {
                Verdict::Unknown
            } else {
                Verdict::No
            }
        }
        Some(option)
            if !option.flavours.is_empty()
                && !option.flavours.iter().any(|it| it == scene.mount.flavour()) =>
        {
            Verdict::No
        }
        option => Verdict::of(option.is_some()),
    };
    let verdict = Verdict::agreed(possible.iter().map(admits));
    let Some(refusing) = possible
        .iter()
        .find(|option| admits(option) != Verdict::Yes)
    else {
        if !possible.iter().flatten().any(|option| option.is_read_only) {
            return Ok(admitted());
        }
        let limit = format!("the export options of {export} make the mount read-only");
        let mut finding = CHECK.yes(limit.clone());
        finding.advice = Some(limit);
        return Ok(finding);
    };
    Ok(match refusing {
        Some(option) if option.needs_privileged_port && !scene.mount.has_privileged_port() => {
            let cause = PolicyCause::ExportNeedsPrivilegedPort { export };
            CHECK.says(verdict, cause).fixed_by(
                scene
                    .mount
                    .has("noresvport")
                    .then(|| scene.mount.dropping("noresvport")),
            )
        }
        Some(option) => CHECK.says(
            verdict,
            PolicyCause::ExportFlavour {
                export,
                flavours: option.flavours.clone(),
            },
        ),
        None => {
            let cause = match verdict {
                Verdict::No => PolicyCause::ExportExcludesNodes { export },
                Verdict::Unknown | Verdict::Yes => PolicyCause::ExportUnclear { export },
            };
            let kept = options.iter().map(|option| option.original.clone());
            let options = kept
                .chain([new_option(scene, syntax, scene.range_around(&way.nodes)?)])
                .collect();
            CHECK.says(verdict, cause).fixed_by([Fix::ExportOptions {
                share: share.id.clone(),
                options,
            }])
        }
    })
}

/// The options that may apply to an address in `place`. `None` stands for an address that none fits.
fn possible_options<'a>(
    scene: &Scene,
    options: &'a [ExportOption],
    place: &IpNet,
) -> Vec<Option<&'a ExportOption>> {
    let mut in_order = Vec::from_iter(options);
    if scene.mounting.access == Access::NarrowestExportOption {
        in_order.sort_by_key(|option| {
            std::cmp::Reverse(
                option
                    .sources
                    .iter()
                    .flatten()
                    .map(IpNet::prefix_len)
                    .max()
                    .unwrap_or(1),
            )
        });
    }
    let mut possible = Vec::new();
    for option in in_order {
        let fits = option.sources.as_ref().map_or(Verdict::Unknown, |all| {
            Verdict::any(all.iter().map(|range| Verdict::covers(range, place)))
        });
        possible.extend((fits != Verdict::No).then_some(Some(option)));
        if fits == Verdict::Yes {
            return possible;
        }
    }
    possible.push(None);
    possible
}

/// An option for some clients, as the storage's API takes it.
fn new_option(scene: &Scene, syntax: ExportSyntax, range: IpNet) -> Value {
    let privileged = scene.mount.has_privileged_port();
    match syntax {
        ExportSyntax::Members => {
            json!({"source": range, "access": "READ_WRITE", "identitySquash": "NONE", "requirePrivilegedSourcePort": privileged})
        }
        ExportSyntax::Words => {
            let port = if privileged { "secure" } else { "insecure" };
            json!({"Clients": range, "Options": ["rw", "crossmnt", port]})
        }
    }
}
