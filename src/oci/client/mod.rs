//! The one way in which every OCI call is made: addressed, signed, retried and paged.

mod error;
pub mod region;
pub mod sign;
#[cfg(all(test, feature = "cli"))]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::HeaderValue;
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{OnceCell, Semaphore};

use self::error::classify;
use self::sign::Signer;
use super::auth::{AuthError, Identity};
use crate::core::join;
use crate::core::model::error::{CloudError, Fault};
use crate::engine::Run;
use crate::engine::paging::{self, Page};
use crate::support::http::{self, Reply, SetupError};

/// Each read in flight has a connection, and macOS allows a process 256 open files.
const READS_AT_ONCE: usize = 32;
/// How many of those one list of items may take.
pub const AT_ONCE: usize = 16;

/// Everything but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    FileStorage,
    Lustre,
    Network,
    Oke,
    Identity,
    LogSearch,
    Functions,
    Events,
    ConnectorHub,
    Notifications,
}

impl Api {
    /// Whether some regions lack it.
    pub fn may_be_absent(self) -> bool {
        self == Self::Lustre
    }

    /// The start of the host name, what follows the region in it, and the base path.
    fn address(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::FileStorage => ("filestorage", ".oci", "20171215"),
            Self::Lustre => ("lustre-file-storage", ".oci", "20250228"),
            Self::Network => ("iaas", "", "20160918"),
            Self::Oke => ("containerengine", ".oci", "20180222"),
            Self::Identity => ("identity", ".oci", "20160918"),
            Self::LogSearch => ("logging", ".oci", "20190909"),
            Self::Functions => ("functions", ".oci", "20260325"),
            Self::Events => ("events", ".oci", "20181201"),
            Self::ConnectorHub => ("service-connector-hub", ".oci", "20200909"),
            Self::Notifications => ("notification", "", "20181201"),
        }
    }
}

/// An operation of an API.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    pub name: &'static str,
    pub api: Api,
    /// Below the base path. `{}` stands for an id.
    pub path: &'static str,
    /// What a policy must allow, for messages.
    pub permission: &'static str,
}

#[derive(Clone, Copy)]
enum Verb<'a> {
    Get,
    Post(&'a [u8]),
    /// With the ETag that the resource must still have.
    Put(&'a str, &'a [u8]),
}

/// Takes the place of the socket, in the simulation.
#[cfg(all(test, feature = "cli"))]
pub type Transport = std::rc::Rc<
    dyn Fn(
        reqwest::Request,
    ) -> futures_util::future::LocalBoxFuture<'static, Result<Reply, CloudError>>,
>;

type Replies = Mutex<BTreeMap<Url, Arc<OnceCell<Reply>>>>;

/// One tenancy and region.
#[derive(Clone)]
pub struct Oci {
    pub run: Run,
    /// The compartment to sweep beside those of the configuration.
    pub compartment: Option<String>,
    /// The log group in that compartment that has a function's log.
    pub log_group: Option<String>,
    pub identity: Arc<Identity>,
    endpoint: Option<Url>,
    client: reqwest::Client,
    /// What has been read, if nothing is to be read twice.
    replies: Option<Arc<Replies>>,
    turns: Arc<Semaphore>,
    #[cfg(all(test, feature = "cli"))]
    pub transport: Option<Transport>,
}

impl Oci {
    /// With an `endpoint`, every call goes there.
    pub fn new(identity: Identity, endpoint: Option<Url>, run: Run) -> Result<Self, SetupError> {
        Ok(Self {
            run,
            compartment: None,
            log_group: None,
            identity: Arc::new(identity),
            client: http::client(endpoint.as_ref())?,
            endpoint,
            replies: None,
            turns: Arc::new(Semaphore::new(READS_AT_ONCE)),
            #[cfg(all(test, feature = "cli"))]
            transport: None,
        })
    }

