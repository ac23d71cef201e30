//! Turns a plan into the changes that a forecast lays over the account, and says where they are made.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::references::{References, Source};
use super::resource::{Context, Resource};
use super::{Plan, ResourceChange, aws_hosts, aws_network, aws_rules, oci, unmodelled};
use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::is_id;
use crate::diagnosis::forecast::changes::{Changes, NEW};

const MODES: [&str; 3] = ["managed", "data", "ephemeral"];
const ACTIONS: [&str; 7] = [
    "no-op", "create", "read", "update", "delete", "forget", "open",
];

pub struct Translation {
    pub changes: Changes,
    /// How many resources it creates, updates or deletes.
    pub changed: usize,
    /// The addresses of the storage that it creates, which cannot be judged yet.
    pub new_storage: Vec<String>,
    /// Whether it manages storage that exists already.
    pub has_storage: bool,
    /// Where the changes that matter are made. If there are none, where its other resources are.
    pub sites: BTreeSet<Site>,
}

/// As much as a plan says of where a resource is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Site {
    pub cloud: Cloud,
    pub account: Option<String>,
    /// On OCI, as an OCID has it.
    pub region: Option<String>,
}

#[derive(Deserialize)]
struct Actions {
    actions: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sides {
    before: Option<Marks>,
    after: Option<Marks>,
}

/// The few arguments that are read of resources that do not change.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Marks {
    id: Value,
    arn: Value,
    region: Value,
    vcn_id: Value,
    subnet_id: Value,
    network_security_group_id: Value,
    launch_template: Value,
}

pub fn translate(text: &str, owner_tags: &[String]) -> Result<Translation, String> {
    let plan = Plan::parse(text)?;
    if plan.errored {
        return Err("planning failed, so it does not have all the changes".to_owned());
    }
    if !plan.deferred_changes.is_empty() {
        return Err(
            "it puts some changes off to a later plan, so it does not have them all".to_owned(),
        );
    }
    let (mut changed, mut sources, mut has_storage) = (Vec::new(), Vec::new(), false);
    for resource in plan.resources() {
        let Actions { actions } = resource.change()?;
        let is_known = |action: &String| ACTIONS.contains(&action.as_str());
        if !MODES.contains(&resource.mode.as_str()) || !actions.iter().all(is_known) {
            return Err(format!(
                "{} has a mode or an action that mountlink does not know",
                resource.address.escape_debug()
            ));
        }
        let does = |action: &str| actions.iter().any(|own| own == action);
        let is_of_cloud = resource.mode == "managed" && cloud_of(resource).is_some();
        has_storage |=
            is_of_cloud && unmodelled::is_storage(&resource.r#type) && actions != ["create"];
        if does("create") || does("read") || does("update") && !is_of_cloud {
            sources.push(Source {
                resource,
                is_created: is_of_cloud,
            });
        }
        if resource.mode == "managed" && ["create", "update", "delete"].into_iter().any(does) {
            changed.push(resource);
        }
    }
    let mut context = Context {
        references: References::new(plan.configuration, plan.resources(), sources),
        launch_templates: BTreeMap::new(),
        used_templates: BTreeSet::new(),
        owner_tags,
    };
    find_launch_templates(plan.resources(), &mut context)?;

    let (mut changes, mut new_storage, mut sites) = (Vec::new(), Vec::new(), BTreeSet::new());
    for listed in changed.iter().filter(|listed| cloud_of(listed).is_some()) {
        let resource = Resource::of(listed, &context)?;
        if resource.is_created() && unmodelled::is_storage(&listed.r#type) {
            new_storage.push(listed.address.clone());
        }
        let is_modelled = aws_rules::translate(&resource)
            || aws_network::translate(&resource)
            || aws_hosts::translate(&resource)?
            || oci::translate(&resource);
        if !is_modelled {
            unmodelled::translate(&resource);
        }
        let change = resource.into_change();
        if !change.steps.is_empty() {
            sites.extend(site_of(listed)?);
            changes.push(change);
        }
    }
    Ok(Translation {
        sites: complete(sites, plan.resources(), &context)?,
        changes: Changes::new(changes),
        changed: changed.len(),
        new_storage,
        has_storage,
    })
}

fn cloud_of(resource: &ResourceChange) -> Option<Cloud> {
    match resource.r#type.split('_').next()? {
        "aws" | "awscc" => Some(Cloud::Aws),
        "oci" => Some(Cloud::Oci),
        _ => None,
    }
}

