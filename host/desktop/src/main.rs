//! The thenar workbench as a desktop app. It has no pages of its own.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod alerts;
mod runtime;
mod window;

use std::process::ExitCode;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use tauri::RunEvent;

use crate::alerts::{Alerts, report};
use crate::runtime::{Runtime, waiting_approvals};
use crate::window::{Workbench, locked};

const LOOK_EVERY: Duration = Duration::from_secs(1);

fn keep_watch(workbench: &Workbench, mut alerts: Alerts) {
    let mut has_reported = false;
    loop {
        let looked = workbench.stay_signed_in().and_then(|()| alerts.show(&waiting_approvals()?));
        if let Err(error) = &looked
            && !has_reported
        {
            report(error);
        }
        has_reported = looked.is_err();
        std::thread::sleep(LOOK_EVERY);
    }
}

fn run() -> Result<()> {
    let runtime = Arc::new(Mutex::new(Runtime::default()));
    let link = locked(&runtime).new_link()?;
    let shared = runtime.clone();
    let app = tauri::Builder::default().setup(move |app| {
        let workbench = Workbench::open(app.handle(), shared, link)?;
        let alerts = Alerts::new(app.handle(), workbench.clone())?;
        std::thread::spawn(move || keep_watch(&workbench, alerts));
        Ok(())
    });
    app.build(tauri::generate_context!())?.run(move |_, event| {
        if let RunEvent::Exit = event {
            let mut runtime = locked(&runtime);
            runtime.stop_own_server();
            // The lock stays taken, so that nothing starts another server as the app ends.
            std::mem::forget(runtime);
        }
    });
    Ok(())
}

fn main() -> ExitCode {
    match run().inspect_err(report) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}
