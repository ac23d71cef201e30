about: |
  The VPCs of two accounts are peered, and the cluster's has no route to the storage's. The event is synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  peerings: {pcx-01: {vpcs: [vpc-1, vpc-2]}}
  route_tables: {rtb-01: {routes: {10.1.0.0/16: pcx-01}}}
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
      peerings: {pcx-01: {vpcs: [vpc-1, vpc-2]}}
