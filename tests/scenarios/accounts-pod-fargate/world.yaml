about: |
  A pod runs on Fargate in a participant of the storage's VPC, and no rule admits it. The event and the objects are
  synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.0.2.0/24]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      vpcs: {vpc-1: {owner: '111122223333'}}
      groups: {sg-0a11: {name: eks-cluster-sg-prod, tags: {'aws:eks:cluster-name': prod}}}
      subnets: {subnet-1: {cidr: 10.0.1.0/24}}
      pod_interfaces: {eni-0f: {groups: [sg-0a11], address: 10.0.1.77}}
kubernetes:
  - kind: Pod
    metadata: {name: web-0, namespace: shop}
    spec:
      nodeName: fargate-ip-10-0-1-77.ec2.internal
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
    status: {phase: Pending}
  - kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    spec: {volumeName: shop-data}
    status: {phase: Bound}
  - kind: PersistentVolume
    metadata: {name: shop-data}
    spec: {claimRef: {name: data, namespace: shop}, csi: {driver: efs.csi.aws.com, volumeHandle: fs-0a1b}}
  - kind: Node
    metadata:
      name: fargate-ip-10-0-1-77.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/0a1b2c/fargate-ip-10-0-1-77.ec2.internal'}
    status: {addresses: [{type: InternalIP, address: 10.0.1.77}]}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: 'MountVolume.SetUp failed for volume "shop-data" : rpc error: code = DeadlineExceeded desc = context deadline exceeded'
