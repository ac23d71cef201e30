about: |
  Both VPCs send their traffic to a transit gateway, whose table has no route to the storage's. The event is
  synthetic.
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
  route_tables:
    rtb-01: {routes: {10.0.0.0/8: tgw-01}}
    rtb-02: {vpc: vpc-2, routes: {10.0.0.0/8: tgw-01}}
  transit_gateways:
    tgw-01:
      attachments:
        tgw-attach-01: {subnets: [subnet-1], route_table: tgw-rtb-01}
        tgw-attach-02: {vpc: vpc-2, subnets: [subnet-9], route_table: tgw-rtb-01}
      route_tables: {tgw-rtb-01: {10.1.0.0/16: tgw-attach-02}}
