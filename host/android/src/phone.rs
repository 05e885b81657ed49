//! One Android phone: who it is, and the facts that need no lease.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use thenar_core::{Outcome, Result, Stream, Transport};
use thenar_device::{
    Battery, DriverChoice, DriverFiles, Identity, OpusPackets, Phone, Rotation, Session, Size,
};
use thenar_screen::{Rect, Windows};
use tokio::time::Instant;

use crate::link::{Introduction, LatestLink};
use crate::manage::ROTATION;
use crate::session::AndroidSession;
use crate::shell::Shell;
use crate::sound::Sound;
use crate::{helper, jar, output, resident, stock};

/// Every phone's encoder takes this.
const LONGEST_STREAMED_SIDE: i32 = 1_280;

/// Where the operator lets the resident driver run. `jar` is its file, if that is installed.
#[derive(Clone, Debug)]
pub enum ResidentUse {
    Never,
    /// `name` is the phone's, for telling the operator how to opt it in.
    IfEmulated {
        jar: PathBuf,
        name: String,
    },
    Always {
        jar: PathBuf,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HelperUse {
    Never,
    /// Another driver takes over if it fails.
    First,
    Only,
}

/// The drivers that the operator allows on a phone, besides the stock one.
#[derive(Clone, Debug)]
pub struct DriverUse {
    pub helper: HelperUse,
    pub resident: ResidentUse,
}

impl DriverUse {
    pub const STOCK: Self = Self { helper: HelperUse::Never, resident: ResidentUse::Never };
}

#[derive(Clone)]
pub struct AndroidPhone {
    pub(crate) shell: Shell,
    pub(crate) link: Arc<LatestLink>,
    pub(crate) drivers: DriverUse,
}

impl AndroidPhone {
    pub fn new(transport: Arc<dyn Transport>, drivers: DriverUse) -> Self {
        Self { shell: Shell(transport), link: Arc::default(), drivers }
    }

    /// Whether the phone has stayed connected since it was last reached.
    pub fn is_connected(&self) -> bool {
        self.link.up().is_some()
    }

    async fn introduce(&self) -> Result<Introduction> {
        let (boot_id, properties, time) = tokio::try_join!(
            self.shell.read(&["cat", "/proc/sys/kernel/random/boot_id"]),
            self.shell.read(&["getprop"]),
            self.time()
        )?;
        let property = |name| output::property(&properties, name).unwrap_or_default();
        let first_set = |names: [&'static str; 2]| {
            names.into_iter().map(property).find(|value| !value.is_empty())
        };
        let is_uuid = |text: &&str| {
            text.len() == 36 && text.chars().all(|c| c.is_ascii_hexdigit() || c == '-')
        };
        let identity = Identity {
            boot_id: Some(boot_id.trim()).filter(is_uuid).map(Into::into),
            serial: first_set(["ro.serialno", "ro.boot.serialno"])
                .filter(|serial| *serial != "unknown")
                .map(Into::into),
            model: property("ro.product.model").into(),
            android: property("ro.build.version.release").into(),
            api_level: property("ro.build.version.sdk").parse().ok(),
            emulator: property("ro.kernel.qemu") == "1" || property("ro.boot.qemu") == "1",
            booted: property("sys.boot_completed") == "1"
                && ["", "stopped"].contains(&property("init.svc.bootanim")),
            // The first is empty until someone has chosen a language.
            locale: first_set(["persist.sys.locale", "ro.product.locale"])
                .unwrap_or_default()
                .into(),
        };
        Ok(Introduction {
            identity,
            clock: time.map(|seconds| (Duration::from_secs_f64(seconds), Instant::now())),
        })
    }

    /// By the phone's clock, as [`output::log_time`] counts.
    pub(crate) async fn time(&self) -> Result<Option<f64>> {
        Ok(output::log_time(&self.shell.read(&["date", "+%m-%d %H:%M:%S.%N"]).await?))
    }

    pub(crate) fn minute_of_day(&self) -> Option<u32> {
        let (time, read) = self.link.up()?.introduction.get()?.clock?;
        Some(((time + read.elapsed()).as_secs() / 60 % (24 * 60)) as u32)
    }

    /// The jar if the resident driver may be used on this phone, or why not.
    pub(crate) fn resident_jar(&self, identity: &Identity) -> Result<PathBuf, String> {
        match &self.drivers.resident {
            ResidentUse::Never => Err("driver.mode is \"stock\"".into()),
            ResidentUse::IfEmulated { jar, .. } | ResidentUse::Always { jar } if !jar.exists() => {
                Err("the resident driver is not installed (thenar driver install)".into())
            }
            ResidentUse::IfEmulated { name, .. } if !identity.emulator => Err(format!(
                "the resident driver is opt-in for physical phones, since {}. \
                 To opt in, add {} to driver.resident_on in config.toml",
                jar::WHY_OPT_IN,
                thenar_core::text::quote(name),
            )),
            ResidentUse::IfEmulated { jar, .. } | ResidentUse::Always { jar } => Ok(jar.clone()),
        }
    }

    /// Whether a task starts with the helper.
    pub(crate) fn tries_helper(&self, files: &DriverFiles) -> bool {
        match self.drivers.helper {
            HelperUse::Never => false,
            HelperUse::First => helper::failure::recall(&files.helper_failure).is_none(),
            HelperUse::Only => true,
        }
    }

    async fn system_setting(&self, key: &str) -> Result<Option<u8>> {
        Ok(self.shell.read(&["settings", "get", "system", key]).await?.trim().parse().ok())
    }
}

#[async_trait]
impl Phone for AndroidPhone {
    /// A phone that has started is asked once for each connection.
    async fn identity(&self) -> Result<Identity> {
        let link = self.link.connect(&self.shell).await?;
        if let Some(known) = link.as_ref().and_then(|link| link.introduction.get()) {
            return Ok(known.identity.clone());
        }
        let introduction = self.introduce().await?;
        Ok(match link {
            Some(link) if introduction.identity.booted => {
                link.introduction.get_or_init(|| introduction).identity.clone()
            }
            _ => introduction.identity,
        })
    }

    async fn windows(&self) -> Result<Windows> {
        stock::windows(&self.shell).await
    }

    async fn display(&self) -> Result<Option<Size>> {
        Ok(output::size(&self.shell.read(&["wm", "size"]).await?))
    }

    async fn rotation(&self) -> Result<Rotation> {
        Ok(Rotation {
            automatic: self.system_setting(ROTATION[0]).await?,
            quarter_turns: self.system_setting(ROTATION[1]).await?,
        })
    }

    async fn battery(&self) -> Result<Option<Battery>> {
        Ok(output::battery(&self.shell.read(&["dumpsys", "battery"]).await?))
    }

    async fn has_accessibility_service(&self) -> Result<bool> {
        Ok(self
            .shell
            .read(&["settings", "get", "secure", "enabled_accessibility_services"])
            .await?
            .contains('/'))
    }

    async fn screenshot(&self) -> Result<Vec<u8>> {
        stock::screenshot(&self.shell).await.map_err(|error| error.outcome(Outcome::Rejected))
    }

    async fn record_screen(&self, seconds: u32) -> Result<Box<dyn Stream>> {
        self.shell
            .service(&format!("exec:screenrecord --output-format=h264 --time-limit {seconds} -"))
            .await
    }

    async fn stream_screen(&self, display: Rect) -> Result<Box<dyn Stream>> {
        // Given no size, screenrecord may fall back to one of another shape. Older phones refuse a
        // longer limit, and a warning would arrive in the middle of the video.
        let longest = display.width().max(display.height()).max(LONGEST_STREAMED_SIDE);
        let scaled = |side: i32| (side * LONGEST_STREAMED_SIDE / longest + 4) / 8 * 8;
        let size = format!("{}x{}", scaled(display.width()), scaled(display.height()));
        let options =
            format!("--output-format=h264 --size {size} --bit-rate 4000000 --time-limit 180");
        self.shell.service(&format!("exec:screenrecord {options} - 2>/dev/null")).await
    }

    async fn stream_sound(&self, server: &[u8], version: &str) -> Result<Box<dyn OpusPackets>> {
        let api_level = self.identity().await?.api_level;
        Ok(Box::new(Sound::start(&self.shell, api_level, server, version).await?))
    }

    fn driver_choice(&self, identity: &Identity, files: &DriverFiles) -> DriverChoice {
        if self.tries_helper(files) {
            return DriverChoice { abilities: helper::ABILITIES, held_back_by: None };
        }
        let failure = match self.drivers.helper {
            HelperUse::First => helper::failure::recall(&files.helper_failure),
            HelperUse::Never | HelperUse::Only => None,
        };
        let failure = failure.map(|why| format!("{why}. thenar doctor --exercise tries it again"));
        match self.resident_jar(identity) {
            Ok(_) => DriverChoice { abilities: resident::ABILITIES, held_back_by: failure },
            Err(why) => {
                DriverChoice { abilities: stock::ABILITIES, held_back_by: failure.or(Some(why)) }
            }
        }
    }

    fn session(&self, files: DriverFiles) -> Box<dyn Session> {
        Box::new(AndroidSession::new(self.clone(), files))
    }
}
