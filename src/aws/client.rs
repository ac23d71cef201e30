//! The SDK clients, and the one way in which every AWS call is made.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_config::stalled_stream_protection::StalledStreamProtectionConfig;
use aws_sdk_ec2::error::{ProvideErrorMetadata, SdkError};
use futures_util::TryFutureExt;

use super::error::classify;
use crate::core::model::Cloud;
use crate::core::outcome::{Outcome, Problem, Reason};
use crate::paging::{self, Page};
use crate::run::Run;

/// How many look-ups a warm function remembers before it starts afresh.
const REMEMBERED: usize = 10_000;

/// One account and region.
#[derive(Clone)]
pub struct Aws {
    pub run: Run,
    pub account: Option<String>,
    shared: Arc<Shared>,
}

/// Each client is made at its first use, so that an event pays only for the services that it needs.
struct Shared {
    sdk: SdkConfig,
    ec2: OnceLock<aws_sdk_ec2::Client>,
    efs: OnceLock<aws_sdk_efs::Client>,
    eks: OnceLock<aws_sdk_eks::Client>,
    fsx: OnceLock<aws_sdk_fsx::Client>,
    s3files: OnceLock<aws_sdk_s3files::Client>,
    sqs: OnceLock<aws_sdk_sqs::Client>,
    facts: Mutex<HashMap<String, String>>,
}

macro_rules! clients {
    ($($name:ident: $sdk:ident),*) => {$(
        pub fn $name(&self) -> &$sdk::Client {
            self.shared.$name.get_or_init(|| $sdk::Client::new(&self.shared.sdk))
        }
    )*};
}

impl Aws {
    pub fn new(sdk: SdkConfig, run: Run) -> Self {
        // `Run` retries instead of the SDK, which would send a list again long after the read that it rests on.
        // It also times each whole call, so the SDK need not watch the streams.
        let sdk = sdk
            .into_builder()
            .retry_config(RetryConfig::disabled())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
            .build();
        let shared = Shared {
            sdk,
            ec2: OnceLock::new(),
            efs: OnceLock::new(),
            eks: OnceLock::new(),
            fsx: OnceLock::new(),
            s3files: OnceLock::new(),
            sqs: OnceLock::new(),
            facts: Mutex::default(),
        };
        Self {
            run,
            account: None,
            shared: Arc::new(shared),
        }
    }

    clients!(ec2: aws_sdk_ec2, efs: aws_sdk_efs, eks: aws_sdk_eks, fsx: aws_sdk_fsx, s3files: aws_sdk_s3files, sqs: aws_sdk_sqs);

    pub fn sdk(&self) -> &SdkConfig {
        &self.shared.sdk
    }

    pub fn with(&self, run: Run) -> Self {
        Self {
            run,
            ..self.clone()
        }
    }

    pub fn region(&self) -> Option<&str> {
        self.shared.sdk.region().map(AsRef::as_ref)
    }

    /// An outcome in this account and region, to be filled in.
    pub fn outcome(&self) -> Outcome {
        Outcome {
            account: self.account.clone(),
            region: self.region().map(str::to_owned),
            ..Outcome::on(Cloud::Aws)
        }
    }

    /// `action` is the call's name in IAM, for messages.
    pub async fn read<T, E, F>(&self, action: &str, call: impl Fn() -> F) -> Result<T, Problem>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<T, SdkError<E>>>,
    {
        self.run
            .read(action, || call().map_err(|error| classify(action, &error)))
            .await
    }

    /// Reads every page of a list.
    pub async fn list<O, T, E, F>(
        &self,
        action: &str,
        call: impl Fn(Option<String>) -> F,
        page: impl Fn(O) -> Page<T>,
    ) -> Result<Vec<T>, Problem>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
        F: Future<Output = Result<O, SdkError<E>>>,
    {
        let (call, page) = (&call, &page);
        paging::all(|token| self.read(action, move || call(token.clone())).map_ok(page)).await
    }

    pub async fn write<T, E>(
        &self,
        action: &str,
        call: impl Future<Output = Result<T, SdkError<E>>>,
    ) -> Result<T, Problem>
    where
        E: ProvideErrorMetadata + std::error::Error + 'static,
    {
        let result = self
            .run
            .write(action, call.map_err(|error| classify(action, &error)))
            .await;
        // What went missing since the plan may be one endpoint of several, and a new plan will do without it.
        result.map_err(|problem| {
            if problem.reason == Reason::Gone {
                problem.transient()
            } else {
                problem
            }
        })
    }

    /// Looks up something that does not change under its key, such as the file system of a mount target, only once.
    pub async fn remembered(
        &self,
        key: &str,
        look_up: impl Future<Output = Result<String, Problem>>,
    ) -> Result<String, Problem> {
        let known = self.facts().get(key).cloned();
        match known {
            Some(value) => Ok(value),
            None => look_up.await.inspect(|value| self.remember(key, value)),
        }
    }

    pub fn remember(&self, key: &str, value: &str) {
        let mut facts = self.facts();
        if facts.len() >= REMEMBERED {
            facts.clear();
        }
        facts.insert(key.to_owned(), value.to_owned());
    }

    fn facts(&self) -> std::sync::MutexGuard<'_, HashMap<String, String>> {
        self.shared
            .facts
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
