about: |
  A One Zone file system is in us-east-1a, and a node is in us-east-1b. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
      api: {AvailabilityZoneName: us-east-1a}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}}
  subnets:
    subnet-1: {zone: us-east-1a}
    subnet-2: {zone: us-east-1b}
