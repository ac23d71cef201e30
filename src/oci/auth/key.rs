//! Reads an RSA private key from PEM. No message here quotes the key.

use aws_lc_rs::rsa::KeyPair;
use pkcs8::{EncryptedPrivateKeyInfoRef, SecretDocument};

pub fn parse(text: &str, pass_phrase: Option<&str>) -> Result<KeyPair, &'static str> {
    if text.contains("Proc-Type: 4,ENCRYPTED") {
        return Err("it is encrypted in OpenSSL's old way: convert it with `openssl pkcs8 -topk8`");
    }
    // Oracle's tools put a label of their own after the PEM block.
    let block = text
        .find("-----BEGIN")
        .zip(text.rfind("KEY-----"))
        .and_then(|(start, end)| text.get(start..end + "KEY-----".len()));
    let (label, der) = block
        .and_then(|pem| SecretDocument::from_pem(pem).ok())
        .ok_or("it is not a key in PEM")?;
    let key = match label {
        "RSA PRIVATE KEY" => KeyPair::from_der(der.as_bytes()),
        "PRIVATE KEY" => KeyPair::from_pkcs8(der.as_bytes()),
        "ENCRYPTED PRIVATE KEY" => {
            let pass_phrase = pass_phrase.ok_or("it is encrypted, and no pass_phrase is set")?;
            let plain = EncryptedPrivateKeyInfoRef::try_from(der.as_bytes())
                .and_then(|info| info.decrypt(pass_phrase));
            KeyPair::from_pkcs8(
                plain
                    .map_err(|_| "the pass_phrase does not decrypt it")?
                    .as_bytes(),
            )
        }
        _ => return Err("it is not a private key"),
    };
    key.map_err(|_| "it is not an RSA key of at least 2048 bits")
}
