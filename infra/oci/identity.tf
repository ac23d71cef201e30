# Everything that the function, and the services around it, may do.

locals {
  storage_grants = concat(
    [
      { access = "read mount-targets" },
      { access = "read file-systems" },
      { access = "read export-sets" },
      { access = "read lustre-file-system" },
    ],
    local.mode == "report" ? [] : [
      { access = "manage mount-targets", where = "request.permission = 'MOUNT_TARGET_UPDATE'" },
      { access = "manage lustre-file-system", where = "request.operation = 'UpdateLustreFileSystem'" },
    ],
  )

  # Clusters are here because they are also sought in the subnet's compartment.
  network_grants = concat(
    [
      { access = "inspect clusters" },
      { access = "inspect vcns" },
      { access = "inspect subnets" },
      { access = "inspect security-lists" },
      { access = "read network-security-groups" },
      { access = "use network-security-groups", where = "request.permission = 'NETWORK_SECURITY_GROUP_LIST_SECURITY_RULES'" },
    ],
    !local.verifies && !local.releases ? [] : [
      { access = "inspect cluster-node-pools" },
      { access = "inspect cluster-virtualnode-pools" },
      { access = "inspect vnics" },
      { access = "use network-security-groups", where = "request.permission = 'NETWORK_SECURITY_GROUP_LIST_MEMBERS'" },
    ],
    !local.verifies ? [] : [
      { access = "inspect route-tables" },
      { access = "inspect local-peering-gateways" },
      { access = "inspect private-ips" },
      { access = "read ipv6s" },
    ],
    # Self-managed nodes are in no node pool, so a release looks for the instances that a storage group admits.
    !local.releases ? [] : [
      { access = "inspect vnic-attachments" },
      { access = "read instances" },
    ],
    local.mode == "report" ? [] : [
      { access = "use network-security-groups", where = "request.permission = 'NETWORK_SECURITY_GROUP_UPDATE_MEMBERS'" },
      { access = "use vnics", where = "any {request.permission = 'VNIC_READ', request.permission = 'VNIC_UPDATE', request.permission = 'VNIC_ASSOCIATE_NETWORK_SECURITY_GROUP', request.permission = 'VNIC_DISASSOCIATE_NETWORK_SECURITY_GROUP'}" },
    ],
  )

  scopes = concat(
    [for id in local.storage_compartment_ids : { id = id, grants = concat(local.storage_grants, local.network_grants) }],
    [for id in var.network_compartment_ids : { id = id, grants = local.network_grants }],
  )

  locations = [for scope in local.scopes : scope.id == var.tenancy_id ? "tenancy" : "compartment id ${scope.id}"]

  # The first scope is var.compartment_id.
  own_location = local.locations[0]
  function     = "dynamic-group id ${oci_identity_dynamic_group.function.id}"
  is_schedule  = "request.principal.type = 'resourceschedule', request.principal.id = '${oci_resource_scheduler_schedule.sweep.id}'"
  on_function  = "target.function.id = '${oci_functions_function.this.id}'"
  on_own_log   = "target.loggroup.id = '${oci_logging_log_group.this.id}'"
}

resource "oci_identity_dynamic_group" "function" {
  provider = oci.home

  compartment_id = var.tenancy_id
  name           = var.name
  description    = "The mountlink function"
  matching_rule  = "ALL {resource.type = 'fnfunc', resource.id = '${oci_functions_function.this.id}'}"
}

# One policy per compartment, since a policy holds at most 50 statements.
resource "oci_identity_policy" "compartment" {
  provider = oci.home
  count    = length(local.scopes)

  compartment_id = var.tenancy_id
  name           = "${var.name}-compartment-${count.index}"
  description    = "What mountlink may do in ${local.locations[count.index]}"

  statements = [
    for grant in local.scopes[count.index].grants :
    "Allow ${local.function} to ${grant.access} in ${local.locations[count.index]}${try(" where ${grant.where}", "")}"
  ]
}

resource "oci_identity_policy" "deployment" {
  provider = oci.home

  compartment_id = var.tenancy_id
  name           = var.name
  description    = "Lets mountlink sweep on a schedule and search its log, and that log reach its topic"

  statements = [
    # Mount targets are listed one availability domain at a time.
    "Allow ${local.function} to inspect compartments in tenancy where request.operation = 'ListAvailabilityDomains'",
    # The function searches its own log to learn which findings it has already told.
    "Allow ${local.function} to read log-groups in ${local.own_location} where ${local.on_own_log}",
    "Allow ${local.function} to read log-content in ${local.own_location} where ${local.on_own_log}",
    "Allow any-user to read fn-function in ${local.own_location} where all {${local.is_schedule}}",
    "Allow any-user to use fn-invocation in ${local.own_location} where all {${local.is_schedule}, ${local.on_function}}",
    "Allow any-user to use ons-topics in ${local.own_location} where all {request.principal.type = 'serviceconnector', request.principal.compartment.id = '${var.compartment_id}'}",
  ]
}
