//! WASI's clocks and random bytes.

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use thenar_core::Ambient;
use wasmtime_wasi::{HostMonotonicClock, HostWallClock, WasiCtxBuilder};

struct Wall(Arc<Ambient>);

impl HostWallClock for Wall {
    fn resolution(&self) -> Duration {
        Duration::from_nanos(1)
    }

    fn now(&self) -> Duration {
        Duration::from_nanos(
            self.0
                .wall
                .read(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64),
        )
    }
}

struct Monotonic(Arc<Ambient>, Instant);

impl HostMonotonicClock for Monotonic {
    fn resolution(&self) -> u64 {
        1
    }

    fn now(&self) -> u64 {
        self.0.monotonic.read(self.1.elapsed().as_nanos() as u64)
    }
}

pub(crate) fn provide(wasi: &mut WasiCtxBuilder, ambient: Arc<Ambient>) {
    let mut random = StdRng::from_seed(ambient.seed);
    wasi.insecure_random_seed(random.random())
        .insecure_random(StdRng::from_rng(&mut random))
        .secure_random(random);
    wasi.wall_clock(Wall(ambient.clone())).monotonic_clock(Monotonic(ambient, Instant::now()));
}
