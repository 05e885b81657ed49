//! Reading and changing the phone's own state: its settings, notifications and media.

use std::cmp::Reverse;

use async_trait::async_trait;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::{DarkMode, Notification, Phone, PhoneState, Setting};

use crate::manage::change_quietly;
use crate::phone::AndroidPhone;
use crate::shell::{QUICK, Shell};
use crate::{output, stock, sync};

const KEY_WAKE_UP: &str = "224";
/// From Android 11, each notification can be asked for by its key, and no other app's text can
/// pass for it.
const NOTIFICATION_COMMAND_API: u32 = 30;
const EVERY_USER: &str = "-1";
const MAX_NOTIFICATIONS: usize = 200;
const READS_AT_ONCE: usize = 8;
/// From Android 11, the media scanner no longer takes a broadcast.
const SCAN_CALL_API: u32 = 30;
const MEDIA_FILES: &str = "content://media/external/file";
const MEDIA_FOLDERS: [(&str, &[&str]); 3] = [
    ("Pictures", &["jpg", "jpeg", "png", "gif", "webp", "heic", "avif", "bmp"]),
    ("Movies", &["mp4", "webm", "mkv", "3gp", "mov"]),
    ("Music", &["mp3", "m4a", "ogg", "wav", "flac", "aac"]),
];

/// Its place in the shared storage. In a folder of thenar's own, it replaces nobody's file.
fn media_place(name: &str) -> String {
    let extension = name.rsplit('.').next().unwrap_or_default().to_lowercase();
    let kind =
        MEDIA_FOLDERS.iter().find(|(_, extensions)| extensions.contains(&extension.as_str()));
    // The name goes into a query and a URI.
    let is_plain = |c: char| c.is_alphanumeric() || ".-".contains(c);
    format!(
        "{}/thenar/{}",
        kind.map_or("Download", |(folder, _)| folder),
        name.replace(|c| !is_plain(c), "_")
    )
}

fn media_path(name: &str) -> String {
    format!("/sdcard/{}", media_place(name))
}

fn media_selection(name: &str) -> String {
    format!("_data='/storage/emulated/0/{}'", media_place(name))
}

fn not_told(said: &str) -> Error {
    let said = shorten(&one_line(said.trim().lines().next().unwrap_or_default()), 200);
    Error::new(code::UNSUPPORTED, format!("this phone does not tell that setting: {said}"))
}

fn mock_location(dump: &str) -> Option<[f64; 2]> {
    let (_, rest) = dump.split_once("last mock location=Location[gps ")?;
    let (latitude, longitude) = rest.split([' ', ']']).next()?.split_once(',')?;
    Some([latitude.parse().ok()?, longitude.parse().ok()?])
}

impl AndroidPhone {
    async fn is_at_least(&self, api_level: u32) -> Result<bool> {
        Ok(self.identity().await?.api_level.is_none_or(|own| own >= api_level))
    }

    async fn notification_by_key(&self, key: &str) -> Result<Option<Notification>> {
        let record = self.shell.read(&["cmd", "notification", "get", key]).await?;
        Ok(output::notification(&record).filter(|found| found.key == key))
    }

    pub(crate) async fn add_media(&self, name: &str, content: &[u8]) -> Result<()> {
        let path = media_path(name);
        let uri = format!("file://{path}");
        let scan: &[&str] = if self.is_at_least(SCAN_CALL_API).await? {
            &[
                "content",
                "call",
                "--uri",
                "content://media",
                "--method",
                "scan_file",
                "--arg",
                &path,
            ]
        } else {
            &["am", "broadcast", "-a", "android.intent.action.MEDIA_SCANNER_SCAN_FILE", "-d", &uri]
        };
        sync::push(&self.shell, &path, content, sync::WRITABLE).await?;
        // Its answer repeats the name, so only a query tells whether it worked.
        self.shell.run(scan, QUICK).await.map(drop).map_err(Error::after_input)
    }
}

#[async_trait]
impl PhoneState for AndroidPhone {
    async fn setting(&self, which: &Setting) -> Result<Setting> {
        let shell = &self.shell;
        Ok(match which {
            Setting::DarkMode(_) => {
                let said = shell.read(&["cmd", "uimode", "night"]).await?;
                Setting::DarkMode(match said.trim().strip_prefix("Night mode: ") {
                    Some("yes") => DarkMode::On,
                    Some("no") => DarkMode::Off,
                    Some(word) => DarkMode::Other(word.into()),
                    None => return Err(not_told(&said)),
                })
            }
            Setting::FontScale(_) => {
                let said = shell.read(&["settings", "get", "system", "font_scale"]).await?;
                let scale = if said.trim() == "null" { Ok(1.0) } else { said.trim().parse() };
                Setting::FontScale(scale.map_err(|_| not_told(&said))?)
            }
            Setting::AirplaneMode(_) => {
                match shell.read(&["cmd", "connectivity", "airplane-mode"]).await?.trim() {
                    "enabled" => Setting::AirplaneMode(true),
                    "disabled" => Setting::AirplaneMode(false),
                    said => return Err(not_told(said)),
                }
            }
            Setting::Language { app, .. } => {
                let user = crate::apps::current_user(shell).await?.to_string();
                let said =
                    shell.read(&["cmd", "locale", "get-app-locales", app, "--user", &user]).await?;
                let tags =
                    said.trim().split_once(" are [").and_then(|(_, tags)| tags.strip_suffix(']'));
                Setting::Language {
                    app: app.clone(),
                    tags: tags.ok_or_else(|| not_told(&said))?.into(),
                }
            }
            Setting::Location(_) => {
                Setting::Location(mock_location(&shell.read(&["dumpsys", "location"]).await?))
            }
        })
    }

