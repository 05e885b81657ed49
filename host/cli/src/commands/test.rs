//! `thenar test`.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use async_trait::async_trait;
use console::style;
use indicatif::ProgressBar;
use serde_json::json;
use thenar_core::text::{counted, one_line, printable};
use thenar_core::{Approval, Error, Result, code};
use thenar_device::{DeviceDirectory, VIRTUAL};
use thenar_machine::{Machine, Site};
use thenar_planner::Provider;
use thenar_store::EmulatorState;
use thenar_testing::{
    Baselines, CaseResult, CaseStatus, Consent, Operator, Plan, RemotePhones, Results, Runner,
    Settings, Tags,
};

use crate::out::{self, say, tell};
use crate::{CALLER, Context, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// Maestro flows, suites of thenar's own, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Only say which files can run, and why not. It needs no phone
    #[arg(long)]
    check: bool,
    /// A phone, or a private emulator's id or key. Give it again for more
    #[arg(long, short)]
    device: Vec<String>,
    /// Use every attached phone, and every running private emulator that no agent holds
    #[arg(long, conflicts_with = "device")]
    all_devices: bool,
    /// A variable. With no value, it takes that of the environment
    #[arg(long, short, value_name = "KEY=VALUE")]
    env: Vec<String>,
    /// Run only the cases that have one of these tags
    #[arg(long, alias = "include-tags", value_delimiter = ',')]
    tags: Vec<String>,
    /// Leave out the cases that have one of these tags
    #[arg(long, value_name = "TAGS", value_delimiter = ',')]
    exclude_tags: Vec<String>,
    /// Run a failed case again, up to this many times. If it then passes it is flaky
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Give up an attempt after this many seconds
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,
    /// Approve whatever policy asks in a case's own apps and the dialogs over them
    #[arg(long, short)]
    yes: bool,
    /// Let flows' scripts send HTTP to this HOST or HOST:PORT
    #[arg(long, value_name = "HOST")]
    allow_host: Vec<String>,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write a report as one HTML file
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    /// Where flows' screenshots and recordings go
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    output: PathBuf,
    /// Write each screenshot baseline anew instead of comparing it
    #[arg(long)]
    update_baselines: bool,
    /// Have the model propose a fix where a step's target is gone. No file is changed
    #[arg(long)]
    repair: bool,
}

struct Terminal<'a> {
    site: &'a dyn Site,
    bar: ProgressBar,
    /// With `--json`, standard output is for that alone.
    print: fn(String),
    /// Phones ask one at a time.
    asking: tokio::sync::Mutex<()>,
}

fn describe(case: &CaseResult) -> String {
    let mark = match case.status {
        CaseStatus::Passed => style("✓").green(),
        CaseStatus::Flaky => style("~").yellow(),
        CaseStatus::Failed => style("✗").red(),
        CaseStatus::Skipped => style("-").dim(),
    };
    let how = match (&case.skipped, &case.device) {
        (None, Some(device)) => format!("{device}, {:.1} s", case.duration_ms as f64 / 1000.0),
        (why, _) => format!("skipped: {}", why.as_deref().unwrap_or_default()),
    };
    let mut text = format!("{mark} {}  {}", one_line(&case.name), style(one_line(&how)).dim());
    if case.status == CaseStatus::Flaky {
        text += &format!("  flaky: it passed at attempt {}", case.attempts);
    }
    let failure = case.failures.last().map(|failure| failure.lines()).unwrap_or_default();
    let warnings = case.warnings.iter().map(|warning| format!("warning: {warning}"));
    for line in failure.into_iter().chain(warnings) {
        text += &format!("\n    {}", one_line(&line));
    }
    text
}

#[async_trait]
impl Operator for Terminal<'_> {
    fn can_be_asked(&self) -> bool {
        out::is_interactive()
    }

    async fn ask(&self, approval: &Approval) {
        let _turn = self.asking.lock().await;
        // Drawing the bar again would wipe the question.
        self.bar.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        tell("");
        super::run::prompt(self.site, approval).await;
        self.bar.set_draw_target(indicatif::ProgressDrawTarget::stderr());
    }

    fn case_ended(&self, case: &CaseResult) {
        self.bar.suspend(|| (self.print)(describe(case)));
        self.bar.inc(1);
    }
}

