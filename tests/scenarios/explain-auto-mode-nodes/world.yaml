about: |
  EC2 lists the nodes of EKS Auto Mode only when asked for them. They carry a group that the storage does not admit.
  The event is synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
    sg-0e55: {name: eks-cluster-sg-prod-1, tags: {'aws:eks:cluster-name': prod}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
    i-02: {tags: {'eks:eks-cluster-name': prod}, managed: true, interface: {groups: [sg-0e55], address: 10.0.1.22}}
