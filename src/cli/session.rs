//! The clouds that a command works on: the real ones, or a sandbox in this process. Each is set up at its first use.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Error, anyhow, bail};
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ec2::config::{Credentials, SharedCredentialsProvider};
use aws_sdk_sts::operation::get_caller_identity::GetCallerIdentityOutput;
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::args::Common;
use super::events::Event;
use super::{Result, reference};
use crate::aws::Aws;
use crate::clock::Clock;
use crate::config::Config;
use crate::core::model::Cloud;
use crate::gcp::Gcp;
use crate::input::variable;
use crate::oci::Oci;
use crate::oci::auth::{Identity, Secret};
use crate::run::Run;
use crate::sandbox::server::Server;
use crate::sandbox::world::World;
use crate::sandbox::{Sandbox, ThrowawayKey};

pub struct Session {
    /// A run that only plans. `Run::doing` makes it do more.
    pub run: Run,
    pub server: Option<Server>,
    common: Common,
    aws: OnceCell<Aws>,
    oci: OnceCell<Oci>,
    gcp: OnceCell<Gcp>,
}

/// The world that `--world` names: a file, or a scenario's folder.
pub fn read_world(path: &Path) -> Result<World> {
    World::read(&if path.is_dir() {
        path.join("world.yaml")
    } else {
        path.to_owned()
    })
    .map_err(Error::msg)
}

/// A scenario's own configuration applies unless `--config` is given, so that the environment cannot change its result.
pub fn read_config(common: &Common, scenario: Option<&Path>) -> Result<Config> {
    Ok(
        match scenario
            .filter(|path| path.is_dir() && common.config.is_none())
            .map(|folder| folder.join("config.yaml"))
        {
            Some(file) if file.exists() => Config::read(&file)?,
            Some(_) => Config::default(),
            None => Config::load(common.config.as_deref())?,
        },
    )
}

/// Whose AWS credentials these are. The call needs no permission.
pub async fn caller(aws: &Aws) -> Result<GetCallerIdentityOutput> {
    let sts = aws_sdk_sts::Client::new(aws.sdk());
    Ok(aws
        .read("sts:GetCallerIdentity", || sts.get_caller_identity().send())
        .await?)
}

impl Session {
    /// A session for these IDs and events, which may say what region and account they are in.
    pub async fn open(common: &Common, ids: &[String], events: &[Event]) -> Result<Self> {
        let config = read_config(common, common.world.as_deref())?;
        let region = reference::region(ids, common.region.as_deref())?
            .or_else(|| events.iter().find_map(Event::aws_region));
        let common = Common {
            region: region.map(str::to_owned),
            ..common.clone()
        };
        if let Some(path) = &common.world {
            return Self::on_sandbox(&common, read_world(path)?, config, Timestamp::now()).await;
        }
        let mut session = Self::new(&common, config, Clock::Real, None);
        if reference::accounts(ids).next().is_some()
            || events.iter().any(|event| event.cloud == Some(Cloud::Aws))
        {
            // The same name may mean something else here: node groups and add-ons are known by name alone.
            let mut aws = session.aws().await?.clone();
            aws.account = caller(&aws).await?.account;
            if let Some(other) =
                reference::accounts(ids).find(|account| Some(*account) != aws.account.as_deref())
            {
                bail!(
                    "an ARN is in account {other}, and these credentials are for {}",
                    aws.account.unwrap_or_default()
                );
            }
            session.aws = aws.into();
        }
        Ok(session)
    }

    /// A session whose virtual time begins at `start`.
    pub async fn on_sandbox(
        common: &Common,
        world: World,
        config: Config,
        start: Timestamp,
    ) -> Result<Self> {
        let clock = Clock::virtual_at(start);
        let server = Server::start(Sandbox::new(world, clock.clone()), 0).await?;
        Ok(Self::new(common, config, clock, Some(server)))
    }

    fn new(common: &Common, config: Config, clock: Clock, server: Option<Server>) -> Self {
        let run = Run::new(config, clock).doing(crate::run::Action::Attach, false);
        Self {
            run,
            server,
            common: common.clone(),
            aws: OnceCell::new(),
            oci: OnceCell::new(),
            gcp: OnceCell::new(),
        }
    }

