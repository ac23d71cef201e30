//! The clouds that a command works on: the real ones, or a sandbox in this process. Each is set up at its first use.

use std::path::Path;

use anyhow::{Context, Error, Result, bail};
use aws_config::SdkConfig;
use futures_util::future::OptionFuture;
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::events::Event;
use super::options::Common;
use super::reference;
use crate::aws::Aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::config::Config;
use crate::core::join;
use crate::core::model::error::{CloudError, Fault};
use crate::engine::Run;
use crate::gcp::Gcp;
use crate::inspect::account::{self, ProfileError};
use crate::inspect::accounts::AccountSet;
use crate::inspect::needs;
use crate::oci::Oci;
use crate::oci::auth::{AuthError, Identity, Secret};
use crate::sandbox::server::SandboxServer;
use crate::sandbox::world::World;
use crate::sandbox::{Sandbox, ThrowawayKey};
use crate::support::clock::Clock;
use crate::support::config;
use crate::support::input::variable;
use crate::support::patience::Patience;

/// Evaluates an expression with the provider of a cloud. Each provider has a type of its own.
macro_rules! on_cloud {
    ($session:expr, $cloud:expr, $provider:ident => $body:expr) => {
        match $cloud {
            Cloud::Aws => {
                let $provider = $session.aws().await?;
                $body
            }
            Cloud::Oci => {
                let $provider = $session.oci().await?;
                $body
            }
            Cloud::Gcp => {
                let $provider = $session.gcp().await?;
                $body
            }
        }
    };
}
pub(crate) use on_cloud;

pub struct Session {
    /// A run that only plans. `Run::writing` makes it do more.
    pub run: Run,
    pub server: Option<SandboxServer>,
    common: Common,
    aws: OnceCell<Aws>,
    /// With the sandboxes of the further accounts.
    accounts: OnceCell<(AccountSet, Vec<Session>)>,
    oci: OnceCell<Oci>,
    gcp: OnceCell<Gcp>,
}

/// The world that `--world` names: a file, or a scenario's folder.
pub fn read_world(path: &Path) -> Result<World> {
    let file = if path.is_dir() {
        path.join("world.yaml")
    } else {
        path.to_owned()
    };
    World::read(&file).map_err(Error::msg)
}

/// A scenario's or a world's own configuration applies unless `--config` is given, so that the environment cannot
/// change its result.
pub fn read_config(
    common: &Common,
    scenario: Option<&Path>,
    world: Option<&World>,
) -> Result<Config> {
    let folder = scenario.filter(|path| path.is_dir() && common.config.is_none());
    let in_world = world
        .and_then(|world| world.config.as_ref())
        .filter(|_| common.config.is_none());
    Ok(
        match (folder.map(|folder| folder.join("config.yaml")), in_world) {
            (Some(file), _) if file.exists() => config::read(&file)?,
            (_, Some(own)) => {
                serde_path_to_error::deserialize(own).context("bad `config` in the world")?
            }
            (Some(_), None) => Config::default(),
            (None, None) => config::load(common.config.as_deref())?,
        },
    )
}

/// Whether it is about the choice of a profile, which is bad usage even where other errors are only reported.
pub fn is_bad_profile(error: &Error) -> bool {
    error.is::<ProfileError>() || matches!(error.downcast_ref(), Some(AuthError::NoProfile { .. }))
}

#[derive(Debug, thiserror::Error)]
#[error("no AWS region is set: pass --region, or set AWS_REGION")]
struct NoRegion;

/// Whether it shows that nothing is set up here for the cloud.
pub fn lacks_credentials(error: &Error) -> bool {
    error.is::<NoRegion>()
        || matches!(
            error.downcast_ref(),
            Some(AuthError::NoConfiguration { .. })
        )
        || matches!(
            error.downcast_ref(),
            Some(CloudError {
                fault: Fault::NoCredentials,
                ..
            })
        )
}

/// The files that the common flags name. Each is read once, since it may be a pipe.
#[derive(Clone)]
pub struct Inputs {
    pub config: Config,
    pub world: Option<World>,
}

impl Inputs {
    pub fn read(common: &Common) -> Result<Self> {
        let world = common.world.as_deref().map(read_world).transpose()?;
        Ok(Self {
            config: read_config(common, common.world.as_deref(), world.as_ref())?,
            world,
        })
    }
}

