//! Reads the text in a screenshot, with tesseract as a subprocess.
//! Internal: it has no stable API. It knows nothing of phones or policy.

mod ink;
mod languages;
mod phrases;

use std::path::PathBuf;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_screen::{Image, Phrase, Rect};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

pub use languages::language_of;

const TIMEOUT: Duration = Duration::from_secs(30);
const INSTALL_HINT: &str =
    "Install tesseract, as with: apt install tesseract-ocr, or brew install tesseract";

pub struct Tesseract {
    pub program: PathBuf,
    /// By tesseract's names, such as `eng` and `chi_sim`.
    pub languages: Vec<String>,
}

fn unavailable(why: impl Into<String>) -> Error {
    Error::new(code::OCR_UNAVAILABLE, why)
}

impl Tesseract {
    async fn run(&self, arguments: &[&str], input: &[u8]) -> Result<String> {
        let ran = async {
            let found = thenar_platform::find_program(&self.program);
            let mut command = Command::new(found.as_ref().unwrap_or(&self.program));
            // On a single picture, tesseract's threads only slow each other down.
            command.args(arguments).env("OMP_THREAD_LIMIT", "1").kill_on_drop(true);
            let mut child = command
                .stdin(Stdio::piped())
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()?;
            let stdin = child.stdin.take();
            // A failed write is ignored, because tesseract's own message says why it stopped
            // reading.
            let feed = async { stdin?.write_all(input).await.ok() };
            tokio::join!(feed, child.wait_with_output()).1
        };
        let ran = tokio::time::timeout(TIMEOUT, ran)
            .await
            .map_err(|_| unavailable("tesseract did not finish within 30 s"))?;
        let output = ran.map_err(|cause| {
            unavailable(format!("tesseract cannot be run: {cause}")).hint(INSTALL_HINT)
        })?;
        let stderr_text = String::from_utf8_lossy(&output.stderr);
        if let Some(language) =
            stderr_text.lines().find_map(|line| line.strip_prefix("Failed loading language "))
        {
            return Err(unavailable(format!(
                "tesseract lacks the language {}",
                one_line(language)
            ))
            .hint("Install its data, or change ocr.languages in config.toml."));
        }
        if !output.status.success() {
            let reason = shorten(&one_line(stderr_text.trim()), 200);
            return Err(unavailable(format!("tesseract failed: {reason}")));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Checks that tesseract is installed and has every configured language.
    pub async fn check(&self) -> Result<()> {
        let listed = self.run(&["--list-langs"], &[]).await?;
        for language in &self.languages {
            if !listed.lines().any(|line| line.trim() == language.as_str()) {
                return Err(unavailable(format!("tesseract lacks the language '{language}'"))
                    .hint("Install its data, or change ocr.languages in config.toml."));
            }
        }
        Ok(())
    }

    /// The phrases in `area`, from top to bottom.
    pub async fn read(&self, image: Arc<Image>, area: Rect) -> Result<Vec<Phrase>> {
        let area = area.intersect(image.area());
        let page = tokio::task::spawn_blocking(move || ink::Page::of(image, area)).await;
        let page = page.map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?;
        if page.is_blank() {
            return Ok(Vec::new());
        }
        let languages = self.languages.join("+");
        // Mode 11 looks for scattered text. All of it is dark by now, so none needs inverting.
        let options = [
            "--psm",
            "11",
            "--dpi",
            "300",
            "-c",
            "tessedit_do_invert=0",
            "-c",
            "tessedit_create_tsv=1",
        ];
        let table = self
            .run(&[&["stdin", "stdout", "-l", &languages], &options[..]].concat(), &page.pgm())
            .await?;
        Ok(phrases::of(&table, &page))
    }
}
