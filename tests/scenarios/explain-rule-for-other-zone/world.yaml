about: |
  Each mount target has a group of its own, and both admit only the first zone's subnet. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: zone-a, ingress: [tcp 2049 10.0.1.0/24]}
    sg-0f5b: {name: zone-b, ingress: [tcp 2049 10.0.1.0/24]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints:
        fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}
        fsmt-0b: {groups: [sg-0f5b], address: 10.0.2.10, subnet: subnet-2}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
    i-02: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}}
  subnets:
    subnet-1: {zone: us-east-1a}
    subnet-2: {zone: us-east-1b}
