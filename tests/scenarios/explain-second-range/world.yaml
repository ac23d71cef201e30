about: |
  The rule admits the VPC's first range, and one node is in its second. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.0.0/16]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
    i-02:
      tags: {'aws:eks:cluster-name': prod}
      interface: {groups: [sg-0a11], address: 100.64.1.21, subnet: subnet-2}
  vpcs:
    vpc-1: {cidrs: [10.0.0.0/16, 100.64.0.0/16]}
