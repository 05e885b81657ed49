//! Screenshots and recordings.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use thenar_core::{DeviceOp, Error, PhoneCalls, Result, code};

use super::looking::PACE;
use super::state::{LOOKUP, Run};
use crate::baseline::{Shot, in_background, save_png};
use crate::maestro::command::ScreenshotCheck;
use crate::maestro::matching::Search;
use crate::maestro::selector::Selector;
use crate::settings::Baselines;
use crate::source::Source;

const STILL_WITHIN: Duration = Duration::from_secs(15);
/// A blinking cursor changes less than this percentage of the pixels.
const STILL: f64 = 0.005;
const SAME_PERCENT: f64 = 95.0;

/// A flow writes only under the folder that it is given, whatever its path says.
fn inside(folder: &Path, named: &str) -> PathBuf {
    let names = Path::new(named).components().filter(|part| matches!(part, Component::Normal(_)));
    folder.components().chain(names).collect()
}

impl Run<'_> {
    /// The system bars are masked too, since their clock changes.
    async fn shot(&mut self, crop: Option<&Selector>, masked: &[Selector]) -> Result<Shot> {
        let mut area = None;
        if let Some(selector) = crop {
            let selector = self.filled(selector).await?;
            area = Some(self.wait_for(&selector, self.deadline(LOOKUP)).await?.bounds);
        }
        let tree = self.tree(self.deadline(LOOKUP)).await?;
        let mut masks = tree.system_bars;
        for selector in masked {
            let selector = self.filled(selector).await?;
            masks.extend(
                Search::visible(&tree.views).find(&selector)?.iter().map(|view| view.bounds),
            );
        }
        let shot = Shot { image: self.gate.image().await?.rgb().clone(), masks };
        Ok(match area {
            Some(area) => shot.cropped(area),
            None => shot,
        })
    }

    async fn output_path(&mut self, template: &str, ending: &str) -> Result<PathBuf> {
        let named = self.scripts.fill(template).await? + ending;
        Ok(inside(&self.settings.output, &self.gate.authority.task.redactor.scrub(&named)))
    }

    pub async fn take_screenshot(&mut self, path: &str, crop: Option<&Selector>) -> Result<()> {
        let path = self.output_path(path, ".png").await?;
        let shot = self.shot(crop, &[]).await?;
        in_background(move || save_png(&shot.image, &path)).await
    }

    pub async fn assert_screenshot(
        &mut self,
        check: &ScreenshotCheck,
        flow: &Source,
    ) -> Result<()> {
        let mut named = self.scripts.fill(&check.path).await?;
        if ![".png", ".jpg", ".jpeg"].iter().any(|ending| named.to_lowercase().ends_with(ending)) {
            named += ".png";
        }
        let mode = self.settings.baselines;
        let places =
            [flow.beside(&named), inside(&self.settings.output, &named), named.clone().into()];
        let is_there = |path: &PathBuf| self.settings.check_path(path).is_ok() && path.is_file();
        let path = match places.into_iter().find(is_there) {
            Some(found) => found,
            None => inside(&flow.beside(""), &named),
        };
        if mode == Baselines::Update {
            let is_under = |folder: &Path| {
                let whole = |path: &Path| {
                    dunce::canonicalize(Path::new(".").join(path)).unwrap_or_default()
                };
                whole(&path).starts_with(whole(folder))
            };
            if path.exists()
                && self.settings.confinement.is_none()
                && ![Path::new(""), &flow.beside(""), &self.settings.output]
                    .into_iter()
                    .any(is_under)
            {
                let message =
                    format!("{} is outside the working folder and the flow's", path.display());
                return Err(Error::invalid(message));
            }
        }
        let same = self.number(check.threshold.as_deref()).await?.unwrap_or(SAME_PERCENT);
        let shot = self.shot(check.crop.as_ref(), &check.masks).await?;
        let Some(difference) = in_background(move || shot.check(&path, 100.0 - same, mode)).await?
        else {
            return Ok(());
        };
        self.record().under_way.pictures = difference.pictures;
        Err(difference.error)
    }

    /// As for Maestro, it is no failure if the screen never rests.
    pub async fn wait_for_stillness(&mut self, timeout: Option<&str>) -> Result<()> {
        let timeout = self.milliseconds(timeout, STILL_WITHIN).await?;
        let deadline = self.gate.clock().saturating_add(timeout);
        let mut before: Option<Shot> = None;
        while self.gate.clock() < deadline {
            let now = match self.shot(None, &[]).await {
                Ok(now) => now,
                Err(error)
                    if error.is(code::SCREEN_CHANGED) || error.is(code::SCREEN_UNREADABLE) =>
                {
                    tokio::time::sleep(PACE).await;
                    continue;
                }
                Err(error) => return Err(error),
            };
            let compare =
                move || Ok((before.and_then(|before| now.percent_different(&before.image)), now));
            let (change, now) = in_background(compare).await?;
            if change.is_some_and(|percent| percent <= STILL) {
                break;
            }
            before = Some(now);
            tokio::time::sleep(PACE).await;
        }
        Ok(())
    }

    pub async fn start_recording(&mut self, path: &str) -> Result<()> {
        // A recording would show apps beyond those that the node's operator has listed.
        if self.settings.confinement.is_some() {
            self.warn("a lab does not record the screen".into());
            return Ok(());
        }
        if self.record().recording.is_some() {
            self.warn("a recording is under way already".into());
            return Ok(());
        }
        let path = self.output_path(path, ".mp4").await?;
        let start = DeviceOp::StartRecording { video: true, audio: false, seconds: 0 };
        let started = self.gate.run_device_op(start).await?;
        self.record().recording = Some((started["id"].as_str().unwrap_or_default().into(), path));
        Ok(())
    }

    pub async fn stop_recording(&mut self) -> Result<()> {
        let Some((id, path)) = self.record().recording.clone() else { return Ok(()) };
        let stopped = self.gate.run_device_op(DeviceOp::StopRecording { id: Some(id) }).await?;
        self.record().recording = None;
        let artifacts = &self.gate.authority.task.services.store.artifacts;
        let kept =
            artifacts.path(&artifacts.get(stopped["artifact"].as_str().unwrap_or_default())?);
        in_background(move || {
            std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))
                .and_then(|()| std::fs::copy(kept, &path))
                .map(drop)
                .map_err(|cause| {
                    Error::invalid(format!("{} cannot be written: {cause}", path.display()))
                })
        })
        .await
    }
}