    async fn notifications(
        &self,
        wanted: &(dyn for<'a> Fn(&'a str) -> bool + Sync),
    ) -> Result<Vec<Notification>> {
        let mut found = Vec::new();
        if self.is_at_least(NOTIFICATION_COMMAND_API).await? {
            let list = self.shell.read(&["cmd", "notification", "list"]).await?;
            let mut keys: Vec<&str> =
                list.lines().filter(|key| output::app_of_key(key).is_some_and(wanted)).collect();
            keys.truncate(MAX_NOTIFICATIONS);
            for some in keys.chunks(READS_AT_ONCE) {
                let reads: Vec<_> = some.iter().map(|key| self.notification_by_key(key)).collect();
                found.extend(futures::future::try_join_all(reads).await?.into_iter().flatten());
            }
        } else {
            found = output::notifications(
                &self.shell.read(&["dumpsys", "notification", "--noredact"]).await?,
            );
            found.retain(|notification| wanted(&notification.app));
        }
        // The phone lists every user's, such as those of a work profile.
        let users = [crate::apps::current_user(&self.shell).await?.to_string(), EVERY_USER.into()];
        found.retain(|own| users.iter().any(|user| own.key.split('|').next() == Some(user)));
        found.sort_by_key(|notification| Reverse(notification.posted_ms));
        Ok(found)
    }

    fn media_path(&self, name: &str) -> String {
        media_path(name)
    }

    async fn has_media(&self, name: &str) -> Result<bool> {
        let query = [
            "content",
            "query",
            "--uri",
            MEDIA_FILES,
            "--projection",
            "_id",
            "--where",
            &media_selection(name),
        ];
        Ok(self.shell.read(&query).await?.starts_with("Row: "))
    }
}

pub(crate) async fn remove_media(shell: &Shell, name: &str) -> Result<()> {
    shell.run(&["rm", "-f", &media_path(name)], QUICK).await?;
    change_quietly(
        shell,
        "remove it",
        &["content", "delete", "--uri", MEDIA_FILES, "--where", &media_selection(name)],
    )
    .await
}

pub(crate) async fn wake(shell: &Shell) -> Result<()> {
    stock::check_input(&shell.run(&["input", "keyevent", KEY_WAKE_UP], QUICK).await?)
}

async fn set_location(shell: &Shell, place: Option<[f64; 2]>) -> Result<()> {
    let action = "set the location";
    let providers = async |words: &[&str]| {
        change_quietly(shell, action, &[&["cmd", "location", "providers"], words].concat()).await
    };
    let mocking = async |mode: &str| {
        change_quietly(
            shell,
            action,
            &["appops", "set", "com.android.shell", "android:mock_location", mode],
        )
        .await
    };
    mocking("allow").await?;
    let Some([latitude, longitude]) = place else {
        providers(&["remove-test-provider", "gps"]).await?;
        return mocking("default").await;
    };
    providers(&["add-test-provider", "gps"]).await?;
    providers(&["set-test-provider-enabled", "gps", "true"]).await?;
    providers(&[
        "set-test-provider-location",
        "gps",
        "--location",
        &format!("{latitude},{longitude}"),
    ])
    .await
}

pub(crate) async fn set(shell: &Shell, setting: &Setting) -> Result<()> {
    let action = "change the setting";
    match setting {
        Setting::DarkMode(mode) => {
            let word = match mode {
                DarkMode::On => "yes",
                DarkMode::Off => "no",
                DarkMode::Other(word) => word,
            };
            change_quietly(shell, action, &["cmd", "uimode", "night", word]).await
        }
        Setting::FontScale(scale) => {
            change_quietly(
                shell,
                action,
                &["settings", "put", "system", "font_scale", &scale.to_string()],
            )
            .await
        }
        Setting::AirplaneMode(on) => {
            let verb = if *on { "enable" } else { "disable" };
            change_quietly(shell, action, &["cmd", "connectivity", "airplane-mode", verb]).await
        }
        Setting::Language { app, tags } => {
            let user = crate::apps::current_user(shell).await?.to_string();
            let mut words = vec!["cmd", "locale", "set-app-locales", app, "--user", &user];
            if !tags.is_empty() {
                words.extend(["--locales", tags]);
            }
            change_quietly(shell, action, &words).await
        }
        Setting::Location(place) => set_location(shell, *place).await.map_err(Error::after_input),
    }
}
