//! From one file's YAML to a flow. It goes on after a problem, so that all are named at once.

use std::path::PathBuf;
use std::sync::Arc;

use thenar_core::text::{quote, shorten};
use thenar_core::{Key, Press, Result, StateName};

use super::command::{Body, Command, Condition, Flow, Step};
use super::fields::{Fields, did_you_mean};
use super::options;
use super::random::RandomText;
use super::selector::Selector;
use super::yaml::{self, Kind, Node, Parsed, Problem};
use crate::source::Source;

const MAX_PROBLEMS: usize = 50;
const MEDIA: [&str; 5] = ["png", "jpeg", "jpg", "gif", "mp4"];
const NEED_AI: [&str; 3] = ["assertWithAI", "assertNoDefectsWithAI", "extractTextWithAI"];

/// Each command, with the key that its value fills if that is only text.
const COMMANDS: [(&str, &str); 53] = [
    ("addMedia", "files"),
    ("assertDarkMode", ""),
    ("assertLightMode", ""),
    ("assertNotVisible", "text"),
    ("assertScreenshot", "path"),
    ("assertTrue", "condition"),
    ("assertVisible", "text"),
    ("back", ""),
    ("clearKeychain", ""),
    ("clearState", "appId"),
    ("copyTextFrom", "text"),
    ("doubleTapOn", "text"),
    ("eraseText", "charactersToErase"),
    ("evalScript", "script"),
    ("extendedWaitUntil", ""),
    ("hide keyboard", ""),
    ("hideKeyboard", ""),
    ("inputRandomCityName", ""),
    ("inputRandomColorName", ""),
    ("inputRandomCountryName", ""),
    ("inputRandomEmail", ""),
    ("inputRandomNumber", "length"),
    ("inputRandomPersonName", ""),
    ("inputRandomText", "length"),
    ("inputText", "text"),
    ("killApp", "appId"),
    ("launchApp", "appId"),
    ("longPressOn", "text"),
    ("openLink", "link"),
    ("pasteText", ""),
    ("pressKey", "key"),
    ("repeat", ""),
    ("retry", ""),
    ("runFlow", "file"),
    ("runScript", "file"),
    ("scroll", ""),
    ("scrollUntilVisible", ""),
    ("setAirplaneMode", "value"),
    ("setClipboard", "text"),
    ("setDarkMode", "value"),
    ("setLocation", ""),
    ("setOrientation", "orientation"),
    ("setPermissions", ""),
    ("startRecording", "path"),
    ("stopApp", "appId"),
    ("stopRecording", ""),
    ("swipe", ""),
    ("takeScreenshot", "path"),
    ("tapOn", "text"),
    ("toggleAirplaneMode", ""),
    ("toggleDarkMode", ""),
    ("travel", ""),
    ("waitForAnimationToEnd", ""),
];

/// Reads the files that a flow names.
pub trait Files {
    fn flow(&mut self, path: PathBuf) -> Result<Arc<Flow>>;
    fn script(&mut self, path: PathBuf) -> Result<Arc<Source>>;
    /// Gives its whole path.
    fn media(&mut self, path: PathBuf) -> Result<PathBuf>;
}

struct Parser<'a> {
    files: &'a mut dyn Files,
    flow: Flow,
}

fn add_once(list: &mut Vec<String>, line: String) {
    if list.len() < MAX_PROBLEMS && !list.contains(&line) {
        list.push(line);
    }
}

