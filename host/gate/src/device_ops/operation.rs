//! A device operation's way through the pipeline.

use async_trait::async_trait;
use serde_json::Value;
use thenar_core::{ApprovalRequest, Capability, Decision, DeviceOp, Error, Result, Step, code};
use thenar_device::{Delivery, Feature};
use thenar_policy::{Guard, Request};

use crate::approval;
use crate::device_ops::prepared::{Job, PreparedOp, to_json};
use crate::device_ops::restoration::Lasting;
use crate::device_ops::{
    app_changes, app_facts, diagnosis, notifications, phone_facts, phone_state, recording, rotation,
};
use crate::pipeline::{self, Initiator, Operation, Proposal, Work};
use crate::reading::snapshots::Freshness;
use crate::services::Tracks;
use crate::stages::Journaled;
use crate::state::call::Call;

async fn prepare(call: &mut Call<'_>, op: &DeviceOp, freshness: Freshness) -> Result<PreparedOp> {
    match op {
        DeviceOp::ListApps { filter, kind, limit } => app_facts::prepare_list(filter, kind, *limit),
        DeviceOp::Inspect { app } => app_facts::prepare_inspection(call, app).await,
        DeviceOp::Install { apk } => app_changes::prepare_install(call, apk).await,
        DeviceOp::Stop { app }
        | DeviceOp::ClearData { app }
        | DeviceOp::Uninstall { app }
        | DeviceOp::ColdLaunch { app }
        | DeviceOp::LaunchWith { app, .. }
        | DeviceOp::Kill { app }
        | DeviceOp::OpenLink { app, .. }
        | DeviceOp::Permission { app, .. } => app_changes::prepare_change(call, op, app).await,
        DeviceOp::Rotate { orientation } => rotation::prepare(call, orientation, freshness).await,
        DeviceOp::Logs { app, level, lines } => {
            diagnosis::prepare_log(call, app.as_deref(), level, *lines).await
        }
        DeviceOp::Info => Ok(PreparedOp::new(Job::Info, "", "read the phone's facts")),
        DeviceOp::ReadClipboard => {
            call.require_feature(Feature::Clipboard).await?;
            Ok(PreparedOp::new(Job::ReadClipboard, "", "read the clipboard")
                .guarded_by(Guard::Clipboard))
        }
        DeviceOp::ListNotifications { app, limit } => {
            notifications::prepare_list(call, app.as_deref(), *limit).await
        }
        DeviceOp::OpenNotification { id } => notifications::prepare_open(call, id).await,
        DeviceOp::Wake => phone_state::prepare_wake(call).await,
        DeviceOp::SetClipboard { text } => phone_state::prepare_clipboard(call, text).await,
        DeviceOp::SetState { name, value, app, restore } => {
            phone_state::prepare_setting(call, *name, value, app.as_deref(), *restore).await
        }
        DeviceOp::AddMedia { file, restore } => {
            phone_state::prepare_media(call, file, *restore).await
        }
        DeviceOp::Measure => Ok(PreparedOp::new(Job::Measure, "", "measure the phone")),
        DeviceOp::Bundle { app } => diagnosis::prepare_bundle(call, app.as_deref()).await,
        DeviceOp::StartRecording { video, audio, seconds } => {
            let tracks = match (video, audio) {
                (true, true) => Some(Tracks::Both),
                (true, false) => Some(Tracks::Screen),
                (false, true) => Some(Tracks::Sound),
                (false, false) => None,
            };
            recording::prepare_start(call, tracks, *seconds).await
        }
        DeviceOp::StopRecording { id } => {
            recording::prepare_other(call, Job::StopRecording { id: id.clone() })
        }
        DeviceOp::ListRecordings => recording::prepare_other(call, Job::ListRecordings),
    }
}

#[async_trait]
impl Operation for DeviceOp {
    type Plan = PreparedOp;
    type Progress = Delivery;
    type Output = Value;

    fn describe(&self) -> (&'static str, &str) {
        DeviceOp::describe(self)
    }

    fn capability(&self) -> Capability {
        DeviceOp::capability(self)
    }

