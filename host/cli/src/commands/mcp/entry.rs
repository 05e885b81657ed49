//! The entry that has a client start thenar. Clients give a server little of the shell's
//! environment, so the entry carries what thenar reads there.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use thenar_config::Endpoint;
use thenar_core::{Error, Result, code};
use thenar_machine::Machine;

use super::client::{Client, Forwarding};

/// Variables whose values are no secret. The keyring needs the last two.
const COPIED: [&str; 15] = [
    "PATH",
    "THENAR_DRIVER",
    "THENAR_MODEL",
    "ADB_SERVER_SOCKET",
    "ANDROID_ADB_SERVER_ADDRESS",
    "ANDROID_ADB_SERVER_PORT",
    "ANDROID_SERIAL",
    "ANDROID_HOME",
    "ANDROID_SDK_ROOT",
    "ANDROID_AVD_HOME",
    "ANDROID_EMULATOR_HOME",
    "ANDROID_USER_HOME",
    "TESSDATA_PREFIX",
    "DBUS_SESSION_BUS_ADDRESS",
    "XDG_RUNTIME_DIR",
];
const MODEL_ADDRESS: &str = "THENAR_MODEL_BASE_URL";

pub fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

#[derive(Serialize)]
pub struct Entry {
    pub command: String,
    pub args: Vec<String>,
    pub env: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub env_vars: Vec<String>,
    /// Variables that hold keys, and that this client has no way to pass on.
    #[serde(skip)]
    pub left_out: Vec<String>,
    /// Those of `env` that only refer to the client's own variable.
    #[serde(skip)]
    pub references: Vec<String>,
}

/// The variables that hold a model's key or a secret.
fn private_variables(machine: &Machine) -> Result<BTreeSet<String>> {
    let models = [&machine.config.model, &machine.config.vision];
    let keys = models.into_iter().filter_map(|model| model.api_key_env.clone());
    let secrets = machine.store.secrets.list()?.into_iter().filter_map(|secret| secret.variable);
    Ok(keys.chain(secrets).collect())
}

impl Entry {
    pub fn new(machine: &Machine, client: Client, args: Vec<String>) -> Result<Self> {
        let program = std::env::current_exe().map_err(|cause| {
            Error::new(code::INTERNAL, format!("thenar cannot find itself: {cause}"))
        })?;
        let mut env = BTreeMap::new();
        // Even the default folder depends on variables, and another one would have no policy.
        env.insert("THENAR_HOME".into(), thenar_config::data_folder()?.display().to_string());
        if let Ok(adb) = thenar_android::find_adb() {
            env.insert("THENAR_ADB".into(), adb.display().to_string());
        }
        env.extend(COPIED.iter().filter_map(|name| Some((name.to_string(), variable(name)?))));

        if variable("THENAR_MODEL_API").is_some() {
            env.insert(
                "THENAR_MODEL_API".into(),
                thenar_core::text::word(machine.config.model.api),
            );
        }

        let mut private = private_variables(machine)?;
        match variable(MODEL_ADDRESS) {
            Some(address) if Endpoint::shown(&address) == address => {
                env.insert(MODEL_ADDRESS.into(), address);
            }
            Some(_) => {
                private.insert(MODEL_ADDRESS.into());
            }
            None => {}
        }
        let mut entry = Self {
            command: program.display().to_string(),
            args,
            env,
            env_vars: Vec::new(),
            left_out: Vec::new(),
            references: Vec::new(),
        };
        for name in private {
            match client.forwarding(&name) {
                Forwarding::Inherited => {}
                Forwarding::Listed => entry.env_vars.push(name),
                Forwarding::Reference(value) => {
                    entry.references.push(name.clone());
                    entry.env.insert(name, value);
                }
                Forwarding::Impossible => entry.left_out.push(name),
            }
        }
        Ok(entry)
    }

    /// What its user should know of the entry that this one is merged into.
    pub fn warnings(&self, old_args: &[String], old_variables: &[String]) -> Vec<String> {
        let mut warnings = Vec::new();
        for flag in old_args.iter().filter(|word| word.starts_with("--")) {
            // Only the flag is shown, since its value may be a key.
            let flag = flag.split('=').next().unwrap_or_default();
            if !self.args.iter().any(|word| word == flag) {
                warnings.push(format!("the entry no longer has {flag}. Add it to keep it."));
            }
        }
        for name in old_variables {
            let is_ours = COPIED.contains(&name.as_str()) || name.starts_with("THENAR_");
            if is_ours && !self.env.contains_key(name) {
                warnings
                    .push(format!("the entry still sets {name} as it did. Check that it should."));
            }
        }
        warnings
    }
}
