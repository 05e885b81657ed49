//! `skill.toml`.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use thenar_core::text::quote;
use thenar_core::{Capability, Error, GuestLimits, Result, TomlFile, code};
use thenar_screen::Condition;
use toml::Spanned;

use crate::input::SchemaKind;
use crate::{BUILT_IN, Scope, flow};

const MAX_SKILLS: usize = 64;
const MAX_INCLUDED: usize = 32;
const MAX_DESCRIPTION: usize = 1_000;
/// The first words of built-in skills' and host tools' names.
const RESERVED: [&str; 7] = [BUILT_IN, "ui", "app", "settings", "device", "task", "agent"];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct About {
    /// `publisher/name`.
    pub name: String,
    pub version: String,
    #[serde(default)]
    pub description: String,
    pub license: Option<String>,
    pub repository: Option<String>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct Limits {
    pub actions: u32,
    pub seconds: u32,
    #[serde(alias = "memory_mb")]
    pub memory_mib: u32,
    #[serde(alias = "output_kb")]
    pub output_kib: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { actions: 200, seconds: 300, memory_mib: 128, output_kib: 256 }
    }
}

impl Limits {
    pub fn for_guest(self) -> GuestLimits {
        GuestLimits {
            memory_bytes: (self.memory_mib as usize) << 20,
            output_bytes: (self.output_kib as usize) << 10,
        }
    }

    fn check(self) -> Result<()> {
        let bounds = [
            ("actions", self.actions, 0, 10_000),
            ("seconds", self.seconds, 1, 3_600),
            ("memory_mib", self.memory_mib, 1, 512),
            ("output_kib", self.output_kib, 1, 4_096),
        ];
        for (key, value, least, most) in bounds {
            if !(least..=most).contains(&value) {
                return Err(Error::invalid(format!("limits.{key} must be from {least} to {most}")));
            }
        }
        Ok(())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Skill {
    pub name: String,
    pub description: String,
    #[serde(default)]
    pub capabilities: Vec<Capability>,
    #[serde(default)]
    pub apps: Vec<String>,
    /// The skills that it may call.
    #[serde(default)]
    pub calls: Vec<String>,
    /// The secrets that it may have typed.
    #[serde(default)]
    pub secrets: Vec<String>,
    /// Conditions that the host checks at the end. `{name}` stands for an input.
    #[serde(default)]
    pub postconditions: Vec<String>,
    pub input: Option<Value>,
    pub output: Option<Value>,
    #[serde(default)]
    pub limits: Limits,
    /// With these it is a flow, and needs no code.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps: Option<Vec<Spanned<flow::Step>>>,
    /// The line of each of its keys in the manifest. The empty key holds the skill's first line.
    #[serde(skip)]
    lines: BTreeMap<String, usize>,
    #[serde(skip)]
    pub(crate) validators: [OnceLock<Result<jsonschema::Validator>>; 2],
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default, rename = "format")]
    _format: u32,
    package: Spanned<About>,
    #[serde(default)]
    skill: Vec<Spanned<Skill>>,
    #[serde(default)]
    included: Vec<flow::Included>,
}

#[derive(Deserialize)]
struct Format {
    format: Option<Spanned<u32>>,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub package: About,
    pub skills: Vec<Skill>,
    /// As its author wrote it.
    pub text: String,
}

fn is_word(text: &str, extra: char) -> bool {
    text.starts_with(|c: char| c.is_ascii_lowercase())
        && text
            .chars()
            .all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-' || c == extra)
}

pub fn check_publisher(name: &str) -> Result<()> {
    if is_word(name, '-') && name != "local" && !RESERVED.contains(&name) {
        return Ok(());
    }
    Err(Error::invalid(format!("{} cannot be a publisher's name", quote(name)))
        .hint("It is the acme of acme/display."))
}

impl About {
    pub fn publisher(&self) -> &str {
        self.name.split('/').next().unwrap_or_default()
    }

    pub fn check(&self) -> Result<()> {
        let is_well_formed = self
            .name
            .split_once('/')
            .is_some_and(|(publisher, name)| is_word(publisher, '-') && is_word(name, '_'));
        if self.name.len() > 64 || !is_well_formed {
            return Err(Error::invalid(format!(
                "the package's name {} is not publisher/name",
                quote(&self.name)
            ))
            .hint("Use lower-case letters, digits and hyphens, as in local/my-skills."));
        }
        let (numbers, suffix) = self.version.split_once(['-', '+']).unwrap_or((&self.version, ""));
        let plain = suffix.len() < 40
            && suffix.chars().all(|c| c.is_ascii_alphanumeric() || ".-+".contains(c));
        if !plain
            || numbers.split('.').count() != 3
            || numbers.split('.').any(|part| part.parse::<u32>().is_err())
        {
            return Err(Error::invalid(format!(
                "the version {} is not like 1.0.0",
                quote(&self.version)
            )));
        }
        Ok(())
    }
}

