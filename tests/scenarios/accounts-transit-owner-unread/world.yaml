about: |
  A third account owns the transit gateway and is not read, so the gateway's tables cannot be seen. The event is
  synthetic.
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
        tgw-01: {owner: '777788889999', attachments: {tgw-attach-02: {vpc: vpc-2, subnets: [subnet-9]}}}
