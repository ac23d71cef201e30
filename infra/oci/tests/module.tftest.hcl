mock_provider "oci" {
  mock_resource "oci_functions_function" {
    defaults = { id = "FUNCTION" }
  }

  mock_resource "oci_logging_log_group" {
    defaults = { id = "LOGS" }
  }

  mock_resource "oci_resource_scheduler_schedule" {
    defaults = { id = "SCHEDULE" }
  }
}

mock_provider "oci" {
  alias = "home"

  mock_resource "oci_identity_dynamic_group" {
    defaults = { id = "GROUP" }
  }
}

variables {
  tenancy_id          = "TENANCY"
  compartment_id      = "STORAGE"
  subnet_ids          = ["SUBNET"]
  image               = "registry.example.com/mountlink-fn:1"
  notification_emails = ["platform@example.com"]
}

run "defaults" {
  assert {
    condition = oci_functions_function.this.config == tomap({
      MOUNTLINK_CONFIG          = "{}"
      MOUNTLINK_OCI_COMPARTMENT = "STORAGE"
    })
    error_message = "With no configuration the function must enforce in its own compartment."
  }

  assert {
    condition     = oci_identity_dynamic_group.function.matching_rule == "ALL {resource.type = 'fnfunc', resource.id = 'FUNCTION'}"
    error_message = "The dynamic group must hold this function alone."
  }

  assert {
    condition = oci_identity_policy.compartment[0].statements == tolist([
      "Allow dynamic-group id GROUP to read mount-targets in compartment id STORAGE",
      "Allow dynamic-group id GROUP to read file-systems in compartment id STORAGE",
      "Allow dynamic-group id GROUP to read export-sets in compartment id STORAGE",
      "Allow dynamic-group id GROUP to read lustre-file-system in compartment id STORAGE",
      "Allow dynamic-group id GROUP to manage mount-targets in compartment id STORAGE where request.permission = 'MOUNT_TARGET_UPDATE'",
      "Allow dynamic-group id GROUP to manage lustre-file-system in compartment id STORAGE where request.operation = 'UpdateLustreFileSystem'",
      "Allow dynamic-group id GROUP to inspect clusters in compartment id STORAGE",
      "Allow dynamic-group id GROUP to inspect vcns in compartment id STORAGE",
      "Allow dynamic-group id GROUP to inspect subnets in compartment id STORAGE",
      "Allow dynamic-group id GROUP to inspect security-lists in compartment id STORAGE",
      "Allow dynamic-group id GROUP to read network-security-groups in compartment id STORAGE",
      "Allow dynamic-group id GROUP to use network-security-groups in compartment id STORAGE where request.permission = 'NETWORK_SECURITY_GROUP_LIST_SECURITY_RULES'",
      "Allow dynamic-group id GROUP to use network-security-groups in compartment id STORAGE where request.permission = 'NETWORK_SECURITY_GROUP_UPDATE_MEMBERS'",
      "Allow dynamic-group id GROUP to use vnics in compartment id STORAGE where any {request.permission = 'VNIC_READ', request.permission = 'VNIC_UPDATE', request.permission = 'VNIC_ASSOCIATE_NETWORK_SECURITY_GROUP', request.permission = 'VNIC_DISASSOCIATE_NETWORK_SECURITY_GROUP'}",
    ])
    error_message = "The function's permissions changed; docs/reference/security.md must change with them."
  }

  assert {
    condition = alltrue([
      for statement in oci_identity_policy.deployment.statements :
      strcontains(statement, "request.principal.id = 'SCHEDULE'") || strcontains(statement, "'serviceconnector', request.principal.compartment.id = 'STORAGE'")
      if strcontains(statement, "any-user")
    ])
    error_message = "An any-user statement must be narrowed to the schedule or to connectors."
  }

  assert {
    condition = toset(jsondecode(oci_events_rule.storage[0].condition).eventType) == setunion(
      formatlist("com.oraclecloud.filestorage.%s", ["createmounttarget", "updatemounttarget", "createfilesystem", "createexport"]),
      formatlist("com.oraclecloud.lustrefilestorage.%slustrefilesystem.end", ["create", "update"]),
    )
    error_message = "The rule must match the events that the function handles."
  }

  assert {
    condition = alltrue([
      one(oci_events_rule.storage[0].actions[0].actions).function_id == "FUNCTION",
      one(oci_resource_scheduler_schedule.sweep.resources).id == "FUNCTION",
    ])
    error_message = "The rule and the schedule must call the function."
  }

  assert {
    condition = alltrue([
      oci_logging_log.outcomes.configuration[0].source[0].resource == oci_functions_application.this.id,
      oci_sch_service_connector.notify.source[0].log_sources[0].log_id == oci_logging_log.outcomes.id,
      strcontains(oci_sch_service_connector.notify.tasks[0].condition, trim(jsonencode({ notify = true }), "{}")),
      oci_sch_service_connector.notify.target[0].topic_id == oci_ons_subscription.email["platform@example.com"].topic_id,
    ])
    error_message = "A line marked notify must travel from the application's log to the subscribers."
  }

  assert {
    condition = alltrue([
      for alarm in concat(values(oci_monitoring_alarm.function), oci_monitoring_alarm.undelivered) :
      alarm.is_enabled && one(alarm.destinations) == oci_ons_notification_topic.this.id
    ])
    error_message = "Every alarm must reach the topic."
  }

  assert {
    condition = alltrue([
      for alarm in concat(values(oci_monitoring_alarm.function), oci_monitoring_alarm.undelivered) :
      endswith(alarm.body, "mountlink doctor --deployment FUNCTION") && length(alarm.suppression) == 0
    ])
    error_message = "Every alarm must end with a command to paste, and nothing may suppress its messages."
  }

  assert {
    condition = [for statement in oci_identity_policy.deployment.statements : statement if strcontains(statement, " log-")] == [
      "Allow dynamic-group id GROUP to read log-groups in compartment id STORAGE where target.loggroup.id = 'LOGS'",
      "Allow dynamic-group id GROUP to read log-content in compartment id STORAGE where target.loggroup.id = 'LOGS'",
    ]
    error_message = "The function must be able to search its own log, and no other."
  }

  assert {
    condition     = oci_logging_log_group.this.display_name == oci_functions_function.this.display_name
    error_message = "No variable names the log group, so it must have the function's name."
  }

  assert {
    condition     = length(oci_events_rule.changes) == 0
    error_message = "Without verify, changes to the network must not call the function."
  }

  assert {
    condition     = !strcontains(oci_monitoring_alarm.function["silent"].query, "responseType")
    error_message = "A sweep that ran out of time must not count as silence."
  }
}

