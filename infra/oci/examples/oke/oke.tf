# The cluster. The two fss entries are all that mountlink needs: they make a subnet and a
# network security group, both named fss-<state_id>. The module makes neither by default.
module "oke" {
  source = "oracle-terraform-modules/oke/oci"
  # Releases before 5.1.5 do not open the NFS ports in that group.
  version = "~> 5.4"

  providers = {
    oci      = oci
    oci.home = oci.home
  }

  tenancy_id         = var.tenancy_id
  compartment_id     = var.compartment_id
  region             = var.region
  home_region        = var.home_region
  kubernetes_version = var.kubernetes_version
  create_bastion     = false
  create_operator    = false
  vcn_cidrs          = ["10.0.0.0/16"]

  # With no bastion or operator host, this is how kubectl gets in from outside the VCN.
  control_plane_is_public           = length(var.kubectl_cidrs) > 0
  assign_public_ip_to_control_plane = length(var.kubectl_cidrs) > 0
  control_plane_allowed_cidrs       = var.kubectl_cidrs

  subnets = {
    cp      = { cidr = "10.0.0.0/29" }
    int_lb  = { cidr = "10.0.0.32/27" }
    pub_lb  = { cidr = "10.0.0.64/27" }
    fss     = { cidr = "10.0.1.0/24", create = "always" }
    workers = { cidr = "10.0.16.0/20" }
    pods    = { cidr = "10.0.64.0/18" }
  }

  nsgs = {
    cp      = {}
    int_lb  = {}
    pub_lb  = {}
    fss     = { create = "always" }
    workers = {}
    pods    = {}
  }

  worker_pools = {
    default = { size = 1 }
  }
}
