//! What a person reads before trusting a package.

use console::style;
use thenar_core::text::{one_line, printable, quote, word};
use thenar_market::audit::{Finding, Level, PolicyPreview, Report};
use thenar_market::{Offer, Permissions};

pub fn row(heading: &str, text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("\n  {heading:<9}{}", plain(text)) }
}

/// Someone else's text, which must not pass for a line of ours.
pub fn plain(text: &str) -> String {
    printable(&one_line(text))
}

pub fn permissions(skill: &Permissions) -> String {
    let rows: String = skill.lines().map(|(heading, items)| row(heading, &items)).collect();
    format!(
        "{}  {}{rows}",
        style(plain(&skill.name)).bold(),
        style(quote(&plain(&skill.description))).dim()
    )
}

pub fn findings(findings: &[Finding]) -> String {
    let mut text = String::new();
    for finding in findings {
        let level = if finding.level == Level::Fail {
            style("fails  ").red()
        } else {
            style("warning").yellow()
        };
        let message = plain(&finding.message);
        text +=
            &format!("{level}  {message} ({}, {})\n", plain(&finding.check), word(finding.basis));
    }
    text
}

fn preview(preview: &PolicyPreview) -> String {
    row("policy", &format!("in {}", preview.apps.join(", ")))
        + &row("  allows", &preview.allow.join(", "))
        + &row("  asks", &preview.ask.join(", "))
        + &row("  denies", &preview.deny.join(", "))
}

fn skills(report: &Report) -> String {
    let Some(manifest) = &report.manifest else { return String::new() };
    let mut text = String::new();
    for (skill, audited) in manifest.skills.iter().zip(&report.skills) {
        text += &crate::report::permissions(skill);
        text.extend(audited.policy.iter().map(preview));
        text += "\n\n";
    }
    text
}

pub fn audit(report: &Report, signed: &str) -> String {
    let name = match (&report.package, &report.version) {
        (Some(name), Some(version)) => format!("{name} {version}, "),
        _ => String::new(),
    };
    let verdict = if report.passed {
        "Passed. The code was not run: the sandbox holds it to these permissions, \
         and it may misuse them."
    } else {
        "Failed."
    };
    format!(
        "{name}sha256 {}\n{signed}\n\n{}{}{verdict}",
        report.digest,
        skills(report),
        findings(&report.findings)
    )
}

pub fn offer(offer: &Offer) -> String {
    let about = &offer.package.manifest.package;
    let mut text = format!("{} {}", about.name, about.version);
    if let Some(old) = &offer.replaces {
        text += &format!(", replacing {old}");
    }
    text += &format!(", sha256 {}\n{}\n\n", offer.package.digest(), offer.signed());
    if offer.needs_consent {
        text += &skills(&offer.audit);
        text += &findings(&offer.audit.findings);
    }
    for change in &offer.changes {
        let mark = if change.wider { style("WIDER  ").red() } else { style("changed") };
        text += &format!("{mark}  {}\n", plain(&change.what));
    }
    text
}

pub fn why_it_asks(offer: &Offer) -> String {
    let about = &offer.package.manifest.package;
    match offer.changes.iter().find(|change| change.wider) {
        Some(change) => {
            format!("{} {} wants wider authority: {}", about.name, about.version, change.what)
        }
        None => format!("installing {} needs approval", about.name),
    }
}
