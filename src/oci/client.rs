//! The one way in which every OCI call is made: addressed, signed, retried and paged.

use std::sync::Arc;

use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::auth::Identity;
use super::error::classify;
use super::sign;
use crate::core::join;
use crate::core::model::Cloud;
use crate::core::outcome::{Outcome, Problem, Reason};
use crate::http::{self, Reply};
use crate::paging::{self, Page};
use crate::run::Run;

/// Everything but RFC 3986's unreserved characters.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');

#[derive(Clone, Copy, Debug)]
pub enum Api {
    FileStorage,
    Lustre,
    Network,
    Oke,
    Identity,
}

impl Api {
    /// The start of the host name, what follows the region in it, and the base path.
    fn address(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::FileStorage => ("filestorage", ".oci", "20171215"),
            Self::Lustre => ("lustre-file-storage", ".oci", "20250228"),
            Self::Network => ("iaas", "", "20160918"),
            Self::Oke => ("containerengine", ".oci", "20180222"),
            Self::Identity => ("identity", ".oci", "20160918"),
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

/// One tenancy and region.
#[derive(Clone)]
pub struct Oci {
    pub run: Run,
    identity: Arc<Identity>,
    endpoint: Option<Url>,
    client: reqwest::Client,
    #[cfg(all(test, feature = "cli"))]
    pub wire: Option<crate::simulation::Wire>,
}

impl Oci {
    /// With an `endpoint`, every call goes there.
    pub fn new(identity: Arc<Identity>, endpoint: Option<Url>, run: Run) -> Result<Self, String> {
        let client = http::client(endpoint.as_ref())?;
        Ok(Self {
            run,
            identity,
            endpoint,
            client,
            #[cfg(all(test, feature = "cli"))]
            wire: None,
        })
    }

    pub fn discover(profile: Option<&str>, region: Option<&str>, run: Run) -> Result<Self, String> {
        Self::new(
            Identity::discover(profile, region)?.into(),
            http::endpoint("MOUNTLINK_OCI_ENDPOINT")?,
            run,
        )
    }

    pub fn with(&self, run: Run) -> Self {
        Self {
            run,
            ..self.clone()
        }
    }

    /// An outcome in this tenancy and region, to be filled in.
    pub fn outcome(&self) -> Outcome {
        Outcome {
            account: Some(self.identity.tenancy.clone()),
            region: Some(self.identity.region.clone()),
            ..Outcome::on(Cloud::Oci)
        }
    }

    pub async fn get<T: DeserializeOwned>(&self, call: &Call, id: &str) -> Result<T, Problem> {
        Ok(self.get_versioned(call, id, None).await?.0)
    }

    /// A resource and its ETag. If a fresh event names it, a 404 means "not yet".
    pub async fn get_versioned<T: DeserializeOwned>(
        &self,
        call: &Call,
        id: &str,
        event_time: Option<Timestamp>,
    ) -> Result<(T, Option<String>), Problem> {
        let url = self.url(call, id, &[])?;
        let reply = self
            .run
            .read(call.name, || {
                self.send(call, &url, None, self.run.is_fresh(event_time))
            })
            .await?;
        // A proxy that compresses a reply marks its ETag, and `if-match` may not take the mark.
        let etag = reply.header("etag").map(|etag| etag.replace("--gzip", ""));
        Ok((reply.json(call.name)?, etag))
    }

    pub async fn list<T: DeserializeOwned>(
        &self,
        call: &Call,
        id: &str,
        query: &[(&str, &str)],
    ) -> Result<Vec<T>, Problem> {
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
            let url = self.url(call, id, &query)?;
            let reply = self
                .run
                .read(call.name, || self.send(call, &url, None, false))
                .await?;
            let items = match call.api {
                Api::Lustre => reply.json::<Collection<T>>(call.name)?.items,
                _ => reply.json(call.name)?,
            };
            Ok(Page::new(items, reply.header("opc-next-page")))
        })
        .await
    }

    /// Updates a resource, if it still has this ETag.
    pub async fn put(
        &self,
        call: &Call,
        id: &str,
        etag: &str,
        body: &Value,
    ) -> Result<(), Problem> {
        let (url, body) = (self.url(call, id, &[])?, body.to_string());
        self.run
            .write(
                call.name,
                self.send(call, &url, Some((etag, body.as_bytes())), false),
            )
            .await
            .map(drop)
    }

    fn url(&self, call: &Call, id: &str, query: &[(&str, &str)]) -> Result<Url, Problem> {
        let (service, infix, base) = call.api.address();
        let origin = match &self.endpoint {
            Some(endpoint) => endpoint.as_str().trim_end_matches('/').to_owned(),
            None => {
                let domain = self
                    .identity
                    .domain()
                    .map_err(|cause| Reason::CloudError.because(cause))?;
                format!("https://{service}.{}{infix}.{domain}", self.identity.region)
            }
        };
        let path = call
            .path
            .replace("{}", &utf8_percent_encode(id, RESERVED).to_string());
        let query = join(
            query
                .iter()
                .map(|(key, value)| format!("{key}={}", utf8_percent_encode(value, RESERVED))),
            "&",
        );
        let url = format!(
            "{origin}/{base}/{path}{}{query}",
            if query.is_empty() { "" } else { "?" }
        );
        Url::parse(&url).map_err(|error| {
            Reason::CloudError.because(format!("{} has no valid URL: {error}", call.name))
        })
    }

    /// A GET, or with an ETag and a body a PUT.
    async fn send(
        &self,
        call: &Call,
        url: &Url,
        update: Option<(&str, &[u8])>,
        may_be_new: bool,
    ) -> Result<Reply, Problem> {
        let denied = |cause: &str| {
            Reason::AccessDenied.because(format!("{} cannot be signed: {cause}", call.name))
        };
        let (key_id, key) = self.identity.current().map_err(|cause| denied(&cause))?;
        let method = if update.is_some() {
            Method::PUT
        } else {
            Method::GET
        };
        let date = httpdate::fmt_http_date(std::time::SystemTime::now());
        let signed = sign::headers(
            &key_id,
            &key,
            &method,
            url,
            &date,
            update.map(|(_, body)| body),
        );

        let mut request = self
            .client
            .request(method, url.clone())
            .header("accept-encoding", "identity");
        for (name, value) in signed.ok_or_else(|| denied("the key failed"))? {
            request = request.header(name, value);
        }
        if let Some((etag, body)) = update {
            request = request.header("if-match", etag).body(body.to_vec());
        }
        let reply = self
            .exchange(
                call,
                request
                    .build()
                    .map_err(|_| denied("the token or the ETag is not one line of text"))?,
            )
            .await?;
        let rotated = || {
            self.identity
                .current()
                .is_ok_and(|(id_now, key_now)| id_now != key_id || !Arc::ptr_eq(&key_now, &key))
        };
        match reply.status {
            status if status.is_success() => Ok(reply),
            StatusCode::UNAUTHORIZED if rotated() => Err(classify(call, &reply).transient()),
            StatusCode::NOT_FOUND if may_be_new => Err(Problem {
                reason: Reason::NotReady,
                ..classify(call, &reply)
            }),
            _ => Err(classify(call, &reply)),
        }
    }

    async fn exchange(&self, call: &Call, request: reqwest::Request) -> Result<Reply, Problem> {
        #[cfg(all(test, feature = "cli"))]
        if let Some(wire) = &self.wire {
            return wire.carry_oci(request).await;
        }
        Reply::to(call.name, &self.client, request).await
    }
}
