about: |
  The storage's account shares its VPC with the cluster's, and the storage admits another subnet than the nodes'. The
  event is synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.2.0/24]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups: {sg-0a11: {name: prod-nodes}}
      nodes: {i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}}
      vpcs: {vpc-1: {owner: '111122223333'}}
