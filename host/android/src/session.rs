//! One holder's use of a phone. It takes the best driver that works, and falls back to the
//! next.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use thenar_core::{Error, Outcome, Result, code};
use thenar_device::{
    Abilities, Command, Delivery, DriverFiles, Drivers, Feature, Input, InputSender, Phone,
    Privacy, ScreenReader, Session, SettledScreen,
};
use thenar_screen::{Focus, Snapshot, Windows};
use thenar_store::Receipt;

use crate::driver::Driver;
use crate::helper::{self, Helper};
use crate::link::Link;
use crate::phone::AndroidPhone;
use crate::resident::{self, FAULT, Resident};
use crate::shell::disconnected;
use crate::stock::{self, Stock};
use crate::text::is_typable;
use crate::with_helper::Moment;
use crate::{features, manage, output, state};

pub(crate) struct AndroidSession {
    pub phone: AndroidPhone,
    pub stock: Stock,
    pub resident: Resident,
    pub helper: Helper,
    pub files: DriverFiles,
    /// The helper is the driver in use, whether or not it has been started.
    pub uses_helper: bool,
    /// The helper's last screen has a tree that says too little of what is drawn.
    pub is_blind: bool,
    /// `None` unless the resident driver may be used.
    pub jar: Option<PathBuf>,
    pub resident_is_up: bool,
    /// The connection on which the task began.
    link: Option<Arc<Link>>,
    notes: Vec<String>,
    /// The last text was checked for the helper. A driver that takes over must check it again.
    has_text_for_helper: bool,
    /// The last that the task read with a hierarchy.
    pub windows: Option<Windows>,
    /// The window that the stock dump last gave up on, unless a press may have changed its page.
    pub restless: Option<Focus>,
}

impl AndroidSession {
    pub fn new(phone: AndroidPhone, files: DriverFiles) -> Self {
        Self {
            stock: Stock(phone.shell.clone()),
            resident: Resident::new(phone.shell.clone(), files.resident_marker.clone()),
            helper: Helper::new(phone.shell.clone(), files.helper_marker.clone()),
            files,
            uses_helper: false,
            is_blind: false,
            phone,
            jar: None,
            resident_is_up: false,
            link: None,
            notes: Vec::new(),
            has_text_for_helper: false,
            windows: None,
            restless: None,
        }
    }

    /// Adds to what the task's caller is told.
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub async fn fall_back(&mut self, why: &Error) {
        tracing::warn!(code = %why.code, "the resident driver failed, so the stock one takes over");
        self.note(format!("Using the stock driver, because {}.", why.message));
        self.jar = None;
        self.resident_is_up = false;
        self.resident.stop().await;
    }

    /// Whether the resident server is up, starting it if it may be used.
    pub async fn start_resident(&mut self) -> Result<bool> {
        self.check_connection()?;
        if let Some(jar) = self.jar.clone()
            && !self.resident_is_up
        {
            match self.resident.start(&jar).await {
                Ok(()) => self.resident_is_up = true,
                Err(error)
                    if error.is(code::DRIVER_CONFLICT) || error.is(code::DEVICE_DISCONNECTED) =>
                {
                    return Err(error);
                }
                Err(error) => self.fall_back(&error).await,
            }
        }
        Ok(self.jar.is_some())
    }

    /// Has the next read start a new server, if this process started the present one.
    pub async fn restart_resident(&mut self) {
        if self.resident.is_ours() {
            self.release().await;
        }
    }

    /// The display that had the focus on the last screen.
    pub fn display(&self) -> u32 {
        self.windows.as_ref().map_or(0, |windows| windows.display_id)
    }

