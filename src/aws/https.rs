//! The Lambda function's HTTPS client, which reads the system's CA certificates only if it needs them.
//!
//! Parsing some 140 certificates would be a third of a cold start, and AWS's endpoints chain to five. So connections
//! trust those five at first. Once a server shows a certificate that they do not vouch for, as a proxy or another
//! partition may, that request and all later ones use the system's. No request is sent before its handshake has
//! succeeded, so none is sent twice.

use std::error::Error;
use std::io;
use std::sync::{Arc, OnceLock};

use aws_smithy_http_client::Connector;
use aws_smithy_http_client::proxy::ProxyConfig;
use aws_smithy_http_client::tls::rustls_provider::CryptoMode;
use aws_smithy_http_client::tls::{Provider, TlsContext, TrustStore};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, HttpConnectorSettings, SharedHttpClient,
    SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;

use crate::support::input::variable;

const AMAZON_ROOTS: &[u8] = include_bytes!("amazon_roots.pem");

/// One pool of connections for all services.
pub fn client() -> SharedHttpClient {
    let shared = OnceLock::new();
    http_client_fn(move |settings, _| {
        let make = || SharedHttpConnector::new(Https(Arc::new(Connectors::new(settings))));
        shared.get_or_init(make).clone()
    })
}

#[derive(Debug)]
struct Connectors {
    settings: HttpConnectorSettings,
    /// None if the user has named the certificates to trust, which then are the only ones.
    trusting_amazon: Option<Connector>,
    trusting_system: OnceLock<Connector>,
}

impl Connectors {
    fn new(settings: &HttpConnectorSettings) -> Self {
        let has_own_bundle = variable("SSL_CERT_FILE")
            .or(variable("SSL_CERT_DIR"))
            .is_some();
        let roots = TrustStore::empty().with_pem_certificate(AMAZON_ROOTS);
        Self {
            settings: settings.clone(),
            trusting_amazon: (!has_own_bundle).then(|| connector(settings, roots)),
            trusting_system: OnceLock::new(),
        }
    }

    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, ConnectorError> {
        if self.trusting_system.get().is_none()
            && let Some(trusting_amazon) = &self.trusting_amazon
            && let Some(copy) = request.try_clone()
        {
            match trusting_amazon.call(copy).await {
                Err(error) if is_untrusted(&error) => {}
                answer => return answer,
            }
        }
        let make = || connector(&self.settings, TrustStore::default());
        self.trusting_system.get_or_init(make).call(request).await
    }
}

#[derive(Debug)]
struct Https(Arc<Connectors>);

impl HttpConnector for Https {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let connectors = self.0.clone();
        HttpConnectorFuture::new(async move { connectors.send(request).await })
    }
}

/// The SDK's own default, but for whom it trusts.
fn connector(settings: &HttpConnectorSettings, roots: TrustStore) -> Connector {
    let tls = TlsContext::builder().with_trust_store(roots).build();
    Connector::builder()
        .tls_provider(Provider::Rustls(CryptoMode::AwsLc))
        .tls_context(tls.expect("a trust store is all that a context needs"))
        .proxy_config(ProxyConfig::from_env())
        .connector_settings(settings.clone())
        .build()
}

fn is_untrusted(error: &(dyn Error + 'static)) -> bool {
    if let Some(rustls::Error::InvalidCertificate(_)) = error.downcast_ref() {
        return true;
    }
    // The source of an `io::Error` passes over the error that it wraps.
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().is_some_and(|inner| is_untrusted(inner)),
        None => error.source().is_some_and(is_untrusted),
    }
}