impl Skill {
    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    /// Whether it, or a skill that it calls, can send input.
    pub fn acts(&self) -> bool {
        self.capabilities.iter().any(|capability| capability.acts())
    }

    /// Drops its schemas and postconditions.
    pub fn keep_only_authority(&mut self) {
        self.input = None;
        self.output = None;
        self.validators = Default::default();
        self.postconditions.clear();
    }

    pub fn scope(&self) -> Result<Scope> {
        Scope::new(&self.apps)
    }

    /// Its name as an MCP tool.
    pub fn tool_name(&self) -> String {
        self.name.replace('.', "_")
    }

    /// Where the key is in the manifest, or where it would go.
    pub fn line_of(&self, key: &str) -> usize {
        self.lines.get(key).or(self.lines.get("")).copied().unwrap_or_default()
    }

    /// The hint of a denial: which line of the manifest would have to list `what`.
    pub fn how_to_allow(&self, what: &str, key: &str) -> String {
        let place = if self.lines.contains_key(key) { "on" } else { "in the [[skill]] on" };
        format!(
            "Its author can add {what} to {key}, {place} line {} of skill.toml.",
            self.line_of(key)
        )
    }

    pub fn lacks(&self, capability: Capability) -> Error {
        Error::new(
            code::CAPABILITY_DENIED,
            format!("{} does not have the capability \"{capability}\"", self.name),
        )
        .hint(self.how_to_allow(&format!("\"{capability}\""), "capabilities"))
    }

    /// Places an error at the line that it names, else at that of `key`. Errors call the manifest
    /// `file`.
    fn locate(&self, file: &str, key: &str, cause: Error) -> Error {
        let line =
            cause.details.get("line").and_then(Value::as_u64).unwrap_or(self.line_of(key) as u64);
        let code = if cause.is(code::CAPABILITY_DENIED) {
            code::CAPABILITY_DENIED
        } else {
            code::INVALID_PACKAGE
        };
        let error = Error::new(code, format!("{file}, line {line}: {}", cause.message));
        Error { hint: cause.hint, ..error }.detail("file", file).detail("line", line)
    }

    fn check_postconditions(&self) -> Result<()> {
        let declared = || self.inputs().map(|(name, _)| name);
        for template in &self.postconditions {
            let named = Condition::inputs_of(template)?;
            if let Some(input) = named
                .iter()
                .find(|input| self.input.is_some() && !declared().any(|name| name == *input))
            {
                return Err(Error::unknown(code::INVALID_PACKAGE, "input", input, declared()));
            }
        }
        Ok(())
    }

    fn check_name(&self, publisher: &str) -> Result<()> {
        let name = quote(&self.name);
        if self.name.len() > 60
            || !self.name.contains('.')
            || !self.name.split('.').all(|part| is_word(part, '_'))
        {
            return Err(Error::invalid(format!(
                "the skill's name {name} is not like {publisher}.my_skill"
            ))
            .hint("Use up to 60 lower-case letters, digits, hyphens, underscores and dots."));
        }
        if publisher != BUILT_IN && !self.name.starts_with(&format!("{publisher}.")) {
            return Err(Error::invalid(format!(
                "the skill's name {name} must start with its publisher, \"{publisher}.\""
            )));
        }
        Ok(())
    }

    fn check(&self, file: &str, publisher: &str) -> Result<()> {
        let name = quote(&self.name);
        let at = |key: &str, cause: Error| self.locate(file, key, cause);
        self.check_name(publisher).map_err(|cause| at("name", cause))?;
        if self.description.trim().is_empty() || self.description.chars().count() > MAX_DESCRIPTION
        {
            return Err(at(
                "description",
                Error::invalid(format!(
                    "{name} needs a description of 1 to {MAX_DESCRIPTION} characters"
                )),
            ));
        }
        if self.apps.is_empty() && !self.capabilities.is_empty() {
            return Err(at(
                "apps",
                Error::invalid(format!("{name} has capabilities but no apps"))
                    .hint("Add apps = [\"com.example.app\"]."),
            ));
        }
        for (list, key, capability) in
            [(&self.calls, "calls", Capability::Call), (&self.secrets, "secrets", Capability::Text)]
        {
            if !list.is_empty() && !self.has(capability) {
                let error = Error::invalid(format!(
                    "{name} has {key} but not the capability \"{capability}\""
                ));
                return Err(at(key, Error { hint: self.lacks(capability).hint, ..error }));
            }
        }
        self.limits.check().map_err(|cause| at("limits", cause))
    }
}

