about: |
  A pod mounts EFS inline, so the kernel connects from a port below 1024, and the ACL admits replies only above that.
  The event and the objects are synthetic.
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
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.2.21, subnet: subnet-2}}
  acls:
    acl-02: {subnets: [subnet-2], ingress: [100 allow tcp 1024-65535 0.0.0.0/0], egress: [100 allow all 0.0.0.0/0]}
kubernetes:
  - kind: Pod
    metadata: {name: web-0, namespace: shop}
    spec:
      nodeName: ip-10-0-2-21.ec2.internal
      volumes: [{name: data, nfs: {server: fs-0a1b.efs.us-east-1.amazonaws.com, path: /}}]
    status: {phase: Pending}
  - kind: Node
    metadata:
      name: ip-10-0-2-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.0.2.21}]}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "data" : mount failed: exit status 32
      Output: mount.nfs: Connection timed out