run "report_mode_can_only_read" {
  command = plan

  variables {
    mode                    = "enforce"
    config                  = { mode = "report" }
    network_compartment_ids = ["NETWORK"]
  }

  assert {
    condition     = oci_functions_function.this.config.MOUNTLINK_MODE == "report"
    error_message = "The variable must not override report mode in the configuration."
  }

  assert {
    condition = alltrue([
      for statement in flatten(oci_identity_policy.compartment[*].statements) :
      can(regex(" to (inspect|read) | where request.permission = 'NETWORK_SECURITY_GROUP_LIST_SECURITY_RULES'$", statement))
    ])
    error_message = "Report mode must grant nothing that writes."
  }
}

run "several_compartments" {
  command = plan

  variables {
    config                  = { oci_compartments = ["SECOND"] }
    network_compartment_ids = ["NETWORK", "TENANCY"]
  }

  assert {
    condition     = lookup(oci_functions_function.this.config, "MOUNTLINK_OCI_NETWORK_COMPARTMENTS", "") == "NETWORK,TENANCY"
    error_message = "The function must be told of the network compartments, or it never looks in them."
  }

  assert {
    condition = alltrue([
      for policy in slice(oci_identity_policy.compartment, 0, 2) :
      anytrue([for statement in policy.statements : can(regex(" to read file-systems in compartment id \\w+$", statement))])
    ])
    error_message = "Inference from exports lists the file systems in each compartment that has mount targets."
  }

  assert {
    condition     = join(" ", oci_events_rule.storage[*].compartment_id) == "STORAGE SECOND" && join(" ", oci_monitoring_alarm.undelivered[*].metric_compartment_id) == "STORAGE SECOND"
    error_message = "Each swept compartment needs a rule and an alarm on it."
  }

  assert {
    condition     = join(" ", oci_identity_policy.compartment[1].statements) == replace(join(" ", oci_identity_policy.compartment[0].statements), "STORAGE", "SECOND")
    error_message = "A compartment in oci_compartments needs the same permissions as the first."
  }

  assert {
    condition = toset([for statement in oci_identity_policy.compartment[2].statements : regex(" to \\w+ (\\S+) in compartment id NETWORK", statement)[0]]) == toset([
      "clusters", "network-security-groups", "security-lists", "subnets", "vcns", "vnics",
    ])
    error_message = "A network compartment gets the network's permissions and none on storage."
  }

  assert {
    condition     = contains(oci_identity_policy.compartment[3].statements, "Allow dynamic-group id GROUP to inspect subnets in tenancy")
    error_message = "The root compartment is spelled tenancy in a policy."
  }
}

