//! What can go wrong in reading Kubernetes. No message holds a credential.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KubeError {
    #[error(
        "there is no kubeconfig{0}: pass --kubeconfig, set KUBECONFIG, or give saved objects with --file"
    )]
    NoConfig(String),
    #[error("the kubeconfig cannot be used: {0}")]
    BadConfig(String),
    #[error("no credentials for Kubernetes: {0}")]
    NoCredentials(String),
    #[error("the Kubernetes API server at {server} cannot be reached: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("the Kubernetes API server at {0} does not accept these credentials: log in again")]
    NotAccepted(String),
    #[error(
        "Kubernetes refuses to {verb} {resource}{}: the role needs that verb on that resource, as in mountlink's infra/kubernetes/cluster-role.yaml",
        place(namespace.as_deref())
    )]
    Refused {
        verb: &'static str,
        resource: &'static str,
        namespace: Option<String>,
    },
    #[error("Kubernetes failed to {verb} {resource}: {cause}")]
    Failed {
        verb: &'static str,
        resource: &'static str,
        cause: String,
    },
    /// Only a run of a decision that will be repeated sees this.
    #[error("Kubernetes has not been asked yet")]
    Unanswered,
    #[error("there is no {0}")]
    NotFound(String),
    #[error("the file lacks {0}")]
    NotSaved(String),
    #[error("{0}")]
    BadInput(String),
}

impl KubeError {
    /// Whether it lies in what was typed or given, and not in the cluster.
    pub fn is_bad_input(&self) -> bool {
        matches!(
            self,
            Self::NoConfig(_) | Self::BadConfig(_) | Self::NotSaved(_) | Self::BadInput(_)
        )
    }
}

/// The words that say where an object is, if it is in a namespace.
pub fn place(namespace: Option<&str>) -> String {
    namespace.map_or_else(String::new, |name| format!(" in the namespace {name}"))
}

/// A read as a world names it, such as `list events in shop`.
pub fn read_called(verb: &str, resource: &str, namespace: Option<&str>) -> String {
    let within = namespace.map_or_else(String::new, |name| format!(" in {name}"));
    format!("{verb} {resource}{within}")
}
