locals {
  alarm_topic_arn = var.alarm_topic_arn == null ? aws_sns_topic.alarms[0].arn : var.alarm_topic_arn

  # A user's alarm topic may page someone or feed a program, so it gets only alarms.
  # No count or for_each depends on this, so the topic for findings may be made in the same apply.
  findings_topic_arn = var.findings_topic_arn == null ? one(aws_sns_topic.alarms[*].arn) : var.findings_topic_arn
  publishes_findings = var.alarm_topic_arn == null || var.findings_topic_arn != null

  how_to_list     = "To list it, run mountlink plan --verify --region ${local.region} with this deployment's configuration."
  ok_is_no_repair = "OK means five quiet minutes, not a repair: ${var.name}-sweep-findings stays on while the fault lasts."

  alarm_defaults = {
    namespace  = "mountlink"
    dimensions = { Function = aws_lambda_function.this.function_name }
    statistic  = "Sum"
    period     = 300
    periods    = 1
    datapoints = 1
    comparison = "GreaterThanOrEqualToThreshold"
    missing    = "notBreaching"
  }

  alarms = {
    refused = {
      description = "mountlink refused a change. ${local.how_to_list} ${local.ok_is_no_repair}"
      metric      = "Refused"
    }
    ports-closed = {
      description = "No rule on some storage admits its ports. ${local.how_to_list} ${local.ok_is_no_repair}"
      metric      = "PortsClosed"
    }
    unreachable = {
      description = "Some storage will not mount. ${local.how_to_list} ${local.ok_is_no_repair}"
      metric      = "Unreachable"
    }
    driver-without-owner = {
      description = "A CSI driver made storage whose cluster is not known. ${local.how_to_list} ${local.ok_is_no_repair}"
      metric      = "DriverWithoutOwner"
    }
    dead-letters = {
      description = "mountlink gave up on an event. Fix the cause in its log, then redrive the dead-letter queue."
      namespace   = "AWS/SQS"
      metric      = "ApproximateNumberOfMessagesVisible"
      dimensions  = { QueueName = aws_sqs_queue.dead_letters.name }
      statistic   = "Maximum"
      missing     = "ignore"
    }
    # Its window spans several sweeps, so a finding that lasts sends one message.
    sweep-findings = {
      description = "A sweep found something that needs a person. ${local.how_to_list}"
      metric      = "SweepFindings"
      period      = 3600
      periods     = var.sweep_alarm_hours
    }
    sweep-stopped = {
      description = "No sweep has run. To find out why, run mountlink doctor --deployment ${var.name} --region ${local.region}"
      metric      = "Sweeps"
      period      = 3600
      periods     = var.sweep_alarm_hours
      datapoints  = var.sweep_alarm_hours
      comparison  = "LessThanThreshold"
      missing     = "breaching"
    }
  }
}

resource "aws_sns_topic" "alarms" {
  count = var.alarm_topic_arn == null ? 1 : 0

  name              = "${var.name}-alarms"
  kms_master_key_id = var.kms_key_arn
  tags              = var.tags
}

# An upgrade keeps the topic, and so its confirmed subscriptions.
moved {
  from = aws_sns_topic.alarms
  to   = aws_sns_topic.alarms[0]
}

resource "aws_sns_topic_subscription" "email" {
  count = var.alarm_email == "" ? 0 : 1

  topic_arn = local.alarm_topic_arn
  protocol  = "email"
  endpoint  = var.alarm_email
}

resource "aws_cloudwatch_metric_alarm" "this" {
  for_each = { for name, alarm in local.alarms : name => merge(local.alarm_defaults, alarm) }

  alarm_name          = "${var.name}-${each.key}"
  alarm_description   = each.value.description
  namespace           = each.value.namespace
  metric_name         = each.value.metric
  dimensions          = each.value.dimensions
  statistic           = each.value.statistic
  period              = each.value.period
  evaluation_periods  = each.value.periods
  datapoints_to_alarm = each.value.datapoints
  comparison_operator = each.value.comparison
  threshold           = 1
  treat_missing_data  = each.value.missing
  alarm_actions       = [local.alarm_topic_arn]
  ok_actions          = [local.alarm_topic_arn]
  tags                = var.tags

  depends_on = [aws_cloudwatch_event_target.queue, aws_lambda_event_source_mapping.sweep]
}
