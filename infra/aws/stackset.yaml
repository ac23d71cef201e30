AWSTemplateFormatVersion: "2010-09-09"
Description: Deploys mountlink in every account of some organisational units, also those that join later.

Parameters:
  OrganizationalUnitIds:
    Type: CommaDelimitedList
    AllowedPattern: ^(ou-[a-z0-9]{4,32}-[a-z0-9]{8,32}|r-[a-z0-9]{4,32})$
    ConstraintDescription: must be ids of organisational units or of the root, separated by commas
    Description: The units to deploy in, or the root for the whole organisation.
  Regions:
    Type: CommaDelimitedList
    Description: The regions to deploy in.
  TemplateUrl:
    Type: String
    AllowedPattern: ^https://.+$
    Description: The S3 URL of what member_template.py prints.
  CodeBucketPrefix:
    Type: String
    MinLength: 1
    Description: Each region has a bucket PREFIX-REGION that the organisation's accounts may read.
  CodeKey:
    Type: String
    MinLength: 1
    Description: The key of the function's zip in those buckets. Use a new key for each version.
  CallAs:
    Type: String
    Default: SELF
    AllowedValues: [SELF, DELEGATED_ADMIN]
    Description: SELF in the management account, DELEGATED_ADMIN in a delegated administrator's.
  ExcludedAccounts:
    Type: CommaDelimitedList
    Default: ""
    AllowedPattern: ^([0-9]{12})?$
    ConstraintDescription: must be account ids, separated by commas
    Description: Accounts in those units that get no stack.
  ReportAccounts:
    Type: String
    Default: ""
    AllowedPattern: ^([0-9]{12}(,[0-9]{12}){0,49})?$
    ConstraintDescription: must be up to 50 account ids, separated by commas and no spaces
    Description: Accounts that run in report mode, whatever Mode says.

  # The rest are the parameters of template.yaml, and go to every account. ConfigKey is in the buckets of the code.
  # In the ARN of the boundary, the key or a topic, * stands for the region or the account of each stack.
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
    AllowedPattern: ^(arn:[a-z-]+:iam::([0-9]{12}|\*|aws):policy/\S+)?$
    ConstraintDescription: must be the ARN of an IAM policy, or empty
    Description: The permissions boundary of the function's role. Optional.
  KmsKeyArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:kms:([a-z0-9-]+|\*):[0-9]{12}:key/\S+)?$
    ConstraintDescription: must be the ARN of a KMS key, not of an alias, or empty
    Description: Encrypts the queues, the log, the function's variables and the stack's own alarm topic. Optional.
  AlarmTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:([a-z0-9-]+|\*):([0-9]{12}|\*):[A-Za-z0-9_-]+)?$
    ConstraintDescription: must be the ARN of a standard SNS topic, or empty
    Description: An existing topic for the alarms to notify, in place of one that the stack makes. Optional.
  FindingsTopicArn:
    Type: String
    Default: ""
    AllowedPattern: ^(arn:[a-z-]+:sns:([a-z0-9-]+|\*):([0-9]{12}|\*):[A-Za-z0-9_-]+)?$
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

Conditions:
  ExcludesAccounts: {Fn::Not: [{Fn::Equals: [{Fn::Join: ["", {Ref: ExcludedAccounts}]}, ""]}]}

Resources:
  StackSet:
    Type: AWS::CloudFormation::StackSet
    Properties:
      StackSetName: {Ref: Name}
      TemplateURL: {Ref: TemplateUrl}
      PermissionModel: SERVICE_MANAGED
      CallAs: {Ref: CallAs}
      Capabilities: [CAPABILITY_IAM]
      AutoDeployment:
        Enabled: true
        RetainStacksOnAccountRemoval: false
      ManagedExecution:
        Active: true
      OperationPreferences:
        RegionConcurrencyType: PARALLEL
        MaxConcurrentPercentage: 25
        FailureTolerancePercentage: 25
      StackInstancesGroup:
        - DeploymentTargets:
            OrganizationalUnitIds: {Ref: OrganizationalUnitIds}
            AccountFilterType: {Fn::If: [ExcludesAccounts, DIFFERENCE, {Ref: AWS::NoValue}]}
            Accounts: {Fn::If: [ExcludesAccounts, {Ref: ExcludedAccounts}, {Ref: AWS::NoValue}]}
          Regions: {Ref: Regions}
      Parameters:
        - {ParameterKey: CodeBucketPrefix, ParameterValue: {Ref: CodeBucketPrefix}}
        - {ParameterKey: CodeKey, ParameterValue: {Ref: CodeKey}}
        - {ParameterKey: ReportAccounts, ParameterValue: {Ref: ReportAccounts}}
        - {ParameterKey: Mode, ParameterValue: {Ref: Mode}}
        - {ParameterKey: Config, ParameterValue: {Ref: Config}}
        - {ParameterKey: ConfigKey, ParameterValue: {Ref: ConfigKey}}
        - {ParameterKey: EnableNodeGroups, ParameterValue: {Ref: EnableNodeGroups}}
        - {ParameterKey: EnableAddons, ParameterValue: {Ref: EnableAddons}}
        - {ParameterKey: AddonRoleArns, ParameterValue: {Fn::Join: [",", {Ref: AddonRoleArns}]}}
        - {ParameterKey: SweepSchedule, ParameterValue: {Ref: SweepSchedule}}
        - {ParameterKey: SweepAlarmHours, ParameterValue: {Ref: SweepAlarmHours}}
        - {ParameterKey: AlarmEmail, ParameterValue: {Ref: AlarmEmail}}
        - {ParameterKey: LogRetentionDays, ParameterValue: {Ref: LogRetentionDays}}
        - {ParameterKey: DebugLog, ParameterValue: {Ref: DebugLog}}
        - {ParameterKey: Verify, ParameterValue: {Ref: Verify}}
        - {ParameterKey: WhenClusterGone, ParameterValue: {Ref: WhenClusterGone}}
        - {ParameterKey: VpcIds, ParameterValue: {Fn::Join: [",", {Ref: VpcIds}]}}
        - {ParameterKey: OnlyStorageInterfaces, ParameterValue: {Ref: OnlyStorageInterfaces}}
        - {ParameterKey: PermissionsBoundaryArn, ParameterValue: {Ref: PermissionsBoundaryArn}}
        - {ParameterKey: KmsKeyArn, ParameterValue: {Ref: KmsKeyArn}}
        - {ParameterKey: AlarmTopicArn, ParameterValue: {Ref: AlarmTopicArn}}
        - {ParameterKey: FindingsTopicArn, ParameterValue: {Ref: FindingsTopicArn}}
        - {ParameterKey: FindingsFormat, ParameterValue: {Ref: FindingsFormat}}
        - {ParameterKey: Architecture, ParameterValue: {Ref: Architecture}}
        - {ParameterKey: Name, ParameterValue: {Ref: Name}}

Outputs:
  StackSetId:
    Value: {Ref: StackSet}
