locals {
  calls = {
    efs = {
      source = "aws.elasticfilesystem"
      names = [
        "CreateAccessPoint",
        "CreateFileSystem",
        "CreateMountTarget",
        "CreateTags",
        "DeleteTags",
        "ModifyMountTargetSecurityGroups",
        "TagResource",
        "UntagResource",
      ]
    }
    s3files = {
      source = "aws.s3files"
      names  = ["CreateAccessPoint", "CreateFileSystem", "CreateMountTarget", "TagResource", "UntagResource", "UpdateMountTarget"]
    }
    fsx = {
      source = "aws.fsx"
      names  = ["CreateFileCache", "CreateFileSystem", "CreateFileSystemFromBackup", "TagResource", "UntagResource", "UpdateFileSystem"]
    }
    node-groups = { source = "aws.eks", names = ["CreateNodegroup"] }
    addons      = { source = "aws.eks", names = ["CreateAddon", "UpdateAddon"] }
    clusters    = { source = "aws.eks", names = ["CreateCluster", "DeleteCluster"] }
  }

  # Authorize* breaks no mount, but the function must see a repair to tell of the next break.
  changes = [
    "AssociateDhcpOptions",
    "AssociateRouteTable",
    "AssociateTransitGatewayRouteTable",
    "AuthorizeSecurityGroupEgress",
    "AuthorizeSecurityGroupIngress",
    "CreateNetworkAclEntry",
    "CreateRoute",
    "CreateTransitGatewayRoute",
    "DeleteFileSystemPolicy",
    "DeleteMountTarget",
    "DeleteNetworkAclEntry",
    "DeleteRoute",
    "DeleteTransitGatewayPeeringAttachment",
    "DeleteTransitGatewayRoute",
    "DeleteTransitGatewayVpcAttachment",
    "DeleteVpcPeeringConnection",
    "DisableTransitGatewayRouteTablePropagation",
    "DisassociateRouteTable",
    "DisassociateTransitGatewayRouteTable",
    "ModifyManagedPrefixList",
    "ModifySecurityGroupRules",
    "ModifyTransitGateway",
    "ModifyTransitGatewayVpcAttachment",
    "ModifyVpcAttribute",
    "PutFileSystemPolicy",
    "ReplaceNetworkAclAssociation",
    "ReplaceNetworkAclEntry",
    "ReplaceRoute",
    "ReplaceRouteTableAssociation",
    "ReplaceTransitGatewayRoute",
    "RevokeSecurityGroupEgress",
    "RevokeSecurityGroupIngress",
    "UpdateVolume",
  ]

  # anything-but needs the field to be there, so exists = false keeps the callers that have no role, such as IAM users.
  any_caller_but_the_function = {
    sessionContext = { sessionIssuer = { arn = [{ anything-but = aws_iam_role.function.arn }, { exists = false }] } }
  }

  patterns = merge(
    {
      for name, calls in local.calls : name => jsonencode({
        source      = [calls.source]
        detail-type = ["AWS API Call via CloudTrail"]
        detail      = { eventName = calls.names, userIdentity = local.any_caller_but_the_function }
      })
    },
    {
      nodes = jsonencode({
        source      = ["aws.ec2"]
        detail-type = ["EC2 Instance State-change Notification"]
        detail      = { state = ["running"] }
      })
      changes = jsonencode({
        source      = ["aws.ec2", "aws.elasticfilesystem", "aws.fsx", "aws.s3files"]
        detail-type = ["AWS API Call via CloudTrail"]
        detail = {
          eventName    = local.changes
          errorCode    = [{ exists = false }]
          userIdentity = local.any_caller_but_the_function
        }
      })
      groups-in-use = jsonencode({
        source      = ["aws.ec2"]
        detail-type = ["AWS API Call via CloudTrail"]
        detail = {
          eventName    = ["DeleteSecurityGroup"]
          errorCode    = ["Client.DependencyViolation", "DependencyViolation"]
          userIdentity = local.any_caller_but_the_function
        }
      })
    },
  )

  # The provider refuses even false beside a KMS key.
  sqs_manages_key = var.kms_key_arn == null ? true : null

  rules = toset(concat(
    ["efs", "s3files", "fsx", "sweep"],
    var.enable_node_groups ? ["node-groups", "nodes"] : [],
    var.enable_addons ? ["addons"] : [],
    local.releases ? ["clusters", "groups-in-use"] : [],
    local.verifies ? ["changes"] : [],
  ))

  own_queue_arns = { sweep = aws_sqs_queue.sweep.arn, changes = one(aws_sqs_queue.changes[*].arn) }
}

