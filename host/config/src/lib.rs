//! Where the data folder is, and the two files in it that the operator writes.
//! Internal: it has no stable API. It knows nothing of phones or tasks.

mod config_file;
mod data_folder;
mod policy_file;
mod settings;

pub use config_file::{ConfigFile, Setting};
pub use data_folder::{data_folder, read_optional};
pub use policy_file::PolicyFile;
pub use settings::{Config, Coordinates, DriverMode, Endpoint, Live, ModelApi};