impl Manifest {
    /// Errors call the file `name`. This is cheap; [`Manifest::check`] does the rest.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let file = TomlFile::new(name, code::INVALID_PACKAGE, bytes);
        // The format is checked first, because a newer format may have keys that would be refused.
        if file.text().contains("format")
            && let Ok(Format { format: Some(format) }) = file.parse::<Format>()
            && *format.get_ref() != 1
        {
            let message =
                format!("this thenar reads manifests of format 1, not {}", format.get_ref());
            return Err(file.error(format.span(), message).hint("Upgrade thenar."));
        }
        let File { package, skill: written, included, .. } = file.parse::<File>()?;
        package.get_ref().check().map_err(|cause| file.locate(package.span(), cause))?;
        if written.is_empty() || written.len() > MAX_SKILLS {
            return Err(file.error(
                package.span(),
                format!("a package holds 1 to {MAX_SKILLS} [[skill]] tables"),
            ));
        }
        let mut skills: Vec<Skill> = Vec::new();
        for (skill, lines) in written.into_iter().zip(file.key_lines("skill")) {
            let span = skill.span();
            let mut skill = skill.into_inner();
            skill.lines = lines;
            skill.lines.insert(String::new(), file.line(span.clone()));
            flow::Resolver::resolve(
                &file,
                &included,
                skill.steps.as_deref_mut().unwrap_or_default(),
            )?;
            skill.postconditions.extend(skill.closing_expectations());
            skill.check(name, package.get_ref().publisher())?;
            if let Some(earlier) =
                skills.iter().find(|earlier| earlier.tool_name() == skill.tool_name())
            {
                return Err(file.error(
                    span,
                    format!("{} and {} would be the same tool", earlier.name, skill.name),
                ));
            }
            skills.push(skill);
        }
        Ok(Self { package: package.into_inner(), skills, text: file.text().into() })
    }

    /// Like [`Manifest::parse`], and each file that its steps include is added to its text.
    pub fn parse_with_files(
        name: &str,
        bytes: &[u8],
        read: impl Fn(&str) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let decode =
            |bytes: &[u8]| TomlFile::new(name, code::INVALID_PACKAGE, bytes).text().to_owned();
        let mut text = decode(bytes);
        for _ in 0..=MAX_INCLUDED {
            let parsed = Self::parse(name, text.as_bytes());
            let missing = parsed
                .as_ref()
                .err()
                .and_then(|error| error.details.get(flow::MISSING_FILE)?.as_str());
            let Some(file) = missing else { return parsed };
            let included = toml::Value::from(decode(&read(file)?));
            text +=
                &format!("\n[[included]]\nfile = {}\ntext = {included}\n", toml::Value::from(file));
        }
        Err(Error::new(
            code::INVALID_PACKAGE,
            format!("{name} includes more than {MAX_INCLUDED} files"),
        ))
    }

    /// Checks scopes, schemas, steps and conditions. Errors call the file `name`.
    pub fn check(&self, name: &str) -> Result<()> {
        for skill in &self.skills {
            let at = |key| move |cause| skill.locate(name, key, cause);
            skill.scope().map_err(at("apps"))?;
            skill.check_input_schema().map_err(at("input"))?;
            skill.validator(SchemaKind::Output).map_err(at("output"))?;
            skill.program().map_err(at("steps"))?;
            skill.check_postconditions().map_err(at("postconditions"))?;
        }
        Ok(())
    }

    /// Whether the package's code may import this capability.
    pub fn imports(&self, capability: Capability) -> bool {
        self.skills.iter().any(|skill| skill.steps.is_none() && skill.has(capability))
    }

    /// Whether some skill is not a flow.
    pub fn needs_code(&self) -> bool {
        self.skills.iter().any(|skill| skill.steps.is_none())
    }

    /// Refuses a package from outside that takes a name kept for the host.
    pub fn check_not_reserved(&self) -> Result<()> {
        let publisher = self.package.publisher();
        if !RESERVED.contains(&publisher) {
            return Ok(());
        }
        let message = format!("the publisher {} is reserved for built-in skills", quote(publisher));
        Err(Error::new(code::INVALID_PACKAGE, message)
            .hint("Name the package local/NAME and its skills local.NAME."))
    }
}
