# Alerts on the log lines that ask for a person, and on what the service cannot report itself.

locals {
  service_log = "resource.type=\"cloud_run_revision\" resource.labels.service_name=\"${google_cloud_run_v2_service.this.name}\""
  channels    = concat(var.notification_channels, [for channel in google_monitoring_notification_channel.email : channel.name])
}

resource "google_monitoring_notification_channel" "email" {
  for_each = var.notification_emails

  project      = var.project_id
  display_name = "${var.name}: ${each.value}"
  type         = "email"
  labels       = { email_address = each.value }
}

resource "google_monitoring_alert_policy" "notify" {
  project               = var.project_id
  display_name          = "${var.name}: a cluster needs attention"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "A refusal or a failure was logged"

    condition_matched_log {
      filter = "${local.service_log} jsonPayload.notify=true"
    }
  }

  alert_strategy {
    notification_rate_limit {
      period = "300s"
    }
  }

  documentation {
    content = "The log entry's message says what was found and what to do next."
  }
}

resource "google_monitoring_alert_policy" "dead_letters" {
  project               = var.project_id
  display_name          = "${var.name}: an event was given up on"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "Dead letters are waiting"

    condition_threshold {
      filter          = "metric.type=\"pubsub.googleapis.com/subscription/num_undelivered_messages\" AND resource.type=\"pubsub_subscription\" AND resource.labels.subscription_id=\"${google_pubsub_subscription.dead_letters.name}\""
      comparison      = "COMPARISON_GT"
      threshold_value = 0
      duration        = "0s"

      aggregations {
        alignment_period   = "300s"
        per_series_aligner = "ALIGN_MAX"
      }
    }
  }

  documentation {
    content = "Find the cause in the service's log. The sweep then covers the cluster; acknowledge the messages in ${google_pubsub_subscription.dead_letters.name} to close this alert."
  }
}

resource "google_logging_metric" "sweeps" {
  project     = var.project_id
  name        = "${var.name}-sweeps"
  description = "Sweeps that mountlink ran, also those that ran out of time"
  filter      = "${local.service_log} jsonPayload.sweep:*"

  metric_descriptor {
    metric_kind = "DELTA"
    value_type  = "INT64"
  }
}

resource "google_monitoring_alert_policy" "silent" {
  project               = var.project_id
  display_name          = "${var.name}: the sweep has stopped"
  combiner              = "OR"
  notification_channels = local.channels

  conditions {
    display_name = "No sweep ran in three hours"

    # A counter that has stopped may read zero or have no data, so both must count.
    condition_threshold {
      filter                  = "metric.type=\"logging.googleapis.com/user/${google_logging_metric.sweeps.name}\" AND resource.type=\"cloud_run_revision\""
      comparison              = "COMPARISON_LT"
      threshold_value         = 1
      duration                = "300s"
      evaluation_missing_data = "EVALUATION_MISSING_DATA_ACTIVE"

      # Summed over revisions, or each one that is retired would raise the alert.
      aggregations {
        alignment_period     = "10800s"
        per_series_aligner   = "ALIGN_SUM"
        cross_series_reducer = "REDUCE_SUM"
      }
    }
  }

  documentation {
    content = "Check the last result of the Cloud Scheduler job ${google_cloud_scheduler_job.sweep.name}, and the service's log."
  }
}
