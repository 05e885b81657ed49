//! One private emulator: its folder, its adb server and its process.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use thenar_android::{AdbServer, Driver, find_adb};
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::console::Console;
use crate::processes::{Mark, detach};
use crate::{Sdk, Template};

/// The emulator takes even ports up to 5682. Other adb servers scan those below 5586, and would attach it.
const FIRST_PORT: u16 = 5_586;
const PORT_PAIRS: u16 = 49;
const PACE: Duration = Duration::from_millis(200);
const SHUTDOWN: Duration = Duration::from_secs(30);
/// All that it inherits. Windows needs the last two.
const INHERITED: [&str; 3] = ["PATH", "SystemRoot", "ComSpec"];
const TOKEN_FILE: &str = "home/.emulator_console_auth_token";

#[derive(Clone, Copy, Debug)]
pub struct Ports {
    /// adbd is on the next.
    pub console: u16,
    pub adb_server: u16,
}

fn failed(why: impl Into<String>) -> Error {
    Error::new(code::EMULATOR_FAILED, why)
}

fn is_free(port: u16) -> bool {
    TcpListener::bind(("127.0.0.1", port)).is_ok()
}

impl Ports {
    /// Free now, and not among `taken`. Another program can still take them first.
    pub fn free(taken: &[u16]) -> Result<Self> {
        let adb_server = TcpListener::bind(("127.0.0.1", 0)).and_then(|listener| listener.local_addr());
        let adb_server = adb_server.map_err(|cause| failed(format!("no port is free: {cause}")))?.port();
        // Starting anywhere keeps two data folders from racing for the same one.
        let mut ports = (0..PORT_PAIRS).map(|pair| FIRST_PORT + 2 * ((pair + adb_server % PORT_PAIRS) % PORT_PAIRS));
        let console = ports.find(|port| !taken.contains(port) && is_free(*port) && is_free(port + 1));
        Ok(Self { console: console.ok_or_else(|| failed("no emulator port from 5586 to 5682 is free"))?, adb_server })
    }

    pub fn server(self) -> Result<AdbServer> {
        AdbServer::at(&format!("127.0.0.1:{}", self.adb_server))
    }

    pub fn serial(self) -> String {
        format!("emulator-{}", self.console)
    }

    fn driver(self) -> Result<Driver> {
        Ok(Driver::new(self.server()?.transport(&self.serial())))
    }
}

#[derive(Clone)]
pub struct Instance {
    /// Also its AVD's name.
    pub id: String,
    pub folder: PathBuf,
}

impl Instance {
    fn mark(&self, part: &str) -> Mark {
        Mark(format!("{part} {}", self.folder.display()))
    }

    pub fn is_copied(&self) -> bool {
        self.folder.join(format!("avd/{}.ini", self.id)).exists()
    }

    /// It blocks.
    pub fn copy_from(&self, template: &Template) -> Result<()> {
        let copy = || {
            ["home/.android", "tmp"].iter().try_for_each(|inner| std::fs::create_dir_all(self.folder.join(inner)))?;
            std::fs::write(self.folder.join(TOKEN_FILE), &thenar_core::new_token()[7..39])?;
            template.copy_to(&self.folder.join("avd"), &self.id)
        };
        copy().map_err(|cause| Error::storage(self.folder.display(), cause))
    }

