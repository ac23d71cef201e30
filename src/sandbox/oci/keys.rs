//! Verifies the signature of an OCI request, and makes a key for a sandbox to trust.

use std::collections::BTreeMap;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::{
    KeyPair as _, RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY, UnparsedPublicKey,
};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::world::TENANCY;
use crate::sandbox::Request;
use crate::sandbox::world::World;

const USER: &str = "ocid1.user.oc1..sandbox";
const FINGERPRINT: &str = "00:00:00:00:00:00:00:00:00:00:00:00:00:00:00:00";

/// Says what is wrong with a request's signature, if anything. Its date is not checked, since the clock may be virtual.
pub fn verify(request: &Request, keys: &BTreeMap<String, String>) -> Result<(), &'static str> {
    let parameters = request
        .header("authorization")
        .and_then(|header| header.strip_prefix("Signature "))
        .ok_or("it is not signed")?;
    let parameter = |name: &str| {
        parameters.split(',').find_map(|pair| {
            pair.trim()
                .strip_prefix(name)?
                .strip_prefix("=\"")?
                .strip_suffix('"')
        })
    };
    let names: Vec<&str> = parameter("headers")
        .ok_or("it names no headers")?
        .split(' ')
        .collect();
    let mut required = vec!["date", "(request-target)", "host"];
    if request.method == "PUT" || request.method == "POST" {
        required.extend(["content-length", "content-type", "x-content-sha256"]);
        if request.header("x-content-sha256")
            != Some(&BASE64_STANDARD.encode(digest(&SHA256, &request.body)))
        {
            return Err("x-content-sha256 is not the body's hash");
        }
    }
    if !required.iter().all(|name| names.contains(name))
        || parameter("algorithm") != Some("rsa-sha256")
    {
        return Err("it does not sign the required headers with rsa-sha256");
    }
    let line = |name: &&str| match *name {
        "(request-target)" => Some(format!(
            "{name}: {} {}",
            request.method.to_lowercase(),
            request.target
        )),
        _ => Some(format!("{name}: {}", request.header(name)?)),
    };
    let text = names
        .iter()
        .map(line)
        .collect::<Option<Vec<_>>>()
        .ok_or("a signed header is missing")?
        .join("\n");
    let pem = parameter("keyId")
        .and_then(|id| keys.get(id))
        .ok_or("its keyId is not known")?;
    let key = BASE64_STANDARD.decode(
        pem.lines()
            .filter(|line| !line.starts_with('-'))
            .map(str::trim)
            .collect::<String>(),
    );
    let signature = parameter("signature")
        .and_then(|text| BASE64_STANDARD.decode(text).ok())
        .ok_or("its signature is not base64")?;
    let key = UnparsedPublicKey::new(
        &RSA_PKCS1_1024_8192_SHA256_FOR_LEGACY_USE_ONLY,
        key.map_err(|_| "the world's key is not PEM")?,
    );
    key.verify(text.as_bytes(), &signature)
        .map_err(|_| "its signature is wrong")
}

/// An API key that exists only for one sandbox.
pub struct ThrowawayKey {
    pub private_pem: String,
    public_pem: String,
}

impl ThrowawayKey {
    pub fn generate() -> Result<Self, aws_lc_rs::error::Unspecified> {
        let pem = |label: &str, der: &[u8]| {
            let lines: Vec<String> = der
                .chunks(48)
                .map(|chunk| BASE64_STANDARD.encode(chunk))
                .collect();
            format!(
                "-----BEGIN {label} KEY-----\n{}\n-----END {label} KEY-----\n",
                lines.join("\n")
            )
        };
        let key = KeyPair::generate(KeySize::Rsa2048)?;
        Ok(Self {
            private_pem: pem("PRIVATE", key.as_der()?.as_ref()),
            public_pem: pem("PUBLIC", key.public_key().as_der()?.as_ref()),
        })
    }

    pub fn id() -> String {
        format!("{TENANCY}/{USER}/{FINGERPRINT}")
    }

    pub fn trust_in(&self, world: &mut World) {
        world.oci.keys.insert(Self::id(), self.public_pem.clone());
    }

    /// An OCI configuration file for this key, once it is stored in `key_file`.
    pub fn profile(key_file: &std::path::Path, region: &str) -> String {
        format!(
            "[DEFAULT]\nuser={USER}\ntenancy={TENANCY}\nfingerprint={FINGERPRINT}\nregion={region}\nkey_file={}\n",
            key_file.display()
        )
    }
}
