//! The gate and the leases, with no engine or sandbox above them. Time is paused, so each wait is
//! exact.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Action, ApprovalStatus, Outcome, PhoneCalls, Result, StepStatus, Task};
use thenar_device::{Access, Device, DeviceDirectory, Hold, Lease, LeaseRequest, Patience};
use thenar_engine::{Answer, Approvals, Evidence, Origin};
use thenar_gate::{Gate, GrantedSkill, RunningTask, TaskPhone, TaskTerms};
use thenar_store::{ApprovalFilter, NewTask, Twins};
use tokio::time::{Instant, sleep};

use crate::rig::{Rig, Way};

const CONFIG: &str = "ocr.enabled = false\napproval_seconds = 30\nbusy_seconds = 20";

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn tap(target: &str) -> Action {
    Action::Tap { target: target.into(), long: false }
}

async fn in_cart() -> Rig {
    let rig = Rig::with(Way::default(), CONFIG).await;
    // The sandbox keeps to real time, so the way there is taken through the gate too.
    rig.phone.shell("am start -n com.example.shop/.ShopActivity").await.unwrap();
    open_gate(&rig).await.act(tap("Cart")).await.unwrap();
    rig.control("log clear").await;
    rig
}

async fn device(rig: &Rig) -> Device {
    rig.machine.devices.find(Some(&rig.device)).await.unwrap()
}

async fn lease(rig: &Rig, caller: &str, access: Access, patience: Patience) -> Result<Lease> {
    let request = LeaseRequest { caller, access, patience };
    rig.machine.services.leases.acquire(&device(rig).await, request).await
}

/// For a running task with the authority of `ui.tap`.
async fn open_gate(rig: &Rig) -> Gate {
    let entry = rig.machine.catalog.skill("ui.tap").unwrap();
    let skill = GrantedSkill::new(
        entry.skill.clone(),
        entry.package.clone(),
        Origin::BuiltIn,
        entry.file.clone(),
    );
    let record = Task { id: thenar_core::new_id("t"), caller: "test".into(), ..Task::default() };
    let request = NewTask {
        caller: "test",
        fingerprint: "",
        idempotency_key: None,
        twins: Twins::StartAnother,
    };
    rig.machine.store.journal.add_task(&request, &record, "").unwrap();
    let terms = TaskTerms {
        fence: None,
        suite: Default::default(),
        device: device(rig).await,
        skill: Arc::new(skill),
        approvals: Approvals::Wait,
        evidence: Evidence::None,
        mask: Default::default(),
    };
    let task = Arc::new(RunningTask::new(rig.machine.services.clone(), record, terms));
    let lease = lease(rig, "test", Access::Act, Patience::Limited).await.unwrap();
    task.store_running(Some(&task.device.key())).unwrap();
    Gate::open(task.clone(), Arc::new(TaskPhone::new(lease, &task)), Vec::new()).await
}

fn steps(rig: &Rig, gate: &Gate) -> Vec<StepStatus> {
    let task = rig.machine.store.journal.task(&gate.authority.own_task).unwrap();
    task.steps.iter().map(|step| step.status).collect()
}

async fn approve(rig: &Rig, gate: &Gate) {
    rig.machine.tasks.decide(&gate.authority.own_task, Answer::Approve, "test").await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn an_approval_expires_on_time_with_nothing_sent() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let began = Instant::now();
    let error = gate.act(tap("Pay now")).await.unwrap_err();
    assert_eq!((error.code.as_str(), error.outcome), ("APPROVAL_EXPIRED", Outcome::Rejected));
    assert_eq!(began.elapsed().as_secs(), 30);
    assert_eq!((steps(&rig, &gate), rig.events().await), (vec![StepStatus::Rejected], vec![]));
    // The guest cannot go on by catching the error.
    assert_eq!(gate.find("Pay now").await.unwrap_err().code, "APPROVAL_EXPIRED");
}

