//! Who may use the server.

use super::Shared;
use super::refusal::Refusal;
use anyhow::{Result, bail};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;
use std::net::SocketAddr;
use subtle::ConstantTimeEq;
use url::{Host, Url};

pub const TOKEN_VARIABLE: &str = "TOMC_SERVE_TOKEN";

pub struct Guard {
    token: Option<String>,
    on_loopback: bool,
}

impl Guard {
    pub fn new(address: SocketAddr, token: Option<String>) -> Result<Self> {
        let token = token
            .map(|token| token.trim().to_owned())
            .filter(|token| !token.is_empty());
        let on_loopback = address.ip().to_canonical().is_loopback();
        if token.is_none() && !on_loopback {
            bail!(
                "other machines can reach {address}, so clients need a token; put one in {TOKEN_VARIABLE}"
            );
        }
        Ok(Self { token, on_loopback })
    }

    /// A web page can make the user's browser call a loopback address, but not without giving itself away.
    fn refuse_foreign(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        for (name, scheme) in [(header::HOST, "http://"), (header::ORIGIN, "")] {
            let mut values = headers
                .get_all(&name)
                .iter()
                .map(|value| value.to_str().unwrap_or_default());
            if self.on_loopback && !values.all(|value| is_local(&format!("{scheme}{value}"))) {
                let message = format!("the {name} header names another machine than this one");
                return Err(Refusal::new(
                    StatusCode::FORBIDDEN,
                    "foreign_request",
                    message,
                ));
            }
        }
        Ok(())
    }

    fn require_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let Some(token) = &self.token else {
            return Ok(());
        };
        let sent = headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let sent = sent
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .map_or("", |(_, sent)| sent.trim());
        if sent.as_bytes().ct_eq(token.as_bytes()).into() {
            return Ok(());
        }
        let message = "send the server's token, as in `Authorization: Bearer TOKEN`";
        Err(Refusal::new(
            StatusCode::UNAUTHORIZED,
            "invalid_api_key",
            message,
        ))
    }
}

fn is_local(url: &str) -> bool {
    match Url::parse(url).as_ref().ok().and_then(Url::host) {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

pub(super) async fn admit(
    State(server): Shared,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    server.settings.guard.refuse_foreign(request.headers())?;
    // Health checks seldom carry a token.
    if request.uri().path() != "/health" {
        server.settings.guard.require_token(request.headers())?;
    }
    Ok(next.run(request).await)
}
