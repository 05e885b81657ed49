//! What each version of Android, with each driver, can do.

use thenar_device::{Abilities, Feature, Identity};

use crate::helper;

pub(crate) const HELPER: &str = "the helper as its driver";

/// `None` if it can. A phone that does not tell its version is taken to be new.
pub(crate) fn needs(feature: Feature, phone: &Identity, driver: Abilities) -> Option<&'static str> {
    let is_helper = driver.name == helper::ABILITIES.name;
    let api_level = phone.api_level.unwrap_or(u32::MAX);
    let (is_met, need) = match feature {
        Feature::TypeAnyText => (driver.types_any_text, HELPER),
        Feature::AppendAnyText
        | Feature::Pinch
        | Feature::SliderValues
        | Feature::Toasts
        | Feature::Clipboard => (is_helper, HELPER),
        // Before that, each `input` starts a Java runtime, which takes too long between two taps.
        Feature::MultiTap => (is_helper || api_level >= 31, "the helper, or Android 12"),
        Feature::Drag => (is_helper || api_level >= 26, "the helper, or Android 8"),
        Feature::FontScale => return None,
        Feature::AirplaneMode => (api_level >= 28, "Android 9"),
        Feature::DarkMode => (api_level >= 29, "Android 10"),
        Feature::Language => (api_level >= 33, "Android 13"),
        Feature::Location => (phone.emulator && api_level >= 31, "an emulator with Android 12"),
    };
    if is_met { None } else { Some(need) }
}
