about: |
  The storage and its cluster are in two accounts, whose VPCs are peered. The nodes' route table lacks the route to the
  storage. The event is synthetic.
profile: storage
aws:
  account: '111122223333'
  groups:
    sg-0f5a: {name: prod-nfs, tags: {"mountlink:storage-for": prod}, ingress: [tcp 2049 sg-0a11]}
  foreign_groups: {sg-0a11: '444455556666'}
  peerings:
    pcx-01: {vpcs: [vpc-1, vpc-2]}
  route_tables:
    rtb-05: {routes: {10.1.0.0/16: pcx-01}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {"mountlink:cluster": prod, Name: shared}
      endpoints:
        fsmt-0a: {groups: [sg-0f5a], tags: {"mountlink:result:sg-0f5a": held prod}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups:
        sg-0a11: {name: prod-nodes, vpc: vpc-2}
      peerings:
        pcx-01: {vpcs: [vpc-1, vpc-2]}
      route_tables:
        rtb-0a: {vpc: vpc-2, routes: {}}
      clusters:
        prod: {vpc: vpc-2}
      nodes:
        i-01:
          vpc: vpc-2
          tags: {"aws:eks:cluster-name": prod}
          interface: {groups: [sg-0a11], subnet: subnet-9, address: 10.1.1.21}
