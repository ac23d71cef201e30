about: |
  The storage's tag puts its owner in another account, whose nodes it does not admit. It admits a cluster of that name
  in its own. The event is synthetic.
profile: storage
aws:
  groups:
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.0.0/16]}
    sg-0c33: {name: prod-nodes}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod, 'mountlink:account': '444455556666'}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  peerings: {pcx-01: {vpcs: [vpc-1, vpc-2]}}
  route_tables: {rtb-01: {routes: {10.1.0.0/16: pcx-01}}}
  nodes: {i-02: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0c33], address: 10.0.1.21}}}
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
