about: |
  A self-managed cluster's worker group is also on the mount target, and has no rule for NFS. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, tags: {kubernetes.io/cluster/prod: owned}, ingress: [tcp 10250 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0a11], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {kubernetes.io/cluster/prod: owned}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
