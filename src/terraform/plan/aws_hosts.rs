//! The two ends on AWS: mount targets and policies, and instances, node groups and Fargate profiles.

use std::collections::BTreeSet;

use super::aws_rules::{GROUP, SUBNET};
use super::policy;
use super::resource::{Resource, Side, id_or_unknown};
use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::{Groups, Tags};
use crate::core::model::topology::Pool;
use crate::core::ownership::owner::clusters_of_node;
use crate::diagnosis::forecast::changes::{Created, Edit, NEW, Target, pool_of};

pub const TAGS: [&str; 2] = ["tags_all", "tags"];
const FILE_SYSTEM: &[&str] = &["aws_efs_file_system", "aws_s3files_file_system"];

/// Whether the type is one of these.
pub fn translate(resource: &Resource) -> Result<bool, String> {
    match resource.listed.r#type.as_str() {
        "aws_efs_mount_target" | "aws_s3files_mount_target" => mount_target(resource),
        "aws_efs_file_system_policy" | "aws_s3files_file_system_policy" => {
            file_system_policy(resource)?
        }
        "aws_instance" => instance(resource),
        "aws_eks_node_group" => node_group(resource)?,
        "aws_eks_fargate_profile" => {
            resource.delete();
            if let Some((after, cluster)) =
                new_in_cluster(resource).filter(|_| resource.is_created())
            {
                add_pool(
                    resource,
                    &[cluster],
                    after.ids("subnet_ids", SUBNET),
                    None,
                    true,
                );
            }
        }
        // Whatever starts nodes from it is not in this plan, and only new nodes would show the change.
        "aws_launch_template" => {
            if let Some(before) = resource
                .before()
                .filter(|_| !resource.context.used_templates.contains(&resource.id()))
            {
                let [old, new] = [Some(before), resource.after()]
                    .map(|side| BTreeSet::from_iter(side.into_iter().flat_map(template_groups)));
                let changed = old
                    .symmetric_difference(&new)
                    .filter(|_| resource.after().is_some());
                changed
                    .filter_map(Target::id)
                    .for_each(|group| resource.edit(group, Edit::Unmodelled));
            }
        }
        "aws_autoscaling_group"
            if resource.changes(&["vpc_zone_identifier", "tag"])
                || resource.before().map(launch_sources)
                    != resource.after().map(launch_sources) =>
        {
            let tags = [resource.before(), resource.after()]
                .into_iter()
                .flatten()
                .flat_map(|side| side.blocks("tag"));
            let tags = tags.filter_map(|tag| {
                Some((
                    tag.text("key")?.to_owned(),
                    tag.text("value").unwrap_or_default().to_owned(),
                ))
            });
            clusters(resource, &tags.collect())
                .iter()
                .for_each(|name| resource.edit(name.as_str(), Edit::Unmodelled));
        }
        "aws_eks_cluster" => {
            if let (Some(before), Some(after)) = (resource.before(), resource.after())
                && auto_mode_network(before) != auto_mode_network(after)
                && let Some(name) = before.text("name")
            {
                resource.edit(name, Edit::Unmodelled);
            }
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// Its arguments after the apply, and its file system, unless that is not known or is itself new.
fn in_file_system<'a>(resource: &'a Resource) -> Option<(Side<'a>, String)> {
    let after = resource.after()?;
    match after.id("file_system_id", FILE_SYSTEM)? {
        Target::One(id) => return Some((after, id)),
        Target::Any => resource.edit(Target::Any, Edit::Unmodelled),
        Target::SomeNew => {}
    }
    None
}

fn file_system_policy(resource: &Resource) -> Result<(), String> {
    let old = resource
        .before()
        .and_then(|before| Some((before.text("file_system_id")?, before.text("policy"))));
    let new = in_file_system(resource)
        .map(|(after, id)| Ok::<_, String>((id, policy::after(resource, after)?)))
        .transpose()?;
    if let (Some((from, Some(old))), Some((to, texts))) = (old, &new)
        && from == to
        && matches!(&texts[..], [(text, None)] if policy::say_the_same(old, text))
    {
        return Ok(());
    }
    if let Some((id, _)) = old {
        resource.edit(id, Edit::Policy(None));
    }
    if let Some((id, texts)) = new {
        for (text, only_in) in texts {
            resource.edit_in(only_in, &*id, Edit::Policy(Some(text)));
        }
    }
    Ok(())
}

/// What an Auto Scaling group starts its nodes from. A template's new version shows as a change to the template.
fn launch_sources<'a>(group: Side<'a>) -> Vec<Option<&'a str>> {
    let mixed = group
        .blocks("mixed_instances_policy")
        .into_iter()
        .flat_map(|policy| {
            let templates = policy.blocks("launch_template").into_iter();
            templates.flat_map(|template| [vec![template], template.blocks("override")].concat())
        });
    let specified = mixed.flat_map(|template| template.blocks("launch_template_specification"));
    let templates = group.blocks("launch_template").into_iter().chain(specified);
    let ids = templates.flat_map(|template| {
        ["id", "name", "launch_template_id", "launch_template_name"].map(|key| template.text(key))
    });
    ids.chain([group.text("launch_configuration")]).collect()
}

