about: |
  Lustre admits its ports from the VPC, and the nodes have no rule for Lustre's own connections. AWS asks for one,
  though its own workshop does without. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a:
      name: prod-storage
      tags: {'mountlink:storage-for': prod}
      ingress: [tcp 988 10.0.0.0/16, tcp 1018-1023 10.0.0.0/16]
  file_systems:
    fs-0a1b:
      kind: fsx_lustre
      tags: {'mountlink:cluster': prod}
      endpoints: {eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
