mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_region" {
    defaults = { region = "eu-west-1" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mountlink-eu-west-1" }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:eu-west-1:111122223333:mountlink" }
  }
  mock_resource "aws_sns_topic" {
    defaults = { arn = "arn:aws:sns:eu-west-1:111122223333:mountlink-alarms" }
  }
}

variables {
  # The mock provider uploads nothing, so any file serves.
  package = "versions.tf"
}

run "defaults_serve_storage_only" {
  command = plan

  assert {
    condition     = keys(aws_cloudwatch_event_rule.this) == ["efs", "fsx", "s3files", "sweep"]
    error_message = "Only the storage rules and the sweep are deployed by default."
  }

  assert {
    condition     = keys(aws_iam_role_policy.function) == ["read", "run", "write-storage"]
    error_message = "Nodes and add-ons get no permission by default."
  }

  assert {
    condition = [
      for statement in jsondecode(aws_iam_role_policy.function["write-storage"].policy).Statement :
      keys(statement.Condition.Null) if statement.Effect == "Deny"
    ] == [["aws:ResourceTag/AmazonFSx.FileSystemId"]]
    error_message = "By default the role must not be able to change just any network interface."
  }

  assert {
    condition     = aws_lambda_function.this.environment[0].variables.MOUNTLINK_CONFIG == ""
    error_message = "No configuration is an empty variable, not the JSON null."
  }

  assert {
    condition     = aws_lambda_function.this.environment[0].variables.MOUNTLINK_MODE == ""
    error_message = "Only report mode sets the variable."
  }

  assert {
    condition     = output.findings_topic_arn == aws_sns_topic.alarms[0].arn && output.change_queue_url == null
    error_message = "By default findings go to the module's own topic, and there is no queue of changes."
  }
}

run "an_existing_alarm_topic_gets_no_findings" {
  command = plan

  variables {
    alarm_topic_arn = "arn:aws:sns:eu-west-1:111122223333:paging"
  }

  assert {
    condition     = output.findings_topic_arn == null && !strcontains(aws_iam_role_policy.function["run"].policy, "sns:")
    error_message = "With no topic for findings, the role must not publish."
  }
}

run "findings_go_to_their_own_topic" {
  command = plan

  variables {
    findings_topic_arn = "arn:aws:sns:eu-west-1:111122223333:findings"
  }

  assert {
    condition     = output.findings_topic_arn == var.findings_topic_arn && output.alarm_topic_arn == aws_sns_topic.alarms[0].arn
    error_message = "findings_topic_arn must take the findings, and leave the alarms where they are."
  }
}

run "verify_in_the_configuration_watches_changes" {
  command = plan

  variables {
    config = { verify = true }
  }

  assert {
    condition     = keys(aws_cloudwatch_event_rule.this) == ["changes", "efs", "fsx", "s3files", "sweep"]
    error_message = "verify in the configuration must deploy the rule on changes."
  }

  assert {
    condition     = output.change_queue_url == aws_sqs_queue.changes[0].url && length(aws_lambda_event_source_mapping.changes) == 1
    error_message = "verify in the configuration must deploy the queue of changes, and its mapping."
  }
}

run "report_mode_in_the_configuration_withdraws_every_write" {
  command = plan

  variables {
    mode               = "enforce"
    config             = { mode = "report" }
    enable_node_groups = true
    enable_addons      = true
    addon_role_arns    = ["arn:aws:iam::111122223333:role/efs-csi"]
  }

  assert {
    condition     = keys(aws_iam_role_policy.function) == ["read", "read-addons", "run"]
    error_message = "Report mode must leave only the policies that read."
  }

  assert {
    condition     = aws_lambda_function.this.environment[0].variables.MOUNTLINK_MODE == "report"
    error_message = "The variable must not override the configuration's mode."
  }
}

run "bad_input_is_refused" {
  command = plan

  variables {
    architecture      = "amd64"
    mode              = "dry-run"
    addon_role_arns   = ["*"]
    sweep_schedule    = "0 * * * *"
    sweep_alarm_hours = 1.5
    alarm_email       = "a@example.com, b@example.com"
    name              = "Mount link"

    vpc_ids                  = ["*"]
    permissions_boundary_arn = "boundary"
    kms_key_arn              = "arn:aws:kms:eu-west-1:111122223333:alias/mountlink"
    alarm_topic_arn          = "arn:aws:sns:eu-west-1:111122223333:paging.fifo"
    findings_topic_arn       = "arn:aws:sns:eu-west-1:111122223333:findings.fifo"
    findings_format          = "slack"
  }

  expect_failures = [
    var.architecture,
    var.mode,
    var.addon_role_arns,
    var.sweep_schedule,
    var.sweep_alarm_hours,
    var.alarm_email,
    var.name,
    var.vpc_ids,
    var.permissions_boundary_arn,
    var.kms_key_arn,
    var.alarm_topic_arn,
    var.findings_topic_arn,
    var.findings_format,
  ]
}

run "configuration_as_text_is_refused" {
  command = plan

  variables {
    config = "mode: report"
  }

  expect_failures = [var.config]
}

run "configuration_too_long_for_lambda_is_refused" {
  command = plan

  variables {
    config = { owner_tags = [for n in range(300) : "example.com/${n}"] }
  }

  expect_failures = [var.config]
}

run "two_configurations_are_refused" {
  command = plan

  variables {
    config         = { mode = "report" }
    config_package = "versions.tf"
  }

  expect_failures = [var.config_package]
}
