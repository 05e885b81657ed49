//! Saves the screens that tasks read, and the moves between them, as a folder that the virtual
//! phone replays.
//!
//! The process that records only holds a lock. Whichever process holds the phone's lease does the
//! writing.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};
use thenar_core::{Error, Result, code};
use thenar_device::{Command, Device, Input, LaunchMode};
use thenar_screen::{Rect, Snapshot};
use thenar_store::{is_held, private_file, private_folder, write_private};

use crate::history::still::{KeptApps, Still};
use crate::task::RunningTask;

const MOVES: &str = "moves.jsonl";
const LOCK: &str = "record";
/// It names the folder. That is not in the lock's own file, which Windows lets nobody else read.
const FOLDER_NOTE: &str = "record-folder";

/// Tasks on the phone are recorded as long as this lives.
pub struct ScreenRecording {
    folder: PathBuf,
    _lock: File,
}

impl ScreenRecording {
    /// Adds to `folder` if it is a recording already. `home` is the data folder.
    pub fn begin(home: &Path, device: &Device, folder: &Path) -> Result<Self> {
        let failed = |cause: std::io::Error| {
            Error::invalid(format!("{} cannot be written: {cause}", folder.display()))
        };
        if !folder.join(MOVES).exists()
            && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some())
        {
            return Err(Error::invalid(format!(
                "{} is neither empty nor a recording",
                folder.display()
            )));
        }
        let lock = private_file(&device.lock_path(home, LOCK))?;
        lock.try_lock().map_err(|_| {
            Error::new(code::CONFLICT, format!("{} is being recorded already", device.name))
        })?;
        private_folder(&folder.join("screens")).map_err(failed)?;
        private_file(&folder.join(MOVES))?;
        let folder = dunce::canonicalize(folder).map_err(failed)?;
        let named = serde_json::to_vec(&folder).map_err(|cause| failed(cause.into()))?;
        write_private(&device.lock_path(home, FOLDER_NOTE), &named)?;
        Ok(Self { folder, _lock: lock })
    }

    pub fn screens(&self) -> usize {
        self.folder.join("screens").read_dir().map_or(0, Iterator::count)
    }

    pub fn moves(&self) -> usize {
        let moves = std::fs::read_to_string(self.folder.join(MOVES)).unwrap_or_default();
        moves.lines().filter(|line| !line.starts_with(r#"{"do":"start""#)).count()
    }
}

/// `None` for a command that a recording does not replay. What is typed is not kept, since the next
/// screen shows it.
fn move_of(command: &Command, element: Rect) -> Option<Value> {
    let in_area = |kind: &str| json!({"do": kind, "area": element.sides()});
    let with = |kind: &str, what: &str| json!({"do": kind, "with": what});
    Some(match command {
        Command::Input(Input::Tap(_)) => in_area("tap"),
        Command::Input(Input::LongPress(_)) => in_area("long_press"),
        Command::Input(Input::Text(_)) => in_area("type"),
        Command::Input(Input::MultiTap { count, .. }) => {
            json!({"do": "gesture", "area": element.sides(), "with": count.to_string()})
        }
        Command::Input(Input::Drag { .. } | Input::Pinch(_)) => in_area("gesture"),
        Command::Input(Input::Key(key)) => with("key", key.as_str()),
        Command::Input(Input::Swipe { from, to, .. })
            if from.x.abs_diff(to.x) < from.y.abs_diff(to.y) =>
        {
            with("swipe", if to.y < from.y { "up" } else { "down" })
        }
        Command::Input(Input::Swipe { from, to, .. }) => {
            with("swipe", if to.x < from.x { "left" } else { "right" })
        }
        Command::OpenPanel(panel) => with("panel", panel.action),
        Command::Launch { entry, mode: LaunchMode::FromStart } => with("open", &entry.component),
        Command::Launch { entry, mode: LaunchMode::Resume } => with("resume", &entry.component),
        _ => return None,
    })
}

/// One task's part of a recording.
pub(crate) struct Recorder {
    folder: PathBuf,
    last_screen: Option<String>,
    /// What was sent since the last screen.
    last_move: Option<Value>,
}

impl Recorder {
    /// `None` unless the task's phone is being recorded.
    pub fn of(task: &RunningTask) -> Option<Self> {
        let home = task.services.store.home();
        if !is_held(&task.device.lock_path(home, LOCK)) {
            return None;
        }
        let named = std::fs::read(task.device.lock_path(home, FOLDER_NOTE)).ok()?;
        Some(Self {
            folder: serde_json::from_slice(&named).ok()?,
            last_screen: None,
            last_move: None,
        })
    }

    /// `element` is where the element that the command is aimed at lies.
    pub fn sent(&mut self, command: &Command, element: Rect) {
        self.last_move = move_of(command, element);
    }

    pub fn saw(&mut self, task: &RunningTask, snapshot: &Arc<Snapshot>) {
        if let Err(error) = self.write(task, snapshot) {
            task.add_note(format!("The recording is not whole: {}.", error.message));
        }
    }

    fn write(&mut self, task: &RunningTask, snapshot: &Arc<Snapshot>) -> Result<()> {
        let (name, still) = Still::of(task, &*task.policy()?, snapshot, KeptApps::Any);
        let file = self.folder.join(format!("screens/{name}.xml"));
        if !file.exists() {
            write_private(&file, still.xml.as_bytes())?;
        }
        let from = self.last_screen.replace(name.clone());
        let mut line = match (self.last_move.take(), &from) {
            (Some(sent), _) => sent,
            (None, None) => json!({"do": "start"}),
            (None, Some(from)) if *from == name => return Ok(()),
            (None, Some(_)) => json!({"do": "wait"}),
        };
        line["from"] = json!(from);
        line["to"] = json!(name);
        let moves = self.folder.join(MOVES);
        File::options()
            .append(true)
            .open(&moves)
            .and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()))
            .map_err(|cause| Error::storage(moves.display(), cause))
    }
}
