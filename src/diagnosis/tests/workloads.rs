//! The check `client`, and the place from which a Kubernetes node mounts.

use super::site::{Site, range};
use crate::core::catalog::drivers::CSI_DRIVERS;
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::Groups;
use crate::core::model::topology::{Node, PodInterface};
use crate::diagnosis::clients::workload::{
    KubernetesNode, MountAgent, MountError, Observed, Origin, Plugin, Workload,
};

fn driver(is_registered: Observed<bool>, plugin: Observed<Option<Plugin>>) -> MountAgent {
    MountAgent::Driver {
        driver: &CSI_DRIVERS[3],
        is_registered,
        plugin: plugin.map(|found| found.map(Into::into)),
    }
}

fn plugin_at(addresses: &[&str]) -> MountAgent {
    let plugin = Plugin {
        own_addresses: addresses
            .iter()
            .map(|address| address.parse().unwrap())
            .collect(),
        ..Plugin::default()
    };
    driver(Ok(true), Ok(Some(plugin)))
}

impl Site {
    /// Makes the first instance a Kubernetes node with a healthy plugin, and the only client.
    fn machine(mut self, change: impl FnOnce(&mut KubernetesNode)) -> Self {
        let mut machine = KubernetesNode {
            name: "node-0".to_owned(),
            origin: Origin::Instance("i-0".into()),
            agent: plugin_at(&[]),
            ..KubernetesNode::default()
        };
        change(&mut machine);
        self.question.selector.workload = Some(Workload {
            machines: vec![machine],
            ..Workload::default()
        });
        self
    }

    fn error(mut self, message: &str, ongoing: bool) -> Self {
        let workload = self.question.selector.workload.as_mut().unwrap();
        workload.errors.push(MountError {
            message: message.to_owned(),
            ongoing,
            ..MountError::default()
        });
        self
    }

    fn pod_interface(mut self, address: &str, pods: &str, group: &str) -> Self {
        let subnet = self.subnet(address);
        self.pod_interfaces.push(PodInterface {
            place: Node {
                network: subnet.network,
                subnet: subnet.id,
                zone: subnet.zone,
                addresses: vec![address.parse().unwrap()],
                groups: Groups::from([group.into()]),
                ..Node::default()
            },
            instance: None,
            ranges: vec![range(pods)],
        });
        self.rules(group, &["out all 0.0.0.0/0"])
    }
}

fn site() -> Site {
    Site::new(Kind::FsxOpenzfs, "10.0.2.7")
}

#[test]
fn the_driver_must_be_registered_and_running_and_a_refused_read_is_a_doubt() {
    let (running, refused) = (Ok(Some(Plugin::default())), || "refused".to_owned());
    let down = Ok(Some(Plugin {
        trouble: Some("ImagePullBackOff".to_owned()),
        ..Plugin::default()
    }));
    for (agent, failures, text) in [
        (driver(Ok(true), running.clone()), "", "is registered"),
        (driver(Ok(false), running.clone()), "client:no", "registrar"),
        (driver(Ok(false), Ok(None)), "client:no", "install it"),
        (
            driver(Ok(false), Err(refused())),
            "client:no",
            "not registered",
        ),
        (driver(Ok(true), Ok(None)), "client:no", "no pod of it"),
        (
            driver(Ok(false), down.clone()),
            "client:no",
            "ImagePullBackOff",
        ),
        (
            driver(Err(refused()), down),
            "client:no",
            "ImagePullBackOff",
        ),
        (driver(Err(refused()), running), "client:unknown", "refused"),
        (
            driver(Ok(true), Err(refused())),
            "client:unknown",
            "refused",
        ),
        (MountAgent::Kubelet, "", "needs no driver"),
    ] {
        site()
            .machine(|node| node.agent = agent)
            .gives(failures, text);
    }
    let unready = site().machine(|node| node.is_unready = true);
    unready.gives("client:unknown", "not Ready");
}