    /// The cloud to work on when no target names one.
    pub fn default_cloud(&self) -> Cloud {
        let implied = self.common.compartment.as_ref().map(|_| Cloud::Oci).or(self
            .common
            .project
            .as_ref()
            .map(|_| Cloud::Gcp));
        self.common
            .cloud
            .or(implied)
            .or_else(|| self.server.as_ref()?.sandbox().world.cloud())
            .unwrap_or(Cloud::Aws)
    }

    /// The compartment to sweep beside those of the configuration. Fails if there is none at all.
    pub fn compartment(&self) -> Result<Option<String>> {
        let fallback = || {
            self.server.as_ref().map_or_else(
                || variable("MOUNTLINK_OCI_COMPARTMENT"),
                |_| Some(ThrowawayKey::COMPARTMENT.to_owned()),
            )
        };
        match self.common.compartment.clone().or_else(fallback) {
            None if self.run.config.oci_compartments.is_empty() => {
                bail!("say which compartment to look in: pass --compartment")
            }
            compartment => Ok(compartment),
        }
    }

    pub fn project(&self) -> Result<String> {
        let first_in = |server: &Server| {
            Some(
                server
                    .sandbox()
                    .world
                    .gcp
                    .clusters
                    .keys()
                    .next()?
                    .split('/')
                    .nth(1)?
                    .to_owned(),
            )
        };
        let fallback = || {
            self.server
                .as_ref()
                .map_or_else(|| variable("MOUNTLINK_GCP_PROJECT"), first_in)
        };
        self.common
            .project
            .clone()
            .or_else(fallback)
            .ok_or_else(|| anyhow!("say which project to look in: pass --project"))
    }

    pub async fn aws(&self) -> Result<&Aws> {
        self.aws
            .get_or_try_init(async || Ok(Aws::new(self.sdk_config().await?, self.run.clone())))
            .await
    }

    async fn sdk_config(&self) -> Result<SdkConfig> {
        let region = self.common.region.clone().map(Region::new);
        if let Some(server) = &self.server {
            // Nothing is taken from the environment, so no profile, proxy or endpoint can lead to a real cloud.
            return Ok(SdkConfig::builder()
                .behavior_version(BehaviorVersion::latest())
                .region(
                    region
                        .unwrap_or_else(|| Region::new(server.sandbox().world.aws.region.clone())),
                )
                .endpoint_url(&server.url)
                .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
                    "sandbox", "sandbox", None, None, "sandbox",
                )))
                .http_client(aws_smithy_http_client::Builder::new().build_http())
                .build());
        }
        let mut loader = aws_config::from_env();
        if let Some(profile) = &self.common.profile {
            loader = loader.profile_name(profile);
        }
        if let Some(region) = region {
            loader = loader.region(region);
        }
        Some(loader.load().await)
            .filter(|sdk| sdk.region().is_some())
            .ok_or_else(|| anyhow!("no AWS region is set: pass --region, or set AWS_REGION"))
    }

    pub async fn oci(&self) -> Result<&Oci> {
        let connect = async || {
            let Some(server) = &self.server else {
                return Oci::discover(
                    self.common.profile.as_deref(),
                    self.common.region.as_deref(),
                    self.run.clone(),
                )
                .map_err(Error::msg);
            };
            let key = ThrowawayKey::generate()?;
            key.trust_in(&mut server.sandbox().world);
            let identity = Identity::api_key(
                ThrowawayKey::REGION,
                ThrowawayKey::TENANCY,
                ThrowawayKey::id(),
                Secret::Value(key.private_pem),
            );
            Oci::new(
                Arc::new(identity),
                Some(server.url.parse()?),
                self.run.clone(),
            )
            .map_err(Error::msg)
        };
        self.oci.get_or_try_init(connect).await
    }

    pub async fn gcp(&self) -> Result<&Gcp> {
        let connect = async || match &self.server {
            Some(server) => {
                Gcp::new(Some(server.url.parse()?), self.run.clone()).map_err(Error::msg)
            }
            None => Gcp::discover(self.run.clone()).map_err(Error::msg),
        };
        self.gcp.get_or_try_init(connect).await
    }
}
