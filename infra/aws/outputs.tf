output "function_name" {
  description = "The function's name, which is also the Function dimension of its metrics."
  value       = aws_lambda_function.this.function_name
}

output "role_arn" {
  description = "The function's role."
  value       = aws_iam_role.function.arn
}

output "queue_url" {
  description = "The queue that brings the function its events."
  value       = aws_sqs_queue.events.url
}

output "sweep_queue_url" {
  description = "The queue that brings the function its sweeps and their tasks."
  value       = aws_sqs_queue.sweep.url
}

output "change_queue_url" {
  description = "The queue that brings the function changes to the network. Null without verify."
  value       = one(aws_sqs_queue.changes[*].url)
}

output "dead_letter_queue_url" {
  description = "The queue of events and sweep tasks that the function gave up on."
  value       = aws_sqs_queue.dead_letters.url
}

output "log_group_name" {
  description = "The log group that holds the outcomes."
  value       = aws_cloudwatch_log_group.function.name
}

output "alarm_topic_arn" {
  description = "The topic that every alarm notifies."
  value       = local.alarm_topic_arn
}

output "findings_topic_arn" {
  description = "The topic that the function tells its findings. Null if there is none."
  value       = local.findings_topic_arn
}
