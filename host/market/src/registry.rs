//! Packages in an OCI registry, laid out as the CNCF's Wasm artifact.

use std::collections::BTreeMap;

use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;
use thenar_core::{Error, Result};
use thenar_package::Package;

use crate::source::{IDLE_TIMEOUT, failed, read_stream};
use crate::{Listing, registry_login};

const DOCKER_HUB: [&str; 4] =
    ["docker.io", "index.docker.io", "registry-1.docker.io", "hub.docker.com"];

/// Where a version goes. `registry` is as the market's admin wrote it.
pub(crate) fn reference(registry: &str, package: &str, version: &str) -> String {
    let registry = registry.trim().to_lowercase();
    let place = registry.split_once("://").map_or(&*registry, |(_, place)| place);
    let mut parts: Vec<&str> =
        place.split('/').chain(package.split('/')).filter(|part| !part.is_empty()).collect();
    let tag = version.replace('+', "_");
    let host = parts[0];
    let has_host = host.contains(['.', ':']) || host == "localhost";
    if has_host && !DOCKER_HUB.contains(&host) {
        return format!("{}:{tag}", parts.join("/"));
    }
    // The address of an account's page has one more part before its name.
    parts.drain(..if host == "hub.docker.com" { 2 } else { usize::from(has_host) });
    // Docker Hub has only an account, and one name below it.
    format!("docker.io/{}/{}:{tag}", parts[0], parts[1..].join("."))
}

fn is_loopback(host: &str) -> bool {
    url::Url::parse(&format!("http://{host}")).is_ok_and(|url| match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(url::Host::Domain("localhost")),
    })
}

struct Repository {
    target: Reference,
    http: reqwest::Client,
    has_tls: bool,
}

impl Repository {
    async fn reach(reference: &str) -> Result<Self> {
        let target: Reference = reference.parse().map_err(|cause| {
            Error::invalid(format!("{reference} is not an OCI reference: {cause}"))
        })?;
        let http = reqwest::Client::builder()
            .timeout(IDLE_TIMEOUT)
            .redirect(reqwest::redirect::Policy::none());
        let http =
            http.build().map_err(|cause| failed(&format!("reaching {reference}"), &cause))?;
        let host = target.resolve_registry();
        let mut has_tls = true;
        if is_loopback(host) {
            // A server with TLS hangs up on a plain request, or calls it a bad one.
            let reply = http.get(format!("http://{host}/v2/")).send().await;
            has_tls = !reply.is_ok_and(|reply| reply.status() != reqwest::StatusCode::BAD_REQUEST);
        }
        Ok(Self { target, http, has_tls })
    }

    async fn login(&self, actions: &str) -> Result<RegistryAuth> {
        let scheme = if self.has_tls { "https" } else { "http" };
        let base = format!("{scheme}://{}", self.target.resolve_registry());
        registry_login::login(&self.http, &base, &self.target, actions)
            .await
            .map_err(|error| self.with_hint(error))
    }

    async fn client(&self, auth: &RegistryAuth) -> Client {
        let host = self.target.resolve_registry();
        let client = Client::new(ClientConfig {
            protocol: ClientProtocol::HttpsExcept(if self.has_tls {
                Vec::new()
            } else {
                vec![host.into()]
            }),
            connect_timeout: Some(IDLE_TIMEOUT),
            read_timeout: Some(IDLE_TIMEOUT * 4),
            use_monolithic_push: true,
            ..ClientConfig::default()
        });
        client.store_auth_if_needed(host, auth).await;
        client
    }

    fn with_hint(&self, error: Error) -> Error {
        let registry = self.target.registry();
        let private = if registry == "ghcr.io" {
            "A new package on ghcr.io is private until its owner makes it public. "
        } else {
            ""
        };
        error.hint(format!(
            "{private}If the registry wants a login, or a new one: docker login {registry}"
        ))
    }

    /// Asks by digest, so a moved tag changes nothing.
    async fn pull(&self, auth: &RegistryAuth, listing: &Listing) -> Result<Vec<u8>> {
        let what = format!("downloading {}", self.target);
        let digest = format!("sha256:{}", listing.digest);
        let stream = self.client(auth).await.pull_blob_stream(&self.target, digest.as_str()).await;
        read_stream(
            &what,
            stream.map_err(|cause| self.with_hint(failed(&what, &cause)))?,
            listing.size,
        )
        .await
    }
}

pub(crate) async fn push(reference: &str, listing: &Listing, bytes: &[u8]) -> Result<()> {
    let repository = Repository::reach(reference).await?;
    let auth = repository.login("pull,push").await?;
    let client = repository.client(&auth).await;
    let config = json!({
        "created": listing.published_at,
        "architecture": "wasm",
        "os": "wasip2",
        "layerDigests": [format!("sha256:{}", listing.digest)],
        "component": {"imports": Package::read(&listing.name, bytes)?.imports, "exports": ["run"]},
    });
    let config = Config::new(
        config.to_string().into_bytes(),
        "application/vnd.wasm.config.v0+json".into(),
        None,
    );
    let title = format!("{}.wasm", listing.name.rsplit('/').next().unwrap_or_default());
    let title = BTreeMap::from([("org.opencontainers.image.title".into(), title)]);
    let layers = [ImageLayer::new(bytes.to_vec(), "application/wasm".into(), Some(title))];
    let notes =
        BTreeMap::from([("org.opencontainers.image.version".into(), listing.version.to_string())]);
    let mut manifest = OciImageManifest::build(&layers, &config, Some(notes));
    manifest.media_type = Some(OCI_IMAGE_MEDIA_TYPE.into());
    let pushed = client.push(&repository.target, &layers, config, &auth, Some(manifest)).await;
    pushed
        .map_err(|cause| repository.with_hint(failed(&format!("uploading {reference}"), &cause)))?;
    Ok(())
}

pub(crate) async fn pull(reference: &str, listing: &Listing) -> Result<Vec<u8>> {
    let repository = Repository::reach(reference).await?;
    let with_login = match repository.login("pull").await {
        Ok(RegistryAuth::Anonymous) => {
            return repository.pull(&RegistryAuth::Anonymous, listing).await;
        }
        Ok(auth) => repository.pull(&auth, listing).await,
        Err(error) => Err(error),
    };
    match with_login {
        Ok(bytes) => Ok(bytes),
        // A registry refuses a stale login even for what is public.
        Err(error) => repository.pull(&RegistryAuth::Anonymous, listing).await.or(Err(error)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_on_docker_hub_has_two_levels() {
        for (registry, place) in [
            ("docker.io/me", "docker.io/me/acme.a"),
            ("me", "docker.io/me/acme.a"),
            ("index.docker.io/me/skills/", "docker.io/me/skills.acme.a"),
            ("https://hub.docker.com/u/me", "docker.io/me/acme.a"),
            ("https://ghcr.io/Me/skills", "ghcr.io/me/skills/acme/a"),
            ("localhost:5000", "localhost:5000/acme/a"),
        ] {
            let made = reference(registry, "acme/a", "1.0.0+b");
            assert_eq!(made, format!("{place}:1.0.0_b"));
            assert_eq!(made.parse::<Reference>().unwrap().whole(), made);
        }
    }
}
