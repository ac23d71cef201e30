terraform {
  required_version = ">= 1.9"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }
}

provider "aws" {
  # Without this, the next plan would remove the tags that mountlink puts on the file system.
  ignore_tags {
    key_prefixes = ["mountlink:result:"]
  }
}

locals {
  # Also the made-up cluster. On AWS an owner is just a name.
  name = "mountlink-trial"
}

resource "aws_vpc" "trial" {
  cidr_block           = "10.255.255.0/28"
  enable_dns_hostnames = true
  tags                 = { Name = local.name }
}

resource "aws_subnet" "trial" {
  vpc_id     = aws_vpc.trial.id
  cidr_block = aws_vpc.trial.cidr_block
  tags       = { Name = local.name }
}

resource "aws_security_group" "nfs" {
  name        = "${local.name}-nfs"
  description = "The group that mountlink attaches"
  vpc_id      = aws_vpc.trial.id
  tags        = { "mountlink:storage-for" = local.name }

  # Inline, so that whatever waits for the group also waits for its rule.
  ingress {
    description = "NFS"
    protocol    = "tcp"
    from_port   = 2049
    to_port     = 2049
    cidr_blocks = [aws_vpc.trial.cidr_block]
  }
}

resource "aws_security_group" "spare" {
  name        = "${local.name}-spare"
  description = "Has no rules. check-interface attaches and detaches it"
  vpc_id      = aws_vpc.trial.id
}

resource "aws_efs_file_system" "trial" {
  encrypted = true
  tags      = { Name = local.name, "mountlink:cluster" = local.name }

  # The groups must exist before the storage's events, and cannot be deleted while its mount target holds them.
  depends_on = [aws_security_group.nfs, aws_security_group.spare]
}

resource "aws_efs_mount_target" "trial" {
  file_system_id = aws_efs_file_system.trial.id
  subnet_id      = aws_subnet.trial.id
  # It admits only its own members. If it admitted NFS from the VPC, mountlink would skip this as already_admitted.
  security_groups = [aws_vpc.trial.default_security_group_id]

  lifecycle {
    # Without this, the next plan would detach mountlink's group.
    ignore_changes = [security_groups]
  }
}
