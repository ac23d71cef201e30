about: |
  The ACL of the nodes' subnet passes only the VPC's range, so multi-AZ ONTAP's floating address is cut off from
  there. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: fsx_ontap
      tags: {'mountlink:cluster': prod}
      endpoints:
        eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}
        eni-0b: {groups: [sg-0f5a], address: 10.0.2.10, subnet: subnet-2}
      api: {OntapConfiguration: {DeploymentType: MULTI_AZ_1, EndpointIpAddressRange: 198.19.255.0/24}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.3.21, subnet: subnet-3}}
  acls:
    acl-02: {subnets: [subnet-3], ingress: [100 allow all 10.0.0.0/16], egress: [100 allow all 10.0.0.0/16]}
