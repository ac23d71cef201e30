about: |
  The storage and the cluster are in two participants of a VPC whose owner is not read. The ACL of the nodes' subnet
  stops the replies. The event is synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.0.0/16]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  vpcs: {vpc-1: {owner: '777788889999'}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups: {sg-0a11: {name: prod-nodes}}
      nodes:
        i-01:
          tags: {'aws:eks:cluster-name': prod}
          interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}
      vpcs: {vpc-1: {owner: '777788889999'}}
      acls: {acl-02: {subnets: [subnet-2], ingress: [100 allow tcp 443 10.0.0.0/16], egress: [100 allow all 0.0.0.0/0]}}
