//! A flow, once it has been read. Any `String` that is not a path may hold a `${…}`.

use std::path::PathBuf;
use std::sync::Arc;

use thenar_core::{Direction, Key, LaunchArgument, Press, StateName};

use super::random::RandomText;
use super::selector::Selector;
use crate::source::{Place, Source};

pub type Pairs = Vec<(String, String)>;

#[derive(Debug)]
pub struct Flow {
    pub source: Arc<Source>,
    pub app: String,
    pub name: Option<String>,
    /// `None` if its header cannot be read.
    pub tags: Option<Vec<String>>,
    pub env: Pairs,
    pub on_start: Vec<Step>,
    pub steps: Vec<Step>,
    pub on_complete: Vec<Step>,
    /// Those that it calls directly.
    pub subflows: Vec<Arc<Flow>>,
    /// Why it cannot run, each with its file and line. Those of its subflows are among them.
    pub problems: Vec<String>,
    /// What it has that changes nothing.
    pub warnings: Vec<String>,
}

#[derive(Debug)]
pub struct Step {
    pub command: Command,
    pub place: Place,
    /// Its label, or how it is written.
    pub brief: String,
    pub optional: bool,
}

/// All of it must hold.
#[derive(Debug, Default)]
pub struct Condition {
    pub is_for_other_platform: bool,
    pub truth: Option<String>,
    pub visible: Option<Selector>,
    pub not_visible: Option<Selector>,
}

#[derive(Debug)]
pub enum Body {
    File(Arc<Flow>),
    Steps(Vec<Step>),
}

#[derive(Debug)]
pub struct Tap {
    /// It is empty if `point` is on the display and not in a view.
    pub selector: Selector,
    pub point: Option<String>,
    pub press: Press,
    pub times: u32,
}

#[derive(Debug)]
pub enum Swipe {
    Towards(Direction),
    From { selector: Selector, point: Option<String>, direction: Direction },
    Between(String, String),
}

#[derive(Debug)]
pub struct ScrollSearch {
    pub selector: Selector,
    pub direction: Direction,
    pub timeout: Option<String>,
    pub centres: bool,
}

#[derive(Debug)]
pub struct Launch {
    pub app: String,
    pub clear_state: bool,
    pub stop_first: bool,
    /// `None` stands for Maestro's default, which grants all.
    pub permissions: Option<Pairs>,
    pub arguments: Vec<(String, LaunchArgument)>,
}

#[derive(Debug)]
pub struct ScreenshotCheck {
    pub path: String,
    /// The percentage of pixels that must be the same.
    pub threshold: Option<String>,
    pub crop: Option<Selector>,
    pub masks: Vec<Selector>,
}

#[derive(Debug)]
pub enum Command {
    /// It has no meaning on Android.
    Nothing,
    Assert {
        condition: Condition,
        timeout: Option<String>,
    },
    AssertDarkMode(bool),
    AssertScreenshot(ScreenshotCheck),
    Tap(Tap),
    Swipe {
        swipe: Swipe,
        milliseconds: u32,
    },
    Scroll,
    ScrollUntilVisible(ScrollSearch),
    WaitForStillness {
        timeout: Option<String>,
    },
    Key(Key),
    InputText(String),
    InputRandom(RandomText),
    EraseText(usize),
    CopyTextFrom(Selector),
    SetClipboard(String),
    PasteText,
    Launch(Launch),
    Stop(String),
    Kill(String),
    ClearState(String),
    SetPermissions {
        app: String,
        permissions: Pairs,
    },
    OpenLink {
        link: String,
        in_browser: bool,
    },
    SetState {
        name: StateName,
        value: String,
    },
    Toggle(StateName),
    SetOrientation(String),
    Travel {
        points: Vec<[f64; 2]>,
        metres_a_second: f64,
    },
    AddMedia(Vec<PathBuf>),
    TakeScreenshot {
        path: String,
        crop: Option<Selector>,
    },
    StartRecording(String),
    StopRecording,
    EvalScript(String),
    RunScript {
        script: Arc<Source>,
        env: Pairs,
        when: Condition,
    },
    RunFlow {
        body: Body,
        env: Pairs,
        when: Condition,
    },
    Repeat {
        steps: Vec<Step>,
        times: Option<String>,
        condition: Condition,
    },
    Retry {
        body: Body,
        env: Pairs,
        max_retries: Option<String>,
    },
}

impl Command {
    /// Whether the next wait for a view starts anew. Checks in a row share one wait.
    pub fn restarts_wait(&self) -> bool {
        use Command::*;
        !matches!(
            self,
            Assert { .. }
                | AssertDarkMode(_)
                | TakeScreenshot { .. }
                | StartRecording(_)
                | StopRecording
                | RunFlow { .. }
                | Repeat { .. }
                | Retry { .. }
        )
    }
}
