about: |
  Pods on virtual nodes mount from the pods' group, and the storage admits only the workers'. The event is synthetic.
oci:
  subnets:
    ocid1.subnet.oc1.iad.nodes: {name: nodes, cidr: 10.0.2.0/24}
    ocid1.subnet.oc1.iad.storage: {name: storage, cidr: 10.0.1.0/24}
  groups:
    ocid1.networksecuritygroup.oc1.iad.workers: {name: workers, egress: [all 0.0.0.0/0]}
    ocid1.networksecuritygroup.oc1.iad.storage:
      name: storage
      tags: {'mountlink:storage-for': prod}
      ingress:
        - tcp 111 ocid1.networksecuritygroup.oc1.iad.workers
        - tcp 2048-2050 ocid1.networksecuritygroup.oc1.iad.workers
        - udp 111 ocid1.networksecuritygroup.oc1.iad.workers
        - udp 2048 ocid1.networksecuritygroup.oc1.iad.workers
    ocid1.networksecuritygroup.oc1.iad.pods: {name: pods, egress: [all 0.0.0.0/0]}
  clusters:
    ocid1.cluster.oc1.iad.prod: {name: prod}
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
      tags: {'mountlink:cluster': prod}
  virtual_node_pools:
    ocid1.virtualnodepool.oc1.iad.burst:
      name: burst
      cluster: ocid1.cluster.oc1.iad.prod
      subnet: ocid1.subnet.oc1.iad.nodes
      groups: [ocid1.networksecuritygroup.oc1.iad.pods]
