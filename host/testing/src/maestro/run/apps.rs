//! The commands for apps and for the phone's state.

use std::path::PathBuf;
use std::time::Duration;

use thenar_core::{
    Action, DeviceOp, Error, LaunchArgument, Outcome, PhoneCalls, Result, StateName, apps, code,
};

use super::state::Run;
use crate::maestro::command::Launch;
use crate::maestro::{options, permissions};

const BROWSERS: [&str; 4] = [
    "com.android.chrome",
    "org.mozilla.firefox",
    "com.sec.android.app.sbrowser",
    "com.android.browser",
];
const METRES_IN_A_DEGREE: f64 = 111_195.0;
const MAX_STEPS_OF_A_LEG: f64 = 50.0;

impl Run<'_> {
    async fn app_id(&mut self, template: &str) -> Result<String> {
        let app = self.scripts.fill(template).await?;
        if apps::is_id(&app) {
            return Ok(app);
        }
        let message = format!("the appId {template} is {}, not a package id", self.shown(&app));
        Err(Error::invalid(message).hint("Give a variable its value with -e KEY=VALUE."))
    }

    /// Maestro does nothing to an app that is not installed.
    async fn change_if_installed(&self, op: DeviceOp) -> Result<()> {
        match self.gate.run_device_op(op).await {
            Err(error) if error.is(code::APP_NOT_FOUND) => self.warn(error.message),
            changed => drop(changed?),
        }
        Ok(())
    }

    pub async fn stop(&mut self, app: &str) -> Result<()> {
        let app = self.app_id(app).await?;
        self.change_if_installed(DeviceOp::Stop { app }).await
    }

    pub async fn kill(&mut self, app: &str) -> Result<()> {
        let app = self.app_id(app).await?;
        self.change_if_installed(DeviceOp::Kill { app }).await
    }

    pub async fn clear_state(&mut self, app: &str) -> Result<()> {
        let app = self.app_id(app).await?;
        self.change_if_installed(DeviceOp::ClearData { app }).await
    }

    /// Those that the app asks for, and that are not as wanted already.
    async fn permission_changes(
        &mut self,
        app: &str,
        given: &[(String, String)],
    ) -> Result<Vec<DeviceOp>> {
        let mut filled = Vec::new();
        for (name, value) in given {
            filled.push((name.clone(), self.scripts.fill(value).await?));
        }
        let Some(facts) = self.gate.installed(app).await? else { return Ok(Vec::new()) };
        let mut changes = Vec::new();
        for (permission, granted) in permissions::wanted(&filled) {
            if facts.requested.contains(&permission)
                && facts.granted.contains(&permission) != granted
            {
                changes.push(DeviceOp::Permission { app: app.into(), permission, granted });
            }
        }
        Ok(changes)
    }

    /// Maestro goes on where Android will not change one, as on a version that lacks it.
    async fn change_permissions(&self, changes: Vec<DeviceOp>) -> Result<()> {
        let unchangeable = [code::ANDROID_REFUSED, code::NOT_VERIFIED, code::SYSTEM_APP_PROTECTED];
        for change in changes {
            match self.gate.run_device_op(change).await {
                Err(error) if unchangeable.contains(&error.code.as_str()) => {
                    self.warn(format!("a permission was not changed: {}", error.message));
                }
                changed => drop(changed?),
            }
        }
        Ok(())
    }

    pub async fn set_permissions(&mut self, app: &str, given: &[(String, String)]) -> Result<()> {
        let app = self.app_id(app).await?;
        let changes = self.permission_changes(&app, given).await?;
        self.change_permissions(changes).await
    }

    /// The flow has not asked for this, so nobody is asked about it.
    async fn grant_all(&mut self, app: &str) -> Result<()> {
        let changes = self.permission_changes(app, &[("all".into(), "allow".into())]).await?;
        if changes.is_empty() || self.gate.may_set_permissions(app).await? {
            return self.change_permissions(changes).await;
        }
        self.warn(format!(
            "{app} was not granted its permissions, as Maestro would: that needs --yes or a rule"
        ));
        Ok(())
    }

    pub async fn launch(&mut self, launch: &Launch) -> Result<()> {
        let app = self.app_id(&launch.app).await?;
        let mut arguments = Vec::new();
        for (name, value) in &launch.arguments {
            let value = match value {
                LaunchArgument::Text(text) => LaunchArgument::Text(self.scripts.fill(text).await?),
                other => other.clone(),
            };
            arguments.push((self.scripts.fill(name).await?, value));
        }
        if launch.clear_state {
            self.clear_state(&app).await?;
        }
        match &launch.permissions {
            Some(given) => self.set_permissions(&app, given).await?,
            None => self.grant_all(&app).await?,
        }
        let stop_first = launch.stop_first;
        let has_arguments = !arguments.is_empty();
        match self
            .gate
            .run_device_op(DeviceOp::LaunchWith { app: app.clone(), stop_first, arguments })
            .await
        {
            // Settings cannot be stopped, but it can be opened on its first page.
            Err(error) if error.is(code::SYSTEM_APP_PROTECTED) && !has_arguments => {
                self.gate.act(Action::OpenApp { app, from_start: stop_first }).await?;
            }
            // It may hand over at once, as to a browser for signing in.
            Err(error) if error.is(code::NOT_VERIFIED) => self.warn(error.message),
            launched => drop(launched?),
        }
        Ok(())
    }

    /// The link goes to the flow's app if that takes it, and else to a browser.
    pub async fn open_link(&mut self, own_app: Option<&str>, link: &str) -> Result<()> {
        let url = self.scripts.fill(link).await?.trim().replace(' ', "%20");
        let mut apps = Vec::from(BROWSERS.map(String::from));
        if let Some(app) = own_app {
            apps.insert(0, self.app_id(app).await?);
        }
        for app in apps {
            if self.gate.installed(&app).await?.is_none() {
                continue;
            }
            match self.gate.run_device_op(DeviceOp::OpenLink { app, url: url.clone() }).await {
                Err(error)
                    if error.is(code::LAUNCH_FAILED) && error.outcome == Outcome::Rejected => {}
                Err(error) if error.is(code::NOT_VERIFIED) => {
                    self.warn(error.message);
                    return Ok(());
                }
                opened => return opened.map(drop),
            }
        }
        Err(Error::new(code::LAUNCH_FAILED, "neither the flow's app nor a browser takes that link"))
    }

    pub async fn set_state(&mut self, name: StateName, value: &str) -> Result<()> {
        let value = self.scripts.fill(value).await?;
        self.gate
            .run_device_op(DeviceOp::SetState { name, value, app: None, restore: true })
            .await
            .map(drop)
    }

    pub async fn toggle(&mut self, name: StateName) -> Result<()> {
        let value = if self.gate.is_on(name).await? { "off" } else { "on" };
        self.set_state(name, value).await
    }

    pub async fn assert_dark_mode(&self, wanted: bool) -> Result<()> {
        let mode = |is_dark| if is_dark { "dark mode" } else { "light mode" };
        let is_dark = self.gate.is_on(StateName::DarkMode).await?;
        if is_dark == wanted {
            return Ok(());
        }
        Err(Error::new(code::NOT_VERIFIED, format!("the phone is not in {}", mode(wanted)))
            .detail("expected", mode(wanted))
            .detail("saw", mode(is_dark)))
    }

    pub async fn set_orientation(&mut self, name: &str) -> Result<()> {
        let name = self.scripts.fill(name).await?;
        let unsupported =
            || Error::invalid(format!("the orientation {} is not supported", self.shown(&name)));
        self.set_state(StateName::Orientation, options::orientation(&name).ok_or_else(unsupported)?)
            .await
    }

    pub async fn travel(&mut self, points: &[[f64; 2]], metres_a_second: f64) -> Result<()> {
        let [mut latitude, mut longitude] = points[0];
        self.set_state(StateName::Location, &format!("{latitude},{longitude}")).await?;
        for [next_latitude, next_longitude] in &points[1..] {
            let (north, east) = (next_latitude - latitude, next_longitude - longitude);
            let metres = north.hypot(east * latitude.to_radians().cos()) * METRES_IN_A_DEGREE;
            let seconds = metres / metres_a_second;
            let steps = seconds.ceil().clamp(1.0, MAX_STEPS_OF_A_LEG);
            for step in 1..=steps as u32 {
                tokio::time::sleep(Duration::from_millis((seconds / steps * 1000.0) as u64)).await;
                let done = f64::from(step) / steps;
                let place =
                    format!("{:.6},{:.6}", latitude + north * done, longitude + east * done);
                self.set_state(StateName::Location, &place).await?;
            }
            (latitude, longitude) = (*next_latitude, *next_longitude);
        }
        Ok(())
    }

    pub async fn add_media(&self, files: &[PathBuf]) -> Result<()> {
        for file in files {
            let file = file.to_string_lossy().into_owned();
            self.gate.run_device_op(DeviceOp::AddMedia { file, restore: true }).await?;
        }
        Ok(())
    }
}
