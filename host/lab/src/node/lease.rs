//! A node's right to run the lab's tasks, by its own clocks.

use std::sync::Mutex;
use std::time::{Duration, Instant, SystemTime};

use thenar_core::{Error, Outcome, Result, code, locked};
use thenar_gate::Fence;

/// The broker forgets a node this long after it last stored its advert.
pub const FORGOTTEN_AFTER: Duration = Duration::from_secs(20);
/// The node stops this long after it sent that advert. That outlasts an election, and leaves time
/// for an input that is under way.
const STOPS_AFTER: Duration = Duration::from_secs(15);

/// The steady clock stands still while a machine sleeps, and the other can be set back.
#[derive(Clone, Copy)]
pub struct Moment(Instant, SystemTime);

impl Moment {
    pub fn now() -> Self {
        Self(Instant::now(), SystemTime::now())
    }

    fn elapsed(self) -> Duration {
        self.0.elapsed().max(self.1.elapsed().unwrap_or_default())
    }
}

pub struct Lease {
    pub id: String,
    /// When the last advert that was stored was sent. `None` once it has lapsed, which is for good.
    renewed: Mutex<Option<Moment>>,
}

impl Lease {
    pub fn new(id: String, sent: Moment) -> Self {
        Self { id, renewed: Mutex::new(Some(sent)) }
    }

    pub fn holds(&self) -> bool {
        let mut renewed = locked(&self.renewed);
        renewed.take_if(|sent| sent.elapsed() >= STOPS_AFTER);
        renewed.is_some()
    }

    pub fn extend(&self, sent: Moment) {
        if self.holds()
            && let Some(renewed) = &mut *locked(&self.renewed)
        {
            *renewed = sent;
        }
    }

    pub fn end(&self) {
        *locked(&self.renewed) = None;
    }

    pub async fn lapsed(&self) {
        while self.holds() {
            tokio::time::sleep(Duration::from_millis(250)).await;
        }
    }
}

impl Fence for Lease {
    fn check(&self) -> Result<()> {
        if self.holds() {
            return Ok(());
        }
        Err(Error::new(
            code::INTERRUPTED,
            "the node was cut off from its lab, and stopped the task",
        )
        .outcome(Outcome::Failed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lease_lapses_by_either_clock_and_cannot_be_revived() {
        let Moment(steady, wall) = Moment::now();
        for sent in [Moment(steady - STOPS_AFTER, wall), Moment(steady, wall - STOPS_AFTER)] {
            let lease = Lease::new("l".into(), sent);
            lease.extend(Moment::now());
            assert_eq!(lease.check().unwrap_err().code, "INTERRUPTED");
        }
        assert!(Lease::new("l".into(), Moment::now()).holds());
    }
}
