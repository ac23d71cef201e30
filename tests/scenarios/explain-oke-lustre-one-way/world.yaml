about: |
  OCI Lustre admits the workers on TCP 988, but its servers also call the clients and each other, and no rule lets
  them. The event is synthetic.
oci:
  subnets:
    ocid1.subnet.oc1.iad.nodes: {name: nodes, cidr: 10.0.2.0/24}
    ocid1.subnet.oc1.iad.storage: {name: storage, cidr: 10.0.1.0/24}
  groups:
    ocid1.networksecuritygroup.oc1.iad.workers: {name: workers, egress: [all 0.0.0.0/0]}
    ocid1.networksecuritygroup.oc1.iad.storage:
      name: storage
      tags: {'mountlink:storage-for': prod}
      ingress: [tcp 988 ocid1.networksecuritygroup.oc1.iad.workers]
  clusters:
    ocid1.cluster.oc1.iad.prod: {name: prod}
  node_pools:
    ocid1.nodepool.oc1.iad.main:
      name: main
      cluster: ocid1.cluster.oc1.iad.prod
      subnet: ocid1.subnet.oc1.iad.nodes
      groups: [ocid1.networksecuritygroup.oc1.iad.workers]
  lustre:
    ocid1.lustrefilesystem.oc1.iad.one:
      name: scratch
      subnet: ocid1.subnet.oc1.iad.storage
      groups: [ocid1.networksecuritygroup.oc1.iad.storage]
      tags: {'mountlink:cluster': prod}
