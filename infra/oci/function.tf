# The function and its log.

locals {
  # Settled here and handed to the function, so that its mode and its permissions cannot disagree.
  mode = var.mode == "report" || try(var.config.mode, null) == "report" ? "report" : "enforce"

  storage_compartment_ids = concat([var.compartment_id], try([for id in var.config.oci_compartments : id], []))
  verifies                = var.verify || try(var.config.verify, false) == true
  releases                = var.when_cluster_gone == "release" || try(var.config.when_cluster_gone, null) == "release"

  environment = merge(
    {
      MOUNTLINK_CONFIG          = jsonencode(var.config)
      MOUNTLINK_OCI_COMPARTMENT = var.compartment_id
    },
    local.mode == "report" ? { MOUNTLINK_MODE = "report" } : {},
    length(var.network_compartment_ids) > 0 ? { MOUNTLINK_OCI_NETWORK_COMPARTMENTS = join(",", var.network_compartment_ids) } : {},
    local.verifies ? { MOUNTLINK_VERIFY = "true" } : {},
    local.releases ? { MOUNTLINK_WHEN_CLUSTER_GONE = "release" } : {},
    var.debug_log ? { MOUNTLINK_LOG = "debug" } : {},
  )

  # length() counts characters and the limit is on bytes, of which Base64 spells three in four characters.
  environment_bytes = length(base64encode(join("", keys(local.environment), values(local.environment)))) / 4 * 3
}

resource "oci_functions_application" "this" {
  compartment_id = var.compartment_id
  display_name   = var.name
  subnet_ids     = var.subnet_ids
  shape          = var.architecture == "arm64" ? "GENERIC_ARM" : "GENERIC_X86"
}

resource "oci_functions_function" "this" {
  application_id = oci_functions_application.this.id
  display_name   = var.name
  image          = var.image
  config         = local.environment
  memory_in_mbs  = 128

  # The longest allowed: the function waits for new storage to become ACTIVE, and only the sweep retries.
  timeout_in_seconds = 300

  lifecycle {
    precondition {
      condition     = local.environment_bytes <= 4096
      error_message = "OCI Functions allows 4 KB of configuration, and this is about ${local.environment_bytes} bytes. Shorten config with globs, or tag groups with mountlink:storage-for."
    }
  }
}

resource "oci_logging_log_group" "this" {
  compartment_id = var.compartment_id
  display_name   = var.name
}

resource "oci_logging_log" "outcomes" {
  log_group_id       = oci_logging_log_group.this.id
  display_name       = "${var.name}-outcomes"
  log_type           = "SERVICE"
  is_enabled         = true
  retention_duration = 90

  configuration {
    compartment_id = var.compartment_id

    source {
      source_type = "OCISERVICE"
      service     = "functions"
      category    = "invoke"
      resource    = oci_functions_application.this.id
    }
  }
}