    pub async fn discover(
        profile: Option<&str>,
        region: Option<&str>,
        run: Run,
    ) -> Result<Self, AuthError> {
        let endpoint = http::endpoint("MOUNTLINK_OCI_ENDPOINT")?;
        let identity = Identity::discover(profile, region, endpoint.as_ref()).await?;
        Ok(Self::new(identity, endpoint, run)?)
    }

    /// For a command that writes nothing and waits for nothing. Much on OCI is read by its id, and from many sides.
    pub fn reading_once(&self) -> Self {
        Self {
            replies: Some(Arc::default()),
            ..self.clone()
        }
    }

    fn run_for(&self, call: &Call) -> Run {
        self.run.calling(call.api.address().0)
    }

    /// A failure is not kept.
    async fn read<T>(
        &self,
        call: &Call,
        url: Url,
        parse: impl Fn(&Reply) -> Result<T, CloudError>,
    ) -> Result<T, CloudError> {
        let run = self.run_for(call);
        let once = || async {
            let reply = self.send(call, &url, Verb::Get).await?;
            Ok((parse(&reply)?, reply))
        };
        let reading = async {
            let _turn = self.turns.acquire().await;
            run.read(call.name, once).await
        };
        let Some(replies) = &self.replies else {
            return Ok(reading.await?.0);
        };
        let kept = replies
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .entry(url.clone())
            .or_default()
            .clone();
        parse(
            kept.get_or_try_init(|| reading.map_ok(|(_, reply)| reply))
                .await?,
        )
    }

    pub async fn get<T: DeserializeOwned>(&self, call: &Call, id: &str) -> Result<T, CloudError> {
        Ok(self.get_versioned(call, id).await?.0)
    }

    /// A resource and its ETag.
    pub async fn get_versioned<T: DeserializeOwned>(
        &self,
        call: &Call,
        id: &str,
    ) -> Result<(T, Option<String>), CloudError> {
        let parse = |reply: &Reply| {
            // A proxy that compresses a reply marks its ETag, and `if-match` may not take the mark.
            let etag = reply.header("etag").map(|etag| etag.replace("--gzip", ""));
            Ok((reply.json(call.name)?, etag))
        };
        self.read(call, self.url(call, id, &[])?, parse).await
    }