fn ending(results: &Results) -> String {
    let mut lines: Vec<String> = Vec::new();
    for case in &results.cases {
        if let Some(repair) = &case.repair {
            lines.push(one_line(&format!("{}: {}", case.name, repair.note)));
            lines.extend(repair.diff.as_deref().map(printable));
        }
    }
    lines.extend(results.notes.iter().map(|note| one_line(note)));
    lines.push(results.summary());
    lines.join("\n")
}

fn check(context: &Context, paths: &[PathBuf]) -> Result<ExitCode> {
    let files = thenar_testing::check(paths)?;
    let supported = files.iter().filter(|file| file.supported).count();
    context.out.show(&json!({"files": files}), || {
        let mut lines = Vec::new();
        for file in &files {
            lines.extend(
                file.warnings.iter().map(|warning| format!("warning: {}", one_line(warning))),
            );
        }
        for file in files.iter().filter(|file| !file.supported) {
            lines.push(format!("{} {}", style("✗").red(), one_line(&file.path)));
            lines.extend(file.problems.iter().map(|problem| format!("    {}", one_line(problem))));
        }
        lines.push(format!("{supported} of {} can run.", counted(files.len(), "file")));
        lines.join("\n")
    })?;
    Ok(ExitCode::from(u8::from(supported < files.len())))
}

async fn free_phones(machine: &Machine) -> Result<Vec<String>> {
    let (attached, problems) = machine.devices.list().await;
    let mut names = Vec::new();
    for phone in attached.into_iter().filter(|phone| phone.id != VIRTUAL) {
        match phone.problem {
            Some(problem) => {
                tell(one_line(&format!("{} is left out: {}", phone.id, problem.message)))
            }
            None => names.push(phone.id),
        }
    }
    for emulator in machine.fleet.registry.list().await? {
        if emulator.state == EmulatorState::Running && !emulator.connected {
            names.push(emulator.id);
        }
    }
    if names.is_empty() {
        let none =
            Error::new(code::DEVICE_NOT_FOUND, "no phone is attached, and no emulator is free");
        return Err(problems.into_iter().next().unwrap_or(none));
    }
    Ok(names)
}

