//! Real components, through the real engine and driver, on the virtual phone. `tests/run` runs these.
#![cfg(unix)]

mod apks;
mod approvals;
mod audit;
mod captures;
mod cli;
mod clients;
mod crashes;
mod diagnostics;
mod emulators;
mod faults;
mod flows;
mod goals;
mod hostile;
mod http;
mod languages;
mod learning;
mod leases;
mod lifecycle;
mod market;
mod mcp;
mod model;
mod ocr;
mod pixels;
mod planner;
mod private_phones;
mod program;
mod recordings;
mod registry;
mod repository;
mod rest;
mod rig;
mod scope;
mod secrets;
mod skills;
mod stand_ins;
