//! One phone, driven by the resident server when it may be used and by stock commands otherwise.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::json;
use thenar_core::{Error, Key, Outcome, Result, Transport, code};
use thenar_screen::{Hierarchy, Point, Snapshot, Windows};

use crate::link::{Latest, Link};
use crate::resident::{self, FAULT, Resident};
use crate::shell::{Shell, disconnected};
use crate::{output, stock};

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
}

/// What can be sent to the screen.
#[derive(Clone, Debug)]
pub enum Input {
    Tap(Point),
    LongPress(Point),
    Swipe {
        from: Point,
        to: Point,
        ms: u32,
    },
    Key(Key),
    /// Replaces the `old` characters of the focused field.
    Text {
        text: String,
        old: usize,
        /// The resident server touches the field's centre first. If something else lies there, keys are sent instead.
        free_centre: bool,
    },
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
        let (boot_id, properties) = tokio::try_join!(
            self.shell.read(&["cat", "/proc/sys/kernel/random/boot_id"]),
            self.shell.read(&["getprop"])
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
        })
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
        Session { driver: self.clone(), resident, jar: None, running: false, link: None, notes: Vec::new() }
    }
}

/// Reads the screen and sends input. Only the holder of the phone's lease may use it.
pub struct Session {
    pub(crate) driver: Driver,
    pub(crate) resident: Resident,
    /// `None` while the stock driver is in use.
    jar: Option<PathBuf>,
    running: bool,
    /// The connection on which the task began.
    link: Option<Arc<Link>>,
    notes: Vec<String>,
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
        self.jar = jar;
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

    async fn fall_back(&mut self, why: &Error) {
        self.notes.push(format!("Using the stock driver, because {}.", why.message));
        (self.jar, self.running) = (None, false);
        self.resident.stop().await;
    }

    /// Whether the resident server is up, starting it if it may be used.
    async fn ready(&mut self) -> Result<bool> {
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

    pub(crate) async fn hierarchy(&mut self) -> Result<Hierarchy> {
        let mut restarted = false;
        while self.ready().await? {
            match self.resident.dump().await {
                Err(error) if error.is(FAULT) || error.is(code::DEVICE_TIMED_OUT) => {
                    if std::mem::replace(&mut restarted, true) {
                        self.fall_back(&error).await;
                    }
                    self.resident.stop().await;
                    self.running = false;
                }
                read => return read,
            }
        }
        // A server that some thenar process left idle would block the stock dump.
        self.resident.stop().await;
        stock::dump(&self.driver.shell).await
    }

    /// Adds the windows to a hierarchy, reading again if the two are of different moments.
    pub(crate) async fn complete(&mut self, mut hierarchy: Hierarchy) -> Result<Snapshot> {
        let mut windows = self.driver.windows().await?;
        let other_app = windows
            .focus
            .as_ref()
            .is_some_and(|focus| !focus.package.is_empty() && !hierarchy.has_window_of(&focus.package));
        if other_app || hierarchy.has_empty_web_view() {
            hierarchy = self.hierarchy().await?;
            windows = self.driver.windows().await?;
        }
        self.check_connection()?;
        Ok(Snapshot { hierarchy, windows, pixels: None })
    }

    pub async fn read(&mut self) -> Result<Snapshot> {
        let read = async {
            let hierarchy = self.hierarchy().await?;
            self.complete(hierarchy).await
        };
        read.await.map_err(|error| error.outcome(Outcome::Rejected))
    }

    pub async fn screenshot(&mut self) -> Result<Vec<u8>> {
        self.check_connection()?;
        self.driver.screenshot().await
    }

    /// Refuses text that the driver in use cannot type.
    pub async fn check_text(&mut self, text: &str) -> Result<()> {
        if self.ready().await? { Ok(()) } else { stock::check_text(text) }
    }

    /// Sends the input once. An error's outcome says whether it may have arrived.
    pub async fn send(&mut self, input: &Input) -> Result<()> {
        let resident = self.ready().await.map_err(|error| error.outcome(Outcome::Rejected))?;
        if let (true, Input::Text { text, old, free_centre: false }) = (resident, input) {
            stock::check_text(text).map_err(|_| {
                Error::new(
                    code::TARGET_COVERED,
                    "something lies over the middle of the field, so only ASCII can be typed",
                )
                .hint("Scroll the field into the clear.")
            })?;
            return stock::replace_text(&self.driver.shell, text, *old).await;
        }
        if resident {
            match self.send_resident(input).await {
                // Nothing listened, so nothing was sent.
                Err(error) if error.is(FAULT) && error.outcome == Outcome::Rejected => self.running = false,
                sent => return sent.map_err(resident::as_input_error),
            }
            if self.ready().await? {
                return self.send_resident(input).await.map_err(resident::as_input_error);
            }
        }
        let shell = &self.driver.shell;
        let stroke = |from: &Point, to: &Point, ms: u32| vec![from.x, from.y, to.x, to.y, ms as i32];
        let (verb, numbers) = match input {
            Input::Tap(point) => ("tap", vec![point.x, point.y]),
            Input::LongPress(point) => ("swipe", stroke(point, point, LONG_PRESS_MS)),
            Input::Swipe { from, to, ms } => ("swipe", stroke(from, to, *ms)),
            Input::Key(key) => ("keyevent", vec![key_code(*key) as i32]),
            Input::Text { text, old, .. } => return stock::replace_text(shell, text, *old).await,
        };
        let numbers: Vec<String> = numbers.iter().map(i32::to_string).collect();
        let arguments: Vec<&str> = std::iter::once(verb).chain(numbers.iter().map(String::as_str)).collect();
        stock::input(shell, &arguments).await
    }

    async fn send_resident(&self, input: &Input) -> Result<()> {
        let focused = json!({"mask": 0x20000, "focused": true, "childOrSibling": [], "childOrSiblingSelector": []});
        let (method, params) = match input {
            Input::Tap(point) => ("click", json!([point.x, point.y])),
            Input::LongPress(point) => ("click", json!([point.x, point.y, LONG_PRESS_MS])),
            Input::Swipe { from, to, ms } => ("swipe", json!([from.x, from.y, to.x, to.y, ms / 5])),
            Input::Key(key) => ("pressKeyCode", json!([key_code(*key)])),
            Input::Text { text, .. } => ("setText", json!([focused, text])),
        };
        self.resident.call(method, params).await.map(drop)
    }
}
