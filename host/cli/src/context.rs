//! What every command is given.

use std::path::PathBuf;
use std::sync::Arc;

use thenar_config::{DriverMode, data_folder};
use thenar_core::Result;
use thenar_lab::{Lab, Member};
use thenar_machine::{Machine, Parts, Site};
use thenar_sandbox::Sandbox;

use crate::out::{Out, error_text, tell};

pub struct Context {
    pub out: Out,
    pub device: Option<String>,
    /// As it was given, if the command can use one.
    pub lab: Option<String>,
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

    pub fn machine_with_driver(&self, driver: DriverMode) -> Result<Arc<Machine>> {
        Machine::open_with_driver(&data_folder()?, self.parts()?, driver)
    }

    pub fn machine_for_node(&self) -> Result<Arc<Machine>> {
        let home = data_folder()?;
        Machine::open_for_node(&home, self.parts()?, &thenar_lab::suites_folder(&home)?)
    }

    pub fn lab_member(&self) -> Result<Option<Member>> {
        self.lab.as_deref().map(Member::read).transpose()
    }

    pub async fn join_lab(&self, machine: &Arc<Machine>) -> Result<Option<Arc<Lab>>> {
        match self.lab_member()? {
            Some(member) => Ok(Some(Lab::connect(machine.clone(), &member).await?)),
            None => Ok(None),
        }
    }

    /// Where tasks run: the lab if one is named, and else the machine.
    pub async fn site(&self, machine: &Arc<Machine>) -> Result<Arc<dyn Site>> {
        Ok(match self.join_lab(machine).await? {
            Some(lab) => lab,
            None => machine.clone(),
        })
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
