//! The sandbox's EKS: clusters, Pod Identity associations and add-ons.

use serde_json::{Value, json};

use super::world::{Account, Addon, Cluster};
use super::{add_tags, unknown};
use crate::sandbox::message::{Answer, Refusal, page, refuse};
use crate::sandbox::{Request, Sandbox};

pub const ROUTES: &[(&str, &str)] = &[
    ("GET /clusters", "ListClusters"),
    ("GET /clusters/*", "DescribeCluster"),
    (
        "GET /clusters/*/pod-identity-associations",
        "ListPodIdentityAssociations",
    ),
    (
        "GET /clusters/*/pod-identity-associations/*",
        "DescribePodIdentityAssociation",
    ),
    ("GET /clusters/*/fargate-profiles", "ListFargateProfiles"),
    (
        "GET /clusters/*/fargate-profiles/*",
        "DescribeFargateProfile",
    ),
    ("GET /clusters/*/node-groups", "ListNodegroups"),
    ("GET /clusters/*/node-groups/*", "DescribeNodegroup"),
    ("GET /clusters/*/addons/*", "DescribeAddon"),
    ("POST /clusters/*/addons/*/update", "UpdateAddon"),
    ("GET /clusters/*/updates/*", "DescribeUpdate"),
    (
        "GET /addons/configuration-schemas",
        "DescribeAddonConfiguration",
    ),
    ("GET /addons/supported-versions", "DescribeAddonVersions"),
    ("POST /tags/*", "TagResource"),
];

fn missing(what: &str) -> Refusal {
    Refusal(
        404,
        "ResourceNotFoundException",
        format!("{what} does not exist"),
    )
}

fn addon<'a>(sandbox: &'a mut Sandbox, cluster: &str, name: &str) -> Answer<&'a mut Addon> {
    sandbox
        .world
        .aws
        .clusters
        .get_mut(cluster)
        .and_then(|found| found.addons.get_mut(name))
        .ok_or_else(|| missing(name))
}

pub fn serve(sandbox: &mut Sandbox, request: &Request, operation: &str, ids: &[String]) -> Answer {
    let (account, now) = (&sandbox.world.aws, sandbox.elapsed());
    let [name, second] = [0, 1].map(|index| ids.get(index).map_or("", String::as_str));
    let cluster = || account.clusters.get(name).ok_or_else(|| missing(name));
    let addon_name = request.get("addonName").unwrap_or(second);
    let schemas = account
        .addon_schemas
        .get(addon_name)
        .cloned()
        .unwrap_or_default();
    match operation {
        "ListClusters" => {
            let (items, next) = page(
                &account.clusters,
                request.get("nextToken"),
                sandbox.world.faults.page_size(None, 100),
            );
            Ok(
                json!({"clusters": items.iter().map(|(name, _)| name).collect::<Vec<_>>(), "nextToken": next}),
            )
        }
        "DescribeCluster" => {
            let found = cluster()?;
            let issuer = format!("https://{}", found.issuer_in(&account.region, name));
            Ok(json!({"cluster": {
                "name": name, "version": "1.33", "status": found.state.as_deref().unwrap_or("ACTIVE").to_uppercase(),
                "createdAt": found.created.map(|time| time.as_second()),
                "resourcesVpcConfig": {"vpcId": found.vpc}, "identity": {"oidc": {"issuer": issuer}},
            }}))
        }
        "ListFargateProfiles" => {
            Ok(json!({"fargateProfileNames": Vec::from_iter(cluster()?.fargate_profiles.keys())}))
        }
        "DescribeFargateProfile" => {
            let subnets = cluster()?
                .fargate_profiles
                .get(second)
                .ok_or_else(|| missing(second))?;
            Ok(
                json!({"fargateProfile": {"fargateProfileName": second, "status": "ACTIVE", "subnets": subnets}}),
            )
        }
        "ListNodegroups" => {
            Ok(json!({"nodegroups": Vec::from_iter(cluster()?.node_groups.keys())}))
        }
        "DescribeNodegroup" => {
            let found = cluster()?
                .node_groups
                .get(second)
                .ok_or_else(|| missing(second))?;
            let template = found.launch_template.then(|| json!({"name": second}));
            Ok(
                json!({"nodegroup": {"nodegroupName": second, "status": "ACTIVE", "subnets": found.subnets, "launchTemplate": template}}),
            )
        }
        "ListPodIdentityAssociations" => {
            let passes = |association: &Value| {
                ["namespace", "serviceAccount"].into_iter().all(|filter| {
                    request
                        .get(filter)
                        .is_none_or(|wanted| association[filter] == wanted)
                })
            };
            let summaries = associations(account, cluster()?)
                .enumerate()
                .filter(|(_, association)| passes(association))
                .map(|(number, _)| json!({"associationId": number.to_string()}));
            Ok(json!({"associations": Value::from_iter(summaries)}))
        }
        "DescribePodIdentityAssociation" => {
            let found = associations(account, cluster()?)
                .nth(second.parse().unwrap_or(usize::MAX))
                .ok_or_else(|| missing(second))?;
            Ok(json!({"association": found}))
        }
        "DescribeAddonConfiguration" => {
            let version = request.get("addonVersion").unwrap_or_default();
            Ok(
                json!({"configurationSchema": schemas.get(version).ok_or_else(|| missing(version))?.to_string()}),
            )
        }
        "DescribeAddonVersions" => Ok(
            json!({"addons": [{"addonVersions": schemas.keys().rev().map(|version| json!({"addonVersion": version})).collect::<Value>()}]}),
        ),
        "DescribeAddon" => {
            let arn = account.arn("eks", &format!("addon/{name}/{second}/0"));
            let found = addon(sandbox, name, second)?;
            let natural = if now < found.busy_until {
                "UPDATING"
            } else if found.failed {
                "UPDATE_FAILED"
            } else {
                "ACTIVE"
            };
            Ok(json!({"addon": {
                "addonName": second, "clusterName": name, "addonArn": arn, "addonVersion": found.version, "tags": found.tags,
                "status": found.state.as_deref().unwrap_or(natural),
                "configurationValues": found.values, "serviceAccountRoleArn": found.role,
            }}))
        }
        "UpdateAddon" => {
            let found = addon(sandbox, name, second)?;
            update(found, request, schemas.get(&found.version), now)
        }
        "DescribeUpdate" => {
            let found = addon(sandbox, name, addon_name)?;
            let status = if now < found.busy_until {
                "InProgress"
            } else if found.update_error.is_some() {
                "Failed"
            } else {
                "Successful"
            };
            Ok(
                json!({"update": {"id": second, "status": status, "errors": [{"errorMessage": found.update_error}]}}),
            )
        }
        "TagResource" => {
            let [_, cluster, addon_name, _] = name.split('/').collect::<Vec<_>>()[..] else {
                return Err(missing(name));
            };
            sandbox.remember_tags(&format!("{cluster}/{addon_name}"));
            add_tags(
                &mut addon(sandbox, cluster, addon_name)?.tags,
                serde_json::from_value(request.json["tags"].clone()).unwrap_or_default(),
                false,
            )
        }
        _ => unknown(operation),
    }
}