    /// Reads every page of a list.
    pub async fn read_all<T: DeserializeOwned>(
        &self,
        call: &Call,
        id: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, CloudError> {
        #[derive(serde::Deserialize)]
        struct Collection<T> {
            items: Vec<T>,
        }
        paging::all(async |page: Option<String>| {
            let query: Vec<_> = query
                .iter()
                .copied()
                .chain(page.as_deref().map(|page| ("page", page)))
                .collect();
            let parse = |reply: &Reply| {
                let items = if matches!(call.api, Api::Lustre | Api::ConnectorHub) {
                    reply.json::<Collection<T>>(call.name)?.items
                } else {
                    reply.json(call.name)?
                };
                Ok(Page::new(items, reply.header("opc-next-page")))
            };
            self.read(call, self.url(call, id, &query)?, parse).await
        })
        .await
    }

    /// Reads one page of a search, whose question is the body.
    pub async fn search(
        &self,
        call: &Call,
        question: &Value,
        page: Option<&str>,
    ) -> Result<Page<Value>, CloudError> {
        let query = Vec::from_iter(
            page.map(|page| ("page", page))
                .into_iter()
                .chain([("limit", "1000")]),
        );
        let (url, body) = (self.url(call, "", &query)?, question.to_string());
        let reading = || async {
            let reply = self.send(call, &url, Verb::Post(body.as_bytes())).await?;
            let results = reply.json::<Value>(call.name)?["results"]
                .as_array()
                .cloned();
            Ok(Page::new(
                results.unwrap_or_default(),
                reply.header("opc-next-page"),
            ))
        };
        self.run_for(call).read(call.name, reading).await
    }

    /// Updates a resource, if it still has this ETag.
    pub async fn put(
        &self,
        call: &Call,
        id: &str,
        etag: &str,
        body: &Value,
    ) -> Result<(), CloudError> {
        let (url, body) = (self.url(call, id, &[])?, body.to_string());
        self.run_for(call)
            .write(
                call.name,
                self.send(call, &url, Verb::Put(etag, body.as_bytes())),
            )
            .await
            .map(drop)
    }

    fn url(&self, call: &Call, id: &str, query: &[(&str, &str)]) -> Result<Url, CloudError> {
        let (service, infix, base) = call.api.address();
        let origin = match &self.endpoint {
            Some(endpoint) => endpoint.as_str().trim_end_matches('/').to_owned(),
            None => {
                let domain = region::domain(&self.identity.tenancy)
                    .map_err(|cause| Fault::Rejected.saying(cause.to_string()))?;
                format!("https://{service}.{}{infix}.{domain}", self.identity.region)
            }
        };
        let path = call
            .path
            .replace("{}", &utf8_percent_encode(id, RESERVED).to_string());
        let mut url = format!("{origin}/{base}/{path}");
        if !query.is_empty() {
            let pairs = query
                .iter()
                .map(|(key, value)| format!("{key}={}", utf8_percent_encode(value, RESERVED)));
            url.push_str(&format!("?{}", join(pairs, "&")));
        }
        Url::parse(&url).map_err(|error| {
            Fault::Rejected.saying(format!("{} has no valid URL: {error}", call.name))
        })
    }

    async fn send(&self, call: &Call, url: &Url, verb: Verb<'_>) -> Result<Reply, CloudError> {
        let unsigned = |cause: AuthError| {
            cause
                .fault()
                .saying(format!("{} cannot be signed: {cause}", call.name))
        };
        let signer = self.identity.signer().await.map_err(unsigned)?;
        let request = signed_request(&signer, url, verb).map_err(unsigned)?;
        let reply = self.exchange(call, request).await?;
        let request_id = reply.header("opc-request-id").unwrap_or("none");
        tracing::debug!(
            call = call.name,
            request_id,
            http_status = reply.status.as_u16(),
            "answered"
        );

        let has_rotated = |now: Signer| now.differs_from(&signer);
        match reply.status {
            status if status.is_success() => Ok(reply),
            StatusCode::UNAUTHORIZED if self.identity.signer().await.is_ok_and(has_rotated) => {
                Err(Fault::CredentialsChanging.saying(classify(call, &reply).message))
            }
            _ => Err(classify(call, &reply)),
        }
    }

    async fn exchange(&self, call: &Call, request: reqwest::Request) -> Result<Reply, CloudError> {
        #[cfg(all(test, feature = "cli"))]
        if let Some(transport) = &self.transport {
            return transport(request).await;
        }
        Reply::to(call.name, &self.client, request).await
    }
}

/// The answers for some items, in their order.
pub async fn each<I, T>(
    items: impl IntoIterator<Item = I>,
    read: impl AsyncFn(I) -> Result<T, CloudError>,
) -> Result<Vec<T>, CloudError> {
    stream::iter(items)
        .map(|item| read(item))
        .buffered(AT_ONCE)
        .try_collect()
        .await
}

fn signed_request(
    signer: &Signer,
    url: &Url,
    verb: Verb<'_>,
) -> Result<reqwest::Request, AuthError> {
    let mut request = match verb {
        Verb::Get => signer.request(Method::GET, url, None)?,
        Verb::Post(body) => signer.request(Method::POST, url, Some(body))?,
        Verb::Put(_, body) => signer.request(Method::PUT, url, Some(body))?,
    };
    let headers = request.headers_mut();
    headers.insert("accept-encoding", HeaderValue::from_static("identity"));
    if let Verb::Put(etag, _) = verb {
        headers.insert(
            "if-match",
            etag.try_into().map_err(|_| AuthError::BadHeader)?,
        );
    }
    Ok(request)
}
