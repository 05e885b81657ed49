//! An attempt at a case on a lab's phone. The case runs on that phone's node, beside its gate.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use thenar_core::{Error, Outcome, Result};
use thenar_engine::Origin;
use thenar_machine::Machine;
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use crate::attempt::Attempts;
use crate::discovery::{Case, Kind};
use crate::maestro::loader::Loader;
use crate::outcome::{Attempt, Failure};
use crate::own_case::OwnCase;
use crate::parcel::{CaseReport, Folder, SentCase, SuitePlace, is_picture, portable};
use crate::phone::Operator;
use crate::settings::{Baselines, Settings, normalized};

pub struct CaseOrder<'a> {
    pub case: &'a SentCase,
    pub apps: &'a [String],
    pub device: &'a str,
    /// Cases with the same session and device keep one phone.
    pub session: &'a str,
    pub operator: &'a dyn Operator,
    pub stop: &'a CancellationToken,
}

#[async_trait]
pub trait RemotePhones: Sync {
    /// Gives the report, and the name of the phone.
    async fn run_case(&self, order: CaseOrder<'_>) -> Result<(CaseReport, String)>;

    /// Puts back what the session's cases changed, and frees its phone.
    async fn give_back(&self, device: &str, session: &str);
}

fn whole(path: &Path) -> PathBuf {
    dunce::canonicalize(path).unwrap_or_else(|_| normalized(path))
}

/// A baseline's name may come from a script, so every picture near such a flow goes with it.
fn files_of_flow(path: &Path) -> Result<Vec<PathBuf>> {
    let mut loader = Loader::default();
    loader.load(path)?;
    let mut files = loader.files();
    for source in loader.sources().filter(|source| source.text.contains("assertScreenshot")) {
        let folder = whole(&Path::new(".").join(source.beside("")));
        let near = WalkDir::new(folder).into_iter().flatten().map(|entry| entry.into_path());
        files.extend(near.filter(|file| is_picture(file) && file.is_file()));
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn digests_of(own: &OwnCase, machine: &Machine) -> Result<BTreeMap<String, String>> {
    let calls = own.case.before.iter().chain(&own.case.after);
    let names = calls.map(|call| Some(call.get_ref().skill.as_str()));
    let mut digests = BTreeMap::new();
    for name in names.chain([own.case.skill_name()]) {
        let entry = own.suite.skill(machine, name)?;
        if entry.origin != Origin::BuiltIn {
            digests.insert(entry.skill.name.clone(), entry.digest().into());
        }
    }
    Ok(digests)
}

/// Gives the case, and the folder here that its paths start from.
fn pack(case: &Case, machine: &Machine, settings: &Settings) -> Result<(SentCase, PathBuf)> {
    let file = whole(&case.file);
    let mut in_suite = None;
    let mut digests = BTreeMap::new();
    let mut files = vec![file.clone()];
    if let Kind::Own(own) = &case.kind {
        let skill = own.suite.skill(machine, own.case.skill_name())?.skill.name.clone();
        in_suite = Some(SuitePlace { index: own.index, skill });
        digests = digests_of(own, machine)?;
        files.extend(own.baseline().map(|baseline| whole(&baseline)));
    } else {
        files = files_of_flow(&file)?;
    }
    let working_folder = whole(Path::new("."));
    let holds_all = |folder: &&Path| files.iter().all(|file| file.starts_with(folder));
    let root = working_folder.ancestors().find(holds_all).ok_or_else(|| {
        Error::invalid("a case that goes to a lab must be on the drive of the working folder")
    })?;
    files.retain(|file| file.is_file());
    let sent = SentCase {
        files: Folder::read(root, &files)?,
        file: portable(&file, root),
        working_folder: portable(&working_folder, root),
        in_suite,
        digests,
        variables: settings.variables.clone(),
        baselines: settings.baselines,
        timeout_seconds: settings.timeout_seconds,
    };
    Ok((sent, root.into()))
}

async fn send(
    lab: &dyn RemotePhones,
    attempts: Attempts<'_>,
    case: &Case,
    device: &str,
    session: &str,
) -> Result<Attempt> {
    let Attempts { machine, operator, stop, settings, .. } = attempts;
    let (sent, root) = pack(case, machine, settings)?;
    let order = CaseOrder { case: &sent, apps: &case.apps, device, session, operator, stop };
    let (report, phone) = lab.run_case(order).await?;
    unpack(report, phone, settings, &root).map_err(Error::after_input)
}

fn unpack(report: CaseReport, phone: String, settings: &Settings, root: &Path) -> Result<Attempt> {
    let attempt = Attempt { device: phone, ..report.attempt()? };
    report.output.only_pictures_and_videos().write(&settings.output)?;
    if settings.baselines == Baselines::Update {
        report.baselines.only_pictures_and_videos().write(root)?;
    }
    Ok(attempt)
}

pub(crate) async fn attempt(
    lab: &dyn RemotePhones,
    attempts: Attempts<'_>,
    case: &Case,
    device: &str,
    session: &str,
) -> Attempt {
    send(lab, attempts, case, device, session).await.unwrap_or_else(|error| Attempt {
        device: device.into(),
        has_acted: error.outcome != Outcome::Rejected,
        failure: Some(Failure::new(&error, "", &[])),
        ..Attempt::default()
    })
}
