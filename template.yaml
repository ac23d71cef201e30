AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: mountlink attaches a Kubernetes cluster's security groups to its shared storage. It needs a logging CloudTrail trail.

# infra/aws is the same deployment for Terraform; a test holds the two equal.
# Intrinsic functions are in their long form so that any YAML parser can read this file.

Parameters:
  Mode:
    Type: String
    Default: enforce
    AllowedValues: [enforce, report]
    Description: report logs what would change, with no permission to change it. enforce leaves the choice to the mode in Config.
  Config:
    Type: String
    Default: ""
    # Lambda allows 4 KB for all the variables together.
    MaxLength: 3500
    Description: mountlink's configuration, as YAML or JSON. Optional. For a longer one, use ConfigKey.
  ConfigBucket:
    Type: String
    Default: ""
    Description: The S3 bucket that has ConfigKey, in the stack's region.
  ConfigKey:
    Type: String
    Default: ""
    Description: The key of a zip that holds the configuration as mountlink.yaml, in place of Config. Use a new key for each version.
  EnableNodeGroups:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Deploy the rules and permissions that node_groups in Config needs.
  EnableAddons:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Deploy the rule and permissions that addons in Config needs.
  AddonRoleArns:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::([0-9]{12}|\*):role/\S+)?$
    ConstraintDescription: must be IAM role ARNs, separated by commas
    Description: The service account roles of those add-ons. An update has to pass an add-on's role back to EKS.
  SweepSchedule:
    Type: String
    Default: rate(1 hour)
    AllowedPattern: ^(rate|cron)\(.+\)$
    ConstraintDescription: must be rate(...) or cron(...)
    Description: When to check everything in the region, which makes up for lost events.
  SweepAlarmHours:
    Type: Number
    Default: 3
    MinValue: 1
    MaxValue: 168
    Description: Raise an alarm after this many hours with no sweep. Keep it above the interval of SweepSchedule.
  AlarmEmail:
    Type: String
    Default: ""
    AllowedPattern: ^([^@\s]+@[^@\s]+)?$
    ConstraintDescription: must be one e-mail address, or empty
    Description: An address to subscribe to the alarm topic. Optional.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653]
    Description: How long to keep the function's log.
  DebugLog:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Also log each cloud call, its request id, retries and decisions.
  Verify:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Check that the owners' nodes can mount storage, after each event, after changes to the network and in sweeps, and deploy what that needs.
  WhenClusterGone:
    Type: String
    Default: warn
    AllowedValues: [warn, release]
    Description: release detaches a cluster's groups once it and its nodes are deleted, and deploys the rules for that. warn leaves the choice to Config.
  VpcIds:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^(vpc-[0-9a-f]+)?$
    ConstraintDescription: must be VPC ids, separated by commas
    Description: Serve only these VPCs, and deny the role the network interfaces of any other. Empty means all.
  OnlyStorageInterfaces:
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
    Description: Let the role change only the network interfaces of storage and, with EnableNodeGroups, of nodes. false lets it change any in the region.
  PermissionsBoundaryArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:iam::([0-9]{12}|aws):policy/\S+)?$
    ConstraintDescription: must be the ARN of an IAM policy, or empty
    Description: The permissions boundary of the function's role. Optional.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:[a-z0-9-]+:[0-9]{12}:key/\S+)?$
    ConstraintDescription: must be the ARN of a KMS key, not of an alias, or empty
    Description: Encrypts the queues, the log, the function's variables and the stack's own alarm topic. Optional.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?$
    ConstraintDescription: must be the ARN of a standard SNS topic, or empty
    Description: An existing topic for the alarms to notify, in place of one that the stack makes. Optional.
  FindingsTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+)?$
    ConstraintDescription: must be the ARN of a standard SNS topic, or empty
    Description: An existing topic for the function's findings. Without it they go to the stack's own alarm topic, and with AlarmTopicArn to none.
  FindingsFormat:
    Type: String
    Default: text
    AllowedValues: [text, chat]
    Description: How findings are written. text is for e-mail, and chat for Slack or Teams through Amazon Q Developer.
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
    Description: The architecture that the function is built for.
  Name:
    Type: String
    Default: mountlink
    AllowedPattern: ^[a-z][a-z0-9-]{0,31}$
    ConstraintDescription: must be up to 32 lower-case letters, digits and hyphens, starting with a letter
    Description: Names the function, and starts the names of its queues, rules and alarms.

