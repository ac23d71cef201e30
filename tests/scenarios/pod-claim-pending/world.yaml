about: |
  The driver cannot provision the pod's claim, so the pod is never scheduled. The event and the objects are synthetic.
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
    i-01: {tags: {'aws:eks:cluster-name': prod}, interface: {groups: [sg-0a11], address: 10.0.1.21}}
kubernetes:
  - kind: Pod
    metadata: {name: web-0, namespace: shop}
    spec:
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    status: {phase: Pending}
  - kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    status: {phase: Pending}
  - kind: Event
    metadata: {name: data.1, namespace: shop}
    involvedObject: {kind: PersistentVolumeClaim, name: data, namespace: shop}
    reason: ProvisioningFailed
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: 'failed to provision volume with StorageClass "shared": rpc error: code = Unauthenticated desc = Access Denied'
