//! Leaves out of a snapshot the tags that no command reads, since people put anything in tags.
//!
//! The tags that people can set on storage all stay, because `import` writes them.

use crate::core::config::Config;
use crate::core::ownership::node::NODE_GROUP_TAG;
use crate::core::ownership::owner;
use crate::core::wildcard::fits;
use crate::sandbox::oci::world::Namespaces;
use crate::sandbox::world::{Tags, World};

/// Beside those that name a cluster, and those that the configuration selects groups by.
const READ_KEYS: [&str; 7] = [
    "mountlink:*",
    NODE_GROUP_TAG,
    "csivolumename",
    "*.csi.aws.com/cluster",
    "state_id",
    "*.state_id",
    "orcl-containerengine.cluster",
];

pub fn remove_unread(World { aws, oci, .. }: &mut World, config: &Config) {
    let patterns = read_patterns(config);
    let is_read = |key: &str| {
        let key = key.to_lowercase();
        patterns.iter().any(|pattern| fits(pattern, &key))
    };
    let keep_read = |tags: &mut Tags| tags.retain(|key, _| is_read(key));
    let keep_read_in = |namespaces: &mut Namespaces| {
        namespaces.retain(|namespace, tags| {
            tags.retain(|key, _| is_read(&format!("{namespace}.{key}")));
            !tags.is_empty()
        });
    };

    aws.groups
        .values_mut()
        .for_each(|group| keep_read(&mut group.tags));
    aws.subnets
        .values_mut()
        .for_each(|subnet| keep_read(&mut subnet.tags));
    for node in aws.nodes.values_mut() {
        keep_read(&mut node.tags);
        keep_read(&mut node.interface.tags);
    }
    for cluster in aws.clusters.values_mut() {
        cluster
            .addons
            .values_mut()
            .for_each(|addon| keep_read(&mut addon.tags));
    }
    for file_system in aws.file_systems.values_mut() {
        file_system.access_points.values_mut().for_each(keep_read);
        for endpoint in file_system.endpoints.values_mut() {
            // Other tags of an interface take room that a record may need.
            let takes_room = |key: &&String| !is_read(key) && !key.starts_with("aws:");
            let unread = endpoint.tags.keys().filter(takes_room).count();
            keep_read(&mut endpoint.tags);
            endpoint
                .tags
                .extend((1..=unread).map(|number| (format!("unread-{number}"), String::new())));
        }
    }

    for collection in [&mut oci.groups, &mut oci.subnets, &mut oci.clusters] {
        for resource in collection.values_mut() {
            keep_read(&mut resource.tags);
            keep_read_in(&mut resource.defined_tags);
            keep_read_in(&mut resource.system_tags);
        }
    }
    for collection in [
        &mut oci.mount_targets,
        &mut oci.lustre,
        &mut oci.file_systems,
        &mut oci.exports,
    ] {
        collection
            .values_mut()
            .for_each(|resource| keep_read_in(&mut resource.system_tags));
    }
}

/// In lower case.
fn read_patterns(config: &Config) -> Vec<String> {
    let selectors = config.clusters.iter().flat_map(|cluster| {
        let node_groups = cluster.node_groups.iter();
        let of_nodes = node_groups.flat_map(|group| &group.associated_security_groups);
        cluster.storage_groups.iter().chain(of_nodes)
    });
    let selected = selectors.flat_map(|selector| selector.term().for_cluster("*").tags.into_keys());
    let all = selected
        .chain(owner::naming_keys(&config.owner_tags))
        .chain(READ_KEYS.map(str::to_owned));
    all.map(|pattern| pattern.to_lowercase()).collect()
}
