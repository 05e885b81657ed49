//! Docker's logins, for a registry.

use std::fs::File;
use std::path::PathBuf;

use docker_credential::{CredentialRetrievalError, DockerCredential};
use oci_client::Reference;
use oci_client::secrets::RegistryAuth;
use serde::Deserialize;
use thenar_core::{Error, Result, code};

use crate::source::failed;

/// What `docker login` or its credential helper has for the registry.
fn credential(registry: &str) -> Result<Option<DockerCredential>> {
    let named = std::env::var_os("DOCKER_CONFIG").filter(|folder| !folder.is_empty());
    let folder = named
        .map_or_else(|| std::env::home_dir().unwrap_or_default().join(".docker"), PathBuf::from);
    let Ok(config) = File::open(folder.join("config.json")) else { return Ok(None) };
    let server = if registry == "docker.io" { "https://index.docker.io/v1/" } else { registry };
    match docker_credential::get_credential_from_reader(config, server) {
        Ok(credential) => Ok(Some(credential)),
        Err(CredentialRetrievalError::NoCredentialConfigured) => Ok(None),
        Err(CredentialRetrievalError::HelperFailure { stdout, .. })
            if stdout.contains("not found") =>
        {
            Ok(None)
        }
        Err(cause) => Err(failed(&format!("reading Docker's login for {registry}"), &cause)),
    }
}

/// Trades an identity token for an access token, by OAuth 2's refresh grant. `base` is the
/// registry's scheme and host.
async fn access_token(
    http: &reqwest::Client,
    base: &str,
    scope: &str,
    identity: &str,
) -> Result<String> {
    #[derive(Deserialize)]
    struct Granted {
        access_token: String,
    }
    let what = format!("logging in to {base}");
    let greeting =
        http.get(format!("{base}/v2/")).send().await.map_err(|cause| failed(&what, &cause))?;
    let header = greeting.headers().get("www-authenticate").and_then(|value| value.to_str().ok());
    let challenges = http_auth::parse_challenges(header.unwrap_or_default()).unwrap_or_default();
    let parameter = |name: &str| {
        let bearer = challenges.iter().find(|one| one.scheme.eq_ignore_ascii_case("bearer"))?;
        let (_, value) = bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name))?;
        Some(value.to_unescaped())
    };
    let is_as_safe = |realm: &String| realm.starts_with("https://") || base.starts_with("http://");
    let realm = parameter("realm").filter(is_as_safe).ok_or_else(|| {
        Error::new(
            code::DOWNLOAD_FAILED,
            format!("{base} names no server that takes an identity token over TLS"),
        )
    })?;
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("grant_type", "refresh_token")
        .append_pair("client_id", "thenar")
        .append_pair("service", &parameter("service").unwrap_or_default())
        .append_pair("scope", scope)
        .append_pair("refresh_token", identity)
        .finish();
    let request =
        http.post(realm).header("content-type", "application/x-www-form-urlencoded").body(form);
    let granted = async { request.send().await?.error_for_status()?.json::<Granted>().await };
    Ok(granted.await.map_err(|cause| failed(&what, &cause))?.access_token)
}

/// `actions` is `pull` or `pull,push`.
pub(crate) async fn login(
    http: &reqwest::Client,
    base: &str,
    target: &Reference,
    actions: &str,
) -> Result<RegistryAuth> {
    Ok(match credential(target.registry())? {
        None => RegistryAuth::Anonymous,
        Some(DockerCredential::UsernamePassword(user, password)) => {
            RegistryAuth::Basic(user, password)
        }
        Some(DockerCredential::IdentityToken(identity)) => {
            let scope = format!("repository:{}:{actions}", target.repository());
            RegistryAuth::Bearer(access_token(http, base, &scope, &identity).await?)
        }
    })
}