/// Where EKS's Auto Mode starts nodes, if it is on.
fn auto_mode_network<'a>(cluster: Side<'a>) -> Vec<&'a str> {
    let is_on = cluster
        .blocks("compute_config")
        .iter()
        .any(|compute| compute.is_on("enabled"));
    let networks = cluster.blocks("vpc_config").into_iter().filter(|_| is_on);
    networks
        .flat_map(|network| {
            [
                network.texts("subnet_ids"),
                network.texts("security_group_ids"),
            ]
            .concat()
        })
        .collect()
}

fn mount_target(resource: &Resource) {
    resource.delete();
    let Some((after, file_system)) = in_file_system(resource) else {
        return;
    };
    if resource.is_created() {
        let subnet = after.id("subnet_id", SUBNET).unwrap_or(Target::Any);
        // With an IPv6 address, it is not known which family the nodes use.
        let is_plain = after
            .text("ip_address_type")
            .is_none_or(|family| family == "IPV4_ONLY");
        let created = Created::MountTarget {
            subnet: if is_plain {
                id_or_unknown(&subnet)
            } else {
                NEW.into()
            },
            address: after
                .text("ip_address")
                .or(after.text("ipv4_address"))
                .and_then(|text| text.parse().ok()),
        };
        resource.edit(&*file_system, Edit::Create(resource.id(), created.into()));
    }
    if resource.changes(&["security_groups"]) {
        resource.set_groups(
            &resource.id(),
            or_unknown(resource, after, "security_groups", GROUP),
        );
    }
}

/// For a list that the cloud fills in if it is left out.
fn or_unknown(resource: &Resource, after: Side, key: &'static str, types: &[&str]) -> Vec<Target> {
    let mut ids = after.ids(key, types);
    if ids.is_empty() {
        resource.note_unknown(key);
        ids.push(Target::Any);
    }
    ids
}

fn clusters(resource: &Resource, tags: &Tags) -> Vec<String> {
    clusters_of_node(tags, Cloud::Aws, resource.context.owner_tags)
}

fn instance(resource: &Resource) {
    resource.delete();
    let Some(after) = resource.after() else {
        return;
    };
    let names = clusters(resource, &after.tags(&TAGS));
    let groups = || or_unknown(resource, after, "vpc_security_group_ids", GROUP);
    if !resource.is_created() {
        if resource.changes(&["vpc_security_group_ids"]) {
            resource.set_groups(&resource.id(), groups());
        }
        match resource
            .before()
            .map(|before| clusters(resource, &before.tags(&TAGS)))
        {
            Some(old) if old == names => {}
            // An instance that was no node has not been read.
            Some(old) if old.is_empty() => names
                .iter()
                .for_each(|name| resource.edit(name.as_str(), Edit::Unmodelled)),
            _ => resource.edit(&*resource.id(), Edit::Clusters(names)),
        }
    } else if !names.is_empty() {
        let subnet = after.id("subnet_id", SUBNET).unwrap_or(Target::Any);
        add_pool(
            resource,
            &Vec::from_iter(names.iter().map(String::as_str)),
            vec![subnet],
            Some(groups()),
            false,
        );
    }
}