Rules:
  OneConfiguration:
    Assertions:
      - Assert: {Fn::Or: [{Fn::Equals: [{Ref: Config}, ""]}, {Fn::Equals: [{Ref: ConfigKey}, ""]}]}
        AssertDescription: Give Config or ConfigKey, not both.
  BucketComesWithKey:
    Assertions:
      - Assert:
          Fn::Or:
            - Fn::And: [{Fn::Equals: [{Ref: ConfigBucket}, ""]}, {Fn::Equals: [{Ref: ConfigKey}, ""]}]
            - Fn::And: [{Fn::Not: [{Fn::Equals: [{Ref: ConfigBucket}, ""]}]}, {Fn::Not: [{Fn::Equals: [{Ref: ConfigKey}, ""]}]}]
        AssertDescription: Give ConfigBucket and ConfigKey together.

Conditions:
  Enforces: {Fn::Equals: [{Ref: Mode}, enforce]}
  ServesNodeGroups: {Fn::Equals: [{Ref: EnableNodeGroups}, "true"]}
  ServesAddons: {Fn::Equals: [{Ref: EnableAddons}, "true"]}
  WritesAddons: {Fn::And: [{Condition: Enforces}, {Condition: ServesAddons}]}
  PassesAddonRoles:
    Fn::And:
      - Condition: WritesAddons
      - Fn::Not: [{Fn::Equals: [{Fn::Join: ["", {Ref: AddonRoleArns}]}, ""]}]
  LogsDebug: {Fn::Equals: [{Ref: DebugLog}, "true"]}
  Verifies: {Fn::Equals: [{Ref: Verify}, "true"]}
  Releases: {Fn::Equals: [{Ref: WhenClusterGone}, release]}
  HasAlarmEmail: {Fn::Not: [{Fn::Equals: [{Ref: AlarmEmail}, ""]}]}
  MakesAlarmTopic: {Fn::Equals: [{Ref: AlarmTopicArn}, ""]}
  HasFindingsTopicArn: {Fn::Not: [{Fn::Equals: [{Ref: FindingsTopicArn}, ""]}]}
  # A user's alarm topic may page someone or feed a program, so it gets only alarms.
  PublishesFindings: {Fn::Or: [{Condition: HasFindingsTopicArn}, {Condition: MakesAlarmTopic}]}
  WritesForChat: {Fn::Equals: [{Ref: FindingsFormat}, chat]}
  HasConfigLayer:
    Fn::And:
      - Fn::Not: [{Fn::Equals: [{Ref: ConfigBucket}, ""]}]
      - Fn::Not: [{Fn::Equals: [{Ref: ConfigKey}, ""]}]
  HasBoundary: {Fn::Not: [{Fn::Equals: [{Ref: PermissionsBoundaryArn}, ""]}]}
  HasKmsKey: {Fn::Not: [{Fn::Equals: [{Ref: KmsKeyArn}, ""]}]}
  LimitsVpcs: {Fn::Not: [{Fn::Equals: [{Fn::Join: ["", {Ref: VpcIds}]}, ""]}]}
  LimitsInterfaces: {Fn::Equals: [{Ref: OnlyStorageInterfaces}, "true"]}

