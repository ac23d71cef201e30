about: |
  The mount target has only the VPC's default group. Its rule for all traffic looks open, and admits only the group's
  own members. No other group is designated. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0def: {name: default, ingress: [all sg-0def]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0def], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
