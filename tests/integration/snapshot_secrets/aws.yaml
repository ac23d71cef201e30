about: An account and a pod with a text in each place where a snapshot can have one. It is synthetic.
config:
  owner_tags: [corp.example/team]
  infer_owner_from: [access_points]
  clusters:
    - name: prod
      storage_groups: [{name: '{cluster}-share'}, {tags: {purpose: sharing}}, {id: sg-0f5a}]
      node_groups: [{name: batch, associated_security_groups: [{name: workers}]}]
aws:
  account: '444455556666'
  region: eu-west-1
  groups:
    sg-0a11: {name: workers, tags: {'aws:eks:cluster-name': prod}}
    sg-0f5a:
      name: prod-share
      tags: {purpose: sharing, 'mountlink:storage-for': prod, 'mountlink:storage-kinds': efs}
      ingress: [tcp 2049 sg-0a11, tcp 2049 pl-0b7, tcp 2049 52.95.0.0/16]
  prefix_lists: {pl-0b7: [52.95.3.4/32]}
  subnets:
    subnet-0c1: {cidr: 10.0.1.0/24, zone: eu-west-1a, zone_id: euw1-az2, tags: {kubernetes.io/cluster/prod: shared}}
  vpcs: {vpc-1: {dns_servers: [resolver.corp.example]}}
  route_tables: {rtb-0d1: {routes: {10.9.0.0/16: pcx-0e1, 10.8.0.0/16: tgw-0e2}}}
  peerings: {pcx-0e1: {vpcs: [vpc-1, vpc-far], state: expired}}
  transit_gateways:
    tgw-0e2:
      attachments: {tgw-attach-0e3: {subnets: [subnet-0c1], route_table: tgw-rtb-0e4}}
      route_tables: {tgw-rtb-0e4: {10.0.0.0/16: tgw-attach-0e3}}
  acls: {acl-0e5: {ingress: [100 allow all 0.0.0.0/0], egress: [100 allow all 0.0.0.0/0]}}
  clusters:
    prod:
      oidc_id: ISSUER
      pod_identity_roles: ['arn:aws:iam::444455556666:role/driver']
      fargate_profiles: {jobs: [subnet-0c1]}
  nodes:
    i-0f1:
      tags: {'aws:eks:cluster-name': prod, 'eks:nodegroup-name': batch}
      interface: {groups: [sg-0a11], subnet: subnet-0c1, address: 10.0.1.21}
  file_systems:
    fs-0a1b:
      kind: efs
      tags: {Name: ledger, corp.example/team: prod, ManagedBy: Terraform, 'mountlink:result:owners': prod}
      api: {PerformanceMode: generalPurpose, ThroughputMode: elastic, KmsKeyId: 'arn:aws:kms:eu-west-1:444455556666:key/vault'}
      lifecycle_policies: [{TransitionToIA: AFTER_30_DAYS}]
      endpoints:
        fsmt-0a: {groups: [sg-0f5a], subnet: subnet-0c1, tags: {'mountlink:result:sg-0f5a': held prod}}
      access_points: {fsap-0e1f: {'mountlink:cluster': prod}}
      directories: {fsap-0e1f: {path: /books, client_token: pvc-books, state: updating}}
      policy:
        Version: '2012-10-17'
        Statement:
          - Sid: Staff
            Effect: Allow
            Principal: {AWS: 'arn:aws:iam::444455556666:root', Federated: login.corp.example}
            Action: ['elasticfilesystem:ClientMount']
            Resource: 'arn:aws:elasticfilesystem:eu-west-1:444455556666:file-system/fs-0a1b'
            Condition:
              Bool: {'aws:SecureTransport': 'true'}
              ForAnyValue:StringEquals: {'login.corp.example:sub': alice, 'aws:PrincipalTag/unit': audit}
    fs-0c2d:
      kind: fsx_openzfs
      state: MISCONFIGURED
      endpoints: {eni-0b: {groups: [sg-0f5a], subnet: subnet-0c1, address: 10.0.1.11}}
      api: {StorageType: SSD, OpenZFSConfiguration: {DeploymentType: SINGLE_AZ_2, WeeklyMaintenanceStartTime: '1:03:30'}}
      root_volume: {DataCompressionType: ZSTD}
      volumes:
        fsvol-0c3: {name: reports, path: /fsx/reports, exports: ['10.0.0.0/16 rw,crossmnt,anonuid=7', 'build.corp.example ro']}
