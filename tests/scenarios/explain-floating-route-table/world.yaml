about: |
  Multi-AZ ONTAP is mounted at a floating address. FSx keeps a route to it only in the main table, and the third
  zone's subnet has a table of its own. The event is synthetic.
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
      api:
        OntapConfiguration:
          DeploymentType: MULTI_AZ_1
          EndpointIpAddressRange: 198.19.255.0/24
          RouteTableIds: [rtb-01]
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
    i-02: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.3.21, subnet: subnet-3}}
  route_tables:
    rtb-01: {}
    rtb-03: {subnets: [subnet-3]}
