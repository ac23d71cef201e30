about: |
  The volume switches TLS off in an attribute, and the file system's policy admits only TLS. The event and the objects
  are synthetic.
aws:
  groups:
    sg-0a11: {name: prod-nodes}
    sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 sg-0a11]}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
      policy:
        Statement:
          - {Effect: Allow, Principal: '*', Action: 'elasticfilesystem:Client*', Condition: {Bool: {'aws:SecureTransport': 'true'}}}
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
      csi:
        driver: efs.csi.aws.com
        volumeHandle: fs-0a1b
        volumeAttributes: {encryptInTransit: 'false'}
  - kind: Node
    metadata:
      name: ip-10-0-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.0.1.21}]}
  - kind: CSINode
    metadata: {name: ip-10-0-1-21.ec2.internal}
    spec: {drivers: [{name: efs.csi.aws.com}]}
  - kind: Pod
    metadata: {name: efs-csi-node-x7k2p, namespace: kube-system}
    spec: {nodeName: ip-10-0-1-21.ec2.internal, hostNetwork: true}
    status: {phase: Running}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "shop-data" : mount failed: exit status 32
      Output: mount.nfs4: access denied by server while mounting fs-0a1b.efs.us-east-1.amazonaws.com:/
