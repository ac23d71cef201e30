about: |
  Two other accounts each have a cluster with the owner's name, and only one can reach the storage. The event is
  synthetic.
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
      route_tables: {rtb-02: {vpc: vpc-2, routes: {10.0.0.0/16: pcx-01}}}
  staging:
    aws:
      account: '777788889999'
      groups: {sg-0c33: {name: prod-nodes, vpc: vpc-3}}
      nodes:
        i-02:
          vpc: vpc-3
          tags: {'aws:eks:cluster-name': prod}
          interface: {groups: [sg-0c33], subnet: subnet-7, address: 10.2.1.21}
      route_tables: {rtb-03: {vpc: vpc-3}}
