//! The SDK clients, and the one way in which every AWS call is made.

mod error;
pub mod generic;
pub mod https;
mod user_agent;
mod whole_reply;

use std::any::{Any, TypeId};
use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_config::{Region, SdkConfig};
use aws_sdk_ec2::config::SharedInterceptor;
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use aws_sdk_ec2::operation::RequestId;
use futures_util::future::LocalBoxFuture;
use futures_util::{FutureExt, TryFutureExt};
use jiff::Timestamp;

use self::error::{classify, with_likely_parameters};
use crate::core::model::error::CloudError;
use crate::core::model::ids::{NetworkId, ProfileName};
use crate::core::model::needs::{Fact, Need};
use crate::engine::Run;
use crate::engine::paging::{self, Page};

pub use self::user_agent::OwnUserAgent;
pub use self::whole_reply::WholeReply;

/// How many look-ups a warm function remembers before it starts afresh.
const MOST_REMEMBERED: usize = 10_000;

/// One account and region.
#[derive(Clone)]
pub struct Aws {
    pub run: Run,
    pub account: Option<String>,
    /// What a command that reads several accounts calls this one.
    pub profile: Option<ProfileName>,
    /// The one rule whose scheduled events start a sweep, if the deployment names it.
    pub sweep_rule: Option<String>,
    /// Whether the credentials are the role that a deployment made for the function.
    pub has_deployed_role: bool,
    pub inspector: Option<Inspector>,
    /// What else sees the replies to the SDK's clients.
    pub tap: Option<SharedInterceptor>,
    sdk: Arc<SdkConfig>,
    memory: Arc<Mutex<Memory>>,
}

/// Answers further needs. Only the command line has one, so that the function needs no permission for them.
pub type Inspector = for<'a> fn(&'a Aws, &'a Need) -> LocalBoxFuture<'a, Result<Fact, CloudError>>;

/// What a warm function keeps between events.
#[derive(Default)]
struct Memory {
    clients: HashMap<TypeId, Box<dyn Any + Send>>,
    /// Each look-up's answer, and when it expires.
    answers: HashMap<String, (Vec<String>, Timestamp)>,
    /// The VPCs in which mount targets have been seen.
    networks: BTreeSet<NetworkId>,
}

/// Defines `client(aws)` for one SDK crate.
macro_rules! sdk_client {
    ($name:ident, $sdk:ident) => {
        pub fn $name(aws: &crate::aws::Aws) -> $sdk::Client {
            aws.client(|sdk| {
                let mut config = $sdk::config::Builder::from(sdk)
                    .interceptor(crate::aws::client::OwnUserAgent)
                    .interceptor(crate::aws::client::WholeReply);
                if let Some(tap) = &aws.tap {
                    config.push_interceptor(tap.clone());
                }
                $sdk::Client::from_conf(config.build())
            })
        }
    };
}
pub(crate) use sdk_client;

/// What the SDKs' errors have in common.
pub trait ServiceError: ProvideErrorMetadata + std::error::Error + 'static {}

impl<E: ProvideErrorMetadata + std::error::Error + 'static> ServiceError for E {}

impl Aws {
    pub fn new(sdk: SdkConfig, run: Run) -> Self {
        // `Run` retries instead of the SDK, which would send a list again long after the read that
        // it rests on. It also times each whole call, so the SDK need not watch the streams.
        let sdk = sdk
            .into_builder()
            .retry_config(RetryConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        Self {
            run,
            account: None,
            profile: None,
            sweep_rule: None,
            has_deployed_role: false,
            inspector: None,
            tap: None,
            sdk: Arc::new(sdk),
            memory: Arc::default(),
        }
    }

    /// Each client is made at its first use, so that an event pays only for the services that it needs.
    pub fn client<C: Clone + Send + 'static>(&self, make: impl FnOnce(&SdkConfig) -> C) -> C {
        let mut memory = self.memory();
        let made = memory
            .clients
            .get(&TypeId::of::<C>())
            .and_then(|client| client.downcast_ref().cloned());
        made.unwrap_or_else(|| {
            let client = make(&self.sdk);
            memory
                .clients
                .insert(TypeId::of::<C>(), Box::new(client.clone()));
            client
        })
    }