    fn spawn(&self, part: &str, program: &Path, words: &[&str], sdk: &Sdk, ports: Ports) -> Result<Child> {
        sysinfo::System::new()
            .map_err(|cause| failed(format!("its processes could not be found again here: {cause}")))?;
        let (mut command, inside) = (Command::new(program), |inner: &str| self.folder.join(inner));
        command.args(words).current_dir(&self.folder).env_clear();
        command.envs(INHERITED.iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, inside("home"))));
        command.envs(["ANDROID_USER_HOME", "ANDROID_EMULATOR_HOME"].map(|name| (name, inside("home/.android"))));
        command.envs(["TMPDIR", "TEMP"].map(|name| (name, inside("tmp")))).env("ANDROID_AVD_HOME", inside("avd"));
        command.envs(["ANDROID_HOME", "ANDROID_SDK_ROOT"].map(|name| (name, &sdk.root)));
        // Its adb server looks for no other phone.
        command
            .envs(["ADB_EMU", "ADB_MDNS", "ADB_USB"].map(|name| (name, "0")))
            .env("ANDROID_ADB_SERVER_PORT", ports.adb_server.to_string());
        self.mark(part).put_on(&mut command);
        let spawned = std::fs::File::create(inside(&format!("{part}.log")))
            .and_then(|log| detach(&mut command).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn());
        spawned.map_err(|cause| failed(format!("{} cannot be run: {cause}", program.display())))
    }

    /// An error if the process has ended. `details.port_taken` says that other ports may do.
    fn check_alive(&self, part: &str, child: &mut Child, ports: &[u16]) -> Result<()> {
        // The emulator's launcher may hand over to another process.
        let Some(status) = child.try_wait().ok().flatten().filter(|_| !self.mark(part).lives()) else { return Ok(()) };
        let log = self.folder.join(format!("{part}.log"));
        let said = String::from_utf8_lossy(&std::fs::read(&log).unwrap_or_default()).into_owned();
        let last = shorten(&one_line(said.trim().lines().next_back().unwrap_or("it said nothing")), 300);
        let error = failed(format!("the {part} ended with {status} before the phone was up: {last}"));
        Err(error
            .hint(format!("Its log is {}", log.display()))
            .detail("port_taken", !ports.iter().copied().all(is_free)))
    }

    async fn console(&self, ports: Ports) -> Option<Console> {
        Console::of(ports.console, std::fs::read_to_string(self.folder.join(TOKEN_FILE)).ok()?.trim(), &self.id).await
    }

    /// Starts it and waits until Android is up. Gives its boot id. After an error, [`Instance::stop`] clears up.
    pub async fn boot(
        &self,
        sdk: &Sdk,
        ports: Ports,
        patience: Duration,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Option<String>> {
        let (until, server, port) = (Instant::now() + patience, ports.server()?, ports.console.to_string());
        let wait = async |what: &str| {
            progress(what);
            sleep(PACE).await;
            let late = || failed(format!("the phone was not up within {} s: it was still {what}", patience.as_secs()));
            if Instant::now() < until {
                Ok(())
            } else {
                Err(late().hint("Raise emulators.boot_seconds in config.toml."))
            }
        };
        let mut adb = self.spawn(
            "adb",
            &find_adb()?,
            &["-L", &format!("tcp:{}", ports.adb_server), "server", "nodaemon"],
            sdk,
            ports,
        )?;
        while server.devices().await.is_err() {
            wait("starting its adb server").await?;
            self.check_alive("adb", &mut adb, &[ports.adb_server])?;
        }
        let words = ["-avd", &self.id, "-port", &port, "-no-window", "-no-audio", "-no-boot-anim", "-no-snapshot"];
        let mut emulator = self.spawn("emulator", &sdk.emulator()?, &words, sdk, ports)?;
        loop {
            // Nothing is sent to the phone on that port before it is known to be this one.
            let answers = self.console(ports).await.is_some();
            if answers && let Ok(Some(boot_id)) = Self::booted(ports).await {
                return self.check_alive("adb", &mut adb, &[ports.adb_server]).map(|()| boot_id);
            }
            wait(if answers { "booting Android" } else { "starting the emulator" }).await?;
            self.check_alive("emulator", &mut emulator, &[ports.console, ports.console + 1])?;
            self.check_alive("adb", &mut adb, &[ports.adb_server])?;
        }
    }

    async fn booted(ports: Ports) -> Result<Option<Option<String>>> {
        let identity = ports.driver()?.identity().await?;
        Ok(identity.booted.then_some(identity.boot_id))
    }

    /// Its boot id, if its own processes run, its console names it, and Android is up. Otherwise, what is wrong.
    pub async fn prove(&self, ports: Ports) -> Result<Option<String>, &'static str> {
        match () {
            () if !self.mark("emulator").lives() => Err("its emulator is no longer running"),
            () if self.console(ports).await.is_none() => Err("what is on its port does not answer as this emulator"),
            () if !self.mark("adb").lives() => Err("its adb server is no longer running"),
            () => Self::booted(ports).await.ok().flatten().ok_or("Android is not up on it"),
        }
    }

    /// Ends its own processes and no others, whatever is on its ports now. Its data stays.
    pub async fn stop(&self, ports: Option<Ports>) -> Result<()> {
        let emulator = self.mark("emulator");
        if let Some(ports) = ports.filter(|_| emulator.lives())
            && let Some(console) = self.console(ports).await
        {
            console.kill().await;
            emulator.ends_within(SHUTDOWN).await;
        }
        if !(emulator.end().await && self.mark("adb").end().await) {
            return Err(failed(format!("a process of {} does not end", self.id)));
        }
        // An emulator that was killed leaves locks that would stop the next.
        let files = self.folder.join(format!("avd/{}.avd", self.id)).read_dir().into_iter().flatten().flatten();
        for lock in files.map(|file| file.path()).filter(|path| path.extension().is_some_and(|kind| kind == "lock")) {
            let _ = std::fs::remove_file(&lock).or_else(|_| std::fs::remove_dir_all(&lock));
        }
        Ok(())
    }
}