/// With no groups, its nodes get the one that EKS made for the cluster.
pub fn add_pool(
    resource: &Resource,
    clusters: &[&str],
    subnets: Vec<Target>,
    groups: Option<Vec<Target>>,
    is_serverless: bool,
) {
    let id = format!("{NEW}{}", resource.listed.address);
    let pool = Pool {
        id: id.as_str().into(),
        name: resource.listed.address.clone(),
        subnets: subnets.iter().map(id_or_unknown).collect(),
        groups: groups.as_ref().map(|_| Groups::new()),
    };
    for cluster in clusters {
        resource.edit(
            *cluster,
            Edit::Create(
                id.clone(),
                Created::Pool {
                    pool: pool.clone(),
                    is_serverless,
                }
                .into(),
            ),
        );
    }
    if let Some(groups) = groups {
        resource.set_groups(&id, groups);
    }
}

fn new_in_cluster<'a>(resource: &'a Resource) -> Option<(Side<'a>, &'a str)> {
    resource
        .after()
        .and_then(|after| Some((after, after.text("cluster_name")?)))
}

fn template_groups(template: Side) -> Vec<Target> {
    let of_interfaces = template.blocks("network_interfaces").into_iter().take(1);
    let mut groups = template.ids("vpc_security_group_ids", GROUP);
    groups.extend(of_interfaces.flat_map(|interface| interface.ids("security_groups", GROUP)));
    groups
}

/// The groups that a node group's launch template gives, before and after. `None` where the plan does not show them.
fn launched_groups(resource: &Resource, after: Side) -> Result<[Option<Vec<Target>>; 2], String> {
    let Some(used) = after.blocks("launch_template").pop() else {
        return Ok([Some(Vec::new()), Some(Vec::new())]);
    };
    let id = used.id("id", &["aws_launch_template"]);
    let listed = id
        .as_ref()
        .and_then(Target::id)
        .and_then(|id| resource.context.launch_templates.get(id));
    let Some(template) = listed
        .map(|listed| Resource::of(listed, resource.context))
        .transpose()?
    else {
        return Ok([None, None]);
    };
    // The plan describes only the latest version.
    let groups = |side: Option<Side>, user: Option<Side>| {
        let (side, version) = (side?, user?.text("version"));
        let is_latest = version.is_none_or(|own| {
            own == "$Latest" || own.parse().ok() == side.number("latest_version")
        });
        is_latest.then(|| template_groups(side))
    };
    let was_used = resource
        .before()
        .and_then(|before| before.blocks("launch_template").pop());
    Ok([
        groups(template.before(), was_used),
        groups(template.after(), Some(used)),
    ])
}

fn node_group(resource: &Resource) -> Result<(), String> {
    resource.delete();
    let Some((after, cluster)) = new_in_cluster(resource) else {
        return Ok(());
    };
    let has_nodes = |side: Side| {
        side.blocks("scaling_config")
            .iter()
            .all(|size| size.number("desired_size") != Some(0))
    };
    let is_started =
        has_nodes(after) && (resource.is_created() || !resource.before().is_some_and(has_nodes));
    if !is_started && !resource.changes(&["launch_template"]) {
        return Ok(());
    }
    let [old, new] = launched_groups(resource, after)?;
    let is_same = old.is_some() && old == new;
    let groups = new.unwrap_or(vec![Target::Any]);
    if groups.iter().any(|group| group.id().is_none()) {
        resource.note_unknown("launch_template");
    }
    if is_started {
        let own = Some(groups).filter(|groups| !groups.is_empty());
        add_pool(
            resource,
            &[cluster],
            after.ids("subnet_ids", SUBNET),
            own,
            false,
        );
    } else if let Some(name) = after
        .text("node_group_name")
        .filter(|_| !is_same && !resource.is_created())
    {
        resource.set_groups(
            &pool_of(cluster, name),
            if groups.is_empty() {
                vec![Target::Any]
            } else {
                groups
            },
        );
    }
    Ok(())
}
