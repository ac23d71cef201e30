about: |
  The volume names only the id of a file system in another account's peered VPC, where its name does not resolve. The
  event and the objects are synthetic.
profile: storage
aws:
  groups: {sg-0f5a: {name: prod-storage, tags: {'mountlink:storage-for': prod}, ingress: [tcp 2049 10.1.0.0/16]}}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {'mountlink:cluster': prod}
      endpoints: {fsmt-0a: {groups: [sg-0f5a], address: 10.0.1.10}}
  peerings: {pcx-01: {vpcs: [vpc-1, vpc-2]}}
  route_tables: {rtb-01: {routes: {10.1.0.0/16: pcx-01}}}
other_profiles:
  apps:
    aws:
      account: '444455556666'
      groups: {sg-0a11: {name: prod-nodes, vpc: vpc-2}}
      nodes:
        i-01:
          vpc: vpc-2
          tags: {'aws:eks:cluster-name': prod}
          interface: {groups: [sg-0a11], subnet: subnet-9, address: 10.1.1.21}
      peerings: {pcx-01: {vpcs: [vpc-1, vpc-2]}}
      route_tables: {rtb-02: {vpc: vpc-2, routes: {10.0.0.0/16: pcx-01}}}
kubernetes:
  - kind: Pod
    metadata: {name: web-0, namespace: shop}
    spec: {nodeName: ip-10-1-1-21.ec2.internal, volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}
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
      name: ip-10-1-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.1.1.21}]}
  - kind: CSINode
    metadata: {name: ip-10-1-1-21.ec2.internal}
    spec: {drivers: [{name: efs.csi.aws.com}]}
  - kind: Pod
    metadata: {name: efs-csi-node-x7k2p, namespace: kube-system}
    spec:
      nodeName: ip-10-1-1-21.ec2.internal
      hostNetwork: true
      containers: [{name: efs-plugin, image: 'registry.example/aws-efs-csi-driver:v2.1.9'}]
    status: {phase: Running}
  - kind: Event
    metadata: {name: web-0.1, namespace: shop}
    involvedObject: {kind: Pod, name: web-0, namespace: shop}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "shop-data" : rpc error: code = Internal desc = Could not mount "fs-0a1b:/"
      Output: Failed to resolve "fs-0a1b.efs.us-east-1.amazonaws.com" - check that your file system ID is correct.
