variable "project_id" {
  description = "The project whose GKE clusters mountlink serves, in every location. Everything is created in it."
  type        = string
}

variable "region" {
  description = "Region of the Cloud Run service and its schedule."
  type        = string
}

variable "image" {
  description = "The x86_64 mountlink-run image, with its tag or digest."
  type        = string
}

variable "mode" {
  description = "enforce, or report to log plans with no permission to write. report, here or in config, wins."
  type        = string
  default     = null

  validation {
    condition     = alltrue([for mode in [var.mode, try(var.config.mode, null)] : contains(["enforce", "report"], coalesce(mode, "enforce"))])
    error_message = "The mode, here or in config, is enforce or report."
  }
}

variable "config" {
  description = "mountlink's configuration as an object, such as yamldecode(file(\"mountlink.yaml\")). Only clusters that it gives gcs_fuse are changed."
  type        = any
  nullable    = false

  validation {
    condition     = can(keys(var.config))
    error_message = "The configuration is an object, not text: pass a file through yamldecode()."
  }
}

variable "notification_emails" {
  description = "Addresses to send alerts to."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "notification_channels" {
  description = "Existing Cloud Monitoring channels to send alerts to, as projects/PROJECT/notificationChannels/ID."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "debug_log" {
  description = "Also log each cloud call, its request id, retries and decisions."
  type        = bool
  default     = false
  nullable    = false
}

variable "name" {
  description = "Name, or start of the name, of every resource."
  type        = string
  default     = "mountlink"
  nullable    = false

  validation {
    # A service account's id is 6 to 30 characters, and one of them ends in -invoker.
    condition     = can(regex("^[a-z][a-z0-9-]{4,20}[a-z0-9]$", var.name))
    error_message = "The name is 6 to 22 lower-case letters, digits and hyphens; it starts with a letter and does not end in a hyphen."
  }
}