impl Parser<'_> {
    fn add_problem(&mut self, Problem { line, message }: Problem) {
        add_once(&mut self.flow.problems, format!("{}: {message}", self.flow.source.place(line)));
    }

    fn warn(&mut self, Problem { line, message }: Problem) {
        add_once(&mut self.flow.warnings, format!("{}: {message}", self.flow.source.place(line)));
    }

    /// For the keys that Maestro passes over too.
    fn warn_of_left_over(&mut self, fields: Fields<'_>) {
        for Problem { line, message } in fields.left_over() {
            self.warn(Problem {
                line,
                message: format!("this is ignored, as by Maestro: {message}"),
            });
        }
    }

    fn steps_under(
        &mut self,
        fields: &mut Fields<'_>,
        key: &'static str,
    ) -> Parsed<Option<Vec<Step>>> {
        let Some(list) = fields.take(key) else { return Ok(None) };
        Ok(Some(self.steps(list.list(key)?)))
    }

    fn body(&mut self, fields: &mut Fields<'_>) -> Parsed<Body> {
        match (fields.text("file")?, self.steps_under(fields, "commands")?) {
            (None, Some(steps)) => Ok(Body::Steps(steps)),
            (Some(file), None) => {
                let flow = self.files.flow(self.flow.source.beside(&file));
                let flow =
                    flow.map_err(|cause| fields.problem(&format!("fails: {}", cause.message)))?;
                for problem in &flow.problems {
                    add_once(&mut self.flow.problems, problem.clone());
                }
                self.flow.subflows.push(flow.clone());
                Ok(Body::File(flow))
            }
            _ => Err(fields.problem("needs either a file or commands")),
        }
    }

    fn run_script(&mut self, fields: &mut Fields<'_>) -> Parsed<Command> {
        let env = fields.pairs("env")?.unwrap_or_default();
        let when = options::condition(fields, "when")?;
        let script = self.files.script(self.flow.source.beside(&fields.required("file")?));
        let script =
            script.map_err(|cause| fields.problem(&format!("fails: {}", cause.message)))?;
        Ok(Command::RunScript { script, env, when })
    }

    fn add_media(&mut self, files: &Node) -> Parsed<Command> {
        let mut paths = Vec::new();
        for name in files.texts("addMedia")? {
            let path = self.flow.source.beside(&name);
            let kind = path.extension().unwrap_or_default().to_ascii_lowercase();
            if !MEDIA.iter().any(|known| kind == *known) {
                return Err(files.problem(format!("addMedia takes only {}", MEDIA.join(", "))));
            }
            paths.push(self.files.media(path).map_err(|cause| files.problem(cause.message))?);
        }
        Ok(Command::AddMedia(paths))
    }

    fn command(&mut self, name: &str, fields: &mut Fields<'_>) -> Parsed<Command> {
        let own_app = self.flow.app.clone();
        let app = |fields: &mut Fields<'_>| Ok(fields.text("appId")?.unwrap_or(own_app.clone()));
        let assert = |condition| Command::Assert { condition, timeout: None };
        let set = |name, value| Command::SetState { name, value };
        let length = |fields: &mut Fields<'_>| {
            Ok(fields.number::<i32>("length")?.filter(|length| *length > 0).unwrap_or(8).min(1_000)
                as usize)
        };
        Ok(match name {
            "addMedia" => {
                self.add_media(fields.take("files").ok_or_else(|| fields.problem("needs files"))?)?
            }
            "assertDarkMode" => Command::AssertDarkMode(true),
            "assertLightMode" => Command::AssertDarkMode(false),
            "assertNotVisible" => assert(Condition {
                not_visible: Some(Selector::take_all(fields)?),
                ..Condition::default()
            }),
            "assertScreenshot" => options::screenshot_check(fields)?,
            "assertTrue" => assert(Condition {
                truth: Some(fields.required("condition")?),
                ..Condition::default()
            }),
            "assertVisible" => assert(Condition {
                visible: Some(Selector::take_all(fields)?),
                ..Condition::default()
            }),
            "back" => Command::Key(Key::Back),
            "clearKeychain" => Command::Nothing,
            "clearState" => Command::ClearState(app(fields)?),
            "copyTextFrom" => Command::CopyTextFrom(Selector::take_all(fields)?),
            "doubleTapOn" => options::tap(fields, Press::DoubleTap)?,
            "eraseText" => Command::EraseText(fields.number("charactersToErase")?.unwrap_or(50)),
            "evalScript" => Command::EvalScript(fields.required("script")?),
            "extendedWaitUntil" => options::extended_wait(fields)?,
            "hideKeyboard" | "hide keyboard" => Command::Key(Key::HideKeyboard),
            "inputRandomCityName" => Command::InputRandom(RandomText::City),
            "inputRandomColorName" => Command::InputRandom(RandomText::Colour),
            "inputRandomCountryName" => Command::InputRandom(RandomText::Country),
            "inputRandomEmail" => Command::InputRandom(RandomText::Email),
            "inputRandomNumber" => Command::InputRandom(RandomText::Digits(length(fields)?)),
            "inputRandomPersonName" => Command::InputRandom(RandomText::Person),
            "inputRandomText" => Command::InputRandom(RandomText::Letters(length(fields)?)),
            "inputText" => Command::InputText(fields.required("text")?),
            "killApp" => Command::Kill(app(fields)?),
            "launchApp" => options::launch(fields, &own_app)?,
            "longPressOn" => options::tap(fields, Press::Long)?,
            "openLink" => {
                // The link goes straight to an app, so there is no chooser to answer.
                fields.flag("autoVerify")?;
                let in_browser = fields.is_set("browser")?;
                Command::OpenLink { link: fields.required("link")?, in_browser }
            }
            "pasteText" => Command::PasteText,
            "pressKey" => Command::Key(options::key(fields)?),
            "repeat" => Command::Repeat {
                times: fields.number_template("times")?,
                condition: options::condition(fields, "while")?,
                steps: self
                    .steps_under(fields, "commands")?
                    .ok_or_else(|| fields.problem("needs commands"))?,
            },
            "retry" => Command::Retry {
                max_retries: fields.number_template("maxRetries")?,
                env: fields.pairs("env")?.unwrap_or_default(),
                body: self.body(fields)?,
            },
            "runFlow" => Command::RunFlow {
                when: options::condition(fields, "when")?,
                env: fields.pairs("env")?.unwrap_or_default(),
                body: self.body(fields)?,
            },
            "runScript" => self.run_script(fields)?,
            "scroll" => Command::Scroll,
            "scrollUntilVisible" => options::scroll_search(fields)?,
            "setAirplaneMode" => set(StateName::AirplaneMode, options::switch_value(fields)?),
            "setClipboard" => Command::SetClipboard(fields.required("text")?),
            "setDarkMode" => set(StateName::DarkMode, options::switch_value(fields)?),
            "setLocation" => {
                let place =
                    format!("{},{}", fields.required("latitude")?, fields.required("longitude")?);
                set(StateName::Location, place)
            }
            "setOrientation" => {
                let orientation = fields.required("orientation")?;
                if !orientation.contains("${") && options::orientation(&orientation).is_none() {
                    return Err(fields.problem(&format!("{orientation} is not supported")));
                }
                Command::SetOrientation(orientation)
            }
            "setPermissions" => Command::SetPermissions {
                app: app(fields)?,
                permissions: fields
                    .pairs("permissions")?
                    .ok_or_else(|| fields.problem("needs permissions"))?,
            },
            "startRecording" => Command::StartRecording(fields.required("path")?),
            "stopApp" => Command::Stop(app(fields)?),
            "stopRecording" => Command::StopRecording,
            "swipe" => options::swipe(fields)?,
            "takeScreenshot" => Command::TakeScreenshot {
                path: fields.required("path")?,
                crop: options::selector_under(fields, "cropOn")?,
            },
            "tapOn" => options::tap(fields, Press::Tap)?,
            "toggleAirplaneMode" => Command::Toggle(StateName::AirplaneMode),
            "toggleDarkMode" => Command::Toggle(StateName::DarkMode),
            "travel" => options::travel(fields)?,
            "waitForAnimationToEnd" => {
                Command::WaitForStillness { timeout: fields.number_template("timeout")? }
            }
            _ => return Err(fields.problem("is not supported")),
        })
    }

    fn step(&mut self, item: &Node) -> Parsed<Step> {
        let nothing = Node { kind: Kind::Null, line: item.line, span: item.span.clone() };
        let (name, value) = match &item.kind {
            Kind::Text(name) => (name.as_str(), &nothing),
            Kind::Map(entries) => match entries.as_slice() {
                [(key, value)] if key == "action" => (value.as_text().unwrap_or(key), &nothing),
                [(name, value)] => (name.as_str(), value),
                _ => return Err(item.problem("a step has one command. Indent its keys further")),
            },
            _ => return Err(item.problem("this is not a command")),
        };
        if NEED_AI.contains(&name) {
            return Err(item.problem(format!("{name} is not supported: it needs Maestro's cloud")));
        }
        let Some((_, shorthand)) = COMMANDS.iter().find(|(known, _)| *known == name) else {
            let near = did_you_mean(name, &COMMANDS.map(|(name, _)| name));
            return Err(
                item.problem(format!("there is no command {}{near}", quote(&shorten(name, 60))))
            );
        };
        let brief = item.brief();
        let place = self.flow.source.place(item.line);
        if name == "addMedia" && matches!(value.kind, Kind::List(_)) {
            return Ok(Step { command: self.add_media(value)?, place, brief, optional: false });
        }
        let mut fields = Fields::new(name, value, Some(*shorthand).filter(|key| !key.is_empty()))?;
        let optional = fields.is_set("optional")? || options::has_optional_selector(value);
        let brief = fields.text("label")?.unwrap_or(brief);
        let command = self.command(name, &mut fields)?;
        if let Command::Assert { condition, .. } = &command
            && condition.visible.as_ref().is_some_and(Selector::is_empty)
        {
            self.warn(
                item.problem(format!("{name} names no view, so it always passes, as in Maestro")),
            );
        }
        if ["inputText", "assertTrue", "swipe"].contains(&name) {
            self.warn_of_left_over(fields);
        } else {
            fields.finish()?;
        }
        Ok(Step { command, place, brief, optional })
    }

    fn steps(&mut self, items: &[Node]) -> Vec<Step> {
        let mut steps = Vec::new();
        for item in items {
            match self.step(item) {
                Ok(step) => steps.push(step),
                Err(problem) => self.add_problem(problem),
            }
        }
        steps
    }

    fn read_header(&mut self, header: &Node) -> Parsed<()> {
        let mut fields = Fields::new("the header", header, None)?;
        let tags = fields.take("tags").map(|tags| tags.texts("tags")).transpose()?;
        self.flow.tags = Some(tags.unwrap_or_default());
        self.flow.name = fields.text("name")?;
        if let Some(url) = fields.take("url") {
            return Err(url.problem("url is not supported: it is for a browser, not a phone"));
        }
        self.flow.app = fields.required("appId")?;
        self.flow.env = fields.pairs("env")?.unwrap_or_default();
        self.flow.on_start = self.steps_under(&mut fields, "onFlowStart")?.unwrap_or_default();
        self.flow.on_complete =
            self.steps_under(&mut fields, "onFlowComplete")?.unwrap_or_default();
        if let Some(source) = fields.take("androidWebViewHierarchy") {
            self.warn(
                source.problem("a web view is read through accessibility, not through DevTools"),
            );
        }
        fields.take("jsEngine");
        fields.take("properties");
        self.warn_of_left_over(fields);
        Ok(())
    }

    fn read(&mut self) -> Parsed<()> {
        let source = self.flow.source.clone();
        let documents = yaml::documents(&source.text)?;
        let [header, commands] = documents.as_slice() else {
            let message = "a flow has a header with its appId, then a line ---, then its commands";
            return Err(Problem {
                line: documents.get(2).map_or(1, |third| third.line),
                message: message.into(),
            });
        };
        self.read_header(header)?;
        self.flow.steps = self.steps(commands.list("what follows ---")?);
        for (line, feature) in super::script::unsupported_in(&source.text) {
            self.add_problem(Problem { line, message: format!("{feature} is not supported") });
        }
        Ok(())
    }
}

