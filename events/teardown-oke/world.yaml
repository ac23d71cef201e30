about: >
  An OKE cluster is deleted, and its mount target stays. The function waits until the node pool is gone, and then releases the
  cluster's group. The events are synthetic.
oci:
  subnets:
    ocid1.subnet.oc1.iad.one: {}
  groups:
    ocid1.networksecuritygroup.oc1.iad.storage: {name: prod-storage, tags: {"mountlink:storage-for": prod}, ingress: [all 10.0.0.0/16]}
  clusters:
    ocid1.cluster.oc1.iad.prod: {name: prod}
  node_pools:
    ocid1.nodepool.oc1.iad.one: {cluster: ocid1.cluster.oc1.iad.prod, subnet: ocid1.subnet.oc1.iad.one}
  mount_targets:
    ocid1.mounttarget.oc1.iad.one: {name: shared, subnet: ocid1.subnet.oc1.iad.one, tags: {"mountlink:cluster": prod}}
script:
  - {before_event: 2, patch: {oci: {clusters: {ocid1.cluster.oc1.iad.prod: {state: DELETING}}}}}
  - {at: 120, patch: {oci: {node_pools: {ocid1.nodepool.oc1.iad.one: {state: DELETED}}}}}
