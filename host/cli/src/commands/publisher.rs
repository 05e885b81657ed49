//! The keys that publishers' names are bound to on this machine.

use std::process::ExitCode;

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};
use thenar_market::signature::{fingerprint, public_key};

use crate::out::table;
use crate::{CALLER, Context};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the pinned keys
    List,
    /// Accept a publisher's packages from this key too
    Trust {
        name: String,
        /// A public key, or its file
        key: String,
    },
    /// Unpin a publisher's keys. Its packages stay installed
    #[command(alias = "forget")]
    Remove { name: String },
}

fn to_json(name: &str, key: &str) -> Value {
    json!({"name": name, "key": key, "fingerprint": fingerprint(key)})
}

impl Command {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let store = &context.machine()?.store;
        let pinned = store.markets.pinned_keys()?;

        match self {
            Self::List => {
                let all: Vec<Value> = pinned.iter().map(|(name, key)| to_json(name, key)).collect();
                let rows = pinned.iter().map(|(name, key)| [name.clone(), fingerprint(key)]);
                let none = "No key is pinned. Installing a signed package pins its publisher's.";
                context
                    .out
                    .show(&json!({"publishers": all}), || table(["PUBLISHER", "KEY"], rows, none))
            }
            Self::Trust { name, key } => {
                thenar_package::check_publisher(&name)?;
                let key = public_key(&key)?;
                store.markets.pin_key(&name, &key, CALLER)?;
                context.out.show(&to_json(&name, &key), || {
                    format!("{} is a key of {name}.", fingerprint(&key))
                })
            }
            Self::Remove { name } => {
                if pinned.iter().all(|(other, _)| *other != name) {
                    let names = pinned.iter().map(|(name, _)| name);
                    return Err(Error::unknown(code::NOT_FOUND, "publisher", &name, names));
                }
                store.markets.forget_publisher(&name, CALLER)?;
                context
                    .out
                    .show(&json!({"removed": name}), || format!("No key of {name} is pinned now."))
            }
        }
    }
}
