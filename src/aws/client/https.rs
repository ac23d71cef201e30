//! The Lambda function's HTTPS client. It trusts the system's CA certificates, or those in `SSL_CERT_FILE` or
//! `SSL_CERT_DIR`.

use std::sync::OnceLock;

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::Provider;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_runtime_api::client::http::{SharedHttpClient, SharedHttpConnector, http_client_fn};

/// The SDK's default client, but one for all services, so that a cold start parses the certificates only once.
pub fn client() -> SharedHttpClient {
    let shared = OnceLock::new();
    http_client_fn(move |settings, _| {
        let connect = || {
            let connector = Connector::builder()
                .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
                .proxy_config(ProxyConfig::from_env())
                .connector_settings(settings.clone());
            SharedHttpConnector::new(connector.build())
        };
        shared.get_or_init(connect).clone()
    })
}
