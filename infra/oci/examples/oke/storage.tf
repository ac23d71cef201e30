# What the File Storage CSI driver needs to make a volume. The OKE module provides none of it.

data "oci_identity_availability_domains" "region" {
  compartment_id = var.tenancy_id
}

locals {
  location        = var.compartment_id == var.tenancy_id ? "tenancy" : "compartment id ${var.compartment_id}"
  is_this_cluster = "all {request.principal.type = 'cluster', request.principal.id = '${module.oke.cluster_id}'}"

  # Text for kubectl, so that Terraform needs no way into the cluster.
  manifests = templatefile("${path.module}/manifests.yaml.tftpl", {
    availability_domain = coalesce(var.availability_domain, data.oci_identity_availability_domains.region.availability_domains[0].name)
    compartment_id      = var.compartment_id
    subnet_id           = module.oke.fss_subnet_id
  })
}

# The driver calls OCI as the cluster. It creates file systems, exports and mount targets, and gives
# each mount target an address in the subnet.
resource "oci_identity_policy" "csi_driver" {
  provider = oci.home

  compartment_id = var.tenancy_id
  name           = "oke-file-storage-${module.oke.state_id}"
  description    = "Lets one OKE cluster provision File Storage volumes"

  statements = [
    "Allow any-user to manage file-family in ${local.location} where ${local.is_this_cluster}",
    "Allow any-user to use virtual-network-family in ${local.location} where ${local.is_this_cluster}",
  ]
}
