//! What every command is given.

use std::path::PathBuf;
use std::sync::Arc;

use thenar_config::data_folder;
use thenar_core::Result;
use thenar_machine::{Machine, Parts};
use thenar_sandbox::Sandbox;

use crate::out::{Out, error_text, tell};

pub struct Context {
    pub out: Out,
    pub device: Option<String>,
}

impl Context {
    pub fn sandbox(&self) -> Result<Arc<Sandbox>> {
        Ok(Arc::new(Sandbox::new(data_folder()?.join("cache"))))
    }

    fn parts(&self) -> Result<Parts> {
        let agent = Arc::new(thenar_planner::Agent);
        Ok(Parts {
            runtime: self.sandbox()?,
            planner: Some(agent.clone()),
            locator: Some(agent),
            program: Some(std::env::current_exe().unwrap_or("thenar".into())),
        })
    }

    pub fn machine(&self) -> Result<Arc<Machine>> {
        Machine::open(&data_folder()?, self.parts()?)
    }

    pub fn machine_for_tests(&self, media_folders: &[PathBuf]) -> Result<Arc<Machine>> {
        Machine::open_for_tests(&data_folder()?, self.parts()?, media_folders)
    }

    /// For the commands by which an operator looks at what goes on and stops it. A mistake in
    /// `config.toml` is only a warning to them.
    pub fn machine_to_stop(&self) -> Result<Arc<Machine>> {
        let machine = Machine::open_to_stop(&data_folder()?, self.parts()?)?;
        if let Some(problem) = &machine.config.problem {
            tell(format!("warning {}", error_text(problem)));
        }
        Ok(machine)
    }
}
