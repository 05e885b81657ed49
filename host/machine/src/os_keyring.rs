//! thenar's entries in the OS keyring. An error is the keyring's own words, which each caller puts
//! in context.

/// The keyring blocks, sometimes on a prompt.
async fn with_entry<T: Send + 'static>(
    user: String,
    work: impl FnOnce(keyring::Entry) -> keyring::Result<T> + Send + 'static,
) -> Result<T, String> {
    let working = tokio::task::spawn_blocking(move || {
        keyring::Entry::new("thenar", &user).and_then(work).map_err(|cause| cause.to_string())
    });
    working.await.unwrap_or_else(|panic| Err(panic.to_string()))
}

pub async fn get(user: String) -> Result<String, String> {
    with_entry(user, |entry| entry.get_password()).await
}

pub async fn set(user: String, value: String) -> Result<(), String> {
    with_entry(user, move |entry| entry.set_password(&value)).await
}

/// An entry that is gone already is no error.
pub async fn delete(user: String) -> Result<(), String> {
    with_entry(user, |entry| match entry.delete_credential() {
        Err(keyring::Error::NoEntry) => Ok(()),
        deleted => deleted,
    })
    .await
}
