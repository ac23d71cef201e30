about: |
  The storage and the cluster are in one account, in two VPCs that another shares with it. Only that owner can see the
  peering between them, and it is not read. The event is synthetic.
aws:
  groups:
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}
    sg-0a11: {name: prod-nodes, vpc: vpc-2}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01:
      vpc: vpc-2
      tags: {'aws:eks:cluster-name': prod}
      interface: {groups: [sg-0a11], subnet: subnet-9, address: 10.1.1.21}
  vpcs: {vpc-1: {owner: '777788889999'}, vpc-2: {owner: '777788889999'}}
  route_tables:
    rtb-01: {routes: {10.1.0.0/16: pcx-01 active}}
    rtb-02: {vpc: vpc-2, routes: {10.0.0.0/16: pcx-01 active}}
