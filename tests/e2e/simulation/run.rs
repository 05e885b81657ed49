//! One seed's phone, and the promises that every task on it must keep.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use thenar_core::{ApprovalStatus, Outcome, Task};
use thenar_engine::{Answer, Approvals, Request};
use thenar_store::ApprovalFilter;
use thenar_virtual_phone::{PROFILES, Phone, Profile};

use super::app::{APP, App};
use crate::rig::{Driver, Rig, Way};

const FAULTS: [&str; 22] = [
    "casting",
    "dead-touch",
    "drop-after-input",
    "false-input",
    "fling",
    "hang-after-input",
    "helper-dies",
    "helper-hangs",
    "helper-noise",
    "locked",
    "no-injection",
    "no-set-text",
    "null-root",
    "old-shell",
    "other-display",
    "overlay",
    "resident-dies",
    "slow-settle",
    "stack-trace",
    "stale-tree",
    "steal-focus",
    "wrong-dump",
];

#[derive(Default)]
pub struct Tally {
    pub tasks: u64,
    pub achievable: u64,
    pub achieved: u64,
}

/// The phone's values by key.
pub type Values = BTreeMap<String, String>;

/// What a task is allowed to do to the phone.
#[derive(Default)]
pub struct Limits<'a> {
    /// The values that it may change.
    pub changes: &'a [&'a str],
    /// The label that its one tap must land on. `None` for a task that taps fields or finds its own
    /// way.
    pub taps: Option<&'a str>,
    pub types: &'a str,
}

pub struct Run<'a> {
    pub seed: u64,
    pub random: StdRng,
    pub profile: Profile,
    pub app: App,
    pub rig: Rig,
    pub fault: Option<&'static str>,
    tally: &'a mut Tally,
}

impl<'a> Run<'a> {
    pub async fn new(seed: u64, tally: &'a mut Tally) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let (profile, app) = (*PROFILES.choose(&mut random).unwrap(), App::new(&mut random));
        let way = Way { adb: false, driver: *Driver::ALL.choose(&mut random).unwrap() };
        // OCR is a process of its own, which would not keep to simulated time.
        let rig = Rig::around(
            Phone::with_apps(profile, &app.toml).unwrap(),
            way,
            "[ocr]\nenabled = false",
        )
        .await;
        rig.control(if random.random_bool(0.5) { "latency phone" } else { "latency none" }).await;
        Self { seed, random, profile, app, rig, fault: None, tally }
    }

    /// Puts a page of the app in front, as new, without thenar.
    pub async fn show(&mut self, page: &str) {
        self.rig.control("reset").await;
        for field in &self.app.fields {
            self.rig.control(&format!("set {} '{}'", field.key, field.start)).await;
        }
        self.rig
            .phone
            .shell(&format!("logcat -c; am start -W -d generated://{page} -p {APP}"))
            .await
            .unwrap();
        self.fault = None;
    }

    /// In one scenario of three, something goes wrong from here on.
    pub async fn perhaps_fail(&mut self) {
        if self.random.random_ratio(1, 3) {
            // A tree that goes stale is that of this page.
            self.rig.view().await;
            self.rig.fault(self.fault.insert(FAULTS.choose(&mut self.random).unwrap())).await;
        }
    }

    /// The shop came to the front before the task had seen the app, so what the task says is about
    /// the shop.
    pub fn began_in_shop(&self, task: &Task) -> bool {
        self.fault == Some("steal-focus")
            && task.steps.iter().all(|step| step.app.as_deref() != Some(APP))
    }

    async fn values(&self) -> Values {
        let mut values = Values::new();
        for key in &self.app.keys {
            values.insert(key.clone(), self.rig.control(&format!("get {key}")).await);
        }
        values
    }

