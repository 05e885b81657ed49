//! The on-phone helper. No Android runs here: the shipped dex runs on a JVM, over a stand-in
//! framework, beside the virtual phone's own stand-in for it.

mod client;
mod dex;
mod driver;
mod jvm;
mod protocol;
