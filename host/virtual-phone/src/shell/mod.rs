//! The phone's shell, and the small commands.

mod control;
mod diagnostics;
mod dumpsys;
mod input;
mod packages;
mod screen;
mod state;
mod syntax;
mod window_manager;

use std::time::Duration;

use md5::{Digest, Md5};
use syntax::{Link, Piece};
use tokio::io::{AsyncReadExt, DuplexStream, ReadHalf};

pub(crate) use input::{deliver_input, inject, stroke, strokes};
pub(crate) use screen::VENDOR_TRACE;
pub(crate) use window_manager::dump_window;

use crate::device::Device;
use crate::{Phone, helper, resident};

/// Whether `/dev/tty` leads to the client.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Tty {
    #[default]
    Absent,
    Connected,
}

#[derive(Default)]
pub(crate) struct Terminal {
    pub tty: Tty,
    pub input: Option<ReadHalf<DuplexStream>>,
}

impl Terminal {
    /// All that the client sends as standard input, in the frames of shell v2.
    async fn standard_input(&mut self) -> std::io::Result<Vec<u8>> {
        const DATA: u8 = 0;
        let mut bytes = Vec::new();
        while let Some(input) = &mut self.input
            && input.read_u8().await? == DATA
        {
            let length = input.read_u32_le().await?;
            input.take(length.into()).read_to_end(&mut bytes).await?;
        }
        Ok(bytes)
    }

    /// Ends when the client has gone.
    pub async fn closed(&mut self) {
        if let Some(input) = &mut self.input {
            let _ = tokio::io::copy(input, &mut tokio::io::sink()).await;
        }
    }
}

#[derive(Default)]
pub(crate) struct Output {
    pub out: Vec<u8>,
    pub err: Vec<u8>,
    pub exit: u8,
}

impl Output {
    pub fn lines<S: AsRef<str>>(lines: impl IntoIterator<Item = S>) -> Self {
        Self {
            out: lines
                .into_iter()
                .flat_map(|line| format!("{}\n", line.as_ref()).into_bytes())
                .collect(),
            ..Self::default()
        }
    }

    pub fn failed(exit: u8, message: impl AsRef<str>) -> Self {
        Self { out: Vec::new(), err: format!("{}\n", message.as_ref()).into_bytes(), exit }
    }
}

/// Sleeps, unless the time is zero: a timer for no time would still cost a millisecond.
pub(crate) async fn pause(time: Duration) {
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}

pub(crate) async fn run(phone: &Phone, line: &str, terminal: &mut Terminal) -> Output {
    let commands = match syntax::parse(line) {
        Ok(commands) => commands,
        Err(why) => return Output::failed(1, format!("/system/bin/sh: {why}")),
    };
    let mut combined = Output::default();
    // The last command's output is held back, because the next command may read it from a pipe.
    let mut last_output = Vec::new();
    for command in commands {
        let is_skipped = match command.link {
            Link::IfOk => combined.exit != 0,
            Link::IfFailed => combined.exit == 0,
            Link::Always | Link::Pipe => false,
        };
        if is_skipped {
            continue;
        }
        let mut words = Vec::new();
        for pieces in &command.words {
            let mut word = String::new();
            for piece in pieces {
                match piece {
                    Piece::Literal(c) => word.push(*c),
                    Piece::Variable(name) if name == "?" => word += &combined.exit.to_string(),
                    Piece::Variable(_) => {}
                    Piece::Command(inner) => {
                        let substituted = Box::pin(run(phone, inner, terminal)).await;
                        word += String::from_utf8_lossy(&substituted.out).trim_end();
                    }
                }
            }
            words.push(word);
        }
        if command.link != Link::Pipe {
            combined.out.append(&mut last_output);
        }
        let words: Vec<&str> = words
            .iter()
            .map(String::as_str)
            .skip_while(|word| word.contains('=') || *word == "toybox")
            .collect();
        let output = execute(phone, &words, &last_output, terminal).await;
        combined.err.extend(output.err);
        last_output = output.out;
        combined.exit = output.exit;
    }
    combined.out.append(&mut last_output);
    combined
}

async fn execute(phone: &Phone, words: &[&str], piped: &[u8], terminal: &mut Terminal) -> Output {
    if let ["virtual", rest @ ..] = words {
        return control::run(&mut phone.device(), rest);
    }
    let delay = {
        let mut device = phone.device();
        device.append_to_log(format!("run {}", words.join(" ")));
        device.latency.command
    };
    pause(delay).await;
    match words {
        ["sh"] if terminal.tty == Tty::Absent => {
            let script = terminal.standard_input().await.unwrap_or_default();
            Box::pin(run(phone, &String::from_utf8_lossy(&script), terminal)).await
        }
        ["sh", "-c", script] => Box::pin(run(phone, script, terminal)).await,
        ["sleep", seconds] => {
            pause(
                Duration::try_from_secs_f64(seconds.parse().unwrap_or_default())
                    .unwrap_or_default(),
            )
            .await;
            Output::default()
        }
        ["input", rest @ ..] => input::run(phone, rest).await,
        ["uiautomator", "dump", rest @ ..] => screen::dump(phone, rest, terminal.tty).await,
        ["screencap", rest @ ..] => screen::capture(phone, rest).await,
        ["app_process", _, "com.wetest.uia2.Main", ..] => resident::run(phone, terminal).await,
        ["pm", "install", rest @ ..] | ["cmd", "package", "install", rest @ ..] => {
            packages::install(phone, rest, terminal).await
        }
        ["am", "start", rest @ ..] => {
            let output = packages::start(&mut phone.device(), rest);
            let moving = phone.device().moving_for();
            if rest.contains(&"-W") {
                pause(moving / 2).await;
            }
            output
        }
        _ => run_instant_command(&mut phone.device(), words, piped),
    }
}

