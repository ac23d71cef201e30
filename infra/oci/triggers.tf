# What calls the function: storage events, events in clusters' lives, changes to the network, and an hourly sweep.

locals {
  event_types = [
    "com.oraclecloud.filestorage.createexport",
    "com.oraclecloud.filestorage.createfilesystem",
    "com.oraclecloud.filestorage.createmounttarget",
    "com.oraclecloud.filestorage.updatemounttarget",
    "com.oraclecloud.lustrefilestorage.createlustrefilesystem.end",
    "com.oraclecloud.lustrefilestorage.updatelustrefilesystem.end",
  ]

  life_event_types = [
    "com.oraclecloud.clustersapi.createcluster.begin",
    "com.oraclecloud.clustersapi.createcluster.end",
    "com.oraclecloud.clustersapi.deletecluster.begin",
    "com.oraclecloud.clustersapi.deletecluster.end",
    "com.oraclecloud.virtualnetwork.deletenetworksecuritygroup",
  ]

  # An added rule breaks no mount, but the function must see a repair to tell of the next break.
  change_event_types = [
    "com.oraclecloud.filestorage.updateexport",
    "com.oraclecloud.virtualnetwork.addnetworksecuritygroupsecurityrules",
    "com.oraclecloud.virtualnetwork.deletelocalpeeringgateway.end",
    "com.oraclecloud.virtualnetwork.removenetworksecuritygroupsecurityrules",
    "com.oraclecloud.virtualnetwork.updatenetworksecuritygroupsecurityrules",
    "com.oraclecloud.virtualnetwork.updateroutetable",
    "com.oraclecloud.virtualnetwork.updatesecuritylist",
    "com.oraclecloud.virtualnetwork.updatesubnet",
  ]
}

# A rule sees only its own compartment and those below it.
resource "oci_events_rule" "storage" {
  count = length(local.storage_compartment_ids)

  compartment_id = local.storage_compartment_ids[count.index]
  display_name   = var.name
  description    = "Tells mountlink of new and changed shared storage"
  is_enabled     = true
  condition      = jsonencode({ eventType = local.event_types })

  actions {
    actions {
      action_type = "FAAS"
      function_id = oci_functions_function.this.id
      is_enabled  = true
    }
  }
}

# Clusters and groups may also be in the network's compartments. A delivered event has no response status, so the rule
# cannot tell a refused deletion from any other.
resource "oci_events_rule" "life" {
  count = local.releases ? length(local.scopes) : 0

  compartment_id = local.scopes[count.index].id
  display_name   = "${var.name}-life"
  description    = "Tells mountlink of clusters that come and go, and of attempts to delete a group"
  is_enabled     = true
  condition      = jsonencode({ eventType = local.life_event_types })

  actions {
    actions {
      action_type = "FAAS"
      function_id = oci_functions_function.this.id
      is_enabled  = true
    }
  }
}

resource "oci_events_rule" "changes" {
  count = local.verifies ? length(local.scopes) : 0

  compartment_id = local.scopes[count.index].id
  display_name   = "${var.name}-changes"
  description    = "Tells mountlink of changes that can break or repair a mount"
  is_enabled     = true
  condition      = jsonencode({ eventType = local.change_event_types })

  actions {
    actions {
      action_type = "FAAS"
      function_id = oci_functions_function.this.id
      is_enabled  = true
    }
  }
}

# The call has no body, which the function takes to mean a sweep.
resource "oci_resource_scheduler_schedule" "sweep" {
  compartment_id     = var.compartment_id
  display_name       = "${var.name}-sweep"
  description        = "Repairs storage whose event was lost or came too early"
  action             = "START_RESOURCE"
  recurrence_type    = "CRON"
  recurrence_details = "0 * * * *"

  resources {
    id = oci_functions_function.this.id
  }
}
