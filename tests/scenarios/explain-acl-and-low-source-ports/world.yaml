about: |
  The nodes' ACL admits replies on the usual ports 1024-65535, but the kernel's NFS client comes from a port below
  1024. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: fsx_openzfs
      tags: {'mountlink:cluster': prod}
      endpoints: {eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}}
  acls:
    acl-02: {subnets: [subnet-2], ingress: [100 allow tcp 1024-65535 0.0.0.0/0], egress: [100 allow all 0.0.0.0/0]}
