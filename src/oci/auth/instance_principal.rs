//! An instance principal: a compute instance's certificate, exchanged for a token that lasts some minutes.
//!
//! The instance's metadata service hands out the certificate and its key, and replaces them several times a day.
//! OCI's authentication service takes a request that is signed with that key, and returns a token for a key of our own.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use pkcs8::Document;
use reqwest::{Method, StatusCode, Url};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use x509_cert::Certificate;

use super::key;
use super::{AuthError, claim};
use crate::core::join;
use crate::oci::client::region;
use crate::oci::client::sign::Signer;
use crate::support::http::{self, Reply};
use crate::support::root_cause;

const METADATA: &str = "http://169.254.169.254/opc/v2";
/// The service is on the instance's own link, so a machine that is no instance need not wait long.
const METADATA_TIMEOUT: Duration = Duration::from_secs(5);
/// A token is renewed this many seconds before it expires, which allows for a slow call and a clock that is off.
const RENEWAL_MARGIN: i64 = 120;

pub struct InstancePrincipal {
    pub region: String,
    pub tenancy: String,
    metadata: Metadata,
    /// The authentication service, and the client that calls it.
    url: Url,
    client: reqwest::Client,
    key: Arc<KeyPair>,
    /// Locked for the whole of an exchange, so that calls made at once share one.
    token: Mutex<Option<String>>,
}

impl InstancePrincipal {
    /// With an `endpoint`, the exchange goes there.
    pub async fn discover(endpoint: Option<&Url>) -> Result<Self, AuthError> {
        let metadata = Metadata::new()?;
        let region = region::checked(&metadata.get("instance/region").await?)?;
        let tenancy = tenancy_of(&metadata.certificate("identity/cert.pem").await?)
            .ok_or(AuthError::BadCertificate("names no tenancy"))?;
        let origin = match endpoint {
            Some(endpoint) => endpoint.as_str().trim_end_matches('/').to_owned(),
            None => format!("https://auth.{region}.{}", region::domain(&tenancy)?),
        };
        Ok(Self {
            url: Url::parse(&format!("{origin}/v1/x509"))
                .map_err(|_| AuthError::BadRegion(region.clone()))?,
            client: http::client(endpoint)?,
            key: KeyPair::generate(KeySize::Rsa2048)
                .map_err(|_| AuthError::BadKey("none could be generated"))?
                .into(),
            token: Mutex::default(),
            region,
            tenancy,
            metadata,
        })
    }

    pub async fn signer(&self) -> Result<Signer, AuthError> {
        let is_fresh = |token: &&String| {
            let expiry = claim(token, "exp").and_then(|item| item.as_i64());
            expiry.is_some_and(|expiry| Timestamp::now().as_second() + RENEWAL_MARGIN < expiry)
        };
        let mut kept = self.token.lock().await;
        let token = match kept.as_ref().filter(is_fresh) {
            Some(token) => token,
            None => kept.insert(self.exchange().await?),
        };
        Ok(Signer::new(format!("ST${token}"), self.key.clone()))
    }

    async fn exchange(&self) -> Result<String, AuthError> {
        let certificate = self.metadata.certificate("identity/cert.pem").await?;
        let intermediate = self
            .metadata
            .certificate("identity/intermediate.pem")
            .await?;
        let its_key = key::parse(&self.metadata.get("identity/key.pem").await?, None)
            .map_err(AuthError::BadKey)?;
        let public_key = self.key.public_key().as_der();
        let public_key = public_key.map_err(|_| AuthError::BadKey("it has no public half"))?;
        let body = json!({
            "certificate": BASE64_STANDARD.encode(&certificate),
            "fingerprintAlgorithm": "SHA256",
            "intermediateCertificates": [BASE64_STANDARD.encode(&intermediate)],
            "publicKey": BASE64_STANDARD.encode(public_key.as_ref()),
        })
        .to_string();

        let fingerprint = digest(&SHA256, certificate.as_bytes());
        let fingerprint = join(
            fingerprint
                .as_ref()
                .iter()
                .map(|byte| format!("{byte:02x}")),
            ":",
        );
        let signer = Signer {
            signs_host: false,
            ..Signer::new(
                format!("{}/fed-x509-sha256/{fingerprint}", self.tenancy),
                its_key.into(),
            )
        };
        let request = signer.request(Method::POST, &self.url, Some(body.as_bytes()))?;
        let reply = Reply::to("the request for a token", &self.client, request)
            .await
            .map_err(|error| AuthError::NoTokenNow(error.message))?;
        token_in(&reply)
    }
}

/// Of a refusal only the status and the code are quoted: its message could repeat what was sent.
fn token_in(reply: &Reply) -> Result<String, AuthError> {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let status = reply.status;
    if let Some(token) = body["token"].as_str().filter(|_| status.is_success()) {
        return Ok(token.to_owned());
    }
    let said = format!(
        "the authentication service gave {} {} and no token (opc-request-id {})",
        status.as_u16(),
        body["code"].as_str().unwrap_or("with no code"),
        reply.header("opc-request-id").unwrap_or("none")
    );
    if status.is_client_error() && status != StatusCode::TOO_MANY_REQUESTS {
        Err(AuthError::CertificateRefused(said))
    } else {
        Err(AuthError::NoTokenNow(said))
    }
}

fn tenancy_of(certificate: &Document) -> Option<String> {
    let certificate: Certificate = certificate.decode_msg().ok()?;
    let mut subject = certificate.tbs_certificate().subject().iter();
    subject.find_map(|attribute| {
        let text = str::from_utf8(attribute.value.value()).ok()?;
        let (name, value) = text.split_once(':')?;
        matches!(name, "opc-tenant" | "opc-identity").then(|| value.to_owned())
    })
}

struct Metadata {
    base: String,
    client: reqwest::Client,
}

impl Metadata {
    fn new() -> Result<Self, AuthError> {
        let given = http::endpoint("OCI_METADATA_BASE_URL")?;
        let base = given.as_ref().map_or(METADATA, Url::as_str);
        Ok(Self {
            base: base.trim_end_matches('/').to_owned(),
            client: http::direct_client()?,
        })
    }

    async fn get(&self, path: &str) -> Result<String, AuthError> {
        let url = format!("{}/{path}", self.base);
        let request = self
            .client
            .get(&url)
            .bearer_auth("Oracle")
            .timeout(METADATA_TIMEOUT);
        let reading = async { request.send().await?.error_for_status()?.text().await };
        reading.await.map_err(|error| AuthError::NoMetadata {
            cause: root_cause(&error.without_url()),
            url,
        })
    }

    async fn certificate(&self, path: &str) -> Result<Document, AuthError> {
        let pem = self.get(path).await?;
        let parsed = Document::from_pem(pem.trim());
        parsed
            .map(|(_, der)| der)
            .map_err(|_| AuthError::BadCertificate("is not one certificate in PEM"))
    }
}
