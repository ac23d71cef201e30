output "file_system_id" {
  description = "The empty file system."
  value       = aws_efs_file_system.trial.id
}

output "mount_target_id" {
  description = "Its only mount target."
  value       = aws_efs_mount_target.trial.id
}

output "network_interface_id" {
  description = "The mount target's network interface."
  value       = aws_efs_mount_target.trial.network_interface_id
}

output "spare_group_id" {
  description = "The group that check-interface attaches and detaches."
  value       = aws_security_group.spare.id
}

output "vpc_id" {
  description = "The trial's VPC, for a deployment that has VpcIds."
  value       = aws_vpc.trial.id
}
