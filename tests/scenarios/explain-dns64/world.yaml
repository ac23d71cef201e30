about: |
  The nodes' dual-stack subnet has DNS64 on, so the name gets a made-up IPv6 address, which the client tries first.
  The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01:
      tags: {'aws:eks:cluster-name': prod}
      interface: {groups: [sg-0a11], address: 10.0.1.21, ipv6_address: '2001:db8:0:1::21'}
  subnets:
    subnet-1: {dns64: true}
