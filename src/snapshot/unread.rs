//! The reads that failed while a snapshot was taken, and the faults that make them fail in its world.

use std::cell::RefCell;
use std::collections::BTreeSet;

use crate::aws::topology::PREFIX_LIST_CALL;
use crate::aws::transit::SEARCH_ROUTES;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::iam::name_in;
use crate::core::model::inventory::Inventory;
use crate::core::model::location::Extent;
use crate::core::model::needs::Need;
use crate::engine::Run;
use crate::engine::work::Cursor;
use crate::sandbox::fault::Fault as Scripted;
use crate::sandbox::script::{Faults, Lasting};

#[derive(Default)]
pub struct Unread(RefCell<Vec<Failure>>);

struct Failure {
    error: CloudError,
    /// An id that the request has, if it is known to have one.
    about: Option<String>,
    weight: Weight,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Weight {
    /// The region lacks the service, so nothing is missing.
    None,
    /// Only an event that is replayed later may ask for it.
    ForEvents,
    ForCommands,
}

impl Unread {
    /// Keeps a failure, or gives the answer.
    pub fn check<T>(&self, result: Result<T, CloudError>, about: Option<&str>) -> Option<T> {
        result
            .map_err(|error| self.note(error, about, Weight::ForCommands))
            .ok()
    }

    pub fn note_list(&self, from: &Cursor, error: CloudError) {
        let is_absence = from.service.is_absent_by(&error);
        let weight = if is_absence {
            Weight::None
        } else {
            Weight::ForCommands
        };
        self.note(error, from.scope.as_deref(), weight);
    }

    pub fn note_for_events(&self, error: CloudError, about: &str) {
        self.note(error, Some(about), Weight::ForEvents);
    }

    pub fn note_all(&self, inventory: &Inventory) {
        for (need, mut error) in inventory.clone().take_failures() {
            // A route names it, so it exists, and is another account's.
            if matches!(need, Need::PrefixList(_) | Need::GatewayRoutes(_))
                && error.fault == Fault::NotFound
            {
                let call = if matches!(need, Need::PrefixList(_)) {
                    PREFIX_LIST_CALL
                } else {
                    SEARCH_ROUTES
                };
                (error.fault, error.call) = (Fault::Denied, Some(call.to_owned()));
            }
            let about = id_in_request(&need, error.call.as_deref().unwrap_or_default());
            self.note(error, about, Weight::ForCommands);
        }
    }

    fn note(&self, error: CloudError, about: Option<&str>, weight: Weight) {
        // What does not exist is simply not in the world.
        if error.fault != Fault::NotFound {
            self.0.borrow_mut().push(Failure {
                error,
                about: about.map(str::to_owned),
                weight,
            });
        }
    }

    /// Takes in those of another account.
    pub fn absorb(&self, other: Self) {
        self.0.borrow_mut().extend(other.0.into_inner());
    }

    /// The calls that were denied.
    pub fn denied(&self) -> BTreeSet<String> {
        let all = self.0.borrow();
        let denied = all
            .iter()
            .filter(|failure| failure.scripted() == Scripted::Deny);
        denied
            .filter_map(|failure| failure.error.call.clone())
            .collect()
    }

    /// The failures that another try may not have, each with whether a command's answer may depend on it.
    pub fn errors(&self) -> BTreeSet<(String, bool)> {
        let all = self.0.borrow();
        let others = all.iter().filter(|failure| {
            failure.weight != Weight::None && failure.scripted() != Scripted::Deny
        });
        others
            .map(|failure| {
                (
                    failure.error.message.clone(),
                    failure.weight == Weight::ForCommands,
                )
            })
            .collect()
    }

    /// The world's `faults`. A call that the cloud never answered fails for every resource.
    pub fn faults(&self, cloud: Cloud, run: &Run) -> Faults {
        let (mut deny, mut always) = (BTreeSet::new(), BTreeSet::new());
        for failure in self.0.borrow().iter() {
            let Some(call) = &failure.error.call else {
                continue;
            };
            let about = failure
                .about
                .clone()
                .filter(|_| run.has_had_answer_to(call));
            let call = match cloud {
                Cloud::Oci => format!("oci:{call}"),
                Cloud::Aws | Cloud::Gcp => call.clone(),
            };
            match (failure.scripted(), about) {
                (Scripted::Deny, None) => deny.insert(call),
                (fail, mentioning) => always.insert(Lasting {
                    call,
                    mentioning,
                    fail,
                }),
            };
        }
        Faults {
            deny: Vec::from_iter(deny),
            always: Vec::from_iter(always),
            ..Faults::default()
        }
    }
}

impl Failure {
    /// The fault that makes a world's call fail in the same way.
    fn scripted(&self) -> Scripted {
        match self.error.fault {
            Fault::Denied | Fault::DeniedOrNotFound => Scripted::Deny,
            Fault::Throttled => Scripted::Throttle,
            _ if self.weight == Weight::None => Scripted::NotInRegion,
            _ => Scripted::Error,
        }
    }
}

/// The id by which the call that failed for a need can be told from the others of its name.
fn id_in_request<'a>(need: &'a Need, call: &str) -> Option<&'a str> {
    match need {
        // Interfaces, and the tags of access points, are asked for by their own ids.
        Need::Endpoints(_) if call.starts_with("ec2:") => None,
        Need::Children(_) if call.ends_with("TagsForResource") => None,
        Need::Storage(it)
        | Need::Tags(it)
        | Need::Endpoints(it)
        | Need::Children(it)
        | Need::Policy(it)
        | Need::Shares(it)
        | Need::Servers(it) => Some(&it.id),
        Need::Groups(network)
        | Need::Acls(network)
        | Need::Resolver(network)
        | Need::VpcEndpoints(network)
        | Need::HostedZones(network)
        | Need::Subnets(Extent::All(network))
        | Need::RouteTables(Extent::All(network)) => Some(&network.id),
        Need::GatewayRoutes(id) => Some(id),
        Need::PrefixList(id) => Some(id),
        Need::ServerlessPools(cluster) | Need::NodeGroups(cluster) => Some(cluster.name()),
        Need::Records(key) => Some(&key.0.id),
        Need::Role(arn) | Need::ProfileRole(arn) => Some(name_in(arn)),
        Need::Simulation(asked) => Some(name_in(&asked.role)),
        Need::Issuer(cluster) => Some(cluster),
        Need::Association(account) => Some(&account.cluster),
        Need::Addon(it) => it.id.split('/').next(),
        Need::Endpoint(_)
        | Need::Creators(_)
        | Need::Clusters(_)
        | Need::AllClusters(_)
        | Need::ClusterSearch(_)
        | Need::ClusterNetwork(_)
        | Need::Existence(_)
        | Need::RemainingNodes(_)
        | Need::Nodes(_)
        | Need::NodePools(_)
        | Need::SelfManagedNodes(_)
        | Need::Instances(_)
        | Need::PodInterfaces(_)
        | Need::Occupants(_)
        | Need::Group(_)
        | Need::Rules(_)
        | Need::AddressSpace(_)
        | Need::Subnets(Extent::One(_))
        | Need::RouteTables(Extent::One(_))
        | Need::Peerings(_)
        | Need::TransitGateways(_)
        | Need::AddonVersions(_)
        | Need::Objections(_)
        | Need::GkeCluster(_)
        | Need::Jobs(_)
        | Need::Job(_) => None,
    }
}
