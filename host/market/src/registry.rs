//! Packages in an OCI registry, laid out as the CNCF's Wasm artifact.

use std::collections::BTreeMap;

use docker_credential::DockerCredential;
use oci_client::client::{ClientConfig, ClientProtocol, Config, ImageLayer};
use oci_client::manifest::{OCI_IMAGE_MEDIA_TYPE, OciImageManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde_json::json;
use thenar_core::{Error, Result};
use thenar_package::Package;

use crate::Listing;
use crate::source::{IDLE_TIMEOUT, failed, read_stream};

async fn connect(reference: &str) -> Result<(Client, Reference, RegistryAuth)> {
    let parsed: Reference = reference
        .parse()
        .map_err(|cause| Error::invalid(format!("{reference} is not an OCI reference: {cause}")))?;
    let is_loopback = url::Url::parse(&format!("http://{}", parsed.registry())).is_ok_and(|url| {
        match url.host() {
            Some(url::Host::Ipv4(address)) => address.is_loopback(),
            Some(url::Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(url::Host::Domain("localhost")),
        }
    });
    let plain_http_hosts =
        if is_loopback { vec![parsed.registry().to_owned()] } else { Vec::new() };
    let client = Client::new(ClientConfig {
        protocol: ClientProtocol::HttpsExcept(plain_http_hosts),
        connect_timeout: Some(IDLE_TIMEOUT),
        read_timeout: Some(IDLE_TIMEOUT * 4),
        use_monolithic_push: true,
        ..ClientConfig::default()
    });
    let host = if parsed.registry() == "docker.io" {
        "https://index.docker.io/v1/"
    } else {
        parsed.registry()
    };
    let auth = match docker_credential::get_credential(host) {
        Ok(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        Ok(DockerCredential::IdentityToken(token)) => RegistryAuth::Basic("<token>".into(), token),
        Err(_) => RegistryAuth::Anonymous,
    };
    client.store_auth_if_needed(parsed.resolve_registry(), &auth).await;
    Ok((client, parsed, auth))
}

fn refused(what: &str, reference: &Reference, cause: &dyn std::error::Error) -> Error {
    failed(what, cause)
        .hint(format!("If the registry wants a login: docker login {}", reference.registry()))
}

pub(crate) async fn push(reference: &str, listing: &Listing, bytes: &[u8]) -> Result<()> {
    let (client, target, auth) = connect(reference).await?;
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
    let pushed = client.push(&target, &layers, config, &auth, Some(manifest)).await;
    pushed.map_err(|cause| refused(&format!("uploading {reference}"), &target, &cause))?;
    Ok(())
}

/// Asks by digest, so a moved tag changes nothing.
pub(crate) async fn pull(reference: &str, listing: &Listing) -> Result<Vec<u8>> {
    let (client, target, _) = connect(reference).await?;
    let what = format!("downloading {reference}");
    let stream =
        client.pull_blob_stream(&target, format!("sha256:{}", listing.digest).as_str()).await;
    read_stream(&what, stream.map_err(|cause| refused(&what, &target, &cause))?, listing.size).await
}
