about: |
  The cluster is in a peered VCN, and the storage's subnet has no route back to it. The event is synthetic.
oci:
  subnets:
    ocid1.subnet.oc1.iad.nodes:
      name: nodes
      cidr: 10.1.2.0/24
      vcn: ocid1.vcn.oc1.iad.apps
      routes: {10.0.0.0/16: ocid1.localpeeringgateway.oc1.iad.apps}
    ocid1.subnet.oc1.iad.storage: {name: storage, cidr: 10.0.1.0/24}
  groups:
    ocid1.networksecuritygroup.oc1.iad.workers: {name: workers, egress: [all 0.0.0.0/0], vcn: ocid1.vcn.oc1.iad.apps}
    ocid1.networksecuritygroup.oc1.iad.storage:
      name: storage
      ingress: [tcp 111 10.1.0.0/16, tcp 2048-2050 10.1.0.0/16, udp 111 10.1.0.0/16, udp 2048 10.1.0.0/16]
  clusters:
    ocid1.cluster.oc1.iad.prod: {name: prod, vcn: ocid1.vcn.oc1.iad.apps}
  node_pools:
    ocid1.nodepool.oc1.iad.main:
      name: main
      cluster: ocid1.cluster.oc1.iad.prod
      subnet: ocid1.subnet.oc1.iad.nodes
      groups: [ocid1.networksecuritygroup.oc1.iad.workers]
  mount_targets:
    ocid1.mounttarget.oc1.iad.one:
      name: shared
      subnet: ocid1.subnet.oc1.iad.storage
      groups: [ocid1.networksecuritygroup.oc1.iad.storage]
  peering_gateways:
    ocid1.localpeeringgateway.oc1.iad.storage: {peer: ocid1.localpeeringgateway.oc1.iad.apps}
    ocid1.localpeeringgateway.oc1.iad.apps:
      vcn: ocid1.vcn.oc1.iad.apps
      peer: ocid1.localpeeringgateway.oc1.iad.storage
