about: |
  The cluster has only IPv6, and the mount target only an IPv4 address and an IPv4 rule. The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, egress: ['all ::/0']}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.0.0/16]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01:
      tags: {'aws:eks:cluster-name': prod}
      interface: {groups: [sg-0a11], subnet: subnet-2, ipv6_address: '2001:db8:0:2::21'}
