//! A flow's JavaScript. It runs in QuickJS on a thread of its own, with no files and no modules.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use regex::Regex;
use rquickjs::{CatchResultExt, CaughtError, Context, Ctx, Function, Runtime};
use serde_json::json;
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_screen::Mask;
use tokio::runtime::Handle;
use tokio::sync::oneshot;

use super::http;
use crate::source::Source;

/// For each evaluation, without its waits for HTTP.
const MAX_COMPUTING: Duration = Duration::from_secs(3);
const MAX_MEMORY_BYTES: usize = 64 << 20;
const MAX_STACK_BYTES: usize = 512 << 10;
/// For each evaluation.
const MAX_REQUESTS: u32 = 200;
const MAX_LOG_LINES: usize = 100;
const MAX_VALUE_BYTES: usize = 1 << 20;

/// Maestro's own: it reaches to the last brace before the next dollar sign.
static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\\?)\$\{([^$]*)\}").expect("the pattern is valid"));

pub type Variables = BTreeMap<String, String>;

/// The line and the name of each thing that Maestro gives a script and thenar does not.
pub fn unsupported_in(text: &str) -> Vec<(usize, &'static str)> {
    static FAKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bfaker\.\w+\(").expect("the pattern is valid"));
    let mut found = Vec::new();
    for (number, line) in (1..).zip(text.lines().map(str::trim_start)) {
        if line.starts_with('#') || line.starts_with("//") {
            continue;
        }
        if FAKER.is_match(line) {
            found.push((number, "faker"));
        } else if line.contains("multipartForm") {
            found.push((number, "multipartForm"));
        }
    }
    found
}

struct Job {
    source: String,
    variables: String,
    copied_text: Option<String>,
    reply: oneshot::Sender<(Result<String>, Vec<String>)>,
}

/// What the evaluation that is under way has used.
struct Usage {
    deadline: Cell<Instant>,
    requests: Cell<u32>,
    log: RefCell<Vec<String>>,
    /// Text is masked before it is cut, since a part of a credential is not recognised.
    mask: Mask,
}

fn broken(cause: impl std::fmt::Display) -> Error {
    Error::new(code::INTERNAL, format!("JavaScript cannot run: {cause}"))
}

fn limited_context() -> rquickjs::Result<Context> {
    let runtime = Runtime::new()?;
    runtime.set_memory_limit(MAX_MEMORY_BYTES);
    runtime.set_max_stack_size(MAX_STACK_BYTES);
    Context::full(&runtime)
}

/// What was thrown, and on which line of the script.
fn explain(thrown: &CaughtError<'_>, mask: &Mask) -> (String, Option<usize>) {
    let shown = |text: &str| one_line(&shorten(&mask.apply(text), 300));
    let CaughtError::Exception(exception) = thrown else {
        return (shown(&thrown.to_string()), None);
    };
    let stack = exception.stack().unwrap_or_default();
    let line = stack
        .split("<input>:")
        .nth(1)
        .and_then(|rest| rest.split([':', ')', '\n']).next()?.parse().ok());
    (shown(&exception.message().unwrap_or_default()), line)
}

pub fn check_syntax(script: &Arc<Source>) -> Result<()> {
    limited_context().map_err(broken)?.with(|ctx| {
        // The script is compiled whole before its first statement, which ends it.
        let compile = r#"(source) => { try { (0, eval)("throw 0;" + source) } catch (thrown) { if (thrown) throw thrown } }"#;
        let compile: Function<'_> = ctx.eval(compile).map_err(broken)?;
        compile.call::<_, ()>((script.text.as_str(),)).catch(&ctx).map_err(|thrown| {
            let (why, line) = explain(&thrown, &Mask::default());
            Error::invalid(format!("{}: {why}", script.place(line.unwrap_or(1))))
        })
    })
}

fn evaluator<'js>(
    ctx: &Ctx<'js>,
    usage: &Rc<Usage>,
    hosts: Vec<String>,
    runtime: Handle,
) -> rquickjs::Result<Function<'js>> {
    let used = usage.clone();
    let send = move |request: String| {
        let began = Instant::now();
        let reply = if used.requests.replace(used.requests.get() + 1) < MAX_REQUESTS {
            runtime.block_on(http::send(&request, &hosts))
        } else {
            Err(format!("a script may make {MAX_REQUESTS} HTTP requests at most"))
        };
        if used.requests.get() <= MAX_REQUESTS {
            used.deadline.set(used.deadline.get() + began.elapsed());
        }
        reply.unwrap_or_else(|why| json!({"error": why})).to_string()
    };
    let used = usage.clone();
    let write = move |line: String| {
        let mut log = used.log.borrow_mut();
        if log.len() < MAX_LOG_LINES {
            log.push(shorten(&used.mask.apply(&line), 4_000));
        }
    };
    let prepare: Function<'js> = ctx.eval(include_str!("prelude.js"))?;
    prepare.call((Function::new(ctx.clone(), send)?, Function::new(ctx.clone(), write)?))
}

fn failure(thrown: &CaughtError<'_>, usage: &Usage) -> Error {
    if Instant::now() >= usage.deadline.get() {
        let message = format!("the script ran for more than {} s", MAX_COMPUTING.as_secs());
        return Error::new(code::LIMIT_EXCEEDED, message);
    }
    let (why, line) = explain(thrown, &usage.mask);
    Error::new(code::SKILL_FAILED, format!("the script failed: {why}")).detail("line", line)
}

