about: |
  The cluster's attachment is only in its us-east-1a, which is use1-az2. The node and the mount target are in use1-az1,
  which only the storage's account calls us-east-1a. The event is synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  route_tables: {rtb-01: {routes: {10.1.0.0/16: tgw-01}}}
  transit_gateways: {tgw-01: {owner: '777788889999', attachments: {tgw-attach-01: {subnets: [subnet-1]}}}}
  subnets: {subnet-1: {zone: us-east-1a, zone_id: use1-az1}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups: {sg-0a11: {name: prod-nodes, vpc: vpc-2}}
      nodes:
        i-01:
          vpc: vpc-2
          tags: {'aws:eks:cluster-name': prod}
          interface: {groups: [sg-0a11], subnet: subnet-9, address: 10.1.1.21}
      route_tables: {rtb-02: {vpc: vpc-2, routes: {10.0.0.0/16: tgw-01}}}
      transit_gateways:
        tgw-01: {owner: '777788889999', attachments: {tgw-attach-02: {vpc: vpc-2, subnets: [subnet-8]}}}
      subnets:
        subnet-8: {zone: us-east-1a, zone_id: use1-az2, vpc: vpc-2, cidr: 10.1.2.0/24}
        subnet-9: {zone: us-east-1b, zone_id: use1-az1}
  network:
    aws:
      account: '777788889999'
      transit_gateways:
        tgw-01:
          attachments:
            tgw-attach-01: {subnets: [subnet-1], route_table: tgw-rtb-01}
            tgw-attach-02: {vpc: vpc-2, subnets: [subnet-8], route_table: tgw-rtb-01}
          route_tables: {tgw-rtb-01: {10.1.0.0/16: tgw-attach-02, 10.0.0.0/16: tgw-attach-01}}