fn properties(device: &Device) -> Vec<(&'static str, String)> {
    let profile = &device.profile;
    let api_level = profile.api_level.to_string();
    let mut properties = vec![
        ("persist.sys.locale", profile.locale),
        ("ro.build.version.release", profile.android),
        ("ro.build.version.sdk", &api_level),
        ("ro.product.cpu.abi", "x86_64"),
        ("ro.product.device", "virtual"),
        ("ro.product.manufacturer", profile.manufacturer),
        ("ro.product.model", profile.model),
        ("ro.product.name", "thenar_virtual"),
        ("ro.serialno", &device.serial),
        ("sys.boot_completed", "1"),
    ];
    if !device.has_fault("physical") {
        properties.push(("ro.boot.qemu", "1"));
    }
    properties.into_iter().map(|(name, value)| (name, value.into())).collect()
}

fn run_instant_command(device: &mut Device, words: &[&str], piped: &[u8]) -> Output {
    if let Some(output) = state::run(device, words) {
        return output;
    }
    let (width, height) = device.world.size();
    match words {
        [] | ["true"] => Output::default(),
        ["false"] => Output { exit: 1, ..Output::default() },
        ["echo", rest @ ..] => Output::lines([rest.join(" ")]),
        ["grep", .., pattern] => {
            let text = String::from_utf8_lossy(piped);
            let matching =
                text.lines().filter(|line| pattern.split('|').any(|part| line.contains(part)));
            let found = Output::lines(matching);
            Output { exit: u8::from(found.out.is_empty()), ..found }
        }
        ["cat", "/proc/sys/kernel/random/boot_id"] => Output::lines([&device.boot_id]),
        ["cat", path @ ("/proc/stat" | "/proc/loadavg" | "/proc/meminfo")] => {
            diagnostics::proc_file(device, &path[6..])
        }
        ["logcat", rest @ ..] => diagnostics::logcat(device, rest),
        ["ps", ..] => diagnostics::ps(device),
        ["date", format] => {
            let written =
                jiff::fmt::strtime::format(format.trim_start_matches('+'), jiff::Timestamp::now());
            match written {
                Ok(text) => Output::lines([text]),
                Err(_) => Output::failed(1, "date: bad format"),
            }
        }
        [program @ ("cat" | "md5sum" | "sha256sum" | "ls"), path] => {
            let Some(content) = device.files.get(*path) else {
                return Output::failed(1, format!("{program}: {path}: No such file or directory"));
            };
            match *program {
                "cat" => Output { out: content.clone(), ..Output::default() },
                "md5sum" => {
                    Output::lines([format!("{}  {path}", hex::encode(Md5::digest(content)))])
                }
                "sha256sum" => Output::lines([format!("{}  {path}", thenar_core::sha256(content))]),
                // Only `ls` is left.
                _ => Output::lines([path]),
            }
        }
        ["rm", paths @ ..] => {
            device.files.retain(|path, _| !paths.contains(&path.as_str()));
            Output::default()
        }
        ["pkill", "-f", "com.wetest.uia2.Main"] if device.resident_runs() => {
            if let Some(server) = &device.resident {
                server.cancel();
            }
            Output::default()
        }
        ["pkill", "-f", helper::MAIN_CLASS] if device.helper_runs() => {
            if let Some(helper) = &device.helper {
                helper.cancel();
            }
            Output::default()
        }
        ["pkill", ..] => Output { exit: 1, ..Output::default() },
        ["getprop"] => Output::lines(
            properties(device).iter().map(|(name, value)| format!("[{name}]: [{value}]")),
        ),
        ["getprop", wanted] => {
            let properties = properties(device);
            let found = properties.iter().find(|(name, _)| name == wanted);
            Output::lines([found.map_or("", |(_, value)| value.as_str())])
        }
        ["wm", "size"] if device.rotation() == 1 => {
            Output::lines([format!("Physical size: {height}x{width}")])
        }
        ["wm", "size"] => Output::lines([format!("Physical size: {width}x{height}")]),
        ["wm", "density"] => Output::lines(["Physical density: 420"]),
        ["ime", "list", ..] => Output::lines([
            "com.google.android.inputmethod.latin/com.android.inputmethod.latin.LatinIME",
        ]),
        ["settings", "get", _, "user_rotation"] => {
            Output::lines([device.user_rotation().to_string()])
        }
        ["settings", "delete", space, key] => {
            device.change_system(|system| {
                system.settings.remove(&format!("{space} {key}"));
            });
            Output::lines(["Deleted 1 rows"])
        }
        ["settings", "get", space, key] => {
            let system = device.system();
            let value = system.settings.get(&format!("{space} {key}"));
            Output::lines([value.map_or("null", String::as_str)])
        }
        ["settings", "put", space, key, value] => {
            if *key == "user_rotation" {
                device.world.set_value("rotation", value);
            }
            device.change_system(|system| {
                system.settings.insert(format!("{space} {key}"), (*value).into());
            });
            Output::default()
        }
        ["dumpsys", rest @ ..] => dumpsys::run(device, rest),
        ["pm" | "am" | "monkey", ..] | ["cmd", "package", ..] => packages::run(device, words),
        [program, ..] => {
            Output::failed(127, format!("/system/bin/sh: {program}: inaccessible or not found"))
        }
    }
}
