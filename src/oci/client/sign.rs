//! Signs a request as OCI requires: RSA with SHA-256 over some of its headers.

use std::sync::Arc;
use std::time::SystemTime;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeyPair;
use aws_lc_rs::signature::RSA_PKCS1_SHA256;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, Request, Url};

use crate::core::join;
use crate::oci::auth::AuthError;

const TARGET: &str = "(request-target)";

/// What is signed, in the order in which Oracle's SDKs sign it.
fn signed_fields(
    method: &Method,
    url: &Url,
    date: &str,
    delegation: Option<&str>,
    body: Option<&[u8]>,
) -> Vec<(&'static str, String)> {
    let query = url
        .query()
        .map(|query| format!("?{query}"))
        .unwrap_or_default();
    let mut fields = vec![
        ("date", date.to_owned()),
        (
            TARGET,
            format!(
                "{} {}{query}",
                method.as_str().to_ascii_lowercase(),
                url.path()
            ),
        ),
        ("host", url.authority().to_owned()),
    ];
    fields.extend(delegation.map(|token| ("opc-obo-token", token.to_owned())));
    if let Some(body) = body {
        fields.push(("content-length", body.len().to_string()));
        fields.push(("content-type", "application/json".to_owned()));
        fields.push((
            "x-content-sha256",
            BASE64_STANDARD.encode(digest(&SHA256, body)),
        ));
    }
    fields
}

fn signing_string(fields: &[(&str, String)]) -> String {
    join(
        fields
            .iter()
            .map(|(name, value)| format!("{name}: {value}")),
        "\n",
    )
}

pub struct Signer {
    pub key_id: String,
    pub key: Arc<KeyPair>,
    /// The token of the user for whom the key's owner acts.
    pub delegation: Option<String>,
    /// Oracle's SDKs leave the host out when they ask for an instance's token.
    pub signs_host: bool,
}

impl Signer {
    pub fn new(key_id: String, key: Arc<KeyPair>) -> Self {
        Self {
            key_id,
            key,
            delegation: None,
            signs_host: true,
        }
    }

    pub fn differs_from(&self, other: &Self) -> bool {
        self.key_id != other.key_id
            || !Arc::ptr_eq(&self.key, &other.key)
            || self.delegation != other.delegation
    }

    pub fn request(
        &self,
        method: Method,
        url: &Url,
        body: Option<&[u8]>,
    ) -> Result<Request, AuthError> {
        let date = httpdate::fmt_http_date(SystemTime::now());
        let mut fields = signed_fields(&method, url, &date, self.delegation.as_deref(), body);
        fields.retain(|(name, _)| self.signs_host || *name != "host");
        let authorization = self.authorization(&fields)?;
        fields.retain(|(name, _)| *name != TARGET);
        fields.push(("authorization", authorization));

        let mut request = Request::new(method, url.clone());
        for (name, value) in fields {
            let value = value.try_into().map_err(|_| AuthError::BadHeader)?;
            request.headers_mut().insert(name, value);
        }
        *request.body_mut() = body.map(|body| body.to_vec().into());
        Ok(request)
    }

    fn authorization(&self, fields: &[(&str, String)]) -> Result<String, AuthError> {
        let mut signature = vec![0; self.key.public_modulus_len()];
        let text = signing_string(fields);
        self.key
            .sign(
                &RSA_PKCS1_SHA256,
                &SystemRandom::new(),
                text.as_bytes(),
                &mut signature,
            )
            .map_err(|_| AuthError::BadKey("it failed to sign"))?;
        Ok(format!(
            r#"Signature version="1",headers="{}",keyId="{}",algorithm="rsa-sha256",signature="{}""#,
            join(fields.iter().map(|(name, _)| name), " "),
            self.key_id,
            BASE64_STANDARD.encode(signature)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signing_string_has_the_query_as_sent_and_the_port() {
        let url = Url::parse("http://127.0.0.1:8080/v1/things?ad=Ab%3AAD%201").unwrap();
        assert_eq!(
            signing_string(&signed_fields(&Method::PUT, &url, "today", None, Some(b""))),
            "date: today\n(request-target): put /v1/things?ad=Ab%3AAD%201\nhost: 127.0.0.1:8080\ncontent-length: 0\n\
             content-type: application/json\nx-content-sha256: 47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
        );
    }
}
