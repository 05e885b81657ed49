//! An install that a model asks for, and that only a person makes.

use rmcp::model::{CallToolRequestParams, CallToolResponse};
use serde_json::Value;
use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_market::Offer;

use super::call::Call;
use super::consent::{self, Consent};
use super::result;

pub(super) struct Install {
    pub offer: Offer,
    /// What else the person should know, in the host's words.
    pub about: Vec<String>,
    /// What `thenar skill install` takes for the same package.
    pub source: String,
    /// The tool's answer, which gains `installed`.
    pub answer: Value,
}

/// Changing what a name runs is left to the operator.
pub(super) fn check_replaces_nothing(offer: &Offer) -> Result<()> {
    if offer.replaces.is_none() || offer.is_installed {
        return Ok(());
    }
    let name = &offer.package.manifest.package.name;
    Err(Error::new(code::CONFLICT, format!("another {name} is installed, and is not replaced"))
        .hint("Use that one, or another name. Only the user can update or remove it."))
}

impl Install {
    fn question(&self) -> String {
        let offer = &self.offer;
        let about = &offer.package.manifest.package;
        let mut lines =
            vec![format!("Install {} {}? {}", about.name, about.version, offer.signed())];
        for skill in offer.audit.skills.iter().map(|audited| &audited.permissions) {
            lines.push(format!("{} says {}", skill.name, quote(&shorten(&skill.description, 300))));
            lines.extend(skill.lines().map(|(heading, items)| format!("- {heading}: {items}")));
        }
        lines.extend(offer.audit.findings.iter().map(|one| format!("Warning: {}", one.message)));
        lines.extend(self.about.iter().cloned());
        lines.iter().map(|line| one_line(line)).collect::<Vec<_>>().join("\n")
    }

    pub async fn ask(
        mut self,
        call: &Call<'_>,
        request: &CallToolRequestParams,
    ) -> Result<CallToolResponse> {
        check_replaces_nothing(&self.offer)?;
        let package = &self.offer.package;
        let name = &package.manifest.package.name;
        if !self.offer.is_installed {
            match consent::ask(call, request, &self.question(), package.digest()).await? {
                Consent::Given => {}
                Consent::ToBeAsked(question) => {
                    return Ok(CallToolResponse::InputRequired(*question));
                }
                Consent::Refused => {
                    let message = format!("the user did not agree, so {name} was not installed");
                    return Err(Error::new(code::APPROVAL_DENIED, message));
                }
                Consent::Unanswered => {
                    let message = format!("installing {name} needs approval");
                    return Err(Error::new(code::APPROVAL_REQUIRED, message).hint(format!(
                        "Ask the user to run: thenar skill install {}",
                        self.source
                    )));
                }
            }
            let machine = &call.shared.machine;
            // The person may have read for a while.
            machine.catalog.check_not_revoked(&package.skills[0])?;
            if machine.catalog.grant(name).is_ok_and(|grant| grant.digest != package.digest()) {
                let message = format!("another {name} has been installed meanwhile");
                return Err(Error::new(code::CONFLICT, message));
            }
            let by = format!("{} (elicitation)", call.client.caller);
            machine.catalog.install(&[package], &by).await?;
        }
        self.answer["installed"] = true.into();
        Ok(result::data(self.answer).into())
    }
}
