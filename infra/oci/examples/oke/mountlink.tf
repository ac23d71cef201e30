# The OKE module empties the VCN's default security list, so the function gets a subnet and a way out of its own.
resource "oci_core_security_list" "mountlink" {
  compartment_id = var.compartment_id
  vcn_id         = module.oke.vcn_id
  display_name   = "mountlink"

  egress_security_rules {
    description = "OCI's APIs and container registry"
    destination = "0.0.0.0/0"
    protocol    = "6"

    tcp_options {
      min = 443
      max = 443
    }
  }
}

resource "oci_core_subnet" "mountlink" {
  compartment_id             = var.compartment_id
  vcn_id                     = module.oke.vcn_id
  display_name               = "mountlink"
  cidr_block                 = "10.0.2.0/24"
  prohibit_public_ip_on_vnic = true
  route_table_id             = module.oke.nat_route_table_id
  security_list_ids          = [oci_core_security_list.mountlink.id]
}

module "mountlink" {
  source = "../.."

  providers = {
    oci      = oci
    oci.home = oci.home
  }

  tenancy_id     = var.tenancy_id
  compartment_id = var.compartment_id
  subnet_ids     = [oci_core_subnet.mountlink.id]
  image          = var.image
  mode           = var.mode
}
