about: |
  The peering was replaced, and the nodes' route still points to the old one. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, vpc: vpc-2}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}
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
  peerings:
    pcx-01: {vpcs: [vpc-1, vpc-2]}
  route_tables:
    rtb-01: {routes: {10.1.1.0/24: pcx-01}}
    rtb-02: {vpc: vpc-2, routes: {10.0.1.0/24: pcx-00}}
