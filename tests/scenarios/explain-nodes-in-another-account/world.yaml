about: |
  The cluster that mounts this file system is in another account, so these credentials show none of its nodes, and
  nothing can be promised. The event is synthetic.
aws:
  groups:
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
