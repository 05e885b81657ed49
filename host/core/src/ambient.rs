//! The clocks and random bytes that a guest gets, kept so that a replay can give it the same.

use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

const MAX_READINGS: usize = 50_000;

/// A clock's readings, in nanoseconds.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Clock {
    readings: Mutex<Vec<u64>>,
    #[serde(skip)]
    given: Mutex<usize>,
}

impl Clock {
    /// The next reading that was kept, else `real`.
    pub fn read(&self, real: u64) -> u64 {
        let mut readings = self.readings.lock().unwrap_or_else(PoisonError::into_inner);
        let mut given = self.given.lock().unwrap_or_else(PoisonError::into_inner);
        let reading = readings
            .get(*given)
            .copied()
            .unwrap_or_else(|| real.max(readings.last().copied().unwrap_or(0)));
        if readings.len() == *given && *given < MAX_READINGS {
            readings.push(reading);
        }
        *given += 1;
        reading
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Ambient {
    /// All of the guest's random bytes follow from it.
    pub seed: [u8; 32],
    pub wall: Clock,
    pub monotonic: Clock,
}

impl Default for Ambient {
    fn default() -> Self {
        Self { seed: rand::random(), wall: Clock::default(), monotonic: Clock::default() }
    }
}