    pub fn region(&self) -> Option<&str> {
        self.sdk.region().map(AsRef::as_ref)
    }

    /// The same account, with new clients that show each reply to `tap`.
    pub fn tapped(&self, tap: SharedInterceptor) -> Self {
        Self {
            tap: Some(tap),
            memory: Arc::default(),
            ..self.clone()
        }
    }

    /// The same credentials in another region.
    pub fn in_region(&self, region: &str) -> Self {
        let sdk = self.sdk.to_builder().region(Region::new(region.to_owned()));
        Self {
            sdk: Arc::new(sdk.build()),
            memory: Arc::default(),
            ..self.clone()
        }
    }

    /// `action` is the call's name in IAM, for messages.
    pub async fn read<T: RequestId, E: ServiceError, F>(
        &self,
        action: &str,
        call: impl Fn() -> F,
    ) -> Result<T, CloudError>
    where
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        let reading = self
            .run
            .read(action, || call().map(|answer| received(action, answer)));
        reading.await.map_err(|mut error| {
            if let Some(profile) = &self.profile {
                error.message = format!("in the profile {profile}, {}", error.message);
            }
            error
        })
    }

    /// Reads every page of a list.
    pub async fn read_all<O: RequestId, T, E: ServiceError, F>(
        &self,
        action: &str,
        call: impl Fn(Option<String>) -> F,
        page: impl Fn(O) -> Page<T>,
    ) -> Result<Vec<T>, CloudError>
    where
        F: Future<Output = Result<O, SdkError<E>>>,
    {
        let (call, page) = (&call, &page);
        paging::all(|token| self.read(action, move || call(token.clone())).map_ok(page)).await
    }

    pub async fn write<T: RequestId, E: ServiceError>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, CloudError> {
        let call = call.map(|answer| received(action, answer));
        match self.run.write(action, call).await {
            Err(error) if self.has_deployed_role => {
                Err(with_likely_parameters(error, action, &self.run.config))
            }
            result => result,
        }
    }

    /// Gives the answer that is remembered under `key`, or looks it up and remembers it, even if it is empty.
    pub async fn remembered(
        &self,
        key: &str,
        lasts: Duration,
        look_up: impl Future<Output = Result<Vec<String>, CloudError>>,
    ) -> Result<Vec<String>, CloudError> {
        let known = self.memory().answers.get(key).cloned();
        match known {
            Some((answer, expires)) if self.run.clock.now() < expires => Ok(answer),
            _ => look_up
                .await
                .inspect(|answer| self.remember(key, lasts, answer.clone())),
        }
    }

    pub fn remember(&self, key: &str, lasts: Duration, answer: Vec<String>) {
        let answers = &mut self.memory().answers;
        if answers.len() >= MOST_REMEMBERED {
            answers.clear();
        }
        answers.insert(key.to_owned(), (answer, self.run.clock.after(lasts)));
    }

    pub fn known_networks(&self) -> BTreeSet<NetworkId> {
        self.memory().networks.clone()
    }

    pub fn learn_network(&self, network: &NetworkId) {
        self.memory().networks.insert(network.clone());
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn received<T: RequestId, E: ServiceError>(
    action: &str,
    answer: Result<T, SdkError<E>>,
) -> Result<T, CloudError> {
    let request_id = answer.request_id().unwrap_or("none").to_owned();
    let result = answer.map_err(|error| classify(action, &error));
    match &result {
        Ok(_) => tracing::debug!(call = action, request_id, "answered"),
        Err(error) => tracing::debug!(call = action, request_id, fault = ?error.fault, "failed"),
    }
    result
}
