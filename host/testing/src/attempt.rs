//! One attempt at one case, of either kind.

use std::time::Duration;

use thenar_core::code;
use thenar_gate::{Restoration, SuiteTerms};
use thenar_machine::Machine;
use thenar_package::Scope;

use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::discovery::{Case, Kind};
use crate::flow_case;
use crate::outcome::{Attempt, Failure};
use crate::phone::{Operator, Phone, TaskStarter};
use crate::settings::{Consent, Settings};

/// What all attempts of a run share.
#[derive(Clone, Copy)]
pub(crate) struct Attempts<'a> {
    pub machine: &'a Machine,
    pub starter: &'a dyn TaskStarter,
    pub operator: &'a dyn Operator,
    pub stop: &'a CancellationToken,
    pub settings: &'a Settings,
}

impl<'a> Attempts<'a> {
    pub fn phone(self, device: &str) -> Phone<'a> {
        let Self { machine, starter, operator, stop, settings } = self;
        let terms = SuiteTerms {
            approved_apps: None,
            credentials: settings.credentials(),
            restoration: Restoration::Deferred,
            used: None,
        };
        let attempt = Attempt { device: device.into(), ..Attempt::default() };
        Phone { machine, starter, operator, stop, terms, deadline: None, attempt }
    }

    pub async fn run(self, case: &Case, device: &str) -> Attempt {
        let settings = self.settings;
        let began = Instant::now();
        let mut phone = self.phone(device);
        if settings.consent == Consent::GivenInOwnApps {
            phone.terms.approved_apps = Scope::new(&case.apps).ok();
        }
        let timeout = case.timeout_seconds.or(settings.timeout_seconds);
        phone.deadline = timeout.map(|seconds| began + Duration::from_secs(seconds.into()));
        let own_app = case.apps.first().map(String::as_str);
        let ran = match &case.kind {
            Kind::Flow(flow) => flow_case::attempt(&mut phone, flow, own_app, settings).await,
            Kind::Own(own) => own.attempt(&mut phone, settings).await,
            Kind::Skipped(_) => Ok(()),
        };
        let mut attempt = phone.attempt;
        if let Err(error) = ran {
            attempt.failure.get_or_insert(Failure::new(&error, "", &[]));
        }
        if let Some(failure) = &mut attempt.failure
            && failure.code == code::APPROVAL_REQUIRED
        {
            let hint = "Add --yes, which covers the case's own apps and the dialogs over them. \
                For anything else, run in a terminal, or lift the guard with a rule in policy.toml.";
            let in_lab = "A lab ignores --yes. The node's operator can lift the guard with a rule \
                in policy.toml, or an operator can run the suite in a terminal and approve.";
            failure.hint = Some(if settings.confinement.is_some() { in_lab } else { hint }.into());
        }
        let mask = settings.mask();
        attempt.scrub(|text| mask.apply(text));
        attempt.warnings.dedup();
        attempt.duration_ms = began.elapsed().as_millis() as u64;
        attempt
    }
}
