//! The certificates to trust and the proxy to use, as the platform and the environment give them.

use anyhow::{Context, Result};
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// In DER: Mozilla's roots, and the platform's or those that `SSL_CERT_FILE` and `SSL_CERT_DIR` name.
pub fn roots() -> Vec<Vec<u8>> {
    let platform = rustls_native_certs::load_native_certs().certs;
    let all = webpki_root_certs::TLS_SERVER_ROOT_CERTS
        .iter()
        .chain(&platform);
    all.map(|certificate| certificate.to_vec()).collect()
}

/// Each scheme has its own variable.
pub fn proxy_for(address: &Uri) -> Option<String> {
    let is_exempt = matches!(address.host(), Some("localhost" | "127.0.0.1" | "[::1]"))
        || ureq::Proxy::try_from_env().is_some_and(|proxy| proxy.is_no_proxy(address));
    let names = [address.scheme_str()?, "all"].map(|scheme| format!("{scheme}_proxy"));
    let mut values = names
        .iter()
        .flat_map(|name| [name.clone(), name.to_uppercase()])
        .flat_map(std::env::var);
    values.find(|value| !value.is_empty() && !is_exempt)
}

pub fn agent_for(address: &Uri) -> Result<ConfigBuilder<AgentScope>> {
    let proxy = proxy_for(address)
        .as_deref()
        .map(ureq::Proxy::new)
        .transpose();
    let roots: Vec<_> = roots()
        .iter()
        .map(|root| Certificate::from_der(root).to_owned())
        .collect();
    let tls = TlsConfig::builder().root_certs(RootCerts::new_with_certs(&roots));
    Ok(ureq::Agent::config_builder()
        .proxy(proxy.context("the environment names a proxy that is no URL")?)
        .tls_config(tls.build()))
}