Resources:
  Function:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties:
        Binary: mountlink-lambda
    Properties:
      FunctionName: {Ref: Name}
      CodeUri: .
      Handler: bootstrap
      Runtime: provided.al2023
      Architectures: [{Ref: Architecture}]
      MemorySize: 256
      Timeout: 60
      Role: {Fn::GetAtt: [Role, Arn]}
      Layers: [{Fn::If: [HasConfigLayer, {Ref: ConfigLayer}, {Ref: AWS::NoValue}]}]
      KmsKeyArn: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}
      LoggingConfig:
        LogFormat: Text
        LogGroup: {Ref: LogGroup}
      Environment:
        Variables:
          # Empty counts as unset. "enforce" would override `mode: report` in Config.
          MOUNTLINK_MODE: {Fn::If: [Enforces, "", report]}
          MOUNTLINK_CONFIG: {Ref: Config}
          MOUNTLINK_CONFIG_FILE: {Fn::If: [HasConfigLayer, /opt/mountlink.yaml, {Ref: AWS::NoValue}]}
          MOUNTLINK_ONLY_NETWORKS: {Fn::If: [LimitsVpcs, {Fn::Join: [",", {Ref: VpcIds}]}, {Ref: AWS::NoValue}]}
          MOUNTLINK_QUEUE_URL: {Ref: Queue}
          # A name leaves more of Lambda's 4 KB for Config. The function finds it beside MOUNTLINK_QUEUE_URL.
          MOUNTLINK_SWEEP_QUEUE_URL: {Fn::GetAtt: [SweepQueue, QueueName]}
          MOUNTLINK_TOPIC_ARN:
            Fn::If:
              - PublishesFindings
              - Fn::If: [HasFindingsTopicArn, {Ref: FindingsTopicArn}, {Ref: AlarmTopic}]
              - Ref: AWS::NoValue
          MOUNTLINK_FINDINGS_FORMAT: {Fn::If: [WritesForChat, chat, {Ref: AWS::NoValue}]}
          MOUNTLINK_VERIFY: {Fn::If: [Verifies, "true", {Ref: AWS::NoValue}]}
          MOUNTLINK_WHEN_CLUSTER_GONE: {Fn::If: [Releases, release, {Ref: AWS::NoValue}]}
          MOUNTLINK_LOG: {Fn::If: [LogsDebug, debug, {Ref: AWS::NoValue}]}

  # Lambda unpacks a layer into /opt.
  ConfigLayer:
    Type: AWS::Lambda::LayerVersion
    Condition: HasConfigLayer
    Properties:
      LayerName: {Fn::Sub: "${Name}-config"}
      Content: {S3Bucket: {Ref: ConfigBucket}, S3Key: {Ref: ConfigKey}}

  LogGroup:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: {Fn::Sub: "/aws/lambda/${Name}"}
      RetentionInDays: {Ref: LogRetentionDays}
      KmsKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}

  Role:
    Type: AWS::IAM::Role
    Properties:
      PermissionsBoundary: {Fn::If: [HasBoundary, {Ref: PermissionsBoundaryArn}, {Ref: AWS::NoValue}]}
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: lambda.amazonaws.com}
            Action: ["sts:AssumeRole"]
      Policies:
        - PolicyName: run
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # The function reads its own log to learn which findings it has already told.
              - Sid: Log
                Effect: Allow
                Action:
                  - logs:CreateLogStream
                  - logs:FilterLogEvents
                  - logs:PutLogEvents
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:logs:${AWS::Region}:${AWS::AccountId}:log-group:${LogGroup}:*
              - Sid: UseQueue
                Effect: Allow
                Action:
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                  - sqs:ReceiveMessage
                  - sqs:SendMessage
                Resource:
                  - Fn::GetAtt: [Queue, Arn]
                  - Fn::GetAtt: [SweepQueue, Arn]
                  - Fn::If: [Verifies, {Fn::GetAtt: [ChangeQueue, Arn]}, {Ref: AWS::NoValue}]
              - Fn::If:
                - PublishesFindings
                - Sid: Notify
                  Effect: Allow
                  Action:
                    - sns:Publish
                  Resource:
                    - Fn::If: [HasFindingsTopicArn, {Ref: FindingsTopicArn}, {Ref: AlarmTopic}]
                - Ref: AWS::NoValue
              - Fn::If:
                - HasKmsKey
                - Sid: UseKey
                  Effect: Allow
                  Action:
                    - kms:Decrypt
                    - kms:DescribeKey
                    - kms:Encrypt
                    - kms:GenerateDataKey*
                    - kms:ReEncrypt*
                  Resource:
                    - Ref: KmsKeyArn
                  Condition:
                    StringLike: {"kms:ViaService": ["lambda.*", "logs.*", "sns.*", "sqs.*"]}
                - Ref: AWS::NoValue
        - PolicyName: read
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: ListRegion
                Effect: Allow
                Action:
                  - ec2:DescribeInstances
                  - ec2:DescribeNetworkInterfaces
                  - ec2:DescribeSecurityGroups
                  - ec2:DescribeSubnets
                  - ec2:DescribeVpcs
                  - eks:ListClusters
                  - elasticfilesystem:DescribeFileSystems
                  - fsx:DescribeFileCaches
                  - fsx:DescribeFileSystems
                  - s3files:ListFileSystems
                Resource: ["*"]
                Condition:
                  StringEquals: {"aws:RequestedRegion": {Ref: "AWS::Region"}}
              - Sid: ReadStorage
                Effect: Allow
                Action:
                  - elasticfilesystem:DescribeAccessPoints
                  - elasticfilesystem:DescribeMountTargets
                  - fsx:ListTagsForResource
                  - s3files:GetFileSystem
                  - s3files:GetMountTarget
                  - s3files:ListAccessPoints
                  - s3files:ListMountTargets
                  - s3files:ListTagsForResource
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:access-point/*
                  - Fn::Sub: arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                  - Fn::Sub: arn:${AWS::Partition}:fsx:${AWS::Region}:${AWS::AccountId}:file-cache/*
                  - Fn::Sub: arn:${AWS::Partition}:fsx:${AWS::Region}:${AWS::AccountId}:file-system/*
                  - Fn::Sub: arn:${AWS::Partition}:s3files:${AWS::Region}:${AWS::AccountId}:file-system/*
              - Sid: ReadClusters
                Effect: Allow
                Action:
                  - eks:DescribeCluster
                  - eks:DescribePodIdentityAssociation
                  - eks:ListPodIdentityAssociations
                Resource:
                  - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
                  - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:podidentityassociation/*
        - Fn::If:
          - Verifies
          - PolicyName: read-to-verify
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: ListNetwork
                  Effect: Allow
                  Action:
                    - ec2:DescribeDhcpOptions
                    - ec2:DescribeNetworkAcls
                    - ec2:DescribeRouteTables
                    - ec2:DescribeTransitGatewayAttachments
                    - ec2:DescribeTransitGatewayVpcAttachments
                    - ec2:DescribeTransitGateways
                    - ec2:DescribeVpcPeeringConnections
                    - fsx:DescribeStorageVirtualMachines
                    - fsx:DescribeVolumes
                  Resource: ["*"]
                  Condition:
                    StringEquals: {"aws:RequestedRegion": {Ref: "AWS::Region"}}
                # These can be shared by another account, or be AWS's own.
                - Sid: ReadNetwork
                  Effect: Allow
                  Action:
                    - ec2:DescribeVpcAttribute
                    - ec2:GetManagedPrefixListEntries
                    - ec2:SearchTransitGatewayRoutes
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:prefix-list/*
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:transit-gateway-route-table/*
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:vpc/*
                - Sid: ReadPoliciesAndProfiles
                  Effect: Allow
                  Action:
                    - eks:DescribeFargateProfile
                    - eks:ListFargateProfiles
                    - elasticfilesystem:DescribeFileSystemPolicy
                    - s3files:GetFileSystemPolicy
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:fargateprofile/*
                    - Fn::Sub: arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    - Fn::Sub: arn:${AWS::Partition}:s3files:${AWS::Region}:${AWS::AccountId}:file-system/*
          - Ref: AWS::NoValue
        - Fn::If:
          - Enforces
          - PolicyName: write-storage
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: SetMountTargetGroups
                  Effect: Allow
                  Action:
                    - elasticfilesystem:ModifyMountTargetSecurityGroups
                    - s3files:UpdateMountTarget
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    - Fn::Sub: arn:${AWS::Partition}:s3files:${AWS::Region}:${AWS::AccountId}:file-system/*
                # In a shared VPC, the subnet and the groups can belong to another account.
                - Sid: SetInterfaceGroups
                  Effect: Allow
                  Action:
                    - ec2:ModifyNetworkInterfaceAttribute
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:security-group/*
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:*:subnet/*
                    - Fn::If:
                      - ServesNodeGroups
                      - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:instance/*
                      - Ref: AWS::NoValue
                # IAM cannot see an interface's type, so this goes by tags that the role cannot write; any one is enough.
                # AWS promises no tag on a node's interface, hence both EKS's and the VPC CNI's. A mount target's interface
                # has no tag, but it is changed through EFS or S3 Files, which may call EC2 in the role's name.
                # One Allow for each of these would leave too little of the role's size for VpcIds.
                - Fn::If:
                  - LimitsInterfaces
                  - Sid: DenyOtherInterfaces
                    Effect: Deny
                    Action:
                      - ec2:ModifyNetworkInterfaceAttribute
                    Resource:
                      - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                    Condition:
                      BoolIfExists: {"aws:ViaAWSService": "false"}
                      "Null":
                        aws:ResourceTag/AmazonFSx.FileSystemId: "true"
                        aws:ResourceTag/eks:nodegroup-name: {Fn::If: [ServesNodeGroups, "true", {Ref: AWS::NoValue}]}
                        aws:ResourceTag/node.k8s.amazonaws.com/instance_id: {Fn::If: [ServesNodeGroups, "true", {Ref: AWS::NoValue}]}
                  - Ref: AWS::NoValue
                # ForAllValues alone also passes a request that names no key.
                - Sid: RecordResults
                  Effect: Allow
                  Action:
                    - ec2:CreateTags
                    - ec2:DeleteTags
                    - elasticfilesystem:TagResource
                    - elasticfilesystem:UntagResource
                    - fsx:TagResource
                    - fsx:UntagResource
                    - s3files:TagResource
                    - s3files:UntagResource
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                    - Fn::Sub: arn:${AWS::Partition}:elasticfilesystem:${AWS::Region}:${AWS::AccountId}:file-system/*
                    - Fn::Sub: arn:${AWS::Partition}:fsx:${AWS::Region}:${AWS::AccountId}:file-cache/*
                    - Fn::Sub: arn:${AWS::Partition}:fsx:${AWS::Region}:${AWS::AccountId}:file-system/*
                    - Fn::Sub: arn:${AWS::Partition}:s3files:${AWS::Region}:${AWS::AccountId}:file-system/*
                  Condition:
                    ForAllValues:StringLike: {"aws:TagKeys": ["mountlink:result:*"]}
                    "Null": {"aws:TagKeys": "false"}
          - Ref: AWS::NoValue
        - Fn::If:
          - ServesAddons
          - PolicyName: read-addons
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: ReadAddonSchemas
                  Effect: Allow
                  Action:
                    - eks:DescribeAddonConfiguration
                    - eks:DescribeAddonVersions
                  Resource: ["*"]
                  Condition:
                    StringEquals: {"aws:RequestedRegion": {Ref: "AWS::Region"}}
                - Sid: ReadAddons
                  Effect: Allow
                  Action:
                    - eks:DescribeAddon
                    - eks:DescribeUpdate
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:addon/*
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:cluster/*
          - Ref: AWS::NoValue
        - Fn::If:
          - WritesAddons
          - PolicyName: write-addons
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: UpdateAddons
                  Effect: Allow
                  Action:
                    - eks:UpdateAddon
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:addon/*
                - Sid: RecordAddonResults
                  Effect: Allow
                  Action:
                    - eks:TagResource
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:eks:${AWS::Region}:${AWS::AccountId}:addon/*
                  Condition:
                    ForAllValues:StringLike: {"aws:TagKeys": ["mountlink:result:*"]}
                    "Null": {"aws:TagKeys": "false"}
          - Ref: AWS::NoValue
        - Fn::If:
          - PassesAddonRoles
          - PolicyName: pass-addon-roles
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                - Sid: PassAddonRoles
                  Effect: Allow
                  Action:
                    - iam:PassRole
                  Resource: {Ref: AddonRoleArns}
                  Condition:
                    StringEquals: {"iam:PassedToService": eks.amazonaws.com}
          - Ref: AWS::NoValue
        - Fn::If:
          - LimitsVpcs
          - PolicyName: only-these-vpcs
            PolicyDocument:
              Version: "2012-10-17"
              Statement:
                # A shared VPC belongs to another account. ec2:DeleteTags has no key for the VPC, so it would always be denied.
                - Sid: DenyOtherVpcs
                  Effect: Deny
                  Action:
                    - ec2:CreateTags
                    - ec2:ModifyNetworkInterfaceAttribute
                  Resource:
                    - Fn::Sub: arn:${AWS::Partition}:ec2:${AWS::Region}:${AWS::AccountId}:network-interface/*
                  Condition:
                    ArnNotLike:
                      ec2:Vpc:
                        Fn::Split:
                          - ","
                          - Fn::Sub:
                              - arn:*:ec2:*:*:vpc/${Ids}
                              - Ids: {Fn::Join: [",arn:*:ec2:*:*:vpc/", {Ref: VpcIds}]}
          - Ref: AWS::NoValue

  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: {Ref: Name}
      SqsManagedSseEnabled: {Fn::If: [HasKmsKey, {Ref: AWS::NoValue}, true]}
      KmsMasterKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}
      # Six times the function's timeout, as Lambda advises.
      VisibilityTimeout: 360
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: {Fn::GetAtt: [DeadLetterQueue, Arn]}
        # A waiting message comes back every 25 seconds: two hours outlast a slow FSx creation.
        maxReceiveCount: 300

  # Sweeps have a queue and workers of their own, so that no event waits behind one.
  SweepQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: {Fn::Sub: "${Name}-sweep"}
      SqsManagedSseEnabled: {Fn::If: [HasKmsKey, {Ref: AWS::NoValue}, true]}
      KmsMasterKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}
      VisibilityTimeout: 360
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: {Fn::GetAtt: [DeadLetterQueue, Arn]}
        maxReceiveCount: 300

  # Changes to the network have their own too, so that no new storage waits behind a load balancer controller's rules.
  ChangeQueue:
    Type: AWS::SQS::Queue
    Condition: Verifies
    Properties:
      QueueName: {Fn::Sub: "${Name}-changes"}
      SqsManagedSseEnabled: {Fn::If: [HasKmsKey, {Ref: AWS::NoValue}, true]}
      KmsMasterKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}
      # Terraform often removes a rule just before it adds the next.
      DelaySeconds: 60
      VisibilityTimeout: 360
      MessageRetentionPeriod: 345600
      RedrivePolicy:
        deadLetterTargetArn: {Fn::GetAtt: [DeadLetterQueue, Arn]}
        maxReceiveCount: 300

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: {Fn::Sub: "${Name}-dead-letters"}
      SqsManagedSseEnabled: {Fn::If: [HasKmsKey, {Ref: AWS::NoValue}, true]}
      KmsMasterKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}
      MessageRetentionPeriod: 1209600

  # It names the rules by prefix so that it can exist before they first fire.
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: Queue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: ["sqs:SendMessage"]
            Resource:
              - Fn::GetAtt: [Queue, Arn]
            Condition:
              ArnLike:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Name}-*

  SweepQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: SweepQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: ["sqs:SendMessage"]
            Resource:
              - Fn::GetAtt: [SweepQueue, Arn]
            Condition:
              ArnLike:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Name}-sweep

  ChangeQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: Verifies
    Properties:
      Queues: [{Ref: ChangeQueue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: ["sqs:SendMessage"]
            Resource:
              - Fn::GetAtt: [ChangeQueue, Arn]
            Condition:
              ArnLike:
                aws:SourceArn:
                  Fn::Sub: arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:rule/${Name}-changes

  QueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: {Ref: Function}
      EventSourceArn: {Fn::GetAtt: [Queue, Arn]}
      BatchSize: 10
      FunctionResponseTypes: [ReportBatchItemFailures]
      # The lowest allowed, since the function shares EC2's rate limits with the clusters' controllers.
      ScalingConfig: {MaximumConcurrency: 2}

  SweepQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Properties:
      FunctionName: {Ref: Function}
      EventSourceArn: {Fn::GetAtt: [SweepQueue, Arn]}
      # One task may need the whole of an invocation's time.
      BatchSize: 1
      FunctionResponseTypes: [ReportBatchItemFailures]
      # The lowest allowed. Each invocation keeps the sweep's pace by itself.
      ScalingConfig: {MaximumConcurrency: 2}

  ChangeQueueMapping:
    Type: AWS::Lambda::EventSourceMapping
    Condition: Verifies
    Properties:
      FunctionName: {Ref: Function}
      EventSourceArn: {Fn::GetAtt: [ChangeQueue, Arn]}
      # Changes come in bursts, and one check serves a whole batch.
      BatchSize: 1000
      MaximumBatchingWindowInSeconds: 20
      FunctionResponseTypes: [ReportBatchItemFailures]
      ScalingConfig: {MaximumConcurrency: 2}

  # The rules on API calls leave out the function's own. anything-but needs the field to be there,
  # so "exists: false" keeps the callers that have no role, such as IAM users.
  EfsRule:
    Type: AWS::Events::Rule
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-efs"}
      EventPattern:
        source: [aws.elasticfilesystem]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateAccessPoint
            - CreateFileSystem
            - CreateMountTarget
            - CreateTags
            - DeleteTags
            - ModifyMountTargetSecurityGroups
            - TagResource
            - UntagResource
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  S3FilesRule:
    Type: AWS::Events::Rule
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-s3files"}
      EventPattern:
        source: [aws.s3files]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateAccessPoint
            - CreateFileSystem
            - CreateMountTarget
            - TagResource
            - UntagResource
            - UpdateMountTarget
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  FsxRule:
    Type: AWS::Events::Rule
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-fsx"}
      EventPattern:
        source: [aws.fsx]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateFileCache
            - CreateFileSystem
            - CreateFileSystemFromBackup
            - TagResource
            - UntagResource
            - UpdateFileSystem
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  NodeGroupRule:
    Type: AWS::Events::Rule
    Condition: ServesNodeGroups
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-node-groups"}
      EventPattern:
        source: [aws.eks]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateNodegroup
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  AddonRule:
    Type: AWS::Events::Rule
    Condition: ServesAddons
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-addons"}
      EventPattern:
        source: [aws.eks]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateAddon
            - UpdateAddon
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  ClusterRule:
    Type: AWS::Events::Rule
    Condition: Releases
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-clusters"}
      EventPattern:
        source: [aws.eks]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - CreateCluster
            - DeleteCluster
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  GroupInUseRule:
    Type: AWS::Events::Rule
    Condition: Releases
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-groups-in-use"}
      EventPattern:
        source: [aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName: [DeleteSecurityGroup]
          errorCode: [Client.DependencyViolation, DependencyViolation]
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  # Authorize* breaks no mount, but the function must see a repair to tell of the next break.
  ChangeRule:
    Type: AWS::Events::Rule
    Condition: Verifies
    DependsOn: ChangeQueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-changes"}
      EventPattern:
        source: [aws.ec2, aws.elasticfilesystem, aws.fsx, aws.s3files]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          eventName:
            - AssociateDhcpOptions
            - AssociateRouteTable
            - AssociateTransitGatewayRouteTable
            - AuthorizeSecurityGroupEgress
            - AuthorizeSecurityGroupIngress
            - CreateNetworkAclEntry
            - CreateRoute
            - CreateTransitGatewayRoute
            - DeleteFileSystemPolicy
            - DeleteMountTarget
            - DeleteNetworkAclEntry
            - DeleteRoute
            - DeleteTransitGatewayPeeringAttachment
            - DeleteTransitGatewayRoute
            - DeleteTransitGatewayVpcAttachment
            - DeleteVpcPeeringConnection
            - DisableTransitGatewayRouteTablePropagation
            - DisassociateRouteTable
            - DisassociateTransitGatewayRouteTable
            - ModifyManagedPrefixList
            - ModifySecurityGroupRules
            - ModifyTransitGateway
            - ModifyTransitGatewayVpcAttachment
            - ModifyVpcAttribute
            - PutFileSystemPolicy
            - ReplaceNetworkAclAssociation
            - ReplaceNetworkAclEntry
            - ReplaceRoute
            - ReplaceRouteTableAssociation
            - ReplaceTransitGatewayRoute
            - RevokeSecurityGroupEgress
            - RevokeSecurityGroupIngress
            - UpdateVolume
          errorCode:
            - exists: false
          userIdentity:
            sessionContext:
              sessionIssuer:
                arn:
                  - anything-but: {Fn::GetAtt: [Role, Arn]}
                  - exists: false
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [ChangeQueue, Arn]}}

  NodeRule:
    Type: AWS::Events::Rule
    Condition: ServesNodeGroups
    DependsOn: QueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-nodes"}
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Instance State-change Notification]
        detail:
          state: [running]
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [Queue, Arn]}}

  SweepRule:
    Type: AWS::Events::Rule
    DependsOn: SweepQueuePolicy
    Properties:
      Name: {Fn::Sub: "${Name}-sweep"}
      ScheduleExpression: {Ref: SweepSchedule}
      Targets:
        - {Id: queue, Arn: {Fn::GetAtt: [SweepQueue, Arn]}}

  AlarmTopic:
    Type: AWS::SNS::Topic
    Condition: MakesAlarmTopic
    Properties:
      TopicName: {Fn::Sub: "${Name}-alarms"}
      KmsMasterKeyId: {Fn::If: [HasKmsKey, {Ref: KmsKeyArn}, {Ref: AWS::NoValue}]}

  AlarmSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasAlarmEmail
    Properties:
      TopicArn: {Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}
      Protocol: email
      Endpoint: {Ref: AlarmEmail}

  RefusedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-refused"}
      AlarmDescription:
        Fn::Sub: >-
          mountlink refused a change. To list it, run mountlink plan --verify --region ${AWS::Region} with this
          deployment's configuration. OK means five quiet minutes, not a repair: ${Name}-sweep-findings stays on while
          the fault lasts.
      Namespace: mountlink
      MetricName: Refused
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  PortsClosedAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-ports-closed"}
      AlarmDescription:
        Fn::Sub: >-
          No rule on some storage admits its ports. To list it, run mountlink plan --verify --region ${AWS::Region} with
          this deployment's configuration. OK means five quiet minutes, not a repair: ${Name}-sweep-findings stays on
          while the fault lasts.
      Namespace: mountlink
      MetricName: PortsClosed
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  UnreachableAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-unreachable"}
      AlarmDescription:
        Fn::Sub: >-
          Some storage will not mount. To list it, run mountlink plan --verify --region ${AWS::Region} with this
          deployment's configuration. OK means five quiet minutes, not a repair: ${Name}-sweep-findings stays on while
          the fault lasts.
      Namespace: mountlink
      MetricName: Unreachable
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  DriverWithoutOwnerAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-driver-without-owner"}
      AlarmDescription:
        Fn::Sub: >-
          A CSI driver made storage whose cluster is not known. To list it, run mountlink plan --verify --region
          ${AWS::Region} with this deployment's configuration. OK means five quiet minutes, not a repair:
          ${Name}-sweep-findings stays on while the fault lasts.
      Namespace: mountlink
      MetricName: DriverWithoutOwner
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-dead-letters"}
      AlarmDescription: mountlink gave up on an event. Fix the cause in its log, then redrive the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions:
        - {Name: QueueName, Value: {Fn::GetAtt: [DeadLetterQueue, QueueName]}}
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: ignore
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  # Its window spans several sweeps, so a finding that lasts sends one message.
  SweepFindingsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmName: {Fn::Sub: "${Name}-sweep-findings"}
      AlarmDescription:
        Fn::Sub: >-
          A sweep found something that needs a person. To list it, run mountlink plan --verify --region ${AWS::Region}
          with this deployment's configuration.
      Namespace: mountlink
      MetricName: SweepFindings
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: SweepAlarmHours}
      DatapointsToAlarm: 1
      ComparisonOperator: GreaterThanOrEqualToThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

  SweepStoppedAlarm:
    Type: AWS::CloudWatch::Alarm
    DependsOn: [SweepQueueMapping, SweepRule]
    Properties:
      AlarmName: {Fn::Sub: "${Name}-sweep-stopped"}
      AlarmDescription:
        Fn::Sub: >-
          No sweep has run. To find out why, run mountlink doctor --deployment ${Name} --region ${AWS::Region}
      Namespace: mountlink
      MetricName: Sweeps
      Dimensions:
        - {Name: Function, Value: {Ref: Function}}
      Statistic: Sum
      Period: 3600
      EvaluationPeriods: {Ref: SweepAlarmHours}
      DatapointsToAlarm: {Ref: SweepAlarmHours}
      ComparisonOperator: LessThanThreshold
      Threshold: 1
      TreatMissingData: breaching
      AlarmActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]
      OKActions: [{Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}]

Outputs:
  FunctionName:
    Value: {Ref: Function}
  RoleArn:
    Value: {Fn::GetAtt: [Role, Arn]}
  QueueUrl:
    Value: {Ref: Queue}
  SweepQueueUrl:
    Value: {Ref: SweepQueue}
  ChangeQueueUrl:
    Condition: Verifies
    Value: {Ref: ChangeQueue}
  DeadLetterQueueUrl:
    Value: {Ref: DeadLetterQueue}
  LogGroupName:
    Value: {Ref: LogGroup}
  AlarmTopicArn:
    Value: {Fn::If: [MakesAlarmTopic, {Ref: AlarmTopic}, {Ref: AlarmTopicArn}]}
  FindingsTopicArn:
    Condition: PublishesFindings
    Value: {Fn::If: [HasFindingsTopicArn, {Ref: FindingsTopicArn}, {Ref: AlarmTopic}]}
