//! The connection to NATS, and trying again while it elects a leader.

use std::fmt::Display;
use std::time::Duration;

use async_nats::jetstream::{self, ContextBuilder};
use async_nats::{Client, ConnectErrorKind, ConnectOptions, ServerAddr};
use percent_encoding::percent_decode_str;
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use thenar_core::{Error, Result, code};
use thenar_device::DeviceInfo;
use thenar_engine::Load;
use tokio::time::{Instant, sleep};

use crate::member::Member;
use crate::names;

/// How long one request to JetStream may take.
pub const ANSWER_WITHIN: Duration = Duration::from_secs(2);
/// An election takes up to 9 s, and may need a second round.
const KEEP_TRYING_FOR: Duration = Duration::from_secs(20);
pub const TRY_AGAIN_AFTER: Duration = Duration::from_millis(200);
/// A message's headers count towards the broker's limit too.
const ROOM_FOR_HEADERS: usize = 512;

#[derive(Clone)]
pub struct Broker {
    pub client: Client,
    pub jetstream: jetstream::Context,
    place: String,
}

fn trusting(certificate: &str) -> Result<rustls::ClientConfig> {
    let wrong = |cause: &dyn Display| {
        Error::new(code::INVALID_CONFIG, format!("the lab's certificate cannot be read: {cause}"))
    };
    let certificate =
        CertificateDer::from_pem_slice(certificate.as_bytes()).map_err(|cause| wrong(&cause))?;
    let mut roots = rustls::RootCertStore::empty();
    roots.add(certificate).map_err(|cause| wrong(&cause))?;
    let builder = rustls::ClientConfig::builder_with_provider(default_provider().into());
    let builder = builder.with_safe_default_protocol_versions().map_err(|cause| wrong(&cause))?;
    Ok(builder.with_root_certificates(roots).with_no_client_auth())
}

fn options(member: &Member) -> Result<ConnectOptions> {
    let mut options = ConnectOptions::new()
        .name(format!("thenar {}", member.name))
        .custom_inbox_prefix(names::inbox(&member.name))
        .connection_timeout(Duration::from_secs(3))
        // A server whose link is cut must be given up well within a node's lease.
        .ping_interval(Duration::from_secs(2));
    if let Some(certificate) = &member.certificate {
        // The file names every server by a name that its certificate has.
        options = options
            .require_tls(true)
            .tls_client_config(trusting(certificate)?)
            .ignore_discovered_servers();
    }
    if let Some(password) = &member.password {
        return Ok(options.user_and_password(member.name.clone(), password.clone()));
    }
    let Some(url) = member.urls()?.into_iter().find(|url| !url.username().is_empty()) else {
        return Ok(options);
    };
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Ok(match url.password() {
        Some(password) => options.user_and_password(decoded(url.username()), decoded(password)),
        None => options.token(decoded(url.username())),
    })
}

fn unreachable(place: &str, cause: impl Display) -> Error {
    Error::new(
        code::LAB_UNAVAILABLE,
        format!("the lab's broker at {place} does not answer: {cause}"),
    )
    .hint("Check that this machine can reach nats-server there, and that most of a cluster is up.")
}

impl Broker {
    pub async fn connect(member: &Member) -> Result<Self> {
        let place = member.place();
        let servers: std::io::Result<Vec<ServerAddr>> =
            member.urls()?.into_iter().map(ServerAddr::from_url).collect();
        let servers = servers.map_err(|cause| unreachable(&place, cause))?;
        let client =
            options(member)?.connect(servers).await.map_err(|cause| match cause.kind() {
                ConnectErrorKind::Authentication | ConnectErrorKind::AuthorizationViolation => {
                    let message = format!("the lab's broker at {place} refuses these credentials");
                    Error::new(code::UNAUTHENTICATED, message).hint(
                        "Use the file that thenar lab init wrote, and have the broker reload.",
                    )
                }
                _ if cause.to_string().contains("certificate") => unreachable(&place, cause)
                    .hint("Use a member's file from thenar lab init, which has the certificate."),
                _ => unreachable(&place, cause),
            })?;
        if !client.server_info().jetstream {
            let message = format!("the broker at {place} runs without JetStream");
            return Err(Error::new(code::LAB_UNAVAILABLE, message)
                .hint("Start it with: nats-server --jetstream"));
        }
        let jetstream = ContextBuilder::new().timeout(ANSWER_WITHIN).build(client.clone());
        Ok(Self { client, jetstream, place })
    }

    pub fn unreachable(&self, cause: impl Display) -> Error {
        unreachable(&self.place, cause)
    }

    /// How many copies of each stream a lab keeps.
    pub fn replicas(&self) -> usize {
        if self.client.server_info().cluster.is_some() { 3 } else { 1 }
    }

    pub fn max_message(&self) -> usize {
        self.client.server_info().max_payload.saturating_sub(ROOM_FOR_HEADERS)
    }

    pub fn check_size(&self, what: &str, message: &[u8]) -> Result<()> {
        let limit = self.max_message();
        if message.len() <= limit {
            return Ok(());
        }
        let size = message.len();
        let message = format!("{what} has {size} bytes, and the lab's broker takes {limit}");
        Err(Error::new(code::TOO_LARGE, message)
            .hint("Send less, or raise max_payload in the broker's configuration."))
    }

    /// Only for what does no harm if it happens twice.
    pub async fn retry<T, E: Display, F: Future<Output = Result<T, E>>>(
        &self,
        attempt: impl Fn() -> F,
    ) -> Result<T> {
        let until = Instant::now() + KEEP_TRYING_FOR;
        loop {
            let error = match attempt().await {
                Ok(done) => return Ok(done),
                Err(cause) => self.unreachable(cause),
            };
            if Instant::now() >= until {
                return Err(error);
            }
            tracing::debug!(%error, "trying the broker again");
            sleep(TRY_AGAIN_AFTER).await;
        }
    }

    /// The queue is the whole lab's.
    pub async fn load(&self, phones: &[DeviceInfo]) -> Load {
        let queue = self.jetstream.get_stream(names::WORK).await;
        Load {
            queued_tasks: queue.ok().map(|queue| queue.cached_info().state.messages),
            phones: phones.iter().filter(|phone| phone.problem.is_none()).count(),
            busy_phones: phones.iter().filter(|phone| phone.busy == Some(true)).count(),
        }
    }

    /// Wakes whoever follows the task. If this is lost, they notice within a second.
    pub async fn announce(&self, member: &str, task: &str) {
        let _ = self.client.publish(names::news(member, task), "".into()).await;
    }
}
