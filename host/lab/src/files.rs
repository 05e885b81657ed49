//! An object store, for artifacts and for whatever is too large for a message.

use std::path::Path;
use std::time::Duration;

use async_nats::jetstream::object_store::{InfoErrorKind, ObjectInfo, ObjectMetadata, ObjectStore};
use async_nats::jetstream::stream;
use serde::de::DeserializeOwned;
use thenar_core::{Artifact, Error, Result, code};
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::broker::Broker;
use crate::bucket::has_stream;

/// A case with its files, or its report, as JSON.
const MAX_PARCEL_BYTES: usize = 96 << 20;
const MAX_CHUNKS: usize = 50_000;
const CHUNK_WITHIN: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Files {
    broker: Broker,
    name: String,
    store: ObjectStore,
}

fn check_parcel_size(bytes: usize) -> Result<()> {
    if bytes > MAX_PARCEL_BYTES {
        let limit = MAX_PARCEL_BYTES >> 20;
        let message =
            format!("{bytes} bytes of files cannot cross the lab, which takes {limit} MiB");
        return Err(Error::new(code::TOO_LARGE, message));
    }
    Ok(())
}

impl Files {
    pub async fn open(broker: &Broker, name: &str) -> Result<Self> {
        let store = broker.retry(|| broker.jetstream.get_object_store(name)).await?;
        Ok(Self { broker: broker.clone(), name: name.into(), store })
    }

    pub async fn open_or_create(broker: &Broker, name: &str, max_age: Duration) -> Result<Self> {
        if has_stream(broker, &format!("OBJ_{name}")).await? {
            return Self::open(broker, name).await;
        }
        // An object store's usual stream, but without the direct get that agents may not use.
        let config = stream::Config {
            name: format!("OBJ_{name}"),
            subjects: vec![format!("$O.{name}.C.>"), format!("$O.{name}.M.>")],
            max_age,
            discard: stream::DiscardPolicy::New,
            allow_rollup: true,
            num_replicas: broker.replicas(),
            ..stream::Config::default()
        };
        broker.retry(|| broker.jetstream.create_stream(config.clone())).await?;
        Self::open(broker, name).await
    }

    fn metadata(&self, name: &str, description: Option<String>) -> ObjectMetadata {
        let chunk_size = Some(self.broker.max_message().min(128 << 10));
        ObjectMetadata { name: name.into(), description, chunk_size, ..ObjectMetadata::default() }
    }

    async fn info(&self, name: &str) -> Result<Option<ObjectInfo>> {
        let look = || async {
            match self.store.info(name).await {
                Ok(info) => Ok(Some(info)),
                Err(error) if error.kind() == InfoErrorKind::NotFound => Ok(None),
                Err(error) => Err(error),
            }
        };
        self.broker.retry(look).await
    }

    /// The client checks the digest once it has read the last byte.
    async fn copy(
        &self,
        name: &str,
        to: &mut (impl AsyncWrite + Unpin),
    ) -> Result<(), async_nats::Error> {
        let mut object = self.store.get(name).await?;
        let mut chunk = vec![0; 1 << 17];
        loop {
            match timeout(CHUNK_WITHIN, object.read(&mut chunk)).await?? {
                0 => return Ok(to.flush().await?),
                length => to.write_all(&chunk[..length]).await?,
            }
        }
    }

    pub async fn put_parcel(&self, name: &str, json: &[u8]) -> Result<()> {
        check_parcel_size(json.len())?;
        let put = || async { self.store.put(self.metadata(name, None), &mut &*json).await };
        self.broker.retry(put).await.map(drop)
    }

    /// A parcel's sender writes its metadata. The client's own `get` would follow a link in that to
    /// another member's store, or round in a circle.
    async fn chunks_of(&self, info: &ObjectInfo) -> Result<Vec<u8>, async_nats::Error> {
        let stream = self.broker.jetstream.get_stream_no_info(format!("OBJ_{}", self.name)).await?;
        let subject = format!("$O.{}.C.{}", self.name, info.nuid);
        let mut bytes = Vec::new();
        let mut next = 1;
        for _ in 0..info.chunks.min(MAX_CHUNKS) {
            let chunk = stream.get_first_raw_message_by_subject(&subject, next).await?;
            next = chunk.sequence + 1;
            bytes.extend(chunk.payload);
            if bytes.len() >= info.size {
                break;
            }
        }
        Ok(bytes)
    }

    /// Reads it and deletes it.
    pub async fn take_parcel<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let missing = || Error::new(code::NOT_FOUND, format!("the lab no longer has {name}"));
        let info = self.info(name).await?.ok_or_else(missing)?;
        check_parcel_size(info.size)?;
        let json = self.broker.retry(|| self.chunks_of(&info)).await?;
        // If this fails, it expires.
        let _ = self.store.delete(name).await;
        serde_json::from_slice(&json)
            .map_err(|cause| Error::invalid(format!("{name} cannot be read: {cause}")))
    }

    pub async fn put_artifact(&self, artifact: &Artifact, file: &Path) -> Result<()> {
        file.metadata().map_err(|cause| Error::storage(&artifact.id, cause))?;
        let description = serde_json::json!(artifact).to_string();
        let put = || async {
            let metadata = self.metadata(&artifact.id, Some(description.clone()));
            self.store.put(metadata, &mut tokio::fs::File::open(file).await?).await?;
            Ok::<_, async_nats::Error>(())
        };
        self.broker.retry(put).await
    }

    pub async fn artifact(&self, id: &str) -> Result<Option<Artifact>> {
        let description = self.info(id).await?.and_then(|info| info.description);
        Ok(description.and_then(|description| serde_json::from_str(&description).ok()))
    }

    /// The file is there whole, or not at all.
    pub async fn save_artifact(&self, id: &str, file: &Path) -> Result<()> {
        let unwritable = |cause: std::io::Error| Error::storage(file.display(), cause);
        let folder = file.parent().unwrap_or(file);
        thenar_store::private_folder(folder).map_err(unwritable)?;
        let partial = tempfile::NamedTempFile::new_in(folder).map_err(unwritable)?.into_temp_path();
        let download =
            || async { self.copy(id, &mut tokio::fs::File::create(&partial).await?).await };
        self.broker.retry(download).await?;
        partial.persist(file).map_err(|failed| unwritable(failed.error))
    }
}
