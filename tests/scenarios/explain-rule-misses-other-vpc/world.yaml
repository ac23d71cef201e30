about: |
  The owner's nodes are in another VPC, and the rule is for a range that they are not in. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, vpc: vpc-2}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.9.0.0/16]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01:
      tags: {'aws:eks:cluster-name': prod}
      interface: {groups: [sg-0a11], address: 10.1.1.21, subnet: subnet-9}
      vpc: vpc-2
