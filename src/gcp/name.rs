//! The name of a GKE cluster.

use std::fmt;

use crate::core::catalog::services::Service;
use crate::core::model::ids::{ResourceRef, is_id};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterName {
    pub project: String,
    pub location: String,
    pub cluster: String,
}

impl ClusterName {
    /// Reads `projects/P/locations/L/clusters/C`. Audit entries write `zones` for a zonal cluster's location.
    pub fn parse(text: &str) -> Option<Self> {
        let [
            "projects",
            project,
            "locations" | "zones",
            location,
            "clusters",
            cluster,
        ] = text.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let name = Self {
            project: project.to_owned(),
            location: location.to_owned(),
            cluster: cluster.to_owned(),
        };
        (is_project(project) && is_id(location) && is_id(cluster)).then_some(name)
    }

    pub fn reference(&self) -> ResourceRef {
        ResourceRef::new(Service::GkeClusters, &self.to_string())
    }

    pub fn parent(&self) -> String {
        format!("projects/{}/locations/{}", self.project, self.location)
    }
}

/// An old project's id starts with a domain and a colon.
pub fn is_project(text: &str) -> bool {
    text.split(':').all(is_id)
}

impl fmt::Display for ClusterName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/clusters/{}", self.parent(), self.cluster)
    }
}
