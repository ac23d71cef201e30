about: |
  The driver's plugin is not on the host's network, and custom networking gives pods another group than nodes. The
  storage admits only the nodes'. The event and the objects are synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
    sg-0b22: {name: prod-pods}
  file_systems:
    fs-0a1b:
      kind: fsx_openzfs
      tags: {'mountlink:cluster': prod}
      endpoints: {eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
  pod_interfaces:
    eni-0p: {node: i-01, groups: [sg-0b22], subnet: subnet-9, address: 10.0.9.4, pod_ranges: [10.0.9.16/28]}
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
      mountOptions: [nfsvers=4.1]
      csi:
        driver: fsx.openzfs.csi.aws.com
        volumeHandle: fs-0a1b
        volumeAttributes: {DNSName: fs-0a1b.fsx.us-east-1.amazonaws.com, ResourceType: filesystem}
  - kind: Node
    metadata:
      name: ip-10-0-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.0.1.21}]}
  - kind: CSINode
    metadata: {name: ip-10-0-1-21.ec2.internal}
    spec: {drivers: [{name: fsx.openzfs.csi.aws.com}]}
  - kind: Pod
    metadata: {name: fsx-openzfs-csi-node-x7k2p, namespace: kube-system}
    spec: {nodeName: ip-10-0-1-21.ec2.internal}
    status: {phase: Running, podIP: 10.0.9.20}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "shop-data" : rpc error: code = DeadlineExceeded desc = context deadline exceeded
