use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_android::{AdbServer, find_adb};
use thenar_config::Setting;
use thenar_core::Result;

use crate::Context;
use crate::out::table;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each setting, and where it came from
    Show,
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let from_environment = |key: &str, value: Value, variables: &[&str]| {
            let set = variables
                .iter()
                .find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
            Setting { key: key.into(), value, source: (*set.unwrap_or(&"default")).into() }
        };
        let server = ["ADB_SERVER_SOCKET", "ANDROID_ADB_SERVER_PORT", "ANDROID_ADB_SERVER_ADDRESS"];
        let mut settings = vec![
            from_environment(
                "home",
                json!(thenar_config::data_folder()?.to_string_lossy()),
                &["THENAR_HOME"],
            ),
            from_environment(
                "adb",
                json!(find_adb().ok().map(|path| path.to_string_lossy().into_owned())),
                &["THENAR_ADB", "ANDROID_HOME"],
            ),
            from_environment(
                "adb_server",
                json!(AdbServer::from_environment()?.address()),
                &server,
            ),
            from_environment(
                "device",
                json!(std::env::var("ANDROID_SERIAL").ok()),
                &["ANDROID_SERIAL"],
            ),
        ];
        settings.extend(Setting::all_in(&context.machine()?.config));
        let row = |setting: &Setting| {
            [
                setting.key.clone(),
                if setting.value.is_null() { "none".into() } else { setting.value.to_string() },
                setting.source.clone(),
            ]
        };
        context.out.show(&json!({"settings": settings}), || {
            table(["SETTING", "VALUE", "FROM"], settings.iter().map(row), "")
        })
    }
}
