//! The one way from a skill to a phone. [`Gate`] serves a guest's calls, and whatever changes the
//! phone passes `pipeline`, through the types in [`stages`].
//! Internal: it has no stable API. It knows nothing of Android, or of who runs the guest.

// Each group of modules imports only the groups below it.
mod suite_calls;

mod gate;
mod operator;

mod device_ops;
mod scroll;

mod actions;

mod checks;
mod pipeline;

mod reading;

mod approval;

mod pause;

mod state;

mod history;
pub mod stages;

mod authority;

mod task;

mod services;

mod control;
mod grant;
mod ocr;
mod redactor;
mod suite_terms;
mod used_capabilities;

pub use authority::Authority;
pub use checks::verify::{Checks, is_verified};
pub use control::{Deadline, Fence, TaskControl};
pub use device_ops::diagnosis::Metrics;
pub use gate::{Gate, TaskPhone};
pub use grant::{GrantedSkill, Origin, check_not_revoked, revoked};
pub use history::recorder::ScreenRecording;
pub use history::still::Still;
pub use history::trace::{ActionRecord, ActionTrace};
pub use ocr::{Ocr, OcrChoice};
pub use operator::input::{Gesture, send_gesture};
pub use operator::inspector::{InspectedScreen, inspect_screen, is_target_in_place};
pub use operator::live_view::{Frame, Glance, LiveView};
pub use pause::{TAKEOVER_NOTE, note_app_in_front};
pub use reading::controls::control;
pub use redactor::{Redactor, WITHHELD, names_a_password};
pub use services::{
    ApkSource, Locator, MediaSource, SecretValues, Services, Tracks, VideoRecorder,
};
pub use state::verifier::{Conditions, conditions};
pub use suite_terms::{Restoration, SuiteTerms};
pub use task::{Approvals, Evidence, OPERATOR, RunningTask, TaskTerms};
pub use used_capabilities::UsedCapabilities;
