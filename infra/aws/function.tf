# This module is the same deployment as template.yaml; a test holds the two equal.

data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region
  mode      = var.mode == "report" || try(var.config.mode, null) == "report" ? "report" : "enforce"
  verifies  = var.verify || try(var.config.verify, false) == true
  releases  = var.when_cluster_gone == "release" || try(var.config.when_cluster_gone, null) == "release"

  switches = merge(
    var.debug_log ? { MOUNTLINK_LOG = "debug" } : {},
    local.verifies ? { MOUNTLINK_VERIFY = "true" } : {},
    local.releases ? { MOUNTLINK_WHEN_CLUSTER_GONE = "release" } : {},
    local.publishes_findings ? { MOUNTLINK_TOPIC_ARN = local.findings_topic_arn } : {},
    var.findings_format == "chat" ? { MOUNTLINK_FINDINGS_FORMAT = "chat" } : {},
    var.config_package != null ? { MOUNTLINK_CONFIG_FILE = "/opt/mountlink.yaml" } : {},
    length(var.vpc_ids) > 0 ? { MOUNTLINK_ONLY_NETWORKS = join(",", var.vpc_ids) } : {},
  )
}

resource "aws_cloudwatch_log_group" "function" {
  name              = "/aws/lambda/${var.name}"
  retention_in_days = var.log_retention_days
  kms_key_id        = var.kms_key_arn
  tags              = var.tags
}

# Lambda unpacks a layer into /opt.
resource "aws_lambda_layer_version" "config" {
  count = var.config_package == null ? 0 : 1

  layer_name       = "${var.name}-config"
  filename         = var.config_package
  source_code_hash = filebase64sha256(var.config_package)

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lambda_function" "this" {
  function_name    = var.name
  filename         = var.package
  source_code_hash = filebase64sha256(var.package)
  handler          = "bootstrap"
  runtime          = "provided.al2023"
  architectures    = [var.architecture]
  memory_size      = 256
  timeout          = 60
  role             = aws_iam_role.function.arn
  layers           = aws_lambda_layer_version.config[*].arn
  kms_key_arn      = var.kms_key_arn
  tags             = var.tags

  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.function.name
  }

  environment {
    variables = merge(local.switches, {
      # Empty counts as unset, and leaves the choice to the configuration.
      MOUNTLINK_MODE      = local.enforces ? "" : "report"
      MOUNTLINK_CONFIG    = var.config == null ? "" : jsonencode(var.config)
      MOUNTLINK_QUEUE_URL = aws_sqs_queue.events.url
      # A name leaves more of Lambda's 4 KB for the configuration. The function finds it beside MOUNTLINK_QUEUE_URL.
      MOUNTLINK_SWEEP_QUEUE_URL = aws_sqs_queue.sweep.name
    })
  }

  depends_on = [aws_iam_role_policy.function]
}

resource "aws_lambda_event_source_mapping" "queue" {
  function_name           = aws_lambda_function.this.function_name
  event_source_arn        = aws_sqs_queue.events.arn
  batch_size              = 10
  function_response_types = ["ReportBatchItemFailures"]
  tags                    = var.tags

  # The lowest allowed, since the function shares EC2's rate limits with the clusters' controllers.
  scaling_config {
    maximum_concurrency = 2
  }
}

resource "aws_lambda_event_source_mapping" "sweep" {
  function_name    = aws_lambda_function.this.function_name
  event_source_arn = aws_sqs_queue.sweep.arn
  # One task may need the whole of an invocation's time.
  batch_size              = 1
  function_response_types = ["ReportBatchItemFailures"]
  tags                    = var.tags

  # The lowest allowed. Each invocation keeps the sweep's pace by itself.
  scaling_config {
    maximum_concurrency = 2
  }
}

resource "aws_lambda_event_source_mapping" "changes" {
  count = local.verifies ? 1 : 0

  function_name    = aws_lambda_function.this.function_name
  event_source_arn = aws_sqs_queue.changes[0].arn
  # Changes come in bursts, and one check serves a whole batch.
  batch_size                         = 1000
  maximum_batching_window_in_seconds = 20
  function_response_types            = ["ReportBatchItemFailures"]
  tags                               = var.tags

  scaling_config {
    maximum_concurrency = 2
  }
}
