# One topic for the log lines that ask for a person, and for alarms on what the function cannot report itself.

resource "oci_ons_notification_topic" "this" {
  compartment_id = var.compartment_id
  name           = var.name
  description    = "Refusals, failures and alarms of mountlink"
}

resource "oci_ons_subscription" "email" {
  for_each = var.notification_emails

  compartment_id = var.compartment_id
  topic_id       = oci_ons_notification_topic.this.id
  protocol       = "EMAIL"
  endpoint       = each.value
}

resource "oci_sch_service_connector" "notify" {
  compartment_id = var.compartment_id
  display_name   = "${var.name}-notify"

  source {
    kind = "logging"

    log_sources {
      compartment_id = var.compartment_id
      log_group_id   = oci_logging_log_group.this.id
      log_id         = oci_logging_log.outcomes.id
    }
  }

  # OCI Logging keeps each line that a function prints as text.
  tasks {
    kind      = "logRule"
    condition = "data.message = '*\"notify\":true*'"
  }

  target {
    kind     = "notifications"
    topic_id = oci_ons_notification_topic.this.id
  }
}

locals {
  doctor = "mountlink doctor --deployment ${oci_functions_function.this.id}"

  function_alarms = {
    errors = {
      query = "FunctionResponseCount[5m]{resourceId = \"${oci_functions_function.this.id}\", responseType != \"Success\"}.grouping().sum() > 0"
      body  = "mountlink failed, timed out or was throttled. The next sweep tries again. Read the log ${oci_logging_log.outcomes.display_name}, or run ${local.doctor}"
    }
    silent = {
      # Any response counts: a sweep that ran out of time has run, and the alarm above has the failures.
      # Without a period, absent() gives up after two hours and the alarm clears by itself.
      query = "FunctionResponseCount[3h]{resourceId = \"${oci_functions_function.this.id}\"}.groupBy(resourceId).absent(3d)"
      body  = "mountlink has answered no call in three hours, so its hourly sweep is not running. Check the schedule ${oci_resource_scheduler_schedule.sweep.display_name}, or run ${local.doctor}"
    }
  }
}

resource "oci_monitoring_alarm" "function" {
  for_each = local.function_alarms

  compartment_id        = var.compartment_id
  metric_compartment_id = var.compartment_id
  display_name          = "${var.name}-${each.key}"
  namespace             = "oci_faas"
  query                 = each.value.query
  body                  = each.value.body
  severity              = "ERROR"
  is_enabled            = true
  destinations          = [oci_ons_notification_topic.this.id]
}

resource "oci_monitoring_alarm" "undelivered" {
  count = length(oci_events_rule.storage)

  compartment_id        = var.compartment_id
  metric_compartment_id = oci_events_rule.storage[count.index].compartment_id
  display_name          = "${var.name}-undelivered-${count.index}"
  namespace             = "oci_cloudevents"
  query                 = "DeliveryFailedEvents[5m]{resourceId = \"${oci_events_rule.storage[count.index].id}\"}.grouping().sum() > 0"
  body                  = "An event did not reach mountlink. The next sweep covers it; if this repeats, check the function's image and subnets, or run ${local.doctor}"
  severity              = "WARNING"
  is_enabled            = true
  destinations          = [oci_ons_notification_topic.this.id]
}