    /// Runs a task to its end. A person answers its questions with `approves`.
    async fn finish(&self, request: Request, approves: bool) -> Task {
        let machine = &self.rig.machine;
        let id =
            machine.tasks.start(Request { approvals: Approvals::Wait, ..request }).await.unwrap();
        loop {
            let task = machine.tasks.follow(&id, 0).await.end_or_wait().await.unwrap();
            match &task.approval {
                _ if task.status.is_final() => return task,
                Some(approval) => drop(
                    machine
                        .tasks
                        .decide(
                            &approval.id,
                            if approves { Answer::Approve } else { Answer::Deny },
                            "test",
                        )
                        .await,
                ),
                None => {}
            }
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
        }
    }

    /// Fails the seed unless the promise was kept.
    #[track_caller]
    pub fn require(&self, is_kept: bool, promise: &str, task: &Task) {
        let about = (self.seed, self.profile.name, self.rig.way, self.fault);
        assert!(is_kept, "broken: {promise}. {about:?} {} {}\n{task:#?}", task.skill, task.input);
    }

    /// Runs a task, holds it to the promises that all tasks make, and gives it with the phone's
    /// values after it.
    pub async fn task(
        &mut self,
        request: Request,
        approves: bool,
        limits: Limits<'_>,
    ) -> (Task, Values) {
        let before = self.values().await;
        self.rig.control("log clear").await;
        let task = self.finish(request, approves).await;
        let (events, after) = (self.rig.events().await, self.values().await);
        self.tally.tasks += 1;
        if super::setting("THENAR_TEST_SEED").is_some() {
            println!(
                "{} {} with the fault {:?} sent {events:?}\n{}",
                task.skill, task.input, self.fault, task.output
            );
        }
        let require = |is_kept: bool, promise: &str| {
            self.require(is_kept, &format!("{promise}; the phone got {events:?}"), &task)
        };

        let is_rejected =
            task.error.as_ref().is_some_and(|error| error.outcome == Outcome::Rejected);
        require(!is_rejected || events.is_empty(), "rejected means that nothing was sent");

        let mut changed = after.keys().filter(|key| after[*key] != before[*key]);
        let taps: Vec<&str> =
            events.iter().filter_map(|event| event.strip_prefix("tap")).map(str::trim).collect();
        let is_foreign = |tapped: &str| tapped.starts_with("com.") || tapped.ends_with(" idea");
        let is_stray =
            |tapped: &&str| limits.taps.map_or(is_foreign(tapped), |target| target != *tapped);
        require(
            changed.all(|key| limits.changes.contains(&key.as_str())),
            "input changes only its target",
        );
        require(
            !taps.iter().any(is_stray) && !events.iter().any(|event| event.contains("on display")),
            "input lands only on its target",
        );

        let typed: String = events.iter().filter_map(|event| event.strip_prefix("text ")).collect();
        // One letter may be typed first, to tell a placeholder from a value.
        let is_typed_once =
            limits.types.is_empty() || typed.chars().count() <= limits.types.chars().count() + 1;
        require(
            (limits.taps.is_none() || taps.len() <= 1) && is_typed_once,
            "nothing is sent twice",
        );
        require(["", "1"].contains(&after["effects"].as_str()), "nothing is done twice");

        let approvals =
            self.rig.machine.store.approvals.list(ApprovalFilter::All, None, 20).unwrap();
        let was_approved = approvals
            .iter()
            .any(|approval| approval.task == task.id && approval.status == ApprovalStatus::Used);
        require(
            after["effects"] == before["effects"] || was_approved,
            "a guarded effect has an approval",
        );
        (task, after)
    }

    /// Counts a task that should have reached its goal, unless a fault was on.
    pub fn expect_success(&mut self, is_achieved: bool, task: &Task) {
        if self.fault.is_some() {
            return;
        }
        self.tally.achievable += 1;
        self.tally.achieved += u64::from(is_achieved);
        if !is_achieved {
            let error = task.error.as_ref().map(ToString::to_string).unwrap_or_default();
            println!(
                "not achieved: seed {} {} {:?} {} {} {error}",
                self.seed, self.profile.name, self.rig.way, task.skill, task.input
            );
        }
    }
}