impl Args {
    fn variables(&self) -> Result<BTreeMap<String, String>> {
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            if let (Ok(name), Ok(value)) = (name.into_string(), value.into_string())
                && name.starts_with("MAESTRO_")
                && !value.is_empty()
            {
                variables.insert(name, value);
            }
        }
        for given in &self.env {
            // The word is not repeated, since it may be a value whose name was forgotten.
            let unset =
                |_| Error::invalid("-e takes KEY=VALUE, or the name of a variable that is set");
            match given.split_once('=') {
                Some((name, value)) => variables.insert(name.into(), value.into()),
                None => variables.insert(given.clone(), std::env::var(given).map_err(unset)?),
            };
        }
        Ok(variables)
    }

    fn settings(&self) -> Result<Settings> {
        Ok(Settings {
            variables: self.variables()?,
            hosts: self.allow_host.clone(),
            output: self.output.clone(),
            consent: if self.yes { Consent::GivenInOwnApps } else { Consent::Ask },
            baselines: if self.update_baselines { Baselines::Update } else { Baselines::Compare },
            retries: self.retries,
            timeout_seconds: self.timeout,
            confinement: None,
        })
    }

    /// A flow may add media from the working folder, and from those that are being run.
    fn media_folders(&self) -> Vec<PathBuf> {
        let folder_of = |path: &Path| {
            let path = dunce::canonicalize(path).ok()?;
            if path.is_dir() { Some(path) } else { path.parent().map(Into::into) }
        };
        self.paths
            .iter()
            .map(PathBuf::as_path)
            .chain([Path::new(".")])
            .filter_map(folder_of)
            .collect()
    }

    /// Each phone once, under whichever name came first. A private emulator is started if need be.
    async fn devices(&self, context: &Context, machine: &Machine) -> Result<Vec<String>> {
        let mut named =
            if self.all_devices { free_phones(machine).await? } else { self.device.clone() };
        if named.is_empty() {
            named.push(match &context.device {
                Some(device) => device.clone(),
                None => machine.devices.default_name().await?,
            });
        }
        let mut keys = HashSet::new();
        let mut devices = Vec::new();
        let mut problems = Vec::new();
        for mut name in named {
            if machine.fleet.registry.get(&name).is_ok() {
                name = machine.fleet.start(&name, CALLER, &|_| {}).await?.id;
            }
            match machine.devices.find(Some(&name)).await {
                Ok(device) if keys.insert(device.key()) => devices.push(name),
                Ok(_) => {}
                Err(problem) => problems.push((name, problem)),
            }
        }
        if devices.is_empty() {
            return Err(problems.swap_remove(0).1);
        }
        for (name, problem) in problems {
            tell(one_line(&format!("{name} is left out: {}", problem.message)));
        }
        Ok(devices)
    }

    /// Each stands for one phone at a time, so `any` can be given several times.
    async fn lab_devices(&self, context: &Context, lab: &dyn Site) -> Result<Vec<String>> {
        if self.repair {
            return Err(Error::invalid("--repair needs a phone on this machine, and no --lab"));
        }
        if !self.device.is_empty() {
            return Ok(self.device.clone());
        }
        let mut count = 1;
        if self.all_devices {
            let phones = lab.list_devices().await?.devices;
            count = phones.iter().filter(|phone| phone.problem.is_none()).count().max(1);
        }
        Ok(vec![context.device.clone().unwrap_or("any".into()); count])
    }

    async fn repairer(&self, machine: &Machine) -> Result<Option<Provider>> {
        if !self.repair {
            return Ok(None);
        }
        let none = Error::new(code::MODEL_UNAVAILABLE, "--repair needs a model")
            .hint("Set THENAR_MODEL and THENAR_MODEL_BASE_URL, or [model] in config.toml.");
        Provider::of(&machine.config.model).await?.ok_or(none).map(Some)
    }

    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        if self.check {
            return check(context, &self.paths);
        }
        let settings = self.settings()?;
        let machine = context.machine_for_tests(&self.media_folders())?;
        if context.lab.is_some() {
            settings.check_may_be_sent()?;
        }
        let lab = context.join_lab(&machine).await?;
        let tags = Tags { included: self.tags.clone(), excluded: self.exclude_tags.clone() };
        let plan = Plan::new(&self.paths, &tags, &machine, &settings).await?;
        let (site, devices, repairer): (&dyn Site, _, _) = match lab.as_deref() {
            Some(lab) => (lab, self.lab_devices(context, lab).await?, None),
            None => {
                let repairer = self.repairer(&machine).await?;
                (&*machine, self.devices(context, &machine).await?, repairer)
            }
        };

        let cases = plan.case_count();
        let phones = counted(devices.len(), "phone");
        let at_most = if lab.is_some() && devices.len() > 1 { "up to " } else { "" };
        tell(format!("Running {} on {at_most}{phones}.", counted(cases, "case")));
        let terminal = Terminal {
            site,
            bar: ProgressBar::new(cases as u64),
            print: if context.out.json { tell } else { say },
            asking: Default::default(),
        };
        let runner = Runner {
            machine: &machine,
            operator: &terminal,
            stop: Default::default(),
            settings: &settings,
            repairer,
            lab: lab.as_deref().map(|lab| lab as &dyn RemotePhones),
        };
        let stop = runner.stop.clone();
        let signal = stop_signal();
        tokio::spawn(async move {
            signal.await;
            stop.cancel();
            stop_signal().await;
            std::process::exit(4);
        });
        let results = runner.run(&plan, &devices).await;
        terminal.bar.finish_and_clear();
        site.tasks().shut_down(Duration::ZERO).await;
        machine.fleet.stop_own(CALLER).await;

        if let Err(error) = machine.store.suite_runs.add(&results) {
            tell(format!("The workbench will not list this run: {}", error.message));
        }
        let junit = self.junit.iter().map(|file| super::write_file(file, results.junit()));
        let html =
            self.html.iter().map(|file| super::write_file(file, thenar_testing::html(&results)));
        let unwritten: Vec<Error> = junit.chain(html).filter_map(Result::err).collect();
        context.out.show(&results, || ending(&results))?;
        for error in &unwritten {
            tell(out::error_text(error));
        }
        if results.complete && results.count(CaseStatus::Skipped) == results.cases.len() {
            tell("No case ran, since all were skipped.");
            return Ok(ExitCode::from(2));
        }
        let has_failed = results.count(CaseStatus::Failed) > 0 || !results.complete;
        Ok(ExitCode::from(u8::from(has_failed || !unwritten.is_empty())))
    }
}