    async fn plan(
        &self,
        call: &mut Call<'_>,
        freshness: Freshness,
        step: &mut Step,
    ) -> Result<Proposal<PreparedOp>> {
        let prepared = prepare(call, self, freshness).await?;
        step.app = Some(prepared.app.clone()).filter(|app| !app.is_empty());
        let request = Request {
            guard: prepared.guard,
            also: prepared.also.clone(),
            pressed: prepared.pressed.clone(),
            ..call.task.request(self.capability(), &prepared.app)
        };
        let work = match &prepared.job {
            Job::ChangeState(change) if change.is_needless => Work::Nothing,
            _ if self.capability().acts() => Work::Input,
            _ => Work::Reading,
        };
        Ok(Proposal { plan: prepared, request, work })
    }

    fn question(
        &self,
        call: &Call<'_>,
        prepared: &PreparedOp,
        decision: &Decision,
    ) -> ApprovalRequest {
        // Its words name the app already.
        let question =
            approval::question(call.authority, "", self.describe().0, &prepared.doing, decision);
        ApprovalRequest { app: prepared.app.clone(), impact: prepared.impact.clone(), ..question }
    }

    fn is_covered(&self, earlier: &PreparedOp, later: &PreparedOp) -> Result<bool> {
        if earlier.app != later.app || earlier.impact != later.impact {
            let message = "the file or the app is no longer what was approved, so nothing was done";
            return Err(
                Error::new(code::TAMPERED, message).hint("Start again to approve it as it is now.")
            );
        }
        Ok(true)
    }

    async fn send(
        &self,
        call: &mut Call<'_>,
        prepared: &PreparedOp,
        step: &mut Journaled,
    ) -> Result<Delivery> {
        if let Job::ChangeApp(change) = &prepared.job {
            call.begin_acting(&prepared.app);
            return app_changes::send(call, step, &prepared.app, change).await;
        }
        match &prepared.job {
            Job::Rotate(orientation) => {
                call.begin_acting(&prepared.app);
                rotation::send(call, step, Some(*orientation), Lasting::ForTheTask).await?;
            }
            Job::OpenNotification(notification) => {
                call.begin_acting(&prepared.app);
                notifications::open(call, step, notification).await?;
            }
            Job::ChangeState(change) => phone_state::send(call, step, change).await?,
            _ => {}
        }
        Ok(Delivery::default())
    }

    async fn settle(
        &self,
        call: &mut Call<'_>,
        prepared: &PreparedOp,
        delivery: Delivery,
    ) -> Result<Value> {
        let app = &prepared.app;
        match &prepared.job {
            Job::Denied => Err(Error::new(code::POLICY_DENIED, "policy denied this a moment ago")
                .hint("Try again.")),
            Job::ChangeApp(change) => {
                app_changes::confirm_change(call, prepared, change, delivery).await
            }
            Job::Rotate(orientation) => rotation::confirm_turn(call, *orientation).await,
            Job::ListApps { filter, kind, limit } => {
                app_facts::list_apps(call, filter, *kind, *limit).await.map(to_json)
            }
            Job::Inspect => app_facts::app_state(call.phone(), app).await.map(to_json),
            Job::KeepLog { level, lines } => diagnosis::keep_log(call, app, *level, *lines).await,
            Job::Measure => diagnosis::keep_metrics(call).await,
            Job::KeepBundle => diagnosis::keep_bundle(call, app).await,
            Job::StartRecording { tracks, seconds } => {
                recording::start(call, *tracks, *seconds).await.map(to_json)
            }
            Job::StopRecording { id } => recording::stop(call, id.as_deref()).await.map(to_json),
            Job::ListRecordings => recording::list(call).map(to_json),
            Job::Info => phone_facts::info(call).await,
            Job::ReadClipboard => phone_facts::clipboard(call).await,
            Job::ListNotifications { limit } => notifications::list(call, app, *limit).await,
            Job::OpenNotification(_) => notifications::confirm_opened(call, app).await,
            Job::ChangeState(change) => phone_state::confirm_change(call, change).await,
        }
    }

    fn conclude(&self, call: &mut Call<'_>, prepared: &PreparedOp, _: &Value, _: &mut Step) {
        if !matches!(prepared.job, Job::ChangeState(_)) {
            return;
        }
        let mut change = self.clone();
        if let Self::SetState { app: Some(app), .. } = &mut change {
            app.clone_from(&prepared.app);
        }
        call.trace.add_change(change);
    }
}

pub(crate) async fn perform(call: &mut Call<'_>, op: &DeviceOp) -> Result<Value> {
    let report = pipeline::run(call, op, Initiator::Skill).await?;
    report
        .ok_or_else(|| Error::new(code::INTERNAL, "only an action on the screen can be postponed"))
}
