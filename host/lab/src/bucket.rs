//! A key-value bucket of JSON. It is read from its leader, since a follower may lag.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::consumer::push::OrderedConfig;
use async_nats::jetstream::context::GetStreamErrorKind;
use async_nats::jetstream::kv::{self, UpdateErrorKind};
use async_nats::jetstream::stream::{self, LastRawMessageErrorKind};
use futures::{StreamExt, TryStreamExt};
use serde::Serialize;
use serde::de::DeserializeOwned;
use thenar_core::Result;
use tokio::time::{Instant, sleep, timeout};

use crate::broker::{ANSWER_WITHIN, Broker, TRY_AGAIN_AFTER};
use crate::messages::encode;

/// The revision of a key that has never been written, or has expired.
pub const NEW: u64 = 0;
/// A leader that was cut off goes on answering from its old copy until it learns of the new one.
const OLD_LEADER_GONE_AFTER: Duration = Duration::from_secs(20);

pub struct Stored {
    /// Empty if the key has been deleted.
    bytes: Vec<u8>,
    pub revision: u64,
}

impl Stored {
    /// `None` if it holds something else. Any member can have the broker write a reply of its own to
    /// a key, so that is never a reason to fail.
    pub fn read<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_slice(&self.bytes).ok()
    }

    pub fn is_deleted(&self) -> bool {
        self.bytes.is_empty()
    }
}

#[derive(Clone)]
pub struct Bucket {
    broker: Broker,
    store: kv::Store,
}

pub async fn has_stream(broker: &Broker, name: &str) -> Result<bool> {
    let look = || async {
        match broker.jetstream.get_stream(name).await {
            Ok(_) => Ok(true),
            Err(error) => match error.kind() {
                GetStreamErrorKind::JetStream(cause)
                    if cause.error_code() == ErrorCode::STREAM_NOT_FOUND =>
                {
                    Ok(false)
                }
                _ => Err(error),
            },
        }
    };
    broker.retry(look).await
}

impl Bucket {
    pub async fn open(broker: &Broker, name: &str) -> Result<Option<Self>> {
        if !has_stream(broker, &format!("KV_{name}")).await? {
            return Ok(None);
        }
        let store = broker.retry(|| broker.jetstream.get_key_value(name)).await?;
        Ok(Some(Self { broker: broker.clone(), store }))
    }

    /// One that exists is left as it is, since its operator may have changed its limits.
    pub async fn open_or_create(broker: &Broker, name: &str, max_age: Duration) -> Result<Self> {
        if let Some(bucket) = Self::open(broker, name).await? {
            return Ok(bucket);
        }
        // A bucket's usual stream. The client's own call for this fails on nats-server 2.9.
        let config = stream::Config {
            name: format!("KV_{name}"),
            subjects: vec![format!("$KV.{name}.>")],
            max_messages_per_subject: 1,
            max_age,
            discard: stream::DiscardPolicy::New,
            num_replicas: broker.replicas(),
            ..stream::Config::default()
        };
        broker.retry(|| broker.jetstream.create_stream(config.clone())).await?;
        let store = broker.retry(|| broker.jetstream.get_key_value(name)).await?;
        Ok(Self { broker: broker.clone(), store })
    }

    fn subject(&self, key: &str) -> String {
        format!("{}{key}", self.store.prefix)
    }

    pub async fn get(&self, key: &str) -> Result<Option<Stored>> {
        let subject = self.subject(key);
        let read = || async {
            match self.store.stream.get_last_raw_message_by_subject(&subject).await {
                Ok(message) => {
                    Ok(Some(Stored { bytes: message.payload.into(), revision: message.sequence }))
                }
                Err(error) if error.kind() == LastRawMessageErrorKind::NoMessageFound => Ok(None),
                Err(error) => Err(error),
            }
        };
        self.broker.retry(read).await
    }

    pub async fn read<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        Ok(self.get(key).await?.and_then(|stored| stored.read()))
    }

    pub async fn put(&self, key: &str, value: &impl Serialize) -> Result<()> {
        let bytes = encode(value);
        self.broker.retry(|| self.store.put(key, bytes.clone().into())).await.map(drop)
    }

    pub async fn delete(&self, key: &str) -> Result<()> {
        self.broker.retry(|| self.store.delete(key)).await
    }

    /// Writes the value if the key is still at `revision`, and gives its new one. `None` if another
    /// writer came first. No two writers may have equal values.
    pub async fn swap(
        &self,
        key: &str,
        revision: u64,
        value: &impl Serialize,
    ) -> Result<Option<u64>> {
        let bytes = encode(value);
        let write = || async {
            match self.store.update(key, bytes.clone().into(), revision).await {
                Ok(revision) => Ok(Some(revision)),
                Err(error) if error.kind() == UpdateErrorKind::WrongLastRevision => Ok(None),
                Err(error) => Err(error),
            }
        };
        let until = Instant::now() + OLD_LEADER_GONE_AFTER;
        while Instant::now() < until {
            if let Some(revision) = self.broker.retry(&write).await? {
                return Ok(Some(revision));
            }
            // A refusal does not prove that the value was not stored: it may answer a second try,
            // or come from an old leader. Only a later revision says who came first.
            if let Some(now) = self.get(key).await?
                && now.revision > revision
            {
                return Ok(if now.bytes == bytes { Some(now.revision) } else { None });
            }
            sleep(TRY_AGAIN_AFTER).await;
        }
        Ok(None)
    }

    /// For a key that is known to have reached `revision`. `None` if it has expired since.
    pub async fn get_from(&self, key: &str, revision: u64) -> Result<Option<Stored>> {
        let until = Instant::now() + OLD_LEADER_GONE_AFTER;
        while Instant::now() < until {
            if let Some(now) = self.get(key).await?.filter(|now| now.revision >= revision) {
                return Ok(Some(now));
            }
            sleep(TRY_AGAIN_AFTER).await;
        }
        Ok(None)
    }

    /// Deleted keys are among them until they expire.
    pub async fn keys(&self) -> Result<Vec<String>> {
        let list = || async {
            let subjects = self.store.stream.info_with_subjects(self.subject(">")).await?;
            let keys = subjects.map_ok(|(subject, _)| subject.replacen(&self.store.prefix, "", 1));
            Ok::<_, async_nats::Error>(keys.try_collect().await?)
        };
        self.broker.retry(list).await
    }

    async fn read_all_once<T: DeserializeOwned>(
        &self,
        pattern: &str,
    ) -> Result<Vec<T>, async_nats::Error> {
        let config = OrderedConfig {
            deliver_subject: self.broker.client.new_inbox(),
            filter_subject: self.subject(pattern),
            ..OrderedConfig::default()
        };
        let consumer = self.store.stream.create_consumer(config).await?;
        let mut left = consumer.cached_info().num_pending;
        let mut messages = consumer.messages().await?;
        let mut values = Vec::new();
        while left > 0 {
            let message = timeout(ANSWER_WITHIN, messages.next()).await?.ok_or("it closed")??;
            left = message.info()?.pending;
            values.extend(serde_json::from_slice(&message.payload).ok());
        }
        Ok(values)
    }

    /// The values of the keys that fit the pattern. One that changes meanwhile may come twice.
    pub async fn read_all<T: DeserializeOwned>(&self, pattern: &str) -> Result<Vec<T>> {
        self.broker.retry(|| self.read_all_once(pattern)).await
    }
}
