//! Putting back what a task changed only for its own length.
//!
//! A note holds what the phone had, from before the change is sent. So the next task puts it back
//! if this one cannot.

use std::path::PathBuf;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use thenar_core::{Capability, Result, Step, code};
use thenar_device::{Command, Hold, Setting};
use thenar_store::write_private;

use crate::pause;
use crate::stages::Planned;
use crate::state::call::Call;

/// A kind of note. Its name ends the names of its files.
#[derive(Clone, Copy)]
pub(crate) struct Note(pub &'static str);

const STATE: Note = Note("state");

impl Note {
    /// One copy is found under the phone's other names, and the other after it has restarted.
    fn paths(self, call: &Call<'_>) -> [PathBuf; 2] {
        let device = &call.task.device;
        let locks = call.store().home().join("locks");
        [device.key(), device.lasting_key()].map(|key| locks.join(format!("{key}.{}", self.0)))
    }

    pub fn read<T: DeserializeOwned>(self, call: &Call<'_>) -> Option<T> {
        self.paths(call)
            .iter()
            .find_map(|path| serde_json::from_slice(&std::fs::read(path).ok()?).ok())
    }

    pub fn write(self, call: &Call<'_>, content: impl Serialize) -> Result<()> {
        let json = serde_json::json!(content).to_string();
        self.paths(call).iter().try_for_each(|path| write_private(path, json.as_bytes()))
    }

    pub fn remove(self, call: &Call<'_>) {
        for path in self.paths(call) {
            let _ = std::fs::remove_file(path);
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Undo {
    Set(Setting),
    RemoveMedia(String),
}

impl Undo {
    fn is_of_same_thing(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Set(own), Self::Set(other)) => own.is_same_setting(other),
            (Self::RemoveMedia(own), Self::RemoveMedia(other)) => own == other,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lasting {
    ForGood,
    ForTheTask,
}

fn store(call: &Call<'_>, undos: &[Undo]) -> Result<()> {
    if undos.is_empty() {
        STATE.remove(call);
        return Ok(());
    }
    STATE.write(call, undos)
}

/// Whether the setting is to be put back.
pub(crate) fn is_noted(call: &Call<'_>, setting: &Setting) -> bool {
    let undos: Vec<Undo> = STATE.read(call).unwrap_or_default();
    undos.iter().any(|undo| matches!(undo, Undo::Set(noted) if noted.is_same_setting(setting)))
}

/// Comes before a change that `undo` would take back. The oldest value is the one to go back to.
pub(crate) fn note_change(call: &Call<'_>, undo: Undo, lasting: Lasting) -> Result<()> {
    let mut undos: Vec<Undo> = STATE.read(call).unwrap_or_default();
    if lasting == Lasting::ForGood {
        undos.retain(|noted| !noted.is_of_same_thing(&undo));
    } else if !undos.iter().any(|noted| noted.is_of_same_thing(&undo)) {
        undos.push(undo);
    }
    store(call, &undos)
}

/// Gives false if a person has the phone, in which case it is left for a later task.
pub(crate) async fn send_undo(
    call: &mut Call<'_>,
    action: &str,
    capability: Capability,
    command: &Command,
) -> Result<bool> {
    let _input = call.lease.input_lock.guard();
    if call.lease.hold != Hold::Own || !pause::try_lock_input(call).await? {
        return Ok(false);
    }
    call.task.follow_policy().await?;
    let mut step = Step { action: action.into(), ..Step::default() };
    let request = call.task.request(capability, "");
    let mut undo = Planned { step: &mut step, request: &request }.journal_undo(call.authority)?;
    call.screens.current = None;
    undo.send(call.session(), command).await?;
    Ok(true)
}

/// Takes back each change that some task has left noted, the latest first.
pub(crate) async fn restore(call: &mut Call<'_>) -> Result<()> {
    let mut undos: Vec<Undo> = STATE.read(call).unwrap_or_default();
    while let Some(undo) = undos.pop() {
        let (capability, command) = match undo {
            Undo::Set(setting) => (Capability::State, Command::Set(setting)),
            Undo::RemoveMedia(name) => (Capability::Media, Command::RemoveMedia { name }),
        };
        match send_undo(call, "restore_state", capability, &command).await {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            // It would refuse every later task too, as it does once the app has been uninstalled.
            Err(error) if error.is(code::ANDROID_REFUSED) => call
                .task
                .add_note(format!("A change to the phone was not put back: {}.", error.message)),
            Err(error) => return Err(error),
        }
        store(call, &undos)?;
    }
    Ok(())
}