#[tokio::test(start_paused = true)]
async fn an_approval_is_spent_on_one_tap_and_its_wait_is_not_the_tasks_time() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let person = async {
        sleep(seconds(25)).await;
        assert_eq!(rig.events().await, [""; 0]);
        approve(&rig, &gate).await;
    };
    tokio::join!(gate.act(tap("Pay now")), person).0.unwrap();
    assert_eq!(rig.events().await, ["tap Pay now"]);
    assert!(gate.authority.task.control.clock() < seconds(5));
    let approvals = rig.machine.store.approvals.list(ApprovalFilter::All, None, 9).unwrap();
    assert_eq!(Vec::from_iter(approvals.iter().map(|one| one.status)), [ApprovalStatus::Used]);
}

#[tokio::test(start_paused = true)]
async fn a_denial_written_while_the_person_decides_outranks_their_yes() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let person = async {
        sleep(seconds(5)).await;
        rig.policy("[[rule]]\neffect = 'deny'\ncapability = 'tap'");
        approve(&rig, &gate).await;
    };
    assert_eq!(tokio::join!(gate.act(tap("Pay now")), person).0.unwrap_err().code, "POLICY_DENIED");
    assert_eq!(rig.events().await, [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn an_intent_that_cannot_be_stored_is_not_sent() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let database = rusqlite::Connection::open(rig.home.path().join("thenar.db")).unwrap();
    let trigger = "CREATE TRIGGER t BEFORE INSERT ON audit BEGIN SELECT raise(FAIL, 'no'); END";
    database.execute_batch(trigger).unwrap();
    let error = gate.act(tap("Desk lamp")).await.unwrap_err();
    assert_eq!((error.code.as_str(), error.outcome), ("STORAGE_FAILED", Outcome::Rejected));
    assert_eq!((steps(&rig, &gate), rig.events().await), (vec![], vec![]));
}

#[tokio::test(start_paused = true)]
async fn a_call_waits_out_a_takeover_however_long() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let services = &rig.machine.services;
    thenar_machine::take_over(services, Some(&rig.device), "person").await.unwrap();
    let person = async {
        sleep(seconds(900)).await;
        assert_eq!(rig.control("log").await, "");
        thenar_machine::release(services, Some(&rig.device), "person").await.unwrap();
    };
    rig.control("log clear").await;
    assert_eq!(tokio::join!(gate.find("Pay now"), person).0.unwrap().len(), 1);
    assert!(gate.authority.task.control.clock() < seconds(5));
}

#[tokio::test(start_paused = true)]
async fn leases_go_out_in_order_and_limited_patience_ends_on_time() {
    let rig = Rig::with(Way::default(), CONFIG).await;
    let began = Instant::now();
    let hold_for = async |arrives: u64, lasts: u64, patience| {
        sleep(seconds(arrives)).await;
        let lease = lease(&rig, "test", Access::Act, patience).await;
        let at = began.elapsed().as_secs();
        sleep(seconds(lasts)).await;
        (at, lease.err().map(|error| error.code))
    };
    let (first, impatient, second, third) = tokio::join!(
        hold_for(0, 100, Patience::Limited),
        hold_for(1, 0, Patience::Limited),
        hold_for(2, 10, Patience::Unlimited),
        hold_for(3, 10, Patience::Unlimited),
    );
    assert_eq!([first, second, third], [(0, None), (100, None), (110, None)]);
    assert_eq!(impatient, (21, Some("DEVICE_BUSY".into())));
}

#[tokio::test(start_paused = true)]
async fn only_the_waiting_tasks_caller_may_look_meanwhile_and_the_tap_waits_for_that() {
    let rig = in_cart().await;
    let gate = open_gate(&rig).await;
    let others = async {
        sleep(seconds(1)).await;
        for (caller, access) in [("other", Access::Look), ("test", Access::Act)] {
            let refused = lease(&rig, caller, access, Patience::Limited).await.err().unwrap();
            assert_eq!(refused.code, "DEVICE_BUSY");
        }
        let borrowed = lease(&rig, "test", Access::Look, Patience::Limited).await.unwrap();
        assert_eq!(borrowed.hold, Hold::Borrowed);
        approve(&rig, &gate).await;
        sleep(seconds(10)).await;
        assert_eq!(rig.events().await, [""; 0]);
    };
    tokio::join!(gate.act(tap("Pay now")), others).0.unwrap();
    assert_eq!(rig.events().await, ["tap Pay now"]);
}
