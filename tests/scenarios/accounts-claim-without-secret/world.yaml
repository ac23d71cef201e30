about: |
  The StorageClass names another account's file system, and no Secret with a role in that account. The event and the
  objects are synthetic.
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
      route_tables: {rtb-02: {vpc: vpc-2, routes: {10.0.0.0/16: pcx-01, 0.0.0.0/0: nat-01}}}
      clusters: {prod: {vpc: vpc-2}}
      roles: {storage-driver: {allows: ['elasticfilesystem:*']}}
kubernetes:
  - kind: PersistentVolumeClaim
    metadata: {name: data, namespace: shop}
    spec: {storageClassName: shared, accessModes: [ReadWriteMany]}
    status: {phase: Pending}
  - kind: StorageClass
    metadata: {name: shared}
    provisioner: efs.csi.aws.com
    parameters: {provisioningMode: efs-ap, fileSystemId: fs-0a1b, directoryPerms: '700'}
  - kind: Pod
    metadata: {name: efs-csi-controller-6c9d7-q4w8z, namespace: kube-system}
    spec:
      nodeName: ip-10-1-1-21.ec2.internal
      hostNetwork: true
      containers:
        - name: efs-plugin
          image: 'registry.example/aws-efs-csi-driver:v2.1.9'
          env: [{name: AWS_ROLE_ARN, value: 'arn:aws:iam::444455556666:role/storage-driver'}]
      serviceAccountName: efs-csi-controller-sa
    status: {phase: Running}
  - kind: Node
    metadata:
      name: ip-10-1-1-21.ec2.internal
      labels: {topology.kubernetes.io/region: us-east-1, topology.kubernetes.io/zone: us-east-1a}
    spec: {providerID: 'aws:///us-east-1a/i-01'}
    status: {addresses: [{type: InternalIP, address: 10.1.1.21}]}
  - kind: Event
    metadata: {name: data.1, namespace: shop}
    involvedObject: {kind: PersistentVolumeClaim, name: data, namespace: shop}
    reason: ProvisioningFailed
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: 'rpc error: code = InvalidArgument desc = File System does not exist: Resource was not found'
