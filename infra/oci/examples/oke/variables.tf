variable "tenancy_id" {
  description = "OCID of the tenancy."
  type        = string
}

variable "compartment_id" {
  description = "OCID of the compartment for the cluster, its network and mountlink."
  type        = string
}

variable "region" {
  description = "Region of the cluster."
  type        = string
}

variable "home_region" {
  description = "The tenancy's home region."
  type        = string
}

variable "kubernetes_version" {
  description = "A version that OKE offers, with its leading v."
  type        = string
}

variable "image" {
  description = "The mountlink-fn image in this region's container registry."
  type        = string
}

variable "mode" {
  description = "report only logs what mountlink would attach. The pod starts once this is enforce."
  type        = string
  default     = "report"
  nullable    = false
}

variable "kubectl_cidrs" {
  description = "Address ranges that may reach the Kubernetes API from the internet. With none, its endpoint is private. Choose before the first apply: a change to or from none replaces the endpoint's subnet."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "availability_domain" {
  description = "Name of the availability domain for the volumes. The default is the region's first."
  type        = string
  default     = null
}