#[test]
fn only_the_node_of_the_pod_is_judged() {
    let site = site().node("10.0.3.7");
    let site = site.rules("sg-storage", &["in tcp 2049 10.0.2.0/24"]);
    site.gives("security_group:no", "");
    site.clone().machine(|_| {}).gives("", "");
    let on = |id: &str| {
        site.clone()
            .machine(|node| node.origin = Origin::Instance(id.into()))
    };
    on("i-1").gives("security_group:no", "");
    on("i-9").gives("client:unknown", "only the storage's side");
    let denied = on("i-0")
        .with(|site| site.denied.push("Instances"))
        .diagnose();
    assert_eq!(
        format!("{:?}", denied.by_client()),
        r#"{"node-0": Unknown}"#
    );
}

#[test]
fn an_error_counts_only_while_the_pod_waits_and_never_hides_a_cause() {
    let site = site().machine(|_| {});
    for missing in [
        "mount: unknown filesystem type 'nfs4'.",
        "Output: b'mount.nfs4: No such device'",
        "bad option; you might need a /sbin/mount.<type> helper program.",
    ] {
        site.clone()
            .error(missing, true)
            .gives("client:no", "kernel client");
        site.clone().error(missing, false).gives("", "");
    }
    for (message, pointer) in [
        ("failed: No such device or address", "log of the driver"),
        (
            "reason given by server: No such file or directory",
            "a directory",
        ),
        ("access denied by server", "role that mounts"),
        ("timed out waiting for external-attacher", "controller"),
        ("context deadline exceeded", "firewall on the node"),
    ] {
        site.clone()
            .error(message, true)
            .gives("client:unknown", pointer);
    }
    let closed = site.rules("sg-storage", &[]).error("timed out", true);
    closed.gives("security_group:no", "");
}

#[test]
fn a_plugin_off_the_host_s_network_mounts_from_its_own_address() {
    let site = site().rules("sg-storage", &["in tcp 2049 10.0.2.0/24"]);
    let at = |site: &Site, address| {
        site.clone()
            .machine(|node| node.agent = plugin_at(&[address]))
    };
    let custom = site
        .clone()
        .pod_interface("10.0.9.4", "10.0.9.16/28", "sg-pods");
    at(&custom, "10.0.9.20").gives("security_group:no", "(pods)");
    at(
        &custom.clone().rules("sg-storage", &["in tcp 2049 sg-pods"]),
        "10.0.9.20",
    )
    .gives("", "");
    let closed = custom.clone().rules("sg-storage", &["in tcp 2049 sg-pods"]);
    let unread = closed.machine(|node| node.agent = driver(Ok(true), Err("refused".to_owned())));
    unread.gives("client:unknown security_group:unknown", "may come from");
    // No interface has it, but a subnet does.
    at(&custom, "10.0.9.99").gives("security_group:no", "(nodes)");
    // The node translates an overlay's address, and one of a family that the storage lacks.
    for translated in ["192.168.0.5", "2001:db8::5"] {
        let site = at(&custom, translated);
        site.gives("", "");
        assert!(
            site.diagnose()
                .assumed
                .concat()
                .contains("the node replaces")
        );
    }
}

#[test]
fn a_pod_on_fargate_mounts_from_its_own_interface_and_only_some_kinds() {
    let on_fargate = |kind| {
        let site = Site::new(kind, "10.0.2.7").rules("sg-storage", &["in tcp 2049 sg-nodes"]);
        let site = site.pod_interface("10.0.2.9", "10.0.2.9/32", "sg-cluster");
        site.machine(|node| {
            (node.origin, node.agent, node.address) = (
                Origin::Fargate,
                MountAgent::Platform,
                "10.0.2.9".parse().ok(),
            )
        })
    };
    on_fargate(Kind::Efs).gives("security_group:no", "(cluster)");
    on_fargate(Kind::FsxOpenzfs).gives("client:no", "cannot mount this kind");
    let twice = on_fargate(Kind::Efs).pod_interface("10.1.2.9", "10.0.2.9/32", "sg-other");
    twice.gives(
        "client:unknown security_group:unknown",
        "several interfaces",
    );
}
