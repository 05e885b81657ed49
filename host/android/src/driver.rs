//! One phone, driven by the resident server when it may be used and by stock commands otherwise.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use thenar_core::{Error, Key, Outcome, Result, Transport, code};
use thenar_screen::{Focus, Point, Windows};
use tokio::time::Instant;

use crate::link::{Latest, Link};
use crate::resident::{self, FAULT, Resident};
use crate::shell::{QUICK, Shell, disconnected};
use crate::text::is_typable;
use crate::{Privacy, output, stock};

const LONG_PRESS_MS: u32 = 800;

/// Who a phone is.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The same over USB and Wi-Fi. `None` if the phone does not say.
    pub boot_id: Option<String>,
    pub model: String,
    pub android: String,
    pub api_level: Option<u32>,
    pub emulator: bool,
    /// Android has finished starting.
    pub booted: bool,
    /// Such as `zh-Hans-CN`. Empty if the phone does not say.
    pub locale: String,
    /// The phone's time since the start of its year, and when that was.
    clock: Option<(Duration, Instant)>,
}

impl Identity {
    /// Such as `zh`.
    pub fn language(&self) -> &str {
        self.locale.split(['-', '_']).next().unwrap_or_default()
    }
}

/// Replaces the `old` characters of the focused field.
#[derive(Clone, Debug)]
pub struct Typing {
    pub text: String,
    pub old: usize,
    /// The resident server may set the whole text at once. It touches the field's centre first.
    pub at_once: bool,
    pub privacy: Privacy,
}

/// What can be sent to the screen.
#[derive(Clone, Debug)]
pub enum Input {
    Tap(Point),
    LongPress(Point),
    Swipe { from: Point, to: Point, ms: u32 },
    Key(Key),
    Text(Typing),
}

/// Reads facts about a phone. It sends no input, so it needs no lease.
#[derive(Clone)]
pub struct Driver {
    pub(crate) shell: Shell,
    link: Arc<Latest>,
}

impl Driver {
    pub fn new(transport: Arc<dyn Transport>) -> Self {
        Self { shell: Shell(transport), link: Arc::default() }
    }

    /// Whether the phone has stayed connected since it was last reached.
    pub fn is_connected(&self) -> bool {
        self.link.up().is_some()
    }

    /// A phone that has started is asked once for each connection.
    pub async fn identity(&self) -> Result<Identity> {
        let link = self.link.connect(&self.shell).await?;
        if let Some(known) = link.as_ref().and_then(|link| link.identity.get()) {
            return Ok(known.clone());
        }
        let identity = self.read_identity().await?;
        Ok(match link.filter(|_| identity.booted) {
            Some(link) => link.identity.get_or_init(|| identity).clone(),
            None => identity,
        })
    }

    async fn read_identity(&self) -> Result<Identity> {
        let (boot_id, properties, time) = tokio::try_join!(
            self.shell.read(&["cat", "/proc/sys/kernel/random/boot_id"]),
            self.shell.read(&["getprop"]),
            self.time()
        )?;
        let property = |name| output::property(&properties, name).unwrap_or_default();
        let boot_id = boot_id.trim();
        Ok(Identity {
            boot_id: (boot_id.len() == 36 && boot_id.chars().all(|c| c.is_ascii_hexdigit() || c == '-'))
                .then(|| boot_id.into()),
            model: property("ro.product.model").into(),
            android: property("ro.build.version.release").into(),
            api_level: property("ro.build.version.sdk").parse().ok(),
            emulator: property("ro.kernel.qemu") == "1" || property("ro.boot.qemu") == "1",
            booted: property("sys.boot_completed") == "1" && ["", "stopped"].contains(&property("init.svc.bootanim")),
            // The first is empty until someone has chosen a language.
            locale: [property("persist.sys.locale"), property("ro.product.locale")]
                .into_iter()
                .find(|locale| !locale.is_empty())
                .unwrap_or_default()
                .into(),
            clock: time.map(|seconds| (Duration::from_secs_f64(seconds), Instant::now())),
        })
    }

    /// By the phone's clock, as [`output::log_time`] counts.
    pub(crate) async fn time(&self) -> Result<Option<f64>> {
        Ok(output::log_time(&self.shell.read(&["date", "+%m-%d %H:%M:%S.%N"]).await?))
    }

    pub(crate) fn minute_of_day(&self) -> Option<u32> {
        let (time, read) = self.link.up()?.identity.get()?.clock?;
        Some(((time + read.elapsed()).as_secs() / 60 % (24 * 60)) as u32)
    }

    /// Whether a service such as TalkBack is on. Both drivers suspend it while they read the screen.
    pub async fn has_accessibility_service(&self) -> Result<bool> {
        Ok(self.shell.read(&["settings", "get", "secure", "enabled_accessibility_services"]).await?.contains('/'))
    }

    /// The display as bare H.264, for this long or until the stream is dropped.
    pub async fn screenrecord(&self, seconds: u32) -> Result<Box<dyn thenar_core::Stream>> {
        self.shell.service(&format!("exec:screenrecord --output-format=h264 --time-limit {seconds} -")).await
    }

