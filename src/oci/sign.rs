//! Signs a request as OCI requires: RSA with SHA-256 over some of its headers.

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::KeyPair;
use aws_lc_rs::signature::RSA_PKCS1_SHA256;
use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::{Method, Url};

use crate::core::join;

const TARGET: &str = "(request-target)";

/// What is signed, in the order in which Oracle's SDKs sign it.
fn signed_fields(
    method: &Method,
    url: &Url,
    date: &str,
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

/// The headers that sign a request, `authorization` among them.
pub fn headers(
    key_id: &str,
    key: &KeyPair,
    method: &Method,
    url: &Url,
    date: &str,
    body: Option<&[u8]>,
) -> Option<Vec<(&'static str, String)>> {
    let mut fields = signed_fields(method, url, date, body);
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(
        &RSA_PKCS1_SHA256,
        &SystemRandom::new(),
        signing_string(&fields).as_bytes(),
        &mut signature,
    )
    .ok()?;
    let authorization = format!(
        r#"Signature version="1",headers="{}",keyId="{key_id}",algorithm="rsa-sha256",signature="{}""#,
        join(fields.iter().map(|(name, _)| name), " "),
        BASE64_STANDARD.encode(signature)
    );
    fields.retain(|(name, _)| *name != TARGET);
    fields.push(("authorization", authorization));
    Some(fields)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signing_string_has_the_query_as_sent_and_the_port() {
        let url = Url::parse("http://127.0.0.1:8080/v1/things?ad=Ab%3AAD%201").unwrap();
        assert_eq!(
            signing_string(&signed_fields(&Method::PUT, &url, "today", Some(b""))),
            "date: today\n(request-target): put /v1/things?ad=Ab%3AAD%201\nhost: 127.0.0.1:8080\ncontent-length: 0\n\
             content-type: application/json\nx-content-sha256: 47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU="
        );
    }
}
