about: |
  In a shared VPC, the node and the only mount target are each in their account's us-east-1a, and those are different
  zones. The event is synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.0.0/16]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  subnets:
    subnet-1: {zone: us-east-1a, zone_id: use1-az1}
    subnet-2: {zone: us-east-1b, zone_id: use1-az2, cidr: 10.0.2.0/24}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups: {sg-0a11: {name: prod-nodes}}
      nodes:
        i-01:
          tags: {'aws:eks:cluster-name': prod}
          interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}
      vpcs: {vpc-1: {owner: '111122223333'}}
      subnets: {subnet-2: {zone: us-east-1a, zone_id: use1-az2}}
