//! What a phone can be asked and told, what it is called, and who may use it when.
//! Internal: it has no stable API. It knows nothing of skills, policy or adb.

mod command;
mod device;
mod facts;
mod lease;
mod phone;
mod session;
mod state;
mod takeover;

pub use command::{Command, Delivery, Input, LaunchMode, PermissionState, Privacy, Typing};
pub use device::{Device, DeviceDirectory, DeviceInfo, DeviceKind, VIRTUAL};
pub use facts::{
    Apk, Battery, Identity, Installed, LaunchEntry, LogExcerpt, LogQuery, LogScope, PackageKind,
    Panel, Rotation, Size,
};
pub use lease::{Access, Hold, Lease, LeaseLimits, LeaseRequest, Leases, Patience};
pub use phone::{Apps, Diagnostics, OpusPackets, Phone, PhoneState};
pub use session::{
    Abilities, DriverChoice, DriverFiles, Drivers, InputSender, ScreenReader, Session,
    SettledScreen, TARGET_MOVED,
};
pub use state::{DarkMode, Feature, Notification, Setting};
pub use takeover::{InputGuard, InputLock, Takeovers, taken_over};
