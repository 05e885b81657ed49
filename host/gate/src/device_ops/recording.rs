//! Starting and stopping recordings. Nothing in one is masked, so it is all of the phone or
//! nothing.

use serde::Serialize;
use thenar_core::{Capability, Error, Outcome, Result, code};
use thenar_device::PackageKind;
use thenar_policy::Guard;
use thenar_store::{Video, VideoStatus};

use crate::device_ops::prepared::{Job, PreparedOp};
use crate::services::Tracks;
use crate::state::call::Call;
use crate::task::OPERATOR;

const WHOLE_DISPLAY: &str = "the whole display";

#[derive(Serialize)]
pub(crate) struct Recordings {
    recordings: Vec<Video>,
}

fn unless_failed(video: Video) -> Result<Video> {
    match video.error {
        Some(error) => Err(error.outcome(Outcome::Failed).detail("recording", video.id)),
        None => Ok(video),
    }
}

/// For stopping or listing.
pub(crate) fn prepare_other(call: &Call<'_>, job: Job) -> Result<PreparedOp> {
    call.authority.check_covers("", WHOLE_DISPLAY)?;
    Ok(PreparedOp::new(job, "", "stop or list recordings"))
}

/// With 0 `seconds` it lasts as long as it may.
pub(crate) async fn prepare_start(
    call: &Call<'_>,
    tracks: Option<Tracks>,
    seconds: u32,
) -> Result<PreparedOp> {
    call.authority.check_covers("", WHOLE_DISPLAY)?;
    let services = &call.task.services;
    let most = services.config.recordings.max_seconds;
    if seconds > most {
        return Err(Error::invalid(format!("seconds must be from 1 to {most}")));
    }
    let seconds = if seconds == 0 { most } else { seconds };
    let tracks = tracks.ok_or_else(|| Error::invalid("record video, audio or both"))?;
    services.videos.check_can_start(call.device_name(), tracks).await?;
    for app in call.phone().packages(PackageKind::All).await? {
        for capability in [Capability::Observe, Capability::Screenshot, Capability::Recording] {
            if !call.authority.may_know(capability, &app)? {
                let message =
                    "policy hides an app on this phone, and a recording cannot leave it out";
                return Err(Error::new(code::POLICY_DENIED, message)
                    .hint("Record on a phone without that app, such as an emulator."));
            }
        }
    }
    let what = match tracks {
        Tracks::Both => "screen and the sound",
        Tracks::Screen => "screen",
        Tracks::Sound => "sound",
    };
    let doing = format!("record the {what} of every app for up to {seconds} s");
    Ok(PreparedOp::new(Job::StartRecording { tracks, seconds }, "", doing)
        .guarded_by(Guard::Record))
}

pub(crate) async fn start(call: &Call<'_>, tracks: Tracks, seconds: u32) -> Result<Video> {
    let video = Video {
        id: thenar_core::new_id("r"),
        device: call.device_name().into(),
        caller: call.task.caller.clone(),
        task: call.task.id.clone(),
        status: VideoStatus::Starting,
        video: tracks != Tracks::Sound,
        audio: tracks != Tracks::Screen,
        max_seconds: seconds,
        max_bytes: 0,
        tool: None,
        ended_by: None,
        seconds: None,
        artifact: None,
        bytes: None,
        error: None,
        started_at: thenar_core::now(),
    };
    unless_failed(call.task.services.videos.start(video).await?)
}

/// The caller's own, the newest first. The operator's are everyone's.
pub(crate) fn list(call: &Call<'_>) -> Result<Recordings> {
    // This marks those whose process has died.
    call.task.services.videos.live(call.device_name())?;
    let owner = Some(call.task.caller.as_str()).filter(|caller| *caller != OPERATOR);
    Ok(Recordings { recordings: call.store().videos.list(call.device_name(), owner)? })
}

/// With no id, the caller's latest.
pub(crate) async fn stop(call: &Call<'_>, id: Option<&str>) -> Result<Video> {
    let Some(video) =
        list(call)?.recordings.into_iter().find(|video| id.is_none_or(|id| id == video.id))
    else {
        return Err(Error::new(code::NOT_FOUND, "you have no such recording of this device"));
    };
    unless_failed(call.task.services.videos.stop(&video.id).await?)
}
