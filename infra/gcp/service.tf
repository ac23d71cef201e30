# The Cloud Run service.

locals {
  # Settled here and handed to the service, so that its mode and its permissions cannot disagree.
  mode = var.mode == "report" || try(var.config.mode, null) == "report" ? "report" : "enforce"

  environment = merge(
    {
      MOUNTLINK_CONFIG      = jsonencode(var.config)
      MOUNTLINK_GCP_PROJECT = var.project_id
    },
    local.mode == "report" ? { MOUNTLINK_MODE = "report" } : {},
    var.debug_log ? { MOUNTLINK_LOG = "debug" } : {},
  )

  # A request waits for GKE for about four minutes, and its caller must outwait it.
  request_seconds = 300
  caller_seconds  = local.request_seconds + 30
}

resource "google_cloud_run_v2_service" "this" {
  project  = var.project_id
  location = var.region
  name     = var.name

  # Pub/Sub and Cloud Scheduler in the same project count as internal.
  ingress = "INGRESS_TRAFFIC_INTERNAL_ONLY"

  # The service holds no data.
  deletion_protection = false

  template {
    service_account = google_service_account.service.email
    timeout         = "${local.request_seconds}s"

    scaling {
      max_instance_count = 1
    }

    containers {
      image = var.image

      resources {
        limits   = { cpu = "1", memory = "256Mi" }
        cpu_idle = true
      }

      dynamic "env" {
        for_each = local.environment

        content {
          name  = env.key
          value = env.value
        }
      }
    }
  }
}
