use std::cell::Cell;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::{join_all, pending};
use serde_json::Value;

use super::{Oci, READS_AT_ONCE};
use crate::core::config::Config;
use crate::engine::Run;
use crate::oci::auth::{Identity, Secret};
use crate::oci::instances::GET_VNIC;
use crate::sandbox::ThrowawayKey;
use crate::support::clock::Clock;

#[tokio::test]
async fn reads_from_many_sides_share_one_limit_of_connections() {
    let key = Secret::Value(ThrowawayKey::generate().unwrap().private_pem);
    let identity = Identity::api_key("r", "ocid1.tenancy.oc1..t", ThrowawayKey::id(), key);
    let run = Run::new(Config::default(), Clock::Real);
    let mut oci = Oci::new(identity, "http://127.0.0.1:1".parse().ok(), run).unwrap();
    let sent = Rc::new(Cell::new(0));
    let counter = sent.clone();
    oci.transport = Some(Rc::new(move |_| {
        counter.set(counter.get() + 1);
        pending().boxed_local()
    }));

    let reads = (0..100).map(async |_| oci.reading_once().get::<Value>(&GET_VNIC, "v").await);
    let mut reading = Box::pin(join_all(reads));
    for _ in 0..100 {
        assert!((&mut reading).now_or_never().is_none());
        tokio::task::yield_now().await;
    }
    assert_eq!(sent.get(), READS_AT_ONCE);
}