async fn serve(world: World, profile: Option<&str>, clock: &Clock) -> Result<SandboxServer> {
    let sandbox = Sandbox::new(seen_by(world, profile)?, clock.clone());
    Ok(SandboxServer::start(sandbox, 0).await?)
}

/// The world with a profile's account as its own.
pub fn seen_by(world: World, profile: Option<&str>) -> Result<World> {
    let (name, known) = (
        profile.unwrap_or_default().to_owned(),
        join(world.profiles(), ", "),
    );
    Ok(world
        .seen_by(profile)
        .ok_or(ProfileError::Unknown { name, known })?)
}

impl Session {
    /// A session for these IDs and events, which may say what region and account they are in.
    pub async fn open(common: &Common, ids: &[String], events: &[Event]) -> Result<Self> {
        Self::open_with(common, Inputs::read(common)?, ids, events).await
    }

    /// The same, for a command that has read its inputs already.
    pub async fn open_with(
        common: &Common,
        Inputs { config, world }: Inputs,
        ids: &[String],
        events: &[Event],
    ) -> Result<Self> {
        let named = reference::region(ids, common.region.as_deref())?;
        let common = Common {
            region: named.or_else(|| events.iter().find_map(Event::aws_region)),
            ..common.clone()
        };
        let mut session = match world {
            Some(world) => {
                let mut session =
                    Self::on_sandbox(&common, world, config, Timestamp::now()).await?;
                session.change_run(Run::repeatable);
                session
            }
            None => Self::new(&common, config, Clock::Real, None),
        };
        session.change_run(|run| {
            run.with_patience(Patience::of_this_command())
                .finding_own_pace()
        });
        let names_account = reference::accounts(ids).next().is_some()
            || events.iter().any(|event| event.cloud == Some(Cloud::Aws));
        if names_account && session.server.is_none() && common.joined.is_empty() {
            // The same name may mean something else here: node groups and add-ons are known by name alone.
            let mut aws = session.aws().await?.clone();
            aws.account = account::principal(&aws).await?.account;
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

    /// A session whose virtual time begins at `start`, and which retries as the functions do.
    pub async fn on_sandbox(
        common: &Common,
        world: World,
        config: Config,
        start: Timestamp,
    ) -> Result<Self> {
        let clock = Clock::virtual_at(start);
        let server = serve(world, common.profile.as_deref(), &clock).await?;
        Ok(Self::new(common, config, clock, Some(server)))
    }

    fn new(common: &Common, config: Config, clock: Clock, server: Option<SandboxServer>) -> Self {
        Self {
            run: Run::new(config, clock).writing(false),
            server,
            common: common.clone(),
            aws: OnceCell::new(),
            accounts: OnceCell::new(),
            oci: OnceCell::new(),
            gcp: OnceCell::new(),
        }
    }

    /// Puts a session that has just been opened on other terms. Opening it sets up no cloud but AWS.
    pub fn change_run(&mut self, change: impl FnOnce(&Run) -> Run) {
        self.run = change(&self.run);
        if let Some(aws) = self.aws.get_mut() {
            aws.run = self.run.clone();
        }
    }

    /// The cloud to work on when no target names one.
    pub fn default_cloud(&self) -> Cloud {
        let Common {
            cloud,
            compartment,
            project,
            ..
        } = &self.common;
        let implied = compartment
            .as_ref()
            .map(|_| Cloud::Oci)
            .or(project.as_ref().map(|_| Cloud::Gcp));
        let of_world = || self.server.as_ref()?.sandbox().world.cloud();
        cloud.or(implied).or_else(of_world).unwrap_or(Cloud::Aws)
    }

    /// Fails unless it is known where on this cloud to look for everything.
    pub fn require_scope(&self, cloud: Cloud) -> Result<()> {
        match cloud {
            Cloud::Oci
                if self.compartment().is_none() && self.run.config.oci_compartments.is_empty() =>
            {
                bail!("say which compartment to look in: pass --compartment")
            }
            Cloud::Gcp if self.project().is_none() => {
                bail!("say which project to look in: pass --project")
            }
            Cloud::Aws | Cloud::Oci | Cloud::Gcp => Ok(()),
        }
    }

    fn compartment(&self) -> Option<String> {
        self.common
            .compartment
            .clone()
            .or_else(|| match &self.server {
                Some(server) => Some(server.sandbox().world.oci.compartment().to_owned()),
                None => variable("MOUNTLINK_OCI_COMPARTMENT"),
            })
    }

    fn project(&self) -> Option<String> {
        self.common.project.clone().or_else(|| match &self.server {
            Some(server) => Some(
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
            ),
            None => variable("MOUNTLINK_GCP_PROJECT"),
        })
    }

    pub async fn aws(&self) -> Result<&Aws> {
        let connect = async || {
            let mut aws = Aws::new(self.sdk_config().await?, self.run.clone());
            aws.sweep_rule = variable("MOUNTLINK_SWEEP_RULE");
            aws.inspector = Some(|aws, need| Box::pin(needs::answer(aws, need)));
            Ok(aws)
        };
        self.aws.get_or_try_init(connect).await
    }

    /// The AWS accounts that are read as one network, in the region of the first. Mostly that is the only one.
    pub async fn accounts(&self) -> Result<&AccountSet> {
        let join = async || {
            let own = self.aws().await?.clone();
            let Some((first, others)) = self.common.joined.split_first() else {
                return Ok((AccountSet::of_one(own), Vec::new()));
            };
            let region = own.region().map(str::to_owned);
            let (mut all, mut sessions) = (vec![(first.clone(), Ok(own))], Vec::new());
            for profile in others {
                let session = self.for_profile(profile, region.clone()).await?;
                all.push((profile.clone(), Ok(session.aws().await?.clone())));
                sessions.push(session);
            }
            anyhow::Ok((AccountSet::join(all).await, sessions))
        };
        Ok(&self.accounts.get_or_try_init(|| Box::pin(join())).await?.0)
    }

    async fn for_profile(&self, profile: &str, region: Option<String>) -> Result<Self> {
        let common = Common {
            profile: Some(profile.to_owned()),
            region,
            ..self.common.clone()
        };
        let world = self
            .server
            .as_ref()
            .map(|server| server.sandbox().world.clone());
        let serving = world.map(|world| serve(world, Some(profile), &self.run.clock));
        let server = OptionFuture::from(serving).await.transpose()?;
        Ok(Self {
            run: self.run.for_another_account(),
            ..Self::new(&common, Config::default(), Clock::Real, server)
        })
    }

    pub fn reads_several_accounts(&self) -> bool {
        !self.common.joined.is_empty()
    }

    /// Why some of the profiles that were tried could not be read.
    pub fn failed_profiles(&self) -> impl Iterator<Item = CloudError> {
        self.accounts
            .get()
            .into_iter()
            .flat_map(|(set, _)| set.failures())
    }

    async fn sdk_config(&self) -> Result<SdkConfig> {
        let Common {
            profile, region, ..
        } = self.common.clone();
        if let Some(server) = &self.server {
            let region = region.unwrap_or_else(|| server.sandbox().world.aws.region.clone());
            return Ok(account::sandbox_settings(&server.url, region));
        }
        let sdk = account::settings(profile, region).await?;
        if sdk.region().is_none() {
            bail!(NoRegion);
        }
        Ok(sdk)
    }

    pub async fn oci(&self) -> Result<&Oci> {
        let connect = async || {
            let Common {
                profile, region, ..
            } = &self.common;
            let mut oci = match &self.server {
                Some(server) => self.oci_on(server)?,
                None => {
                    Oci::discover(profile.as_deref(), region.as_deref(), self.run.clone()).await?
                }
            };
            oci.compartment = self.compartment();
            Ok(oci)
        };
        self.oci.get_or_try_init(connect).await
    }

    fn oci_on(&self, server: &SandboxServer) -> Result<Oci> {
        let key = ThrowawayKey::generate()?;
        let world = &mut server.sandbox().world;
        key.trust_in(world);
        let secret = Secret::Value(key.private_pem);
        let identity = Identity::api_key(
            world.oci.region(),
            world.oci.id(),
            ThrowawayKey::id(),
            secret,
        );
        Ok(Oci::new(
            identity,
            Some(server.url.parse()?),
            self.run.clone(),
        )?)
    }

    pub async fn gcp(&self) -> Result<&Gcp> {
        let connect = async || {
            let connected = match &self.server {
                Some(server) => Gcp::new(Some(server.url.parse()?), self.run.clone()),
                None => Gcp::discover(self.run.clone()),
            };
            let mut gcp = connected.map_err(Error::msg)?;
            gcp.project = self.project();
            Ok(gcp)
        };
        self.gcp.get_or_try_init(connect).await
    }
}
