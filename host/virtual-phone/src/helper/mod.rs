//! Stands in for thenar's helper, whose dex needs a Java runtime. The same tests of the protocol
//! are run on this and on the dex.

mod operations;
mod sight;
mod stream;

use std::io;

use serde_json::json;
use tokio::io::DuplexStream;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::Phone;
use crate::shell::pause;
use operations::Operations;
use stream::Replies;

pub(crate) const MAIN_CLASS: &str = "thenar.helper.Main";
const PROTOCOL: u32 = 1;

// What a shell reports of a process that a signal has ended.
const ABORTED: u8 = 134;
const KILLED: u8 = 137;
const TERMINATED: u8 = 143;

/// Gives the exit code.
async fn serve(
    phone: &Phone,
    line: &str,
    mut requests: mpsc::Receiver<Vec<u8>>,
    replies: &mut Replies,
) -> io::Result<u8> {
    let delay = phone.device().latency.helper_start;
    pause(delay).await;
    let process = CancellationToken::new();
    let _frees_automation = process.drop_guard_ref();
    let path = line.split(' ').find_map(|word| word.strip_prefix("CLASSPATH=")).unwrap_or_default();
    let greeting = {
        let mut device = phone.device();
        let is_dex = device.files.get(path).is_some_and(|file| file.starts_with(b"dex\n"));
        if !is_dex || device.has_fault("helper-broken") {
            None
        } else if device.automation_is_taken() {
            let message = "another program holds the UiAutomation connection";
            let error = json!({"code": "conflict", "message": message});
            Some(json!({"id": 0, "protocol": PROTOCOL, "error": error}))
        } else {
            device.helper = Some(process.clone());
            Some(json!({"id": 0, "protocol": PROTOCOL, "api_level": device.profile.api_level}))
        }
    };
    let Some(greeting) = greeting else {
        replies.print_error(b"Aborted\n").await?;
        return Ok(ABORTED);
    };
    replies.send(&greeting, &[]).await?;
    if greeting.get("error").is_some() {
        return Ok(1);
    }

    let mut operations = Operations::new(phone, replies);
    let answering = async {
        while let Some(request) = requests.recv().await {
            if operations.answer(&request).await?.is_break() {
                return Ok(KILLED);
            }
        }
        Ok(0)
    };
    process.run_until_cancelled(answering).await.unwrap_or(Ok(TERMINATED))
}

/// `app_process` under shell v2. The helper lives until it is killed or its input ends.
pub(crate) async fn run(phone: &Phone, line: &str, stream: DuplexStream) -> io::Result<()> {
    phone.device().append_to_log(format!("run app_process / {MAIN_CLASS}"));
    let (input, output) = tokio::io::split(stream);
    let mut replies = Replies::new(phone.clone(), output);
    let (sender, requests) = mpsc::channel(16);
    let exit = tokio::select! {
        exit = stream::receive(input, sender) => exit,
        exit = serve(phone, line, requests, &mut replies) => exit?,
    };
    replies.exit(exit).await
}