run "configuration_over_4_kb" {
  command = plan

  variables {
    # 2,100 characters, but 4,200 bytes.
    config = { owner_tags = [replace(format("%2100s", ""), " ", "é")] }
  }

  expect_failures = [oci_functions_function.this]
}

run "debug_log" {
  command = plan

  variables {
    debug_log = true
  }

  assert {
    condition     = oci_functions_function.this.config.MOUNTLINK_LOG == "debug"
    error_message = "debug_log must set MOUNTLINK_LOG."
  }
}

run "verify_is_off_by_default" {
  command = plan

  assert {
    condition     = !contains(keys(oci_functions_function.this.config), "MOUNTLINK_VERIFY") && !strcontains(join(" ", oci_identity_policy.compartment[0].statements), "route-tables")
    error_message = "Without verify, the function must get neither the variable nor the reads."
  }
}

run "verify_in_the_configuration" {
  command = plan

  variables {
    config = { verify = true }
  }

  assert {
    condition     = strcontains(join(" ", oci_identity_policy.compartment[0].statements), "inspect cluster-virtualnode-pools")
    error_message = "verify in the configuration must grant the reads."
  }
}

run "verify" {
  command = plan

  variables {
    verify = true
  }

  assert {
    condition     = oci_functions_function.this.config.MOUNTLINK_VERIFY == "true" && strcontains(join(" ", oci_identity_policy.compartment[0].statements), "inspect route-tables")
    error_message = "verify must set MOUNTLINK_VERIFY and grant the reads."
  }

  assert {
    condition     = strcontains(join(" ", oci_identity_policy.compartment[0].statements), "inspect private-ips") && !strcontains(join(" ", oci_identity_policy.compartment[0].statements), "instances")
    error_message = "verify follows routes to private IPs, and only a release may read instances."
  }
}

run "verify_hears_of_changes_in_every_compartment" {
  command = plan

  variables {
    mode                    = "report"
    config                  = { verify = true, oci_compartments = ["SECOND"] }
    network_compartment_ids = ["NETWORK"]
  }

  assert {
    condition     = join(" ", oci_events_rule.changes[*].compartment_id) == "STORAGE SECOND NETWORK"
    error_message = "Each storage and network compartment must have a rule."
  }

  assert {
    condition = alltrue([
      for rule in oci_events_rule.changes :
      rule.is_enabled && rule.display_name == "mountlink-changes" && one(rule.actions[0].actions).function_id == "FUNCTION"
    ])
    error_message = "Each rule must call the function."
  }

  assert {
    condition = toset(jsondecode(oci_events_rule.changes[2].condition).eventType) == setunion(
      formatlist("com.oraclecloud.virtualnetwork.%snetworksecuritygroupsecurityrules", ["add", "remove", "update"]),
      formatlist("com.oraclecloud.virtualnetwork.update%s", ["securitylist", "routetable", "subnet"]),
      ["com.oraclecloud.virtualnetwork.deletelocalpeeringgateway.end", "com.oraclecloud.filestorage.updateexport"],
    )
    error_message = "The rule must match the changes that the function handles."
  }

  assert {
    condition = alltrue([
      for policy in oci_identity_policy.compartment : strcontains(join(" ", policy.statements), "'NETWORK_SECURITY_GROUP_LIST_MEMBERS'")
    ])
    error_message = "To find the storage that a changed group bears on, verify must list its members."
  }
}

