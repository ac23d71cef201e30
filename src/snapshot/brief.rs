//! A world without the members that have their default values, so that a snapshot stays short.

use serde_json::{Map, Value, json};

use crate::sandbox::script::Faults;
use crate::sandbox::world::{OtherProfile, World};
use crate::support::input;

/// A world with one item, under the key `*`, in each map of structures. The world's own parser fills in the defaults.
///
/// A member that is given here matches no real value, and so is always written: it is required, or its default is an
/// id, which redaction has to see. A map that is missing here only makes a snapshot longer. `roles` must be
/// missing, since an empty map there says that no role exists.
const TEMPLATE: &str = "
aws:
  account: '*'
  region: '*'
  groups: {'*': {name: '*', vpc: '*', egress: [all sg-*]}}
  subnets: {'*': {}}
  vpcs: {'*': {}}
  route_tables: {'*': {vpc: '*'}}
  acls: {'*': {vpc: '*'}}
  peerings: {'*': {vpcs: ['*', '*']}}
  transit_gateways: {'*': {attachments: {'*': {vpc: '*', subnets: ['*']}}}}
  vpc_endpoints: {'*': {vpc: '*', service: '*'}}
  hosted_zones: {'*': {name: '*', vpcs: ['*']}}
  pod_interfaces: {'*': &interface {groups: ['*'], subnet: '*'}}
  nodes: {'*': {vpc: '*', interface: *interface}}
  clusters: {'*': {vpc: '*', addons: {'*': {}}, pod_identities: {'*': {role: '*'}}}}
  file_systems:
    '*':
      kind: gke_cluster
      vpc: '*'
      endpoints: {'*': *interface}
      directories: {'*': {path: '*'}}
      servers: {'*': {}}
      volumes: {'*': {}}
oci:
  subnets: {'*': {compartment: '*', vcn: '*', cidr: '*'}}
  security_lists: {'*': {}}
  route_tables: {'*': {}}
  groups: {'*': {compartment: '*', vcn: '*'}}
  clusters: {'*': {compartment: '*', vcn: '*'}}
  node_pools: {'*': {compartment: '*'}}
  virtual_node_pools: {'*': {compartment: '*'}}
  instances: {'*': {compartment: '*'}}
  peering_gateways: {'*': {vcn: '*'}}
  mount_targets: {'*': {compartment: '*', domain: '*'}}
  lustre: {'*': {compartment: '*', domain: '*'}}
  file_systems: {'*': {compartment: '*', domain: '*'}}
  exports: {'*': {}}
";

pub fn brief(world: &World) -> Value {
    let mut template: World = input::yaml(TEMPLATE).expect("the template is a world");
    let (aws, faults) = (template.aws.clone(), Faults::default());
    template
        .other_profiles
        .insert("*".to_owned(), OtherProfile { aws, faults });
    let (mut world, empty) = (json!(world), json!(World::default()));
    if let Value::Object(parts) = &mut world {
        parts.retain(|key, part| empty[key] != *part);
    }
    leave_out_defaults(&mut world, &json!(template));
    world
}

fn leave_out_defaults(value: &mut Value, template: &Value) {
    let Value::Object(members) = value else {
        return;
    };
    if let Some(item) = template.get("*") {
        return members
            .values_mut()
            .for_each(|member| leave_out_defaults(member, item));
    }
    // An empty template is a map of plain values, such as tags, in which every entry counts.
    if template.as_object().is_none_or(Map::is_empty) {
        return;
    }
    members.retain(|key, member| {
        let is_empty_map =
            template[key].get("*").is_some() && member.as_object().is_some_and(Map::is_empty);
        let is_default = member.is_null() || is_empty_map || *member == template[key];
        leave_out_defaults(member, &template[key]);
        !is_default
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_world_takes_for_granted_is_left_out() {
        let written = json!({"aws": {
            "account": "111122223333",
            "region": "us-east-1",
            "groups": {"sg-1": {"name": "", "vpc": "vpc-1", "egress": [], "tags": {"*": "", "empty": ""}}},
            "roles": {},
            "vpc_endpoints": {"vpce-1": {"vpc": "vpc-1", "service": "sts", "private_dns": false}},
            "hosted_zones": {"Z1": {"name": "example", "vpcs": ["vpc-1"], "records": {"*": ["10.0.0.1"]}}},
            "vpcs": {"vpc-1": {"dns_support": false}, "vpc-2": {}},
            "file_systems": {"fs-1": {
                "kind": "efs", "vpc": "vpc-1", "access_points": {"fsap-1": {}}, "api": {"VpcId": null},
            }},
        }});
        assert_eq!(brief(&World::parse(&written.to_string()).unwrap()), written);
    }
}