fn find_launch_templates<'a>(
    all: &'a [ResourceChange<'a>],
    context: &mut Context<'a>,
) -> Result<(), String> {
    for listed in all.iter().filter(|listed| listed.mode == "managed") {
        let id = |marks: Option<Marks>| Some(marks?.id.as_str()?.to_owned());
        match listed.r#type.as_str() {
            "aws_launch_template" => {
                let id = id(listed.change::<Sides>()?.after)
                    .unwrap_or(format!("{NEW}{}", listed.address));
                context.launch_templates.insert(id, listed);
            }
            "aws_eks_node_group" => {
                let after = listed.change::<Sides>()?.after.unwrap_or_default();
                context
                    .used_templates
                    .extend(after.launch_template[0]["id"].as_str().map(str::to_owned));
            }
            _ => {}
        }
    }
    Ok(())
}

fn site_of(resource: &ResourceChange) -> Result<Option<Site>, String> {
    let Some(cloud) = cloud_of(resource) else {
        return Ok(None);
    };
    let Sides { before, after } = resource.change()?;
    let marks = before.or(after).unwrap_or_default();
    let field = |value: &Value, separator, at| {
        let found = value
            .as_str()
            .and_then(|text| text.split(separator).nth(at));
        found.filter(|text| is_id(text)).map(str::to_owned)
    };
    Ok(Some(match cloud {
        Cloud::Oci => Site {
            cloud,
            account: None,
            region: [
                marks.id,
                marks.vcn_id,
                marks.subnet_id,
                marks.network_security_group_id,
            ]
            .iter()
            .find_map(|id| field(id, '.', 3)),
        },
        Cloud::Aws | Cloud::Gcp => Site {
            cloud,
            account: field(&marks.arn, ':', 4),
            region: field(&marks.arn, ':', 3).or(field(&marks.region, ':', 0)),
        },
    }))
}

/// Many resources have no ARN, and a new one never has. Their account and region are taken to be those of the network
/// that the same configuration manages, or else of any of its resources and of its provider.
fn complete(
    sites: BTreeSet<Site>,
    all: &[ResourceChange],
    context: &Context,
) -> Result<BTreeSet<Site>, String> {
    let is_of_network = |resource: &&ResourceChange| {
        [
            "aws_vpc",
            "aws_subnet",
            "aws_security_group",
            "oci_core_subnet",
        ]
        .contains(&resource.r#type.as_str())
            || unmodelled::is_storage(&resource.r#type)
    };
    let managed = || all.iter().filter(|resource| resource.mode == "managed");
    let known = |resources: &mut dyn Iterator<Item = &ResourceChange>| {
        Result::<BTreeSet<_>, _>::from_iter(
            resources.filter_map(|resource| site_of(resource).transpose()),
        )
    };
    let mut others = known(&mut managed().filter(is_of_network))?;
    if others.iter().all(|site| site.account.is_none()) {
        others.extend(known(&mut managed())?.into_iter().map(|site| Site {
            region: None,
            ..site
        }));
    }
    let only = |cloud, part: fn(&Site) -> &Option<String>| {
        let all = BTreeSet::from_iter(
            others
                .iter()
                .filter(|site| site.cloud == cloud)
                .flat_map(part),
        );
        all.first()
            .filter(|_| all.len() == 1)
            .map(|text| (*text).clone())
    };
    let sites = match sites.is_empty() {
        true => others
            .iter()
            .map(|site| Site {
                cloud: site.cloud,
                account: None,
                region: None,
            })
            .collect(),
        false => sites,
    };
    let filled = sites.into_iter().map(
        |Site {
             cloud,
             account,
             region,
         }| Site {
            cloud,
            account: account.or(only(cloud, |site| &site.account)),
            region: region.or(only(cloud, |site| &site.region)).or(context
                .references
                .aws_region()
                .filter(|it| cloud == Cloud::Aws && is_id(it))),
        },
    );
    Ok(filled.collect())
}
