//! Reading the phone's own facts, and its clipboard.

use serde_json::{Map, Value, json};
use thenar_core::Result;
use thenar_core::text::{one_line, shorten, word};
use thenar_device::Feature;

use crate::state::call::Call;

const MAX_CLIPBOARD_CHARS: usize = 10_000;

/// Text from the phone as a skill may have it.
pub(crate) fn masked(call: &Call<'_>, text: &str, max_chars: usize) -> String {
    let text = call.task.redactor.mask.apply(text);
    shorten(
        &if call.task.services.config.redact { thenar_screen::redact(&text) } else { text },
        max_chars,
    )
}

pub(crate) async fn info(call: &mut Call<'_>) -> Result<Value> {
    let phone = call.phone();
    let (identity, windows, display, battery) =
        tokio::try_join!(phone.identity(), phone.windows(), phone.display(), phone.battery())?;
    let mut can = Vec::new();
    let mut cannot = Map::new();
    for feature in Feature::ALL {
        match call.session().needs(feature).await? {
            None => can.push(feature),
            Some(needs) => {
                cannot.insert(word(feature), format!("needs {needs}").into());
            }
        }
    }
    let as_text = |text: &str| shorten(&one_line(text), 100);
    Ok(json!({
        "model": as_text(&identity.model),
        "android": as_text(&identity.android),
        "api_level": identity.api_level,
        "emulator": identity.emulator,
        "locale": as_text(&identity.locale),
        "display": display,
        "battery": battery,
        "awake": windows.awake,
        "locked": windows.locked,
        "driver": call.session().abilities().name,
        "can": can,
        "cannot": cannot,
    }))
}

pub(crate) async fn clipboard(call: &mut Call<'_>) -> Result<Value> {
    let text = call.session().clipboard().await?;
    // Typing it is typing what was read in some other app.
    call.reads.apps_read.insert("the clipboard".into());
    Ok(json!({"text": masked(call, &text, MAX_CLIPBOARD_CHARS)}))
}
