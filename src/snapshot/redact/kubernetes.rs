//! Redacts Kubernetes objects, so that they still lead to the same storage and the same cause.

use serde_json::Value;

use super::{Redactor, each_member, each_text, has_members};
use crate::core::join;
use crate::diagnosis::client;

/// The fields whose values are words of Kubernetes's own, or times.
const PLAIN_FIELDS: &str = "apiVersion kind phase reason type status operator lastTimestamp eventTime lastObservedTime deletionTimestamp";
/// The keys of labels, annotations and attributes that mountlink reads, in lower case.
const KEY_PHRASES: &str = "topology.kubernetes.io/zone topology.kubernetes.io/region oci.oraclecloud.com/compartment-id \
    oci.oraclecloud.com/virtual-node-pool-id metadata.name storage.kubernetes.io/ csi.storage.k8s.io/ app dnsname \
    mountname resourcetype volumepath protocol internalname encryptintransit mounttargetip mounttargetipmap crossaccount path";
/// The attributes whose values are words of the driver's own.
const PLAIN_ATTRIBUTES: [&str; 4] = [
    "resourcetype",
    "protocol",
    "encryptintransit",
    "crossaccount",
];
/// The options of NFS, Lustre and the mount helper, none of which takes a secret.
const OPTION_NAMES: &str = "accesspoint acdirmax acdirmin acregmax acregmin actimeo addr async az bg crossaccount fg flock \
    hard iam intr localflock lock lookupcache mountport mountproto mounttargetip nconnect nfsvers noac noatime nodiratime \
    nolock noresvport nosharecache notls port proto region relatime resvport retrans ro rsize rw sec soft sync tcp timeo \
    tls udp vers wsize xprtsec _netdev";
/// The values of mount options that name nothing.
const OPTION_VALUES: [&str; 10] = [
    "tcp", "tcp6", "udp", "rdma", "sys", "krb5", "krb5i", "krb5p", "tls", "none",
];
/// The phrases by which an event is tied to its volume.
const EVENT_PHRASES: [&str; 4] = [
    "for volume",
    "unmounted volumes",
    "not found",
    "mountvolume",
];
/// The ways in which `mount` commonly ends.
const EXIT_PHRASES: [&str; 3] = ["exit status 1", "exit status 32", "exit status 255"];
/// The ordinary words of the kubelet's and the drivers' errors. Without them a redacted error could not be read.
const ERROR_WORDS: &str = "a address an and are arguments attach attachvolume available be by cannot check claim claims \
    code command condition connection context could desc deadlineexceeded device directory dns driver error exceeded exit \
    failed file for found from has in internal is it kubelet lib mount mountdevice mounting name nfs nfs4 no node nodes not o \
    of on or out output persistentvolumeclaim pod pods provision retry rpc server setup status storageclass system t that the \
    to unable unattached unbound var volume volumes waiting was while with";

impl Redactor<'_> {
    /// A part of an object, under `field`. Its fields are only those that mountlink decodes.
    pub(super) fn object(&self, field: &str, value: &Value) -> Value {
        match field {
            "labels" | "annotations" | "volumeAttributes" => each_member(value, &|key, it| {
                let is_plain = PLAIN_ATTRIBUTES.contains(&key.to_lowercase().as_str());
                (
                    self.label_key(key),
                    if is_plain {
                        it.clone()
                    } else {
                        self.object("", it)
                    },
                )
            }),
            _ if has_members(value) => each_member(value, &|field, it| {
                (field.to_owned(), self.object(field, it))
            }),
            _ if PLAIN_FIELDS.split(' ').any(|it| it == field) => value.clone(),
            "key" => each_text(value, &|key| self.label_key(key)),
            "message" => each_text(value, &|text| self.message(text)),
            "mountOptions" => each_text(value, &|text| {
                join(text.split(',').map(|it| self.option(it)), ",")
            }),
            _ => each_text(value, &|text| self.text(text)),
        }
    }

    fn label_key(&self, key: &str) -> String {
        let phrases = Vec::from_iter(KEY_PHRASES.split_whitespace());
        self.words.text_keeping(key, &phrases, |_| false)
    }

    /// What is not known to be an option may be a piece of a password.
    fn option(&self, option: &str) -> String {
        let is_known = |name: &str| OPTION_NAMES.split_whitespace().any(|it| it == name.trim());
        match option.split_once('=') {
            None if is_known(option) => option.to_owned(),
            Some((name, value)) if is_known(name) => {
                // A size, a time or a version.
                let is_number = value.len() <= 8 && value.parse::<f64>().is_ok();
                if is_number || OPTION_VALUES.contains(&value) {
                    return option.to_owned();
                }
                format!("{name}={}", self.text(value))
            }
            _ => self.text(option),
        }
    }

    /// An ordinary word is replaced only if it is also in some name.
    fn message(&self, text: &str) -> String {
        let phrases = Vec::from_iter(
            client::known_phrases()
                .chain(EVENT_PHRASES)
                .chain(EXIT_PHRASES),
        );
        let is_ordinary = |word: &str| {
            ERROR_WORDS
                .split_whitespace()
                .any(|it| it.eq_ignore_ascii_case(word))
                && !self.words.has_stand_in_for(word)
        };
        self.words.text_keeping(text, &phrases, is_ordinary)
    }
}
