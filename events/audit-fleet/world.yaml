about: Two clusters and four file systems. One is fine, one lacks its group, one admits both clusters, and one has no owner.
aws:
  groups:
    sg-0def: {name: default}
    sg-0a11: {name: prod-nodes}
    sg-0a22: {name: dev-nodes}
    sg-0f5a: {name: prod-storage, tags: {"mountlink:storage-for": prod}, ingress: [tcp 2049 sg-0a11]}
    sg-0f77: {name: whole-vpc, ingress: [tcp 2049 10.0.0.0/16]}
  nodes:
    i-01: {tags: {"aws:eks:cluster-name": prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
    i-02: {tags: {"aws:eks:cluster-name": dev}, interface: {groups: [sg-0a22], address: 10.0.1.22}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {Name: orders, "mountlink:cluster": prod}
      endpoints:
        fsmt-0a: {groups: [sg-0f5a]}
    fs-0b2c:
      kind: efs
      tags: {Name: uploads, "mountlink:cluster": prod}
      endpoints:
        fsmt-0b: {groups: [sg-0def], address: 10.0.1.11}
    fs-0c3d:
      kind: efs
      tags: {Name: payroll, "mountlink:cluster": prod}
      endpoints:
        fsmt-0c: {groups: [sg-0f5a, sg-0f77], address: 10.0.1.12}
    fs-0d4e:
      kind: efs
      tags: {Name: scratch}
      endpoints:
        fsmt-0d: {groups: [sg-0def], address: 10.0.1.13}
