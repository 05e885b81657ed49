//! Running a case that a lab's node was sent. Its sender is not the node's operator, so it builds
//! nothing, approves nothing, and stays within its own files and the apps that the operator lists.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_machine::Machine;
use thenar_package::Scope;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::attempt::Attempts;
use crate::discovery::{Case, Kind};
use crate::maestro::loader::Loader;
use crate::own_case::OwnSuite;
use crate::parcel::{CaseReport, Folder, SentCase, SuitePlace, is_picture, under};
use crate::phone::{Operator, TaskStarter};
use crate::settings::{Baselines, Confinement, Consent, Settings, secret_placeholder};

const HEADER_WITHIN: Duration = Duration::from_secs(30);

pub struct Receiver<'a> {
    pub machine: &'a Machine,
    pub starter: &'a dyn TaskStarter,
    pub operator: &'a dyn Operator,
    pub stop: &'a CancellationToken,
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path()).collect()
}

impl Receiver<'_> {
    fn check_granted(&self, sent: &SentCase) -> Result<()> {
        for (name, digest) in &sent.digests {
            if self.machine.catalog.skill(name)?.digest() != digest {
                let message = format!("the node has another build of {name} than the suite");
                return Err(Error::new(code::SKILL_NOT_FOUND, message));
            }
        }
        Ok(())
    }

    fn check_apps(&self, case: &Case) -> Result<()> {
        let listed = Scope::new(&self.machine.config.lab.suite_apps)?;
        let message = match case.apps.iter().find(|app| !listed.contains(app)) {
            Some(app) => format!("the node runs no suites for {app}"),
            None if case.apps.is_empty() => "the case names no app".into(),
            None => return Ok(()),
        };
        Err(Error::new(code::OUT_OF_SCOPE, message)
            .hint("Its operator lists the apps under lab.suite_apps in config.toml."))
    }

    fn own_case(&self, file: &Path, place: &SuitePlace, settings: &Settings) -> Result<Case> {
        let suite = Arc::new(OwnSuite::received(file, Some(place.skill.clone()))?);
        if place.index >= suite.suite.cases.len() {
            return Err(Error::invalid("the suite has no such case"));
        }
        let case = Case::of_suite(&suite, place.index, self.machine, settings)?;
        if let Kind::Own(own) = &case.kind
            && let Some(baseline) = own.baseline()
        {
            settings.check_path(&baseline)?;
        }
        Ok(case)
    }

    async fn flow_case(
        &self,
        file: &Path,
        confinement: Confinement,
        settings: &mut Settings,
    ) -> Result<Case> {
        let flow = Loader::within(confinement).load(file)?;
        if let Some(problem) = flow.problems.first() {
            return Err(Error::invalid(problem));
        }
        // A flow's header can run scripts.
        let reading = timeout(HEADER_WITHIN, Case::of_flow(flow, settings));
        let case = match self.stop.run_until_cancelled(reading).await {
            Some(Ok(case)) => case,
            Some(Err(_)) => {
                return Err(Error::invalid("the flow's env takes too long to work out"));
            }
            None => return Err(Error::new(code::CANCELLED, "the run was stopped")),
        };
        for secret in self.machine.store.secrets.list()? {
            if case.apps.contains(&secret.app) {
                let placeholder = secret_placeholder(&secret.name);
                settings.variables.entry(secret.name).or_insert(placeholder);
            }
        }
        Ok(case)
    }

    async fn run_in(&self, sent: &SentCase, device: &str, folder: &Path) -> Result<CaseReport> {
        let Self { machine, starter, operator, stop } = *self;
        let files = folder.join("files");
        let output = folder.join("output");
        sent.files.write(&files)?;
        let confinement =
            Confinement { folder: folder.into(), apps: machine.config.lab.suite_apps.clone() };
        let mut settings = Settings {
            variables: sent.variables.clone(),
            hosts: machine.config.lab.suite_hosts.clone(),
            output: output.clone(),
            consent: Consent::Ask,
            baselines: sent.baselines,
            retries: 0,
            timeout_seconds: sent.timeout_seconds,
            confinement: Some(confinement.clone()),
        };
        // A credential is hidden in all that the task shows, its question to an approver included.
        settings.check_may_be_sent()?;
        let file = under(&files, &sent.file)?;
        let case = match &sent.in_suite {
            Some(place) => self.own_case(&file, place, &settings)?,
            None => self.flow_case(&file, confinement, &mut settings).await?,
        };
        self.check_apps(&case)?;
        let attempts = Attempts { machine, starter, operator, stop, settings: &settings };
        let mut attempt = attempts.run(&case, device).await;
        attempt.scrub(|text| as_its_sender_reads(text, sent, &files));

        let mut baselines = Folder::default();
        if sent.baselines == Baselines::Update {
            let mut pictures = files_in(&files);
            pictures.retain(|file| is_picture(file));
            baselines = Folder::read(&files, &pictures)
                .map_err(Error::after_input)?
                .without_those_in(&sent.files);
        }
        let output = Folder::read(&output, &files_in(&output)).map_err(Error::after_input)?;
        Ok(CaseReport::new(attempt, output, baselines))
    }

    /// `folder` is empty, and is given by its whole path.
    pub async fn run(&self, sent: &SentCase, device: &str, folder: &Path) -> Result<CaseReport> {
        if self.machine.config.lab.suite_apps.is_empty() {
            return Err(Error::new(code::OUT_OF_SCOPE, "the node runs no suites"));
        }
        self.check_granted(sent)?;
        let report = self.run_in(sent, device, folder).await;
        let files = folder.join("files");
        report.map_err(|error| error.map_text(|text| as_its_sender_reads(text, sent, &files)))
    }
}

/// Takes the node's own folders out of the paths in the text.
fn as_its_sender_reads(text: &str, sent: &SentCase, files: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let mut text = text.to_owned();
    // A subflow is shown by its way from the node's working folder, if it lies under that.
    for files in [files, files.strip_prefix(here).unwrap_or(files)] {
        for folder in [files.join(&sent.working_folder), files.into()] {
            let folder: PathBuf = folder.components().collect();
            text = text.replace(&format!("{}{MAIN_SEPARATOR}", folder.display()), "");
        }
    }
    text
}