    /// A PNG of the display, unmasked.
    pub async fn screenshot(&self) -> Result<Vec<u8>> {
        stock::screenshot(&self.shell).await.map_err(|error| error.outcome(Outcome::Rejected))
    }

    /// The cheap probe: focus, keyboard, lock and the windows on top.
    pub async fn windows(&self) -> Result<Windows> {
        stock::windows(&self.shell).await
    }

    pub async fn display(&self) -> Result<Option<output::Size>> {
        Ok(output::size(&self.shell.read(&["wm", "size"]).await?))
    }

    pub async fn battery(&self) -> Result<Option<output::Battery>> {
        Ok(output::battery(&self.shell.read(&["dumpsys", "battery"]).await?))
    }

    /// The file `marker` tells thenar's processes that one of them has started the resident server.
    pub fn session(&self, marker: PathBuf) -> Session {
        let resident = Resident::new(self.shell.clone(), marker);
        Session {
            driver: self.clone(),
            resident,
            jar: None,
            running: false,
            link: None,
            notes: Vec::new(),
            windows: None,
            restless: None,
        }
    }
}

/// Reads the screen and sends input. Only the holder of the phone's lease may use it.
pub struct Session {
    pub(crate) driver: Driver,
    pub(crate) resident: Resident,
    /// `None` while the stock driver is in use.
    jar: Option<PathBuf>,
    pub(crate) running: bool,
    /// The connection on which the task began.
    link: Option<Arc<Link>>,
    notes: Vec<String>,
    /// The last that the task read with a hierarchy.
    pub(crate) windows: Option<Windows>,
    /// The window that the stock dump last gave up on, unless a press may have changed its page since.
    pub(crate) restless: Option<Focus>,
}

fn key_code(key: Key) -> u32 {
    match key {
        Key::Home => 3,
        Key::Back | Key::HideKeyboard => 4,
        Key::Up => 19,
        Key::Down => 20,
        Key::Left => 21,
        Key::Right => 22,
        Key::Center => 23,
        Key::VolumeUp => 24,
        Key::VolumeDown => 25,
        Key::Tab => 61,
        Key::Space => 62,
        Key::Enter => 66,
        Key::Delete => 67,
        Key::Menu => 82,
        Key::Escape => 111,
        Key::Recents => 187,
    }
}

impl Session {
    /// Starts a task. The resident server is tried again if `jar` is given.
    pub async fn begin(&mut self, driver: &Driver, jar: Option<PathBuf>) -> Result<()> {
        let marker = self.resident.marker().into();
        if !Arc::ptr_eq(&driver.shell.0, &self.driver.shell.0) {
            *self = driver.session(marker);
        }
        (self.jar, self.windows, self.restless) = (jar, None, None);
        self.link = driver.link.connect(&driver.shell).await?;
        self.resident.drain();
        self.running = self.resident.is_ours();
        Ok(())
    }

    /// Ends a task, and gives what its caller should know. The resident server stays up.
    pub fn end(&mut self) -> Vec<String> {
        self.link = None;
        std::mem::take(&mut self.notes)
    }

    /// Frees the phone's UiAutomation connection for other tools.
    pub async fn release(&mut self) {
        self.resident.drain();
        if self.resident.is_ours() {
            self.resident.stop().await;
        }
        self.running = false;
    }

    pub fn holds_resident(&self) -> bool {
        self.resident.is_ours()
    }

    pub fn uses_resident(&self) -> bool {
        self.jar.is_some()
    }

    pub fn driver(&self) -> &Driver {
        &self.driver
    }

    /// Fails once the phone has been away, since its screen is then unknown.
    pub fn check_connection(&mut self) -> Result<()> {
        self.resident.drain();
        match &self.link {
            Some(link) if !link.is_up() => Err(disconnected("it went away during the task")),
            _ => Ok(()),
        }
    }

