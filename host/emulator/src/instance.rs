//! One private emulator: its folder, its adb server and its process.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use thenar_android::{AdbServer, AndroidPhone, DriverUse, find_adb};
use thenar_core::text::{one_line, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::Phone;
use tokio::process::{Child, Command};
use tokio::time::{Instant, sleep};

use crate::console::Console;
use crate::processes::Mark;
use crate::{Sdk, Template};

/// The emulator takes even ports up to 5682. Other adb servers scan those below 5586, and would
/// attach it.
const FIRST_PORT: u16 = 5_586;
const PORT_PAIRS: u16 = 49;
const POLL_INTERVAL: Duration = Duration::from_millis(200);
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(30);
/// The only environment variables that its processes inherit. Windows needs the last two.
const INHERITED_VARIABLES: [&str; 3] = ["PATH", "SystemRoot", "ComSpec"];
const TOKEN_FILE: &str = "home/.emulator_console_auth_token";

#[derive(Clone, Copy, Debug)]
pub struct Ports {
    /// The phone's adbd listens on the port after this one.
    pub console: u16,
    pub adb_server: u16,
}

enum BootState {
    Booting,
    Booted { boot_id: Option<String> },
}

fn failed(why: impl Into<String>) -> Error {
    Error::new(code::EMULATOR_FAILED, why)
}

fn is_free(port: u16) -> bool {
    TcpListener::bind(("127.0.0.1", port)).is_ok()
}

impl Ports {
    /// Picks ports that are free now and not among `taken`. Another program can still take them
    /// first.
    pub fn free(taken: &[u16]) -> Result<Self> {
        let adb_server =
            TcpListener::bind(("127.0.0.1", 0)).and_then(|listener| listener.local_addr());
        let adb_server =
            adb_server.map_err(|cause| failed(format!("no port is free: {cause}")))?.port();
        // The search starts at an arbitrary pair, so that two data folders do not race for the same
        // port.
        let first_pair = adb_server % PORT_PAIRS;
        let mut ports =
            (0..PORT_PAIRS).map(|pair| FIRST_PORT + 2 * ((pair + first_pair) % PORT_PAIRS));
        let console =
            ports.find(|port| !taken.contains(port) && is_free(*port) && is_free(port + 1));
        let console =
            console.ok_or_else(|| failed("no emulator port from 5586 to 5682 is free"))?;
        Ok(Self { console, adb_server })
    }

    pub fn server(self) -> Result<AdbServer> {
        AdbServer::at(&format!("127.0.0.1:{}", self.adb_server))
    }

    pub fn serial(self) -> String {
        format!("emulator-{}", self.console)
    }

    fn phone(self) -> Result<AndroidPhone> {
        Ok(AndroidPhone::new(self.server()?.transport(&self.serial()), DriverUse::STOCK))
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

    /// This blocks the thread while the disks are copied.
    pub fn copy_from(&self, template: &Template) -> Result<()> {
        let copy = || {
            for inner in ["home/.android", "tmp"] {
                std::fs::create_dir_all(self.folder.join(inner))?;
            }
            std::fs::write(self.folder.join(TOKEN_FILE), &thenar_core::new_token()[7..39])?;
            template.copy_to(&self.folder.join("avd"), &self.id)
        };
        copy().map_err(|cause| Error::storage(self.folder.display(), cause))
    }

    fn spawn(
        &self,
        part: &str,
        program: &Path,
        arguments: &[&str],
        sdk: &Sdk,
        ports: Ports,
    ) -> Result<Child> {
        sysinfo::System::new().map_err(|cause| {
            failed(format!("its processes could not be found again here: {cause}"))
        })?;
        let mut command = Command::new(program);
        let inside = |inner: &str| self.folder.join(inner);
        command.args(arguments).current_dir(&self.folder).env_clear();
        command.envs(
            INHERITED_VARIABLES.iter().filter_map(|name| Some((name, std::env::var_os(name)?))),
        );
        command.envs(["HOME", "USERPROFILE"].map(|name| (name, inside("home"))));
        command.envs(
            ["ANDROID_USER_HOME", "ANDROID_EMULATOR_HOME"]
                .map(|name| (name, inside("home/.android"))),
        );
        command
            .envs(["TMPDIR", "TEMP"].map(|name| (name, inside("tmp"))))
            .env("ANDROID_AVD_HOME", inside("avd"));
        command.envs(["ANDROID_HOME", "ANDROID_SDK_ROOT"].map(|name| (name, &sdk.root)));
        // Its adb server looks for no other phone.
        command
            .envs(["ADB_EMU", "ADB_MDNS", "ADB_USB"].map(|name| (name, "0")))
            .env("ANDROID_ADB_SERVER_PORT", ports.adb_server.to_string());
        self.mark(part).put_on(&mut command);
        let spawned = std::fs::File::create(inside(&format!("{part}.log"))).and_then(|log| {
            thenar_platform::detach(&mut command)
                .stdin(Stdio::null())
                .stdout(log.try_clone()?)
                .stderr(log)
                .spawn()
        });
        spawned.map_err(|cause| failed(format!("{} cannot be run: {cause}", program.display())))
    }

    /// Fails if the process has ended. `details.port_taken` says that a retry on other ports may
    /// work.
    fn check_alive(&self, part: &str, child: &mut Child, ports: &[u16]) -> Result<()> {
        let Ok(Some(status)) = child.try_wait() else { return Ok(()) };
        // The emulator's launcher may hand over to another process.
        if self.mark(part).is_running() {
            return Ok(());
        }
        let log = self.folder.join(format!("{part}.log"));
        let output = String::from_utf8_lossy(&std::fs::read(&log).unwrap_or_default()).into_owned();
        let last_line = output.trim().lines().next_back().unwrap_or("it said nothing");
        let last_line = shorten(&one_line(last_line), 300);
        let error =
            failed(format!("the {part} ended with {status} before the phone was up: {last_line}"));
        let port_taken = !ports.iter().copied().all(is_free);
        Err(error.hint(format!("Its log is {}", log.display())).detail("port_taken", port_taken))
    }

    async fn console(&self, ports: Ports) -> Option<Console> {
        let token = std::fs::read_to_string(self.folder.join(TOKEN_FILE)).ok()?;
        Console::of(ports.console, token.trim(), &self.id).await
    }

    /// Starts it and waits until Android is up. Gives its boot id. After an error,
    /// [`Instance::stop`] clears up.
    pub async fn boot(
        &self,
        sdk: &Sdk,
        ports: Ports,
        timeout: Duration,
        progress: &(dyn Fn(&str) + Sync),
    ) -> Result<Option<String>> {
        let deadline = Instant::now() + timeout;
        let server = ports.server()?;
        let port = ports.console.to_string();
        let wait = async |what: &str| {
            progress(what);
            sleep(POLL_INTERVAL).await;
            if Instant::now() < deadline {
                return Ok(());
            }
            let seconds = timeout.as_secs();
            let error =
                failed(format!("the phone was not up within {seconds} s: it was still {what}"));
            Err(error.hint("Raise emulators.boot_seconds in config.toml."))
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
        let arguments = [
            "-avd",
            &self.id,
            "-port",
            &port,
            "-no-window",
            "-no-audio",
            "-no-boot-anim",
            "-no-snapshot",
        ];
        let mut emulator = self.spawn("emulator", &sdk.emulator()?, &arguments, sdk, ports)?;
        loop {
            // Nothing is sent to the phone on that port before it is known to be this one.
            let answers = self.console(ports).await.is_some();
            if answers && let Ok(BootState::Booted { boot_id }) = Self::boot_state(ports).await {
                self.check_alive("adb", &mut adb, &[ports.adb_server])?;
                return Ok(boot_id);
            }
            wait(if answers { "booting Android" } else { "starting the emulator" }).await?;
            self.check_alive("emulator", &mut emulator, &[ports.console, ports.console + 1])?;
            self.check_alive("adb", &mut adb, &[ports.adb_server])?;
        }
    }

    async fn boot_state(ports: Ports) -> Result<BootState> {
        let identity = ports.phone()?.identity().await?;
        if identity.booted {
            Ok(BootState::Booted { boot_id: identity.boot_id })
        } else {
            Ok(BootState::Booting)
        }
    }

    /// Returns its boot id if its own processes run, its console names it, and Android is up.
    /// Otherwise the error says what is wrong.
    pub async fn prove(&self, ports: Ports) -> Result<Option<String>, &'static str> {
        if !self.mark("emulator").is_running() {
            return Err("its emulator is no longer running");
        }
        if self.console(ports).await.is_none() {
            return Err("what is on its port does not answer as this emulator");
        }
        if !self.mark("adb").is_running() {
            return Err("its adb server is no longer running");
        }
        match Self::boot_state(ports).await {
            Ok(BootState::Booted { boot_id }) => Ok(boot_id),
            Ok(BootState::Booting) | Err(_) => Err("Android is not up on it"),
        }
    }

    /// Ends its own processes and no others, whatever is on its ports now. Its data stays.
    pub async fn stop(&self, ports: Option<Ports>) -> Result<()> {
        let emulator = self.mark("emulator");
        if let Some(ports) = ports
            && emulator.is_running()
            && let Some(console) = self.console(ports).await
        {
            console.kill().await;
            emulator.ends_within(SHUTDOWN_TIMEOUT).await;
        }
        if !(emulator.end().await && self.mark("adb").end().await) {
            return Err(failed(format!("a process of {} does not end", self.id)));
        }
        // An emulator that was killed leaves locks that would stop the next.
        let files = self
            .folder
            .join(format!("avd/{}.avd", self.id))
            .read_dir()
            .into_iter()
            .flatten()
            .flatten();
        for lock in files
            .map(|file| file.path())
            .filter(|path| path.extension().is_some_and(|kind| kind == "lock"))
        {
            let _ = std::fs::remove_file(&lock).or_else(|_| std::fs::remove_dir_all(&lock));
        }
        Ok(())
    }
}