resource "aws_cloudwatch_event_rule" "this" {
  for_each = local.rules

  name                = "${var.name}-${each.key}"
  event_pattern       = each.key == "sweep" ? null : local.patterns[each.key]
  schedule_expression = each.key == "sweep" ? var.sweep_schedule : null
  tags                = var.tags

  depends_on = [aws_sqs_queue_policy.events, aws_sqs_queue_policy.sweep, aws_sqs_queue_policy.changes]
}

resource "aws_cloudwatch_event_target" "queue" {
  for_each = local.rules

  rule      = aws_cloudwatch_event_rule.this[each.key].name
  target_id = "queue"
  arn       = lookup(local.own_queue_arns, each.key, aws_sqs_queue.events.arn)
}

resource "aws_sqs_queue" "events" {
  name                    = var.name
  sqs_managed_sse_enabled = local.sqs_manages_key
  kms_master_key_id       = var.kms_key_arn
  tags                    = var.tags
  # Six times the function's timeout, as Lambda advises.
  visibility_timeout_seconds = 360
  message_retention_seconds  = 345600

  redrive_policy = jsonencode({
    deadLetterTargetArn = aws_sqs_queue.dead_letters.arn
    # A waiting message comes back every 25 seconds: two hours outlast a slow FSx creation.
    maxReceiveCount = 300
  })
}

# Sweeps have a queue and workers of their own, so that no event waits behind one.
resource "aws_sqs_queue" "sweep" {
  name                       = "${var.name}-sweep"
  sqs_managed_sse_enabled    = local.sqs_manages_key
  kms_master_key_id          = var.kms_key_arn
  tags                       = var.tags
  visibility_timeout_seconds = aws_sqs_queue.events.visibility_timeout_seconds
  message_retention_seconds  = aws_sqs_queue.events.message_retention_seconds
  redrive_policy             = aws_sqs_queue.events.redrive_policy
}

# Changes to the network have their own too, so that no new storage waits behind a load balancer controller's rules.
resource "aws_sqs_queue" "changes" {
  count = local.verifies ? 1 : 0

  name                       = "${var.name}-changes"
  sqs_managed_sse_enabled    = local.sqs_manages_key
  kms_master_key_id          = var.kms_key_arn
  tags                       = var.tags
  visibility_timeout_seconds = aws_sqs_queue.events.visibility_timeout_seconds
  message_retention_seconds  = aws_sqs_queue.events.message_retention_seconds
  redrive_policy             = aws_sqs_queue.events.redrive_policy
  # Terraform often removes a rule just before it adds the next.
  delay_seconds = 60
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = "${var.name}-dead-letters"
  sqs_managed_sse_enabled   = local.sqs_manages_key
  kms_master_key_id         = var.kms_key_arn
  tags                      = var.tags
  message_retention_seconds = 1209600
}

# It names the rules by prefix so that it can exist before they first fire.
resource "aws_sqs_queue_policy" "events" {
  queue_url = aws_sqs_queue.events.url

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = ["sqs:SendMessage"]
      Resource  = [aws_sqs_queue.events.arn]
      Condition = {
        ArnLike = { "aws:SourceArn" = "arn:${local.partition}:events:${local.region}:${local.account}:rule/${var.name}-*" }
      }
    }]
  })
}

resource "aws_sqs_queue_policy" "sweep" {
  queue_url = aws_sqs_queue.sweep.url

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = ["sqs:SendMessage"]
      Resource  = [aws_sqs_queue.sweep.arn]
      Condition = {
        ArnLike = { "aws:SourceArn" = "arn:${local.partition}:events:${local.region}:${local.account}:rule/${var.name}-sweep" }
      }
    }]
  })
}

resource "aws_sqs_queue_policy" "changes" {
  count = local.verifies ? 1 : 0

  queue_url = aws_sqs_queue.changes[0].url

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = ["sqs:SendMessage"]
      Resource  = [aws_sqs_queue.changes[0].arn]
      Condition = {
        ArnLike = { "aws:SourceArn" = "arn:${local.partition}:events:${local.region}:${local.account}:rule/${var.name}-changes" }
      }
    }]
  })
}
