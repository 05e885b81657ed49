//! A machine that offers its phones to a lab. It only connects outward.

mod answers;
mod metrics;
mod renewal;
mod sweep;
mod worker;

mod case;

mod report;

mod shared;

mod lease;
mod phone;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Error, Result, code};
use thenar_device::{DeviceDirectory, VIRTUAL};
use thenar_machine::Machine;
use thenar_package::Scope;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use self::phone::{Phone, Source};
use self::renewal::Renewal;
use self::shared::Shared;
pub use self::shared::suites_folder;
use crate::broker::Broker;
use crate::member::{Member, check_name};

/// How long running tasks may go on after the node is told to stop.
const DRAIN: Duration = Duration::from_secs(20);
const LAST_REPORTS: Duration = Duration::from_secs(5);
const LOOK_AT_PHONES: Duration = Duration::from_secs(2);

pub struct NodeOptions {
    pub name: String,
    /// With none, every phone that is attached, now or later.
    pub devices: Vec<String>,
    /// How many private emulators it may start for the lab.
    pub emulators: usize,
    pub template: Option<String>,
    /// The operator's own, for each of its phones.
    pub labels: BTreeMap<String, String>,
}

/// Whoever has the lock knows that no earlier process of this installation still runs.
fn lock_installation(home: &Path, name: &str) -> Result<(File, String)> {
    let path = home.join("locks").join(format!("lab-{name}.node"));
    let mut file = thenar_store::private_file(&path)?;
    if file.try_lock().is_err() {
        let message = format!("the node {name} runs on this machine already");
        return Err(Error::new(code::CONFLICT, message));
    }
    let failed = |cause: std::io::Error| Error::storage(path.display(), cause);
    let mut id = String::new();
    file.read_to_string(&mut id).map_err(failed)?;
    if id.is_empty() {
        id = thenar_core::new_id("i");
        file.write_all(id.as_bytes()).map_err(failed)?;
    }
    Ok((file, id))
}

pub struct Node {
    shared: Arc<Shared>,
    options: NodeOptions,

    background: JoinSet<()>,
    renewal: Arc<Renewal>,
    _lock: File,
}

impl Node {
    /// Ends once the lab lists the node's phones.
    pub async fn join(
        machine: Arc<Machine>,
        member: &Member,
        options: NodeOptions,
    ) -> Result<Self> {
        check_name(&options.name)?;
        machine.policy.current()?;
        if !machine.config.lab.suite_apps.is_empty() {
            Scope::new(&machine.config.lab.suite_apps)?;
        }
        let capacity = machine.config.emulators.capacity;
        if options.emulators > capacity {
            let message = format!("this machine has room for {capacity} emulators");
            return Err(Error::new(code::AT_CAPACITY, message)
                .hint("Raise emulators.capacity in config.toml."));
        }
        let template = options.template.as_ref().unwrap_or(&machine.config.emulators.template);
        if options.emulators > 0 && template != VIRTUAL {
            machine.fleet.registry.template(template)?;
        }
        let (lock, installation) = lock_installation(machine.store.home(), &options.name)?;
        machine.store.journal.recover()?;
        let broker = Broker::connect(member).await?;
        let shared = Arc::new(Shared::new(machine, broker, &options.name).await?);
        let renewal = Arc::new(Renewal::new(shared.clone(), installation));
        let mut node = Self { shared, options, background: JoinSet::new(), renewal, _lock: lock };
        node.offer_own_phones();
        node.look_at_phones().await;
        node.renewal.check_name_is_free().await?;
        node.background.spawn(answers::listen(node.shared.clone()).await?);
        node.renewal.renew().await?;
        node.background.spawn(node.renewal.clone().keep_renewing());
        node.background.spawn(sweep::keep_sweeping(node.shared.clone()));
        Ok(node)
    }

    /// Its phones' names in the lab, each with why it cannot be used now.
    pub fn phones(&self) -> Vec<(String, Option<Error>)> {
        let offers = self.shared.phones().into_iter().map(|phone| phone.info());
        offers.map(|info| (info.id, info.problem)).collect()
    }

    fn offer(&mut self, name: &str, source: Source) {
        let name = format!("{}/{name}", self.shared.name);
        if self.shared.phone(&name).is_err() {
            let phone = Arc::new(Phone::new(name, source, self.options.labels.clone()));
            self.shared.add_phone(phone.clone());
            self.background.spawn(worker::serve(self.shared.clone(), phone));
        }
    }

    fn offer_own_phones(&mut self) {
        for device in self.options.devices.clone() {
            self.offer(&device, Source::Attached(device.clone()));
        }
        let usual = &self.shared.machine.config.emulators.template;
        let template = self.options.template.clone().unwrap_or(usual.clone());
        for number in 1..=self.options.emulators {
            self.offer(&format!("private-{number}"), Source::emulator(&template));
        }
    }

    async fn look_at_phones(&mut self) {
        let machine = self.shared.machine.clone();
        if self.options.devices.is_empty() {
            let attached = machine.devices.list().await.0.into_iter();
            for device in attached.filter(|device| device.id != VIRTUAL) {
                self.offer(&device.id, Source::Attached(device.id.clone()));
            }
        }
        let phones = self.shared.phones();
        futures::future::join_all(phones.iter().map(|phone| phone.look(&machine))).await;
    }

    /// Serves until `stop` ends, then drains and leaves the lab.
    pub async fn serve(mut self, metrics: Option<TcpListener>, stop: impl Future<Output = ()>) {
        if let Some(listener) = metrics {
            self.background.spawn(metrics::serve(self.shared.clone(), listener));
        }
        let looking = async {
            loop {
                tokio::time::sleep(LOOK_AT_PHONES).await;
                self.look_at_phones().await;
            }
        };
        tokio::select! {
            () = stop => {}
            () = looking => {}
        }
        let Self { shared, mut background, renewal, .. } = self;
        shared.is_leaving.cancel();
        shared.offer_changed.notify_one();
        shared.jobs.close();
        if !shared.jobs.is_empty() {
            tracing::warn!("the node is leaving, and gives its tasks {} s to end", DRAIN.as_secs());
        }
        // A case is several tasks, so the engine takes more of them until this is over.
        let _ = tokio::time::timeout(DRAIN, shared.jobs.wait()).await;
        shared.machine.tasks.shut_down(Duration::ZERO).await;
        let _ = tokio::time::timeout(LAST_REPORTS, shared.jobs.wait()).await;
        background.shutdown().await;
        let _ = tokio::time::timeout(LAST_REPORTS, renewal.leave()).await;
        for phone in shared.phones() {
            phone.discard_emulator(&shared.machine).await;
        }
        shared.machine.store.journal.empty_write_ahead_log();
    }
}
