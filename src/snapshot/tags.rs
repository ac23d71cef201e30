//! Leaves out of a snapshot the tags that no command reads, since people put anything in tags.
//!
//! The tags that people can set on storage all stay, because `import` writes them.

use serde_json::{Map, Value};

use crate::core::node::NODE_GROUP_TAG;
use crate::core::owner;
use crate::core::policy::Config;
use crate::core::wildcard::fits;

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
/// Where a world has maps of tags that are not on storage. A `*` is every key.
const PLACES: [&str; 8] = [
    "aws/groups/*/tags",
    "aws/subnets/*/tags",
    "aws/nodes/*/tags",
    "aws/nodes/*/interface/tags",
    "aws/clusters/*/addons/*/tags",
    "oci/groups/*/tags",
    "oci/subnets/*/tags",
    "oci/clusters/*/tags",
];
/// The same, for maps of namespaces.
const PLACES_OF_NAMESPACES: [&str; 4] = [
    "oci/groups/*/defined_tags",
    "oci/subnets/*/defined_tags",
    "oci/clusters/*/defined_tags",
    "oci/*/*/system_tags",
];

type Members = Map<String, Value>;

pub fn remove_unread(world: &mut Value, config: &Config) {
    let patterns = read_patterns(config);
    let is_read = |key: &str| {
        let key = key.to_lowercase();
        patterns.iter().any(|pattern| fits(pattern, &key))
    };
    let keep_read = |tags: &mut Members| tags.retain(|key, _| is_read(key));
    for place in PLACES {
        edit(world, place, &keep_read);
    }
    for place in PLACES_OF_NAMESPACES {
        edit(world, place, &|namespaces| {
            namespaces.retain(|namespace, tags| {
                tags.as_object_mut().is_some_and(|tags| {
                    tags.retain(|key, _| is_read(&format!("{namespace}.{key}")));
                    !tags.is_empty()
                })
            });
        });
    }
    edit(world, "aws/file_systems/*/access_points", &|points| {
        let all = points.values_mut().filter_map(Value::as_object_mut);
        all.for_each(keep_read);
    });
    // Other tags of an interface take room that a record may need.
    edit(world, "aws/file_systems/*/endpoints/*/tags", &|tags| {
        let takes_room = |key: &&String| !is_read(key) && !key.starts_with("aws:");
        let unread = tags.keys().filter(takes_room).count();
        keep_read(tags);
        tags.extend((1..=unread).map(|number| (format!("unread-{number}"), "".into())));
    });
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

/// Changes each map at a path, and removes one that is then empty.
fn edit(value: &mut Value, path: &str, change: &impl Fn(&mut Members)) {
    let Some(members) = value.as_object_mut() else {
        return;
    };
    if let Some((step, rest)) = path.split_once('/') {
        let named = members.iter_mut().filter(|(key, _)| fits(step, key));
        named.for_each(|(_, member)| edit(member, rest, change));
    } else if let Some(Value::Object(map)) = members.get_mut(path) {
        change(map);
        if map.is_empty() {
            members.remove(path);
        }
    }
}
