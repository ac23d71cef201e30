//! The diagnosis of a volume whose storage cannot be read, from the address that its nodes would mount.

use super::checks::dns;
use super::clients::{Client, Clients};
use super::context::CheckContext;
use super::finding::{Check, Finding, or_unknown};
use super::network_path::{Host, NetworkPath};
use super::{Diagnosis, Question, check_network_path};
use crate::core::model::inventory::{Evidence, Inventory, all};
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Endpoints, Storage};

/// What stands in for the storage. Its volume gives its id and its kind.
pub fn inventory_for(storage: Storage) -> Inventory {
    let resource = storage.reference();
    Inventory::from_iter([
        Fact::Endpoints(resource.clone(), Endpoints::default()),
        Fact::Storage(resource, storage),
    ])
}

/// `why` is the finding that the storage cannot be read.
pub fn diagnose(inventory: &Inventory, question: &Question, why: &Finding) -> Evidence<Diagnosis> {
    let context = &CheckContext::of(inventory, question)?;
    let (workload, mut diagnosis) = (question.selector.workload.as_ref(), Diagnosis::default());
    workload
        .into_iter()
        .for_each(|workload| diagnosis.note_workload(workload));
    diagnosis.note(vec![why.clone()], &diagnosis.everybody());
    // A plugin that is off the host's network may mount from an address of its own.
    let mut machines = workload.into_iter().flat_map(|workload| &workload.machines);
    let is_from_nodes = machines.all(|node| {
        node.plugin()
            .is_none_or(|plugin| plugin.own_addresses.is_empty())
    });
    if is_from_nodes && (context.mount.address.is_some() || context.mount.is_cross_account) {
        let mut clients = Clients::find(context, false)?.found;
        clients.retain(|client| !client.host.is_unseen);
        let classes = context.classes.clients(&clients);
        let checked = all(classes
            .iter()
            .map(|(client, _)| or_unknown(Check::Dns, check(context, client))))?;
        for (findings, (_, names)) in checked.into_iter().zip(&classes) {
            diagnosis.note(findings, names);
        }
    }
    let mut diagnosis = diagnosis.finish(workload);
    super::checks::network_acl::number_fixes(
        context,
        diagnosis.entries.iter_mut().map(|entry| &mut entry.finding),
    );
    Ok(diagnosis)
}

fn check(context: &CheckContext, client: &Client) -> Evidence<Vec<Finding>> {
    let addresses = match context.mount.address {
        Some(address) => vec![address],
        None => match dns::cross_account(context, &client.host)? {
            Ok((_, addresses)) => addresses,
            Err(finding) => return Ok(vec![*finding]),
        },
    };
    // Of several, the node may pick one that works.
    let [address] = addresses[..] else {
        return Ok(Vec::new());
    };
    let server = Host::unseen(address.into());
    let paths = NetworkPath::all_between(context, client, &server);
    Ok(all(paths.iter().map(|path| check_network_path(context, path)))?.concat())
}
