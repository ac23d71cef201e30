locals {
  every = merge(
    {
      for name, kind in {
        addon            = ["eks", "addon"]
        cluster          = ["eks", "cluster"]
        efs              = ["elasticfilesystem", "file-system"]
        efs_access_point = ["elasticfilesystem", "access-point"]
        fargate_profile  = ["eks", "fargateprofile"]
        file_cache       = ["fsx", "file-cache"]
        fsx              = ["fsx", "file-system"]
        instance         = ["ec2", "instance"]
        interface        = ["ec2", "network-interface"]
        pod_identity     = ["eks", "podidentityassociation"]
        s3files          = ["s3files", "file-system"]
      } : name => "arn:${local.partition}:${kind[0]}:${local.region}:${local.account}:${kind[1]}/*"
    },
    # In a shared VPC, the subnet and the groups can belong to another account.
    {
      group  = "arn:${local.partition}:ec2:${local.region}:*:security-group/*"
      subnet = "arn:${local.partition}:ec2:${local.region}:*:subnet/*"
    },
  )

  in_this_region = { StringEquals = { "aws:RequestedRegion" = local.region } }

  # ForAllValues alone also passes a request that names no key.
  only_result_tags = {
    "ForAllValues:StringLike" = { "aws:TagKeys" = ["mountlink:result:*"] }
    "Null"                    = { "aws:TagKeys" = "false" }
  }

  enforces = local.mode == "enforce"

  policy_is_granted = {
    read-to-verify   = local.verifies
    run              = true
    read             = true
    write-storage    = local.enforces
    read-addons      = var.enable_addons
    write-addons     = local.enforces && var.enable_addons
    pass-addon-roles = local.enforces && var.enable_addons && length(var.addon_role_arns) > 0
    only-these-vpcs  = length(var.vpc_ids) > 0
  }

  notify = !local.publishes_findings ? [] : [{
    Sid      = "Notify"
    Action   = ["sns:Publish"]
    Resource = [local.findings_topic_arn]
  }]

  # It is part of a policy that always exists, so the key may be made in the same apply.
  use_key = var.kms_key_arn == null ? [] : [{
    Sid       = "UseKey"
    Action    = ["kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:GenerateDataKey*", "kms:ReEncrypt*"]
    Resource  = [var.kms_key_arn]
    Condition = { StringLike = { "kms:ViaService" = ["lambda.*", "logs.*", "sns.*", "sqs.*"] } }
  }]

  # IAM cannot see an interface's type, so this goes by tags that the role cannot write; any one is enough.
  # AWS promises no tag on a node's interface, hence both EKS's and the VPC CNI's. A mount target's interface
  # has no tag, but it is changed through EFS or S3 Files, which may call EC2 in the role's name.
  # One Allow for each of these would leave too little of the role's size for vpc_ids.
  interface_tags = concat(
    ["AmazonFSx.FileSystemId"],
    var.enable_node_groups ? ["eks:nodegroup-name", "node.k8s.amazonaws.com/instance_id"] : [],
  )
  deny_other_interfaces = !var.only_storage_interfaces ? [] : [{
    Sid      = "DenyOtherInterfaces"
    Effect   = "Deny"
    Action   = ["ec2:ModifyNetworkInterfaceAttribute"]
    Resource = [local.every.interface]
    Condition = {
      BoolIfExists = { "aws:ViaAWSService" = "false" }
      Null         = { for key in local.interface_tags : "aws:ResourceTag/${key}" => "true" }
    }
  }]

  statements = {
    run = concat([
      # The function reads its own log to learn which findings it has already told.
      {
        Sid      = "Log"
        Action   = ["logs:CreateLogStream", "logs:FilterLogEvents", "logs:PutLogEvents"]
        Resource = ["arn:${local.partition}:logs:${local.region}:${local.account}:log-group:${aws_cloudwatch_log_group.function.name}:*"]
      },
      {
        Sid = "UseQueue"
        Action = [
          "sqs:ChangeMessageVisibility",
          "sqs:DeleteMessage",
          "sqs:GetQueueAttributes",
          "sqs:ReceiveMessage",
          "sqs:SendMessage",
        ]
        Resource = concat([aws_sqs_queue.events.arn, aws_sqs_queue.sweep.arn], aws_sqs_queue.changes[*].arn)
      },
    ], local.notify, local.use_key)

    read = [
      {
        Sid = "ListRegion"
        Action = [
          "ec2:DescribeInstances",
          "ec2:DescribeNetworkInterfaces",
          "ec2:DescribeSecurityGroups",
          "ec2:DescribeSubnets",
          "ec2:DescribeVpcs",
          "eks:ListClusters",
          "elasticfilesystem:DescribeFileSystems",
          "fsx:DescribeFileCaches",
          "fsx:DescribeFileSystems",
          "s3files:ListFileSystems",
        ]
        Resource  = ["*"]
        Condition = local.in_this_region
      },
      {
        Sid = "ReadStorage"
        Action = [
          "elasticfilesystem:DescribeAccessPoints",
          "elasticfilesystem:DescribeMountTargets",
          "fsx:ListTagsForResource",
          "s3files:GetFileSystem",
          "s3files:GetMountTarget",
          "s3files:ListAccessPoints",
          "s3files:ListMountTargets",
          "s3files:ListTagsForResource",
        ]
        Resource = [local.every.efs_access_point, local.every.efs, local.every.file_cache, local.every.fsx, local.every.s3files]
      },
      {
        Sid      = "ReadClusters"
        Action   = ["eks:DescribeCluster", "eks:DescribePodIdentityAssociation", "eks:ListPodIdentityAssociations"]
        Resource = [local.every.cluster, local.every.pod_identity]
      },
    ]

    write-storage = concat([
      {
        Sid      = "SetMountTargetGroups"
        Action   = ["elasticfilesystem:ModifyMountTargetSecurityGroups", "s3files:UpdateMountTarget"]
        Resource = [local.every.efs, local.every.s3files]
      },
      {
        Sid    = "SetInterfaceGroups"
        Action = ["ec2:ModifyNetworkInterfaceAttribute"]
        Resource = concat(
          [local.every.interface, local.every.group, local.every.subnet],
          var.enable_node_groups ? [local.every.instance] : [],
        )
      },
      {
        Sid = "RecordResults"
        Action = [
          "ec2:CreateTags",
          "ec2:DeleteTags",
          "elasticfilesystem:TagResource",
          "elasticfilesystem:UntagResource",
          "fsx:TagResource",
          "fsx:UntagResource",
          "s3files:TagResource",
          "s3files:UntagResource",
        ]
        Resource  = [local.every.interface, local.every.efs, local.every.file_cache, local.every.fsx, local.every.s3files]
        Condition = local.only_result_tags
      },
    ], local.deny_other_interfaces)

    read-to-verify = [
      {
        Sid = "ListNetwork"
        Action = [
          "ec2:DescribeDhcpOptions",
          "ec2:DescribeNetworkAcls",
          "ec2:DescribeRouteTables",
          "ec2:DescribeTransitGatewayAttachments",
          "ec2:DescribeTransitGatewayVpcAttachments",
          "ec2:DescribeTransitGateways",
          "ec2:DescribeVpcPeeringConnections",
          "fsx:DescribeStorageVirtualMachines",
          "fsx:DescribeVolumes",
        ]
        Resource  = ["*"]
        Condition = local.in_this_region
      },
      # These can be shared by another account, or be AWS's own.
      {
        Sid = "ReadNetwork"
        Action = [
          "ec2:DescribeVpcAttribute",
          "ec2:GetManagedPrefixListEntries",
          "ec2:SearchTransitGatewayRoutes",
        ]
        Resource = [
          for kind in ["prefix-list", "transit-gateway-route-table", "vpc"] :
          "arn:${local.partition}:ec2:${local.region}:*:${kind}/*"
        ]
      },
      {
        Sid = "ReadPoliciesAndProfiles"
        Action = [
          "eks:DescribeFargateProfile",
          "eks:ListFargateProfiles",
          "elasticfilesystem:DescribeFileSystemPolicy",
          "s3files:GetFileSystemPolicy",
        ]
        Resource = [local.every.cluster, local.every.fargate_profile, local.every.efs, local.every.s3files]
      },
    ]

    read-addons = [
      {
        Sid       = "ReadAddonSchemas"
        Action    = ["eks:DescribeAddonConfiguration", "eks:DescribeAddonVersions"]
        Resource  = ["*"]
        Condition = local.in_this_region
      },
      {
        Sid      = "ReadAddons"
        Action   = ["eks:DescribeAddon", "eks:DescribeUpdate"]
        Resource = [local.every.addon, local.every.cluster]
      },
    ]

    write-addons = [
      {
        Sid      = "UpdateAddons"
        Action   = ["eks:UpdateAddon"]
        Resource = [local.every.addon]
      },
      {
        Sid       = "RecordAddonResults"
        Action    = ["eks:TagResource"]
        Resource  = [local.every.addon]
        Condition = local.only_result_tags
      },
    ]

    pass-addon-roles = [
      {
        Sid       = "PassAddonRoles"
        Action    = ["iam:PassRole"]
        Resource  = var.addon_role_arns
        Condition = { StringEquals = { "iam:PassedToService" = "eks.amazonaws.com" } }
      },
    ]

    only-these-vpcs = [
      # A shared VPC belongs to another account. ec2:DeleteTags has no key for the VPC, so it would always be denied.
      {
        Sid       = "DenyOtherVpcs"
        Effect    = "Deny"
        Action    = ["ec2:CreateTags", "ec2:ModifyNetworkInterfaceAttribute"]
        Resource  = [local.every.interface]
        Condition = { ArnNotLike = { "ec2:Vpc" = [for id in var.vpc_ids : "arn:*:ec2:*:*:vpc/${id}"] } }
      },
    ]
  }
}

resource "aws_iam_role" "function" {
  # Role names are global, and each region has its own deployment.
  name                 = "${var.name}-${local.region}"
  permissions_boundary = var.permissions_boundary_arn
  tags                 = var.tags

  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "lambda.amazonaws.com" }
      Action    = ["sts:AssumeRole"]
    }]
  })
}

resource "aws_iam_role_policy" "function" {
  for_each = toset([for name, granted in local.policy_is_granted : name if granted])

  name = each.key
  role = aws_iam_role.function.name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for statement in local.statements[each.key] : merge({ Effect = "Allow" }, statement)]
  })
}