    async fn send_input(&mut self, input: &Input) -> Result<()> {
        if self.uses_helper {
            if matches!(input, Input::Key(_) | Input::MoveToEnd | Input::Text(_))
                || self.helper.reaches(self.display())
            {
                return self.send_by_helper(input).await;
            }
            return self.stock.send(input, self.display()).await;
        }
        if let Input::Text(typing) = input
            && self.has_text_for_helper
        {
            let checked = self.check_text(&typing.text, typing.privacy).await;
            checked.map_err(|error| error.outcome(Outcome::Rejected))?;
        }
        let resident_is_up =
            self.start_resident().await.map_err(|error| error.outcome(Outcome::Rejected))?;
        if !matches!(input, Input::Swipe { .. }) {
            self.restless = None;
        }
        let display = self.display();
        if resident_is_up && self.resident.can_send(input, display) {
            match self.resident.send(input, display).await {
                // Nothing listened, so nothing was sent.
                Err(error) if error.is(FAULT) && error.outcome == Outcome::Rejected => {
                    self.resident_is_up = false
                }
                sent => return sent.map_err(resident::as_input_error),
            }
            if self.start_resident().await? {
                return self.resident.send(input, display).await.map_err(resident::as_input_error);
            }
        }
        if !self.stock.can_send(input, display) {
            return Err(Error::new(
                code::TARGET_COVERED,
                "only ASCII can be typed into this field as it lies",
            )
            .hint("Scroll the middle of the field into the clear."));
        }
        self.stock.send(input, display).await
    }
}

#[async_trait]
impl Session for AndroidSession {
    async fn begin(&mut self, drivers: Drivers) -> Result<()> {
        self.windows = None;
        self.restless = None;
        self.link = self.phone.link.connect(&self.phone.shell).await?;
        self.jar = match drivers {
            Drivers::Best => self.phone.resident_jar(&self.phone.identity().await?).ok(),
            Drivers::Basic => None,
        };
        self.uses_helper = drivers == Drivers::Best && self.phone.tries_helper(&self.files);
        self.helper.forget_screen();
        self.resident.drain();
        self.resident_is_up = self.resident.is_ours() && !self.uses_helper;
        Ok(())
    }

    fn end(&mut self) -> Vec<String> {
        self.link = None;
        self.notes.extend(self.phone.shell.0.take_notes());
        std::mem::take(&mut self.notes)
    }

    fn holds_server(&self) -> bool {
        self.helper.is_ours() || self.resident.is_ours()
    }

    async fn release(&mut self) {
        if self.helper.is_running() {
            self.helper.stop().await;
        }
        self.resident.drain();
        if self.resident.is_ours() {
            self.resident.stop().await;
        }
        self.resident_is_up = false;
    }
}

#[async_trait]
impl ScreenReader for AndroidSession {
    fn abilities(&self) -> Abilities {
        if self.uses_helper {
            helper::ABILITIES
        } else if self.jar.is_some() {
            self.resident.abilities()
        } else {
            self.stock.abilities()
        }
    }

    async fn needs(&mut self, feature: Feature) -> Result<Option<&'static str>> {
        Ok(features::needs(feature, &self.phone.identity().await?, self.abilities()))
    }

    async fn clipboard(&mut self) -> Result<String> {
        let read = self.helper_for_clipboard().await?.clipboard().await;
        read.map_err(|error| error.outcome(Outcome::Rejected))
    }

    fn check_connection(&mut self) -> Result<()> {
        self.resident.drain();
        match &self.link {
            Some(link) if !link.is_up() => Err(disconnected("it went away during the task")),
            _ => Ok(()),
        }
    }

    async fn read(&mut self) -> Result<Snapshot> {
        let read = async {
            if let Some(screen) = self.helper_screen(Moment::Now).await? {
                return Ok(screen.snapshot);
            }
            let hierarchy = self.hierarchy().await?;
            self.complete(hierarchy).await
        };
        read.await.map_err(|error| error.outcome(Outcome::Rejected))
    }

    async fn settle(&mut self, before: Option<&Snapshot>) -> Result<SettledScreen> {
        match self.helper_screen(Moment::AtRest).await? {
            Some(screen) => Ok(screen),
            None => self.wait_for_rest(before).await,
        }
    }

    async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.check_connection()?;
        if let Some(png) = self.helper_screenshot().await {
            return Ok(png);
        }
        // screencap does not know of a virtual display, and would take the main one in silence.
        if self.display() != 0 {
            let displays = self.phone.shell.read(&["dumpsys", "display"]).await?;
            output::physical_display(&displays, self.display())
                .ok_or_else(stock::virtual_display)?;
        }
        self.phone.screenshot().await
    }

    async fn app_labels(&mut self) -> Result<Vec<(String, String)>> {
        match self.helper_labels().await {
            Some(labels) => Ok(labels),
            None => self.phone.launcher_labels().await,
        }
    }
}