faults:
  deny_kubernetes: [get csinodes]
kubernetes:
  - kind: Pod
    metadata: {name: web, namespace: shop, uid: first, labels: {app: till}}
    spec:
      nodeName: alpha
      containers: [{name: main, volumeMounts: [{name: data}]}]
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: later, persistentVolumeClaim: {claimName: later}}
        - {name: zfs, persistentVolumeClaim: {claimName: zfs}}
        - {name: inline, nfs: {server: nas.corp.example, path: /scans}}
        - {name: foreign, csi: {driver: blob.corp.example}}
    status:
      phase: Pending
      conditions:
        - {type: PodReadyToStartContainers, status: 'False'}
        - {type: PodScheduled, status: 'True', message: placed}
        - {type: gate.corp.example/payroll, status: Unknown}
      containerStatuses: [{name: main, state: {waiting: {reason: ContainerCreating}}}]
  - {kind: PersistentVolumeClaim, metadata: {name: data, namespace: shop}, spec: {volumeName: books}}
  - {kind: PersistentVolumeClaim, metadata: {name: zfs, namespace: shop}, spec: {volumeName: reports}}
  - {kind: PersistentVolumeClaim, metadata: {name: later, namespace: shop, deletionTimestamp: null}, status: {phase: Lost}}
  - kind: PersistentVolume
    metadata: {name: books, deletionTimestamp: '2026-06-01T12:00:00Z'}
    spec:
      claimRef: {kind: PersistentVolumeClaim, name: data, namespace: shop}
      mountOptions: [tls, timeo=600, sec=sys, az=eu-west-1a]
      nodeAffinity:
        required: {nodeSelectorTerms: [{matchExpressions: [{key: protocol, operator: In, values: [fast]}]}]}
      csi: {driver: efs.csi.aws.com, volumeHandle: 'fs-0a1b::fsap-0e1f', volumeAttributes: {encryptInTransit: 'True'}}
    status: {phase: Bound}
  - kind: PersistentVolume
    metadata: {name: reports}
    spec:
      csi:
        driver: fsx.openzfs.csi.aws.com
        volumeHandle: fsvol-0c3
        volumeAttributes:
          {DNSName: fs-0c2d.fsx.eu-west-1.amazonaws.com, ResourceType: volume, VolumePath: /fsx/reports, protocol: iscsi}
  - kind: Node
    metadata: {name: alpha, labels: {topology.kubernetes.io/zone: eu-west-1a, protocol: fast}}
    spec: {providerID: 'aws:///eu-west-1a/i-0f1'}
    status:
      addresses: [{type: InternalIP, address: 10.0.1.21}, {type: Hostname, address: alpha.corp.example}]
      conditions: [{type: Ready, status: 'True'}, {type: corp.example/Tunnel, status: 'True'}]
  - kind: Pod
    metadata: {name: plugin, namespace: system, labels: {app: efs-csi-node}}
    spec:
      nodeName: alpha
      hostNetwork: true
      volumes: [{name: socket, hostPath: {path: /kubelet/plugins/efs.csi.aws.com}}]
    status: {phase: Running, containerStatuses: [{name: main, state: {terminated: {reason: OOMKilled}}}]}
  - kind: Event
    metadata: {name: web.one, namespace: shop}
    involvedObject: {kind: Pod, name: web, uid: first}
    reason: FailedMount
    lastTimestamp: '2026-06-01T12:04:00Z'
    message: |-
      MountVolume.SetUp failed for volume "books" : exit status 32
      Mounting arguments: -t efs -o tls fs-0a1b:/ /mnt
      Output: access denied by 10.0.1.10@tcp1
  - kind: Event
    metadata: {name: later.two, namespace: shop}
    involvedObject: {kind: PersistentVolumeClaim, name: later}
    reason: BackupStarted
    message: nightly copy
