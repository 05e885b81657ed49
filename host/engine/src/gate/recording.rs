//! Starting and stopping recordings. Nothing in one is masked, so it is all of the phone or nothing.

use serde_json::{Value, json};
use thenar_core::{Capability, Chore, Error, Outcome, Result, code};
use thenar_policy::Guard;
use thenar_store::{Clip, ClipStatus};

use super::chore::Order;
use super::{Gate, Seat};
use crate::clips::{program, recent_scrcpy};

fn report(clip: Clip) -> Result<Value> {
    match clip.error {
        Some(error) => Err(error.outcome(Outcome::Failed).detail("recording", clip.id)),
        None => Ok(json!(clip)),
    }
}

impl Gate {
    fn length_of(&self, seconds: u32) -> u32 {
        if seconds == 0 { self.run.engine.config.recordings.max_seconds } else { seconds }
    }

    pub(super) async fn order_recording(&self, seat: &Seat, chore: &Chore) -> Result<Order> {
        self.check_covers("", "the whole display")?;
        let (engine, Chore::StartRecording { video, audio, seconds }) = (&self.run.engine, chore) else {
            return Ok(Order { doing: "stop or list recordings".into(), ..Order::default() });
        };
        let most = engine.config.recordings.max_seconds;
        let what = match (video, audio) {
            _ if *seconds > most => {
                return Err(Error::invalid(format!("seconds must be from 1 to {most}")));
            }
            (true, true) => "screen and the sound",
            (true, false) => "screen",
            (false, true) => "sound",
            (false, false) => return Err(Error::invalid("record video, audio or both")),
        };
        program("ffprobe")?;
        if *audio {
            recent_scrcpy().await?;
        }
        engine.room_for_clip(&self.run.device.name)?;
        for app in seat.lease.session.driver().packages(&[]).await? {
            if !(self.may_know(Capability::Observe, &app)?
                && self.may_know(Capability::Screenshot, &app)?
                && self.may_know(Capability::Recording, &app)?)
            {
                return Err(Error::new(
                    code::POLICY_DENIED,
                    "policy hides an app on this phone, and a recording cannot leave it out",
                )
                .hint("Record on a phone without that app, such as an emulator."));
            }
        }
        let doing = format!("record the {what} of every app for up to {} s", self.length_of(*seconds));
        Ok(Order { guard: Some(Guard::Record), doing, ..Order::default() })
    }

    pub(super) async fn attend_recording(&self, chore: &Chore) -> Result<Value> {
        let (run, engine) = (&self.run, &self.run.engine);
        let (device, caller) = (&run.device.name, &run.request.caller);
        engine.live_clips(device)?;
        // The operator can end anyone's.
        let own = engine.store.clips(device, Some(caller.as_str()).filter(|caller| *caller != crate::OPERATOR))?;
        match chore {
            Chore::StartRecording { video, audio, seconds } => {
                let (tool, ended_by, seconds_taken, artifact, bytes, error) = Default::default();
                let clip = Clip {
                    id: thenar_core::new_id("r"),
                    device: device.clone(),
                    caller: caller.clone(),
                    task: run.id.clone(),
                    status: ClipStatus::Starting,
                    video: *video,
                    audio: *audio,
                    max_seconds: self.length_of(*seconds),
                    max_bytes: 0,
                    tool,
                    ended_by,
                    seconds: seconds_taken,
                    artifact,
                    bytes,
                    error,
                    started_at: thenar_core::now(),
                };
                report(engine.start_clip(clip).await?)
            }
            Chore::StopRecording { id } => {
                let clip = own.iter().find(|clip| id.as_ref().is_none_or(|id| *id == clip.id));
                report(
                    engine
                        .stop_clip(
                            &clip
                                .ok_or_else(|| {
                                    Error::new(code::NOT_FOUND, "you have no such recording of this device")
                                })?
                                .id,
                        )
                        .await?,
                )
            }
            _ => Ok(json!({"recordings": own})),
        }
    }
}
