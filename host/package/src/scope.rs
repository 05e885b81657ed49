use globset::{Glob, GlobSet};
use thenar_core::{Error, Result, apps, text};

/// The apps that a skill may see and touch.
#[derive(Clone, Debug)]
pub struct Scope(GlobSet);

impl Scope {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            for member in apps::expand(pattern)? {
                // The system's own package is the only one without a dot.
                let is_name = !member.contains(['.', '*', '?']) && member != "android";
                if is_name
                    || !member.chars().all(|c| c.is_ascii_alphanumeric() || "._*?".contains(c))
                {
                    return Err(Error::invalid(format!(
                        "{} is not a package id or a pattern",
                        text::quote(pattern)
                    ))
                    .hint("Write com.example.app, com.example.* or @settings."));
                }
                set.add(Glob::new(member).map_err(|cause| Error::invalid(cause.to_string()))?);
            }
        }
        set.build().map(Self).map_err(|cause| Error::invalid(cause.to_string()))
    }

    pub fn contains(&self, package: &str) -> bool {
        self.0.is_match(package)
    }
}
