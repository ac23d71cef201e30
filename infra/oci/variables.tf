variable "tenancy_id" {
  description = "OCID of the tenancy, which holds the dynamic group and the policies."
  type        = string
}

variable "compartment_id" {
  description = "OCID of the compartment whose storage mountlink serves. The function is created in it."
  type        = string
}

variable "network_compartment_ids" {
  description = "Compartments that hold the storage's subnets, network security groups, clusters or nodes, but no storage to serve."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "subnet_ids" {
  description = "Subnets that the function runs in. They must reach OCI's APIs and its container registry on TCP 443."
  type        = list(string)

  validation {
    condition     = length(var.subnet_ids) >= 1 && length(var.subnet_ids) <= 3
    error_message = "An application takes one to three subnets."
  }
}

variable "image" {
  description = "The mountlink-fn image, with its tag, in this region's container registry."
  type        = string
}

variable "architecture" {
  description = "The image's architecture: x86_64 or arm64."
  type        = string
  default     = "x86_64"
  nullable    = false

  validation {
    condition     = contains(["x86_64", "arm64"], var.architecture)
    error_message = "The architecture is x86_64 or arm64."
  }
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
  description = "mountlink's configuration as an object, such as yamldecode(file(\"mountlink.yaml\"))."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = can(keys(var.config))
    error_message = "The configuration is an object, not text: pass a file through yamldecode()."
  }
}

variable "notification_emails" {
  description = "Addresses to subscribe to the topic that carries refusals, failures and alarms."
  type        = set(string)
  default     = []
  nullable    = false
}

variable "verify" {
  description = "Check that the owners' nodes can mount storage, after each event, after changes to the network and in sweeps, and deploy what that needs."
  type        = bool
  default     = false
  nullable    = false
}

variable "when_cluster_gone" {
  description = "release detaches a cluster's groups once it and its nodes are deleted, and deploys the rules for that. warn leaves the choice to config."
  type        = string
  default     = "warn"
  nullable    = false

  validation {
    condition     = contains(["warn", "release"], var.when_cluster_gone)
    error_message = "when_cluster_gone must be warn or release."
  }
}

variable "debug_log" {
  description = "Also log each cloud call, its request id, retries and decisions."
  type        = bool
  default     = false
  nullable    = false
}

variable "name" {
  description = "Name, or start of the name, of every resource. Each deployment in a tenancy needs its own."
  type        = string
  default     = "mountlink"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,39}$", var.name))
    error_message = "The name is at most 40 lower-case letters, digits and hyphens, and starts with a letter."
  }
}
