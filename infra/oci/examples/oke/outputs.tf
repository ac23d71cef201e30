output "mount_target_subnet_id" {
  description = "The value for mountTargetSubnetOcid in a StorageClass."
  value       = module.oke.fss_subnet_id
}

output "function_id" {
  description = "OCID of the mountlink function."
  value       = module.mountlink.function_id
}

output "cluster_id" {
  description = "OCID of the cluster, for oci ce cluster create-kubeconfig."
  value       = module.oke.cluster_id
}

output "manifests" {
  description = "A StorageClass, a claim and a pod that mounts it: tofu output -raw manifests | kubectl apply -f -"
  value       = local.manifests
}