    /// Adds to what the task's caller is told.
    pub fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) async fn fall_back(&mut self, why: &Error) {
        self.note(format!("Using the stock driver, because {}.", why.message));
        (self.jar, self.running) = (None, false);
        self.resident.stop().await;
    }

    /// Whether the resident server is up, starting it if it may be used.
    pub(crate) async fn ready(&mut self) -> Result<bool> {
        self.check_connection()?;
        if let (Some(jar), false) = (self.jar.clone(), self.running) {
            match self.resident.start(&jar).await {
                Ok(()) => self.running = true,
                Err(error) if error.is(code::DRIVER_CONFLICT) || error.is(code::DEVICE_DISCONNECTED) => {
                    return Err(error);
                }
                Err(error) => self.fall_back(&error).await,
            }
        }
        Ok(self.jar.is_some())
    }

    /// Has the next read start a new server, if this process started the present one.
    pub(crate) async fn restart(&mut self) {
        if self.resident.is_ours() {
            self.release().await;
        }
    }

    /// Says which windows the next input is for, if they were not read with a hierarchy.
    pub fn aim_at(&mut self, windows: Windows) {
        self.windows = Some(windows);
    }

    /// The display that had the focus on the last screen.
    fn display(&self) -> u32 {
        self.windows.as_ref().map_or(0, |windows| windows.display_id)
    }

    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.check_connection()?;
        // screencap does not know of a virtual display, and would take the main one in silence.
        if self.display() != 0 {
            let displays = self.driver.shell.read(&["dumpsys", "display"]).await?;
            output::physical_display(&displays, self.display()).ok_or_else(stock::virtual_display)?;
        }
        self.driver.screenshot().await
    }

    /// Refuses text that the driver in use cannot type, or not as privately as it must be.
    pub async fn check_text(&mut self, text: &str, privacy: Privacy) -> Result<()> {
        if !self.ready().await? && !is_typable(text) {
            return Err(Error::new(code::UNSUPPORTED_TEXT, "the stock driver types only printable ASCII, on one line")
                .hint("The resident driver types any text but a secret: thenar driver install"));
        }
        let risk = if privacy == Privacy::Open { None } else { self.driver.log_risk(text).await? };
        match risk {
            Some(why) if privacy == Privacy::Secret => {
                Err(Error::new(code::UNSUPPORTED_TEXT, format!("a secret cannot be typed safely: {why}"))
                    .hint("Type it on the phone itself."))
            }
            Some(why) => {
                self.note(format!("What was typed into a sensitive field is in the phone's log: {why}."));
                Ok(())
            }
            None => Ok(()),
        }
    }

    /// Sends the input once. An error's outcome says whether it may have arrived.
    pub async fn send(&mut self, input: &Input) -> Result<()> {
        let is_up = self.ready().await.map_err(|error| error.outcome(Outcome::Rejected))?;
        if !matches!(input, Input::Swipe { .. }) {
            self.restless = None;
        }
        // The resident server touches only the main display.
        let by_resident = is_up
            && self.display() == 0
            && match input {
                Input::Text(typing) if typing.privacy == Privacy::Secret => false,
                Input::Text(typing) => typing.at_once && (typing.privacy == Privacy::Open || !is_typable(&typing.text)),
                _ => true,
            };
        if by_resident {
            match self.send_resident(input).await {
                // Nothing listened, so nothing was sent.
                Err(error) if error.is(FAULT) && error.outcome == Outcome::Rejected => self.running = false,
                sent => return sent.map_err(resident::as_input_error),
            }
            if self.ready().await? {
                return self.send_resident(input).await.map_err(resident::as_input_error);
            }
        }
        self.send_stock(input).await
    }

    async fn send_stock(&self, input: &Input) -> Result<()> {
        let stroke = |from: &Point, to: &Point, ms: u32| vec![from.x, from.y, to.x, to.y, ms as i32];
        let (verb, numbers) = match input {
            Input::Tap(point) => ("tap", vec![point.x, point.y]),
            Input::LongPress(point) => ("swipe", stroke(point, point, LONG_PRESS_MS)),
            Input::Swipe { from, to, ms } => ("swipe", stroke(from, to, *ms)),
            Input::Key(key) => ("keyevent", vec![key_code(*key) as i32]),
            Input::Text(Typing { text, old, privacy, .. }) if is_typable(text) => {
                return self.driver.replace_text(text, *old, *privacy).await;
            }
            Input::Text(_) => {
                return Err(Error::new(code::TARGET_COVERED, "only ASCII can be typed into this field as it lies")
                    .hint("Scroll the middle of the field into the clear."));
            }
        };
        let mut words = vec!["input".to_owned()];
        if self.display() != 0 {
            words.extend(["-d".into(), self.display().to_string()]);
        }
        words.push(verb.into());
        words.extend(numbers.iter().map(i32::to_string));
        let words: Vec<&str> = words.iter().map(String::as_str).collect();
        stock::check_input(&self.driver.shell.run(&words, QUICK).await?)
    }

    async fn send_resident(&self, input: &Input) -> Result<()> {
        let focused = json!({"mask": 0x20000, "focused": true, "childOrSibling": [], "childOrSiblingSelector": []});
        let (method, params) = match input {
            Input::Tap(point) => ("click", json!([point.x, point.y])),
            Input::LongPress(point) => ("click", json!([point.x, point.y, LONG_PRESS_MS])),
            Input::Swipe { from, to, ms } => ("swipe", json!([from.x, from.y, to.x, to.y, ms / 5])),
            Input::Key(key) => ("pressKeyCode", json!([key_code(*key)])),
            Input::Text(typing) => ("setText", json!([focused, typing.text])),
        };
        if self.resident.call(method, params).await? == false {
            // It says so of a whole gesture when any one of its events fails.
            return Err(Error::new(code::INPUT_REFUSED, "the phone did not take all of the input")
                .hint("Look at the phone's screen before trying again.")
                .outcome(Outcome::Unknown));
        }
        Ok(())
    }
}