#[async_trait]
impl InputSender for AndroidSession {
    async fn check_text(&mut self, text: &str, privacy: Privacy) -> Result<()> {
        self.has_text_for_helper = self.uses_helper;
        // It types any text, and logs none.
        if self.uses_helper {
            return Ok(());
        }
        self.start_resident().await?;
        if !self.abilities().types_any_text && !is_typable(text) {
            return Err(Error::new(
                code::UNSUPPORTED_TEXT,
                "the stock driver types only printable ASCII, on one line",
            )
            .hint("The helper types any text. thenar doctor says why it is not in use."));
        }
        if privacy == Privacy::Open {
            return Ok(());
        }
        let api_level = self.phone.identity().await?.api_level;
        let Some(why) = crate::text::log_risk(&self.phone.shell, api_level, text).await? else {
            return Ok(());
        };
        if privacy == Privacy::Secret {
            return Err(Error::new(
                code::UNSUPPORTED_TEXT,
                format!("a secret cannot be typed safely: {why}"),
            )
            .hint("Type it on the phone itself."));
        }
        self.note(format!("What was typed into a sensitive field is in the phone's log: {why}."));
        Ok(())
    }

    fn aim_at(&mut self, windows: Windows) {
        self.windows = Some(windows);
    }

    async fn send(&mut self, command: &Command, _: &Receipt) -> Result<Delivery> {
        self.check_connection()?;
        if !matches!(command, Command::Input(_)) {
            self.helper.forget_screen();
        }
        self.helper.forget_toasts();
        let shell = self.phone.shell.clone();
        match command {
            Command::Input(input) => self.send_input(input).await?,
            Command::Launch { entry, mode } => {
                return manage::launch(&shell, entry, *mode, &[]).await;
            }
            Command::LaunchWith { entry, mode, arguments } => {
                return manage::launch(&shell, entry, *mode, arguments).await;
            }
            Command::Kill { app } => manage::kill(&shell, app).await?,
            Command::OpenPanel(panel) => return manage::open_panel(&shell, *panel).await,
            Command::OpenLink { entry, url } => return manage::open_link(&shell, entry, url).await,
            Command::Install(apk) => manage::install(&shell, apk).await?,
            Command::Uninstall { app } => manage::uninstall(&shell, app).await?,
            Command::ClearData { app } => manage::clear_data(&shell, app).await?,
            Command::ForceStop { app } => manage::force_stop(&shell, app).await?,
            Command::SetPermission { app, permission, state } => {
                manage::set_permission(&shell, app, permission, *state).await?;
            }
            Command::Wake => state::wake(&shell).await?,
            Command::DismissLock => {
                manage::change_quietly(&shell, "unlock", &["wm", "dismiss-keyguard"]).await?
            }
            Command::OpenShade => {
                manage::change_quietly(
                    &shell,
                    "open the shade",
                    &["cmd", "statusbar", "expand-notifications"],
                )
                .await?
            }
            Command::CloseShade => {
                manage::change_quietly(&shell, "close the shade", &["cmd", "statusbar", "collapse"])
                    .await?
            }
            Command::SetClipboard(text) => {
                self.helper_for_clipboard().await?.set_clipboard(text).await?
            }
            Command::Set(setting) => state::set(&shell, setting).await?,
            Command::AddMedia { name, content } => self.phone.add_media(name, content).await?,
            Command::RemoveMedia { name } => state::remove_media(&shell, name).await?,
            Command::Rotate(rotation) => {
                // This change is meant, so the next dump must not undo it.
                self.windows = None;
                manage::set_rotation(&shell, *rotation).await?;
            }
        }
        Ok(Delivery::default())
    }
}