run "nothing_is_released_by_default" {
  command = plan

  assert {
    condition     = length(oci_events_rule.life) == 0 && !contains(keys(oci_functions_function.this.config), "MOUNTLINK_WHEN_CLUSTER_GONE")
    error_message = "By default there must be neither the rules nor the variable."
  }
}

run "when_cluster_gone_in_the_configuration" {
  command = plan

  variables {
    config                  = { when_cluster_gone = "release" }
    network_compartment_ids = ["ocid1.compartment.oc1..network"]
  }

  assert {
    condition     = length(oci_events_rule.life) == 2 && oci_events_rule.life[1].compartment_id == "ocid1.compartment.oc1..network"
    error_message = "Each compartment that may have clusters or groups must have a rule."
  }

  assert {
    condition     = strcontains(join(" ", oci_identity_policy.compartment[1].statements), "inspect cluster-node-pools") && !strcontains(join(" ", oci_identity_policy.compartment[1].statements), "route-tables")
    error_message = "A release needs to read node pools, but not routes."
  }
}

run "when_cluster_gone" {
  command = plan

  variables {
    when_cluster_gone = "release"
  }

  assert {
    condition     = oci_functions_function.this.config.MOUNTLINK_WHEN_CLUSTER_GONE == "release" && strcontains(oci_events_rule.life[0].condition, "clustersapi.deletecluster.end")
    error_message = "when_cluster_gone must set its variable and deploy its rule."
  }

  assert {
    condition = alltrue([
      keys(jsondecode(oci_events_rule.life[0].condition)) == ["eventType"],
      contains(jsondecode(oci_events_rule.life[0].condition).eventType, "com.oraclecloud.virtualnetwork.deletenetworksecuritygroup"),
    ])
    error_message = "A delivered event has no response status, so the rule must pass every deletion of a group."
  }
}

run "a_release_can_see_self_managed_nodes_even_in_report_mode" {
  command = plan

  variables {
    mode                    = "report"
    when_cluster_gone       = "release"
    config                  = { oci_compartments = ["SECOND"] }
    network_compartment_ids = ["NETWORK"]
  }

  assert {
    condition = alltrue([
      for pair in setproduct(["STORAGE", "SECOND", "NETWORK"], [
        "inspect subnets in compartment id %s",
        "inspect vnics in compartment id %s",
        "inspect vnic-attachments in compartment id %s",
        "read instances in compartment id %s",
        "use network-security-groups in compartment id %s where request.permission = 'NETWORK_SECURITY_GROUP_LIST_MEMBERS'",
      ]) :
      contains(flatten(oci_identity_policy.compartment[*].statements), "Allow dynamic-group id GROUP to ${format(pair[1], pair[0])}")
    ])
    error_message = "A release must be able to list the VNICs of a subnet or a group, and find their instances, in every compartment."
  }

  assert {
    condition = alltrue([
      for statement in flatten(oci_identity_policy.compartment[*].statements) :
      can(regex(" to (inspect|read) | where request.permission = 'NETWORK_SECURITY_GROUP_LIST_(SECURITY_RULES|MEMBERS)'$", statement))
    ])
    error_message = "Report mode must grant nothing that writes."
  }
}

run "every_switch" {
  command = plan

  variables {
    verify            = true
    when_cluster_gone = "release"
  }

  assert {
    condition     = oci_identity_policy.compartment[0].statements == distinct(oci_identity_policy.compartment[0].statements) && length(oci_identity_policy.compartment[0].statements) <= 50
    error_message = "A policy must have each statement once, and at most 50."
  }
}

run "bad_variables" {
  command = plan

  variables {
    mode         = "dry-run"
    architecture = "aarch64"
    subnet_ids   = []
    name         = "Mount Link"
  }

  expect_failures = [var.mode, var.architecture, var.subnet_ids, var.name]
}

run "configuration_as_text" {
  command = plan

  variables {
    config = "mode: report"
  }

  expect_failures = [var.config]
}