pub fn parse(source: Arc<Source>, files: &mut dyn Files) -> Flow {
    let flow = Flow {
        source,
        app: String::new(),
        name: None,
        tags: None,
        env: Vec::new(),
        on_start: Vec::new(),
        steps: Vec::new(),
        on_complete: Vec::new(),
        subflows: Vec::new(),
        problems: Vec::new(),
        warnings: Vec::new(),
    };
    let mut parser = Parser { files, flow };
    if let Err(problem) = parser.read() {
        parser.add_problem(problem);
    }
    parser.flow
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    struct NoFiles;

    impl Files for NoFiles {
        fn flow(&mut self, _: PathBuf) -> Result<Arc<Flow>> {
            Err(thenar_core::Error::invalid("there is no file"))
        }

        fn media(&mut self, _: PathBuf) -> Result<PathBuf> {
            Err(thenar_core::Error::invalid("there is no file"))
        }

        fn script(&mut self, _: PathBuf) -> Result<Arc<Source>> {
            Err(thenar_core::Error::invalid("there is no file"))
        }
    }

    fn flow(commands: &str) -> Flow {
        let text = format!("appId: a.b\n---\n{commands}");
        parse(Arc::new(Source { path: "f.yaml".into(), text }), &mut NoFiles)
    }

    #[test]
    fn text_is_typed_as_it_is_written() {
        for written in ["007", "+4912", "1.10", "1e3", "0x1F", "yes", "No", "True", "1_000", ".inf"]
        {
            let flow = flow(&format!("# é\n- inputText: {written}"));
            let is_same =
                matches!(&flow.steps[0].command, Command::InputText(text) if text == written);
            assert!(is_same, "{flow:?}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn every_step_is_read_or_named_with_its_line(
            name in prop::sample::select(COMMANDS.map(|(name, _)| name).to_vec()),
            value in r"(\{(text|id|point|index|commands|direction): )?[-a-c0-9%,\[\]{}$'*&: é]{0,8}\}?",
        ) {
            let flow = flow(&format!("- {name}: {value}"));
            prop_assert!(flow.steps.len() == 1 || !flow.problems.is_empty());
            prop_assert!(flow.problems.iter().all(|problem| problem.starts_with("f.yaml, line ")));
        }
    }
}