/// The position of each is its id.
fn associations<'a>(
    account: &'a Account,
    cluster: &'a Cluster,
) -> impl Iterator<Item = Value> + use<'a> {
    let bare = cluster.pod_identity_roles.iter().map(move |role| {
        json!({"roleArn": role, "targetRoleArn": cluster.pod_identity_targets.get(role)})
    });
    let named = cluster.pod_identities.iter().map(move |(key, found)| {
        let (namespace, name) = key.split_once('/').unwrap_or_default();
        let target = found.target_role.as_ref().map(|role| account.role_arn(role));
        let policy = found.session_policy.then_some(r#"{"Version":"2012-10-17","Statement":[]}"#);
        json!({
            "namespace": namespace, "serviceAccount": name, "roleArn": account.role_arn(&found.role),
            "targetRoleArn": target, "policy": policy,
        })
    });
    bare.chain(named)
}

fn update(addon: &mut Addon, request: &Request, schema: Option<&Value>, now: f64) -> Answer {
    if now < addon.busy_until {
        return refuse(409, "ResourceInUseException", "the add-on is being updated");
    }
    let values = request.get("configurationValues");
    let parsed: Option<Value> = values.and_then(|text| serde_saphyr::from_str(text).ok());
    if values.is_some()
        && !parsed.zip(schema).is_some_and(|(values, schema)| {
            jsonschema::validator_for(schema).is_ok_and(|check| check.is_valid(&values))
        })
    {
        return refuse(
            400,
            "InvalidParameterException",
            "the values do not fit the schema",
        );
    }
    addon.busy_until = now + addon.update_takes;
    addon.failed = addon.update_error.is_some();
    if !addon.failed {
        addon.values = values.map(str::to_owned).or(addon.values.take());
        addon.role = request.get("serviceAccountRoleArn").map(str::to_owned);
        addon.version = request
            .get("addonVersion")
            .unwrap_or(&addon.version)
            .to_owned();
    }
    Ok(json!({"update": {"id": "update-1", "status": "InProgress"}}))
}
