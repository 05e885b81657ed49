//! Taking tasks out of the work queue that no longer wait. A task that was cancelled, or that another
//! kind of phone has run, would else keep its place for as long as a queue's phones are busy.

use std::sync::Arc;
use std::time::Duration;

use async_nats::jetstream::stream::Stream;
use futures::TryStreamExt;

use super::shared::Shared;
use crate::member::check_name;
use crate::messages::Job;
use crate::names;

const SWEEP_EVERY: Duration = Duration::from_secs(1);

/// It stops at the first task that still waits.
async fn sweep_subject(
    shared: &Shared,
    work: &Stream<()>,
    subject: &str,
) -> Result<(), async_nats::Error> {
    let member = names::member_of_work(subject);
    check_name(member)?;
    loop {
        let first = work.get_first_raw_message_by_subject(subject, 1).await?;
        let job = serde_json::from_slice::<Job>(&first.payload).ok().filter(Job::is_well_formed);
        if let Some(job) = job
            && !shared.is_outdated(member, &job).await?
        {
            return Ok(());
        }
        if !work.delete_message(first.sequence).await? {
            return Ok(());
        }
    }
}

async fn sweep(shared: &Shared) -> Result<(), async_nats::Error> {
    let work = shared.broker.jetstream.get_stream_no_info(names::WORK).await?;
    let subjects: Vec<_> = work.info_with_subjects(">").await?.try_collect().await?;
    for (subject, _) in subjects {
        // It has become empty, or another node sweeps it.
        let _ = sweep_subject(shared, &work, &subject).await;
    }
    Ok(())
}

pub async fn keep_sweeping(shared: Arc<Shared>) {
    loop {
        tokio::time::sleep(SWEEP_EVERY).await;
        if let Err(error) = sweep(&shared).await {
            tracing::debug!(error, "the work queue was not swept");
        }
    }
}
