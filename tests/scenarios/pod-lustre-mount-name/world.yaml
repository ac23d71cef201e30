about: |
  The volume leaves out the attribute mountname, and the driver's default is not this file system's. The event and the
  objects are synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes, ingress: [tcp 988 sg-0f5a, tcp 1018-1023 sg-0f5a]}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 988 10.0.0.0/16, tcp 1018-1023 10.0.0.0/16]}
  file_systems:
    fs-0a1b:
      kind: fsx_lustre
      tags: {'mountlink:cluster': prod}
      endpoints: {eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
      api: {LustreConfiguration: {MountName: abcd}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21, pod_ranges: [10.0.1.50/32]}}
kubernetes:
  - kind: Pod
    metadata: {name: web-0, namespace: shop}
    spec:
      nodeName: ip-10-0-1-21.ec2.internal
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    status: {phase: Pending}
  - kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    spec: {volumeName: shop-data}
    status: {phase: Bound}
  - kind: PersistentVolume
    metadata: {name: shop-data}
    spec:
      claimRef: {name: data, namespace: shop}
      csi:
        driver: fsx.csi.aws.com
        volumeHandle: fs-0a1b
        volumeAttributes: {dnsname: fs-0a1b.fsx.us-east-1.amazonaws.com}
  - kind: Node
    metadata:
      name: ip-10-0-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.0.1.21}]}
  - kind: CSINode
    metadata: {name: ip-10-0-1-21.ec2.internal}
    spec: {drivers: [{name: fsx.csi.aws.com}]}
  - kind: Pod
    metadata: {name: fsx-csi-node-x7k2p, namespace: kube-system}
    spec: {nodeName: ip-10-0-1-21.ec2.internal}
    status: {phase: Running, podIP: 10.0.1.50}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "shop-data" : mount failed: exit status 2
