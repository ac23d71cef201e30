about: |
  Trident's volume asks for NFS 3, and the storage admits only the one port of NFS 4. The event and the objects are
  synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11, tcp 443 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: fsx_ontap
      tags: {'mountlink:cluster': prod}
      endpoints: {eni-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
      volumes: {fsvol-0d: {name: trident_shop_data, path: /trident_shop_data}}
  nodes:
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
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
      mountOptions: [nfsvers=3]
      csi:
        driver: csi.trident.netapp.io
        volumeHandle: shop-data
        volumeAttributes: {internalName: trident_shop_data, protocol: file}
  - kind: Node
    metadata:
      name: ip-10-0-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.0.1.21}]}
  - kind: CSINode
    metadata: {name: ip-10-0-1-21.ec2.internal}
    spec: {drivers: [{name: csi.trident.netapp.io}]}
  - kind: Pod
    metadata: {name: trident-node-linux-x7k2p, namespace: trident}
    spec: {nodeName: ip-10-0-1-21.ec2.internal, hostNetwork: true}
    status: {phase: Running}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "shop-data" : rpc error: code = DeadlineExceeded desc = context deadline exceeded
