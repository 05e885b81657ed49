//! Steps as a manifest has them, with those that it includes from other files.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use thenar_core::text::quote;
use thenar_core::{Error, Result, TomlFile, code};
use toml::Spanned;

use super::{MAX_NESTING, MAX_STEPS, too_many};

/// The detail of an error that names a file whose text the manifest does not carry yet.
pub(crate) const MISSING_FILE: &str = "missing_file";

macro_rules! step {
    ($($field:ident: $kind:ty,)*) => {
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(deny_unknown_fields, expecting = "a step such as { tap = \"Display\" }")]
        pub struct Step {
            $(#[serde(skip_serializing_if = "Option::is_none")] pub(super) $field: Option<$kind>,)*
            /// Its line in the manifest, or that of the step that includes it.
            #[serde(skip)]
            pub(super) line_in_manifest: usize,
            /// Its file and line, if it is included.
            #[serde(skip)]
            pub(super) included_from: Option<String>,
        }
    };
}

step! {
    open: String, open_settings: String, tap: String, long_press: String, r#type: String,
    secret: String, key: String, swipe: String, scroll: String, scroll_to: String, set: String,
    drag: String, pinch: Value, stroke: Value, wait: String, expect: String, read: String,
    info: bool, wake: bool, notifications: u32, open_notification: String, clipboard: bool,
    set_clipboard: String, set_state: String, add_media: String, call: String, repeat: u32,
    for_each: Value, retry: u32, include: String, when: String,
    resume: bool, into: String, append: bool, submit: bool, count: u32, percent: Value, to: Value,
    duration_ms: u32, within: String, seconds: f64, app: String, restore: bool, r#as: String,
    line: u32, all: bool, input: Map<String, Value>, until: String, steps: Vec<Spanned<Step>>,
    r#else: Vec<Spanned<Step>>, optional: bool,
}

/// A file of steps. Building copies it into the manifest, so that a package is whole.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Included {
    pub file: String,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct StepsFile {
    steps: Vec<Spanned<Step>>,
}

/// Notes where each step stands, and gives each `include` its steps.
pub(crate) struct Resolver<'a> {
    manifest: &'a TomlFile,
    included: &'a [Included],
    /// The names of the files that are being included, the outermost first.
    open: Vec<String>,
    count: usize,
}

impl<'a> Resolver<'a> {
    pub fn resolve(
        manifest: &'a TomlFile,
        included: &'a [Included],
        steps: &mut [Spanned<Step>],
    ) -> Result<()> {
        Self { manifest, included, open: Vec::new(), count: 0 }.steps(manifest, steps, None)
    }

    fn include(&mut self, name: &str, outer: &Spanned<()>) -> Result<Vec<Spanned<Step>>> {
        let refuse = |cause: Error| self.manifest.locate(outer.span(), cause);
        if self.open.iter().any(|open| open == name) {
            return Err(refuse(Error::invalid(format!("{} includes itself", quote(name)))));
        }
        if self.count > MAX_STEPS || self.open.len() == MAX_NESTING {
            return Err(refuse(too_many()));
        }
        let Some(included) = self.included.iter().find(|included| included.file == name) else {
            let lacking = Error::invalid(format!("{} is not in the package", quote(name)));
            return Err(refuse(lacking.hint("Build it with: thenar skill build"))
                .detail(MISSING_FILE, name));
        };
        let file = TomlFile::new(name, code::INVALID_PACKAGE, included.text.as_bytes());
        let StepsFile { mut steps } = file.parse()?;
        self.open.push(name.into());
        self.steps(&file, &mut steps, Some(outer))?;
        self.open.pop();
        Ok(steps)
    }

    /// `outer` is the place in the manifest that includes `file`.
    fn steps(
        &mut self,
        file: &TomlFile,
        steps: &mut [Spanned<Step>],
        outer: Option<&Spanned<()>>,
    ) -> Result<()> {
        for step in steps.iter_mut().take(MAX_STEPS + 1) {
            self.count += 1;
            let own = Spanned::new(step.span(), ());
            let in_manifest = outer.unwrap_or(&own);
            let step = step.get_mut();
            step.line_in_manifest = self.manifest.line(in_manifest.span());
            step.included_from =
                self.open.last().map(|name| format!("{name}, line {}", file.line(own.span())));
            self.steps(file, step.r#else.as_deref_mut().unwrap_or_default(), outer)?;
            match (&step.include, &mut step.steps) {
                (Some(_), Some(_)) => {
                    return Err(file.error(own.span(), "include does not take steps"));
                }
                (Some(name), steps @ None) => *steps = Some(self.include(name, in_manifest)?),
                (None, Some(steps)) => self.steps(file, steps, outer)?,
                (None, None) => {}
            }
        }
        Ok(())
    }
}