/// Evaluates jobs until the flow has ended.
fn serve(
    jobs: &mpsc::Receiver<Job>,
    hosts: Vec<String>,
    mask: Mask,
    runtime: Handle,
) -> rquickjs::Result<()> {
    let usage = Rc::new(Usage {
        deadline: Cell::new(Instant::now() + MAX_COMPUTING),
        requests: Cell::default(),
        log: RefCell::default(),
        mask,
    });
    let context = limited_context()?;
    let used = usage.clone();
    context
        .runtime()
        .set_interrupt_handler(Some(Box::new(move || Instant::now() >= used.deadline.get())));
    context.with(|ctx| {
        let evaluate = evaluator(&ctx, &usage, hosts, runtime)?;
        for job in jobs {
            usage.deadline.set(Instant::now() + MAX_COMPUTING);
            usage.requests.set(0);
            let value = evaluate.call((job.source, job.variables, job.copied_text)).catch(&ctx);
            // The flow may have been stopped meanwhile.
            let _ = job
                .reply
                .send((value.map_err(|thrown| failure(&thrown, &usage)), usage.log.take()));
        }
        Ok(())
    })
}

/// One flow's scripts, which share `output`.
#[derive(Default)]
pub struct Scripts {
    pub variables: Variables,
    pub copied_text: Option<String>,
    /// What `console.log` has written, until the runner takes it.
    pub log: Vec<String>,
    hosts: Vec<String>,
    mask: Mask,
    /// Most flows have no script, so the thread starts with the first.
    jobs: Option<mpsc::Sender<Job>>,
}

impl Scripts {
    pub fn new(hosts: Vec<String>, mask: Mask) -> Self {
        Self { hosts, mask, ..Self::default() }
    }

    /// Gives the value of its last expression, as text.
    pub async fn evaluate(&mut self, source: &str) -> Result<String> {
        let jobs = self.jobs.get_or_insert_with(|| {
            let (sender, jobs) = mpsc::channel();
            let hosts = self.hosts.clone();
            let mask = self.mask.clone();
            let runtime = Handle::current();
            std::thread::spawn(move || serve(&jobs, hosts, mask, runtime).is_ok());
            sender
        });
        let (reply, replied) = oneshot::channel();
        let variables = json!(self.variables).to_string();
        let job =
            Job { source: source.into(), variables, copied_text: self.copied_text.clone(), reply };
        jobs.send(job).map_err(broken)?;
        let (value, log) = replied.await.map_err(broken)?;
        self.log.extend(log);
        value
    }

    /// The text, with the value of each `${…}` in its place.
    pub async fn fill(&mut self, template: &str) -> Result<String> {
        let mut filled = String::new();
        let mut done = 0;
        let found: Vec<_> = EXPRESSION.captures_iter(template).collect();
        for found in found {
            let whole = found.get_match();
            filled += &template[done..whole.start()];
            done = whole.end();
            if !found[1].is_empty() {
                filled += &whole.as_str()[1..];
            } else if !found[2].trim().is_empty() {
                filled += &self.evaluate(&found[2]).await?;
            }
            if filled.len() > MAX_VALUE_BYTES {
                return Err(Error::new(
                    code::LIMIT_EXCEEDED,
                    "a script gave more than 1 MiB of text",
                ));
            }
        }
        Ok(filled + &template[done..])
    }

    /// All values are worked out before any is set, so none sees another.
    pub async fn define(&mut self, env: &[(String, String)]) -> Result<()> {
        let mut values = Vec::new();
        for (name, template) in env {
            values.push((name.clone(), self.fill(template).await?));
        }
        self.variables.extend(values);
        Ok(())
    }
}

/// Maestro judges a condition by its text.
pub fn is_true(value: &str) -> bool {
    let value = value.trim();
    let is_false = value.is_empty()
        || value.eq_ignore_ascii_case("false")
        || ["undefined", "null"].contains(&value)
        || value.parse() == Ok(0.0);
    !is_false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn expressions_have_maestros_globals_and_scopes() {
        let mut scripts = Scripts::default();
        scripts.variables.insert("NAME".into(), "Tea".into());
        for (template, filled) in [
            ("${NAME} costs $5", "Tea costs $5"),
            ("${MISSING || 'none'} ${MISSING}", "none undefined"),
            (r"\${NAME} ${ }", "${NAME} "),
            ("${output.twice = (n) => { return n * 2 }; var local = 1; leaked = 2}", "2"),
            ("${output.twice(4)} ${local} ${leaked}", "8 undefined undefined"),
            (
                "${json('[1]')[0]} ${relativePoint(0.131, 0.5)} ${maestro.platform}",
                "1 14%,50% android",
            ),
            ("${[require, process, std, os, sendRequest].join('')}", ""),
        ] {
            assert_eq!(scripts.fill(template).await.unwrap(), filled);
        }
    }

    #[tokio::test]
    async fn a_script_is_held_to_its_time_memory_and_stack() {
        for (source, why) in [
            ("for (;;) { try { for (;;) {} } catch {} }", "more than 3 s"),
            ("/(a+)+b/.test('a'.repeat(60))", "more than 3 s"),
            ("const all = []; for (;;) all.push(new Uint8Array(1e7))", "out of memory"),
            ("(function again() { again() + 1 })()", "stack"),
        ] {
            let error = Scripts::default().evaluate(source).await.unwrap_err();
            assert!(error.message.contains(why), "{error}");
        }
    }
}
