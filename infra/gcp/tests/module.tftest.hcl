# The provider checks the form of these values even when it is mocked.
mock_provider "google" {
  mock_data "google_project" {
    defaults = { number = "1234" }
  }

  mock_resource "google_cloud_run_v2_service" {
    defaults = { uri = "https://service.example.com" }
  }

  mock_resource "google_logging_project_sink" {
    defaults = { writer_identity = "serviceAccount:sink@example.com" }
  }

  mock_resource "google_project_iam_custom_role" {
    defaults = { name = "projects/example/roles/mountlink" }
  }
}

override_resource {
  target = google_service_account.service
  values = {
    email  = "service@example.com"
    member = "serviceAccount:service@example.com"
  }
}

override_resource {
  target = google_service_account.invoker
  values = {
    name   = "projects/example/serviceAccounts/invoker@example.iam.gserviceaccount.com"
    email  = "invoker@example.com"
    member = "serviceAccount:invoker@example.com"
  }
}

variables {
  project_id            = "example"
  region                = "europe-west1"
  image                 = "registry.example.com/mountlink-run:1"
  config                = { clusters = [{ name = "*", gcs_fuse = true }] }
  notification_emails   = ["platform@example.com"]
  notification_channels = ["projects/example/notificationChannels/1"]
}

run "defaults" {
  assert {
    condition = { for env in google_cloud_run_v2_service.this.template[0].containers[0].env : env.name => env.value } == {
      MOUNTLINK_CONFIG      = "{\"clusters\":[{\"gcs_fuse\":true,\"name\":\"*\"}]}"
      MOUNTLINK_GCP_PROJECT = "example"
    }
    error_message = "The service must get its configuration and project, and no mode that would override the configuration's."
  }

  assert {
    condition = google_project_iam_custom_role.service.permissions == toset([
      "container.clusters.get", "container.clusters.list", "container.clusters.update",
      "container.operations.get", "container.operations.list",
    ])
    error_message = "The service's permissions changed; docs/reference/security.md must change with them."
  }

  assert {
    condition     = google_project_iam_member.service.member == "serviceAccount:service@example.com" && google_cloud_run_v2_service.this.template[0].service_account == "service@example.com"
    error_message = "The role must go to the account that the service runs as."
  }

  assert {
    condition = alltrue([
      google_cloud_run_v2_service.this.ingress == "INGRESS_TRAFFIC_INTERNAL_ONLY",
      google_cloud_run_v2_service.this.invoker_iam_disabled != true,
      google_cloud_run_v2_service_iam_binding.invoker.members == toset(["serviceAccount:invoker@example.com"]),
    ])
    error_message = "The service must not be public."
  }

  assert {
    condition = alltrue([
      for token in [google_pubsub_subscription.push.push_config[0].oidc_token[0], google_cloud_scheduler_job.sweep.http_target[0].oidc_token[0]] :
      token.service_account_email == "invoker@example.com" && token.audience == "https://service.example.com"
    ])
    error_message = "Pushes and sweeps must carry the invoker's token for this service."
  }

  assert {
    condition     = google_pubsub_subscription.push.push_config[0].push_endpoint == "https://service.example.com/" && google_cloud_scheduler_job.sweep.http_target[0].uri == "https://service.example.com/sweep"
    error_message = "Pushes go to / and sweeps to /sweep."
  }

  assert {
    condition = min(
      google_pubsub_subscription.push.ack_deadline_seconds,
      trimsuffix(google_cloud_scheduler_job.sweep.attempt_deadline, "s"),
      trimsuffix(google_cloud_run_v2_service.this.template[0].timeout, "s"),
    ) >= 300
    error_message = "No deadline may cut short a request that waits for GKE."
  }

  assert {
    condition = alltrue([
      for part in [".v1.ClusterManager.CreateCluster\"", ".v1beta1.ClusterManager.CreateCluster\"", "operation.last=true"] :
      strcontains(google_logging_project_sink.clusters.filter, part)
    ])
    error_message = "The sink must take the closing entry of both API versions."
  }

  assert {
    condition = alltrue([
      google_logging_project_sink.clusters.destination == "pubsub.googleapis.com/${google_pubsub_subscription.push.topic}",
      google_pubsub_topic_iam_member.sink.topic == "mountlink-events",
      google_pubsub_topic_iam_member.sink.member == "serviceAccount:sink@example.com",
    ])
    error_message = "The sink must be able to publish to the topic that is pushed."
  }

  assert {
    condition = alltrue([
      google_pubsub_subscription.push.dead_letter_policy[0].dead_letter_topic == google_pubsub_subscription.dead_letters.topic,
      google_pubsub_subscription_iam_member.take_dead_letters.subscription == "mountlink-push",
      google_pubsub_topic_iam_member.publish_dead_letters.topic == "mountlink-dead-letters",
      google_pubsub_topic_iam_member.publish_dead_letters.member == "serviceAccount:service-1234@gcp-sa-pubsub.iam.gserviceaccount.com",
    ])
    error_message = "Pub/Sub must be able to move a dead letter to where it is kept."
  }

  assert {
    condition     = alltrue([for subscription in [google_pubsub_subscription.push, google_pubsub_subscription.dead_letters] : subscription.expiration_policy[0].ttl == ""])
    error_message = "An idle subscription must not expire."
  }

  assert {
    condition = alltrue([
      for policy in [google_monitoring_alert_policy.notify, google_monitoring_alert_policy.dead_letters, google_monitoring_alert_policy.silent] :
      policy.notification_channels == tolist(["projects/example/notificationChannels/1", google_monitoring_notification_channel.email["platform@example.com"].name])
    ])
    error_message = "Every alert must reach every channel."
  }

  assert {
    condition = alltrue([
      endswith(google_logging_metric.sweeps.filter, "\" jsonPayload.sweep:*"),
      endswith(google_monitoring_alert_policy.notify.conditions[0].condition_matched_log[0].filter, "\" jsonPayload.notify=true"),
      length(google_cloud_scheduler_job.sweep.retry_config) == 0,
    ])
    error_message = "A sweep that ran out of time must count as a sweep, notify nobody, and be left to the next one."
  }
}

run "report_mode_can_only_read" {
  command = plan

  variables {
    mode   = "enforce"
    config = { mode = "report" }
  }

  assert {
    condition     = alltrue([for permission in google_project_iam_custom_role.service.permissions : can(regex("\\.(get|list)$", permission))])
    error_message = "Report mode must grant nothing that writes."
  }
}

run "report_in_the_variable_overrides_the_configured_mode" {
  command = plan

  variables {
    mode   = "report"
    config = { mode = "enforce" }
  }

  assert {
    condition     = one([for env in google_cloud_run_v2_service.this.template[0].containers[0].env : env.value if env.name == "MOUNTLINK_MODE"]) == "report"
    error_message = "The variable must override the configuration's mode."
  }
}

run "debug_log" {
  command = plan

  variables {
    debug_log = true
  }

  assert {
    condition     = one([for env in google_cloud_run_v2_service.this.template[0].containers[0].env : env.value if env.name == "MOUNTLINK_LOG"]) == "debug"
    error_message = "debug_log must set MOUNTLINK_LOG."
  }
}

run "bad_variables" {
  command = plan

  variables {
    mode = "dry-run"
    name = "ml"
  }

  expect_failures = [var.mode, var.name]
}

run "configuration_as_text" {
  command = plan

  variables {
    config = "mode: report"
  }

  expect_failures = [var.config]
}
