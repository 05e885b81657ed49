//! Saves the screens that tasks read, and the moves between them, as a folder that the virtual phone replays.
//!
//! The process that records only holds a lock. Whichever process holds the phone's lease does the writing.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use thenar_android::Input;
use thenar_core::{Capability, Effect, Error, Result, code};
use thenar_policy::Policy;
use thenar_screen::{Rect, Screen, Sight, Snapshot, redact};
use thenar_store::{private_file, private_folder, write_private};

use crate::Engine;
use crate::devices::Device;
use crate::run::Run;

const MOVES: &str = "moves.jsonl";

/// Tasks on the phone are recorded as long as this lives.
pub struct Recording {
    pub device: String,
    folder: PathBuf,
    _lock: File,
}

impl Recording {
    /// How many screens and moves the folder holds.
    pub fn count(&self) -> (usize, usize) {
        let moves = std::fs::read_to_string(self.folder.join(MOVES)).unwrap_or_default();
        let screens = self.folder.join("screens").read_dir().map_or(0, Iterator::count);
        (screens, moves.lines().filter(|line| !line.starts_with(r#"{"do":"start""#)).count())
    }
}

impl Engine {
    fn recording_lock(&self, device: &Device) -> PathBuf {
        self.store.home().join("locks").join(format!("{}.record", device.key()))
    }

    /// Adds to `folder` if it is a recording already.
    pub async fn record(&self, device: Option<&str>, folder: &Path) -> Result<Recording> {
        let device = self.device(device).await?;
        let failed = |cause: std::io::Error| Error::invalid(format!("{} cannot be written: {cause}", folder.display()));
        if !folder.join(MOVES).exists() && folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
            return Err(Error::invalid(format!("{} is neither empty nor a recording", folder.display())));
        }
        let mut lock = private_file(&self.recording_lock(&device))?;
        lock.try_lock()
            .map_err(|_| Error::new(code::CONFLICT, format!("{} is being recorded already", device.name)))?;
        private_folder(&folder.join("screens")).map_err(failed)?;
        private_file(&folder.join(MOVES))?;
        let folder = folder.canonicalize().map_err(failed)?;
        let named = serde_json::to_vec(&folder).map_err(|cause| failed(cause.into()))?;
        lock.set_len(0).and_then(|()| lock.write_all(&named)).map_err(failed)?;
        Ok(Recording { device: device.name, folder, _lock: lock })
    }
}

/// A screen as it is kept.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Still {
    pub app: String,
    pub activity: String,
    pub(crate) display: [i32; 4],
    /// The app in front alone, with secrets hidden.
    pub xml: String,
}

impl Still {
    /// With its name, which equal screens share. It has no views unless it is `wanted` and policy lets the task look.
    pub(crate) fn of(run: &Run, policy: &Policy, snapshot: &Arc<Snapshot>, wanted: bool) -> (String, Self) {
        let (app, activity, redacts) = (snapshot.app(), snapshot.activity(), run.engine.config.redact);
        let request = crate::gate::request_on(&run.device.name, snapshot, Capability::Observe, app);
        let allowed = wanted && crate::explain(policy, &run.request.skill, &request).effect == Effect::Allow;
        let shows = |owner: &str| allowed && owner == app;
        let screen = Screen::new(snapshot.clone(), &Sight { shows: &shows, mask: &run.mask, redact: redacts });
        let name = thenar_core::sha256(format!("{:?}", (app, activity, &screen.hash, snapshot.windows.keyboard)));
        let xml = screen.to_xml(|text| if redacts { redact(&run.scrub(text)) } else { run.scrub(text) });
        (
            name[..12].into(),
            Self { app: app.into(), activity: activity.into(), display: snapshot.display().sides(), xml },
        )
    }
}

/// One task's part of a recording.
pub(crate) struct Recorder {
    run: Arc<Run>,
    folder: PathBuf,
    last: Option<String>,
    /// What was sent since the last screen.
    sent: Option<Value>,
    pub problem: Option<Error>,
}

impl Recorder {
    /// `None` unless the task's phone is being recorded.
    pub fn of(run: &Arc<Run>) -> Option<Self> {
        let (mut lock, mut named) = (File::open(run.engine.recording_lock(&run.device)).ok()?, Vec::new());
        lock.try_lock_shared().err()?;
        lock.read_to_end(&mut named).ok()?;
        Some(Self {
            run: run.clone(),
            folder: serde_json::from_slice(&named).ok()?,
            last: None,
            sent: None,
            problem: None,
        })
    }

    /// `on` is the element that the input is aimed at. What is typed is not kept: the next screen shows it.
    pub fn sent(&mut self, input: &Input, on: Rect) {
        let area = on.sides();
        self.sent = Some(match input {
            Input::Tap(_) => json!({"do": "tap", "area": area}),
            Input::LongPress(_) => json!({"do": "long_press", "area": area}),
            Input::Text(_) => json!({"do": "type", "area": area}),
            Input::Key(key) => json!({"do": "key", "with": key}),
            Input::Swipe { from, to, .. } if from.x == to.x => {
                json!({"do": "swipe", "with": if to.y < from.y { "up" } else { "down" }})
            }
            Input::Swipe { from, to, .. } => {
                json!({"do": "swipe", "with": if to.x < from.x { "left" } else { "right" }})
            }
        });
    }

    /// `how` is `open`, `resume` or `panel`.
    pub fn launched(&mut self, how: &str, what: &str) {
        self.sent = Some(json!({"do": how, "with": what}));
    }

    pub fn saw(&mut self, snapshot: &Arc<Snapshot>) {
        self.problem = self.write(snapshot).err().or(self.problem.take());
    }

    fn write(&mut self, snapshot: &Arc<Snapshot>) -> Result<()> {
        let (name, still) = Still::of(&self.run, &*self.run.engine.policy()?, snapshot, true);
        let file = self.folder.join(format!("screens/{name}.xml"));
        if !file.exists() {
            write_private(&file, still.xml.as_bytes())?;
        }
        let from = self.last.replace(name.clone());
        let mut line = match (self.sent.take(), &from) {
            (Some(sent), _) => sent,
            (None, None) => json!({"do": "start"}),
            (None, Some(from)) if *from == name => return Ok(()),
            (None, Some(_)) => json!({"do": "wait"}),
        };
        (line["from"], line["to"]) = (json!(from), json!(name));
        let moves = self.folder.join(MOVES);
        let appended = File::options()
            .append(true)
            .open(&moves)
            .and_then(|mut file| file.write_all(format!("{line}\n").as_bytes()));
        appended.map_err(|cause| Error::storage(moves.display(), cause))
    }
}
