variable "package" {
  description = "Path of the function's zip, from scripts/package-lambda or a release."
  type        = string
  nullable    = false
}

variable "architecture" {
  description = "The architecture that the package is built for."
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
  description = "mountlink's configuration as an object, such as yamldecode(file(\"mountlink.yaml\")). Optional."
  type        = any
  default     = null

  validation {
    condition     = var.config == null || can(keys(var.config))
    error_message = "The configuration is an object, not text: pass a file through yamldecode()."
  }

  validation {
    condition     = length(jsonencode(var.config)) <= 3500
    error_message = "The configuration is over 3,500 characters as JSON, and Lambda allows 4 KB for all variables. Give it as config_package instead."
  }
}

variable "config_package" {
  description = "Path of a zip that holds the configuration as mountlink.yaml, in place of config. It is deployed as a layer."
  type        = string
  default     = null

  validation {
    condition     = var.config_package == null || var.config == null
    error_message = "Give config or config_package, not both."
  }
}

variable "enable_node_groups" {
  description = "Deploy the rules and permissions that node_groups in the configuration needs."
  type        = bool
  default     = false
  nullable    = false
}

variable "enable_addons" {
  description = "Deploy the rule and permissions that addons in the configuration needs."
  type        = bool
  default     = false
  nullable    = false
}

variable "addon_role_arns" {
  description = "The service account roles of those add-ons. An update has to pass an add-on's role back to EKS."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.addon_role_arns : can(regex("^arn:[a-z-]+:iam::([0-9]{12}|\\*):role/\\S+$", arn))])
    error_message = "Each entry is the ARN of an IAM role."
  }
}

variable "sweep_schedule" {
  description = "When to check everything in the region, which makes up for lost events."
  type        = string
  default     = "rate(1 hour)"
  nullable    = false

  validation {
    condition     = can(regex("^(rate|cron)\\(.+\\)$", var.sweep_schedule))
    error_message = "The schedule is rate(...) or cron(...)."
  }
}

variable "sweep_alarm_hours" {
  description = "Raise an alarm after this many hours with no sweep. Keep it above the interval of sweep_schedule."
  type        = number
  default     = 3
  nullable    = false

  validation {
    condition     = contains(range(1, 169), var.sweep_alarm_hours)
    error_message = "An alarm looks back 1 to 168 whole hours."
  }
}

variable "alarm_email" {
  description = "An address to subscribe to the alarm topic. Optional."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^([^@\\s]+@[^@\\s]+)?$", var.alarm_email))
    error_message = "Give one e-mail address, or none."
  }
}

variable "log_retention_days" {
  description = "How long to keep the function's log: one of the periods that CloudWatch Logs offers."
  type        = number
  default     = 30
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

variable "vpc_ids" {
  description = "Serve only these VPCs, and deny the role the network interfaces of any other. Empty means all."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for id in var.vpc_ids : can(regex("^vpc-[0-9a-f]+$", id))])
    error_message = "Each entry is the id of a VPC."
  }
}

variable "only_storage_interfaces" {
  description = "Let the role change only the network interfaces of storage and, with enable_node_groups, of nodes. false lets it change any in the region."
  type        = bool
  default     = true
  nullable    = false
}

variable "permissions_boundary_arn" {
  description = "The permissions boundary of the function's role. Optional."
  type        = string
  default     = null

  validation {
    condition     = var.permissions_boundary_arn == null || can(regex("^arn:[a-z-]+:iam::([0-9]{12}|aws):policy/\\S+$", var.permissions_boundary_arn))
    error_message = "Give the ARN of an IAM policy."
  }
}

variable "kms_key_arn" {
  description = "Encrypts the queues, the log, the function's variables and the module's own alarm topic. Optional."
  type        = string
  default     = null

  validation {
    condition     = var.kms_key_arn == null || can(regex("^arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/\\S+$", var.kms_key_arn))
    error_message = "Give the ARN of a KMS key, not of an alias."
  }
}

variable "alarm_topic_arn" {
  description = "An existing topic for the alarms to notify, in place of one that the module makes. It must be known at plan time."
  type        = string
  default     = null

  validation {
    condition     = var.alarm_topic_arn == null || can(regex("^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$", var.alarm_topic_arn))
    error_message = "Give the ARN of a standard SNS topic."
  }
}

variable "findings_topic_arn" {
  description = "An existing topic for the function's findings. Without it they go to the module's own alarm topic, and with alarm_topic_arn to none."
  type        = string
  default     = null

  validation {
    condition     = var.findings_topic_arn == null || can(regex("^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$", var.findings_topic_arn))
    error_message = "Give the ARN of a standard SNS topic."
  }
}

variable "findings_format" {
  description = "How findings are written. text is for e-mail, and chat for Slack or Teams through Amazon Q Developer."
  type        = string
  default     = "text"
  nullable    = false

  validation {
    condition     = contains(["text", "chat"], var.findings_format)
    error_message = "findings_format must be text or chat."
  }
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "name" {
  description = "Names the function, and starts the names of its role, queues, rules and alarms."
  type        = string
  default     = "mountlink"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,31}$", var.name))
    error_message = "The name is up to 32 lower-case letters, digits and hyphens, starting with a letter."
  }
}
