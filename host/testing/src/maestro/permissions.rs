//! Maestro's names for Android's permissions.

use std::collections::BTreeMap;

const PREFIX: &str = "android.permission.";
const GROUPS: [(&str, &str); 11] = [
    ("location", "ACCESS_FINE_LOCATION ACCESS_COARSE_LOCATION"),
    ("camera", "CAMERA"),
    ("contacts", "READ_CONTACTS WRITE_CONTACTS"),
    ("phone", "CALL_PHONE ANSWER_PHONE_CALLS"),
    ("microphone", "RECORD_AUDIO"),
    ("bluetooth", "BLUETOOTH_CONNECT BLUETOOTH_SCAN"),
    ("storage", "READ_EXTERNAL_STORAGE WRITE_EXTERNAL_STORAGE"),
    ("notifications", "POST_NOTIFICATIONS"),
    (
        "medialibrary",
        "READ_EXTERNAL_STORAGE WRITE_EXTERNAL_STORAGE READ_MEDIA_AUDIO READ_MEDIA_IMAGES READ_MEDIA_VIDEO",
    ),
    ("calendar", "READ_CALENDAR WRITE_CALENDAR"),
    ("sms", "READ_SMS RECEIVE_SMS SEND_SMS"),
];
/// The other permissions that a user grants. Android refuses to change the rest.
const UNGROUPED: &str = "ACCESS_BACKGROUND_LOCATION ACCESS_MEDIA_LOCATION ACTIVITY_RECOGNITION \
    BLUETOOTH_ADVERTISE BODY_SENSORS BODY_SENSORS_BACKGROUND GET_ACCOUNTS NEARBY_WIFI_DEVICES \
    READ_CALL_LOG WRITE_CALL_LOG READ_MEDIA_VISUAL_USER_SELECTED READ_PHONE_NUMBERS \
    READ_PHONE_STATE RECEIVE_MMS RECEIVE_WAP_PUSH USE_SIP UWB_RANGING";

fn named(name: &str) -> Vec<String> {
    let groups = GROUPS.iter().filter(|(group, _)| name == "all" || name == *group);
    let mut lists: Vec<&str> = groups.map(|(_, list)| *list).collect();
    if name == "all" {
        lists.push(UNGROUPED);
    }
    if lists.is_empty() {
        return vec![name.into()];
    }
    lists
        .iter()
        .flat_map(|list| list.split_whitespace())
        .map(|one| format!("{PREFIX}{one}"))
        .collect()
}

/// For each permission that is named, whether the app is to have it. Any name outranks `all`.
pub fn wanted(given: &[(String, String)]) -> BTreeMap<String, bool> {
    let mut in_order: Vec<_> = given.iter().collect();
    in_order.sort_by_key(|(name, _)| name != "all");
    let mut wanted = BTreeMap::new();
    for (name, value) in in_order {
        wanted.extend(named(name).into_iter().map(|permission| (permission, value == "allow")));
    }
    wanted
}
