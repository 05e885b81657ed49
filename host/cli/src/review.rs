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
    format!("{}  {}{rows}", style(plain(&skill.name)).bold(), style(quote(&plain(&skill.description))).dim())
}

pub fn findings(findings: &[Finding]) -> String {
    let line = |finding: &Finding| {
        let level = if finding.level == Level::Fail { style("fails  ").red() } else { style("warning").yellow() };
        format!("{level}  {} ({}, {})\n", plain(&finding.message), plain(&finding.check), word(finding.basis))
    };
    findings.iter().map(line).collect()
}

fn preview(preview: &PolicyPreview) -> String {
    let rows = [("  allows", &preview.allow), ("  asks", &preview.ask), ("  denies", &preview.deny)];
    row("policy", &format!("in {}", preview.apps.join(", ")))
        + &rows.map(|(heading, what)| row(heading, &what.join(", "))).concat()
}

fn skills(report: &Report) -> String {
    let manifest = report.manifest.iter().flat_map(|manifest| &manifest.skills);
    let one = |(skill, audited): (_, &thenar_market::audit::Audited)| {
        format!("{}{}\n\n", crate::report::permissions(skill), audited.policy.iter().map(preview).collect::<String>())
    };
    manifest.zip(&report.skills).map(one).collect()
}

pub fn audit(report: &Report, signed: &str) -> String {
    let name = report
        .package
        .iter()
        .zip(&report.version)
        .map(|(name, version)| format!("{name} {version}, "))
        .collect::<String>();
    let verdict = if report.passed {
        "Passed. The code was not run: the sandbox holds it to these permissions, and it may misuse them."
    } else {
        "Failed."
    };
    format!("{name}sha256 {}\n{signed}\n\n{}{}{verdict}", report.digest, skills(report), findings(&report.findings))
}

pub fn offer(offer: &Offer) -> String {
    let (about, signed) = (&offer.package.manifest.package, offer.signed());
    let replaces = offer.replaces.as_ref().map(|old| format!(", replacing {old}")).unwrap_or_default();
    let changes = offer.changes.iter().map(|change| {
        format!("{}  {}\n", if change.wider { style("WIDER  ").red() } else { style("changed") }, plain(&change.what))
    });
    let details =
        if offer.needs_consent { skills(&offer.audit) + &findings(&offer.audit.findings) } else { String::new() };
    let head = format!("{} {}{replaces}, sha256 {}\n{signed}", about.name, about.version, offer.package.digest());
    format!("{head}\n\n{details}{}", changes.collect::<String>())
}

pub fn why_it_asks(offer: &Offer) -> String {
    let about = &offer.package.manifest.package;
    match offer.changes.iter().find(|change| change.wider) {
        Some(change) => format!("{} {} wants wider authority: {}", about.name, about.version, change.what),
        None => format!("installing {} needs approval", about.name),
    }
}
