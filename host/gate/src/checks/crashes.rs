//! Whether the apps that a task acted in have crashed since. What an app said is left out, since
//! reading its log needs approval.

use thenar_core::Crash;

use crate::state::call::Call;

pub(crate) const MAX_CRASHES: usize = 20;

pub(crate) async fn crashes(call: &Call<'_>) -> Vec<Crash> {
    let Some(since) = call.actions.first_at else { return Vec::new() };
    if call.task.control.doubt().is_some() {
        return Vec::new();
    }
    let mut crashes = call.phone().crashes_since(since).await.unwrap_or_default();
    crashes.retain(|crash| call.actions.apps.contains(&crash.app));
    crashes.into_iter().take(MAX_CRASHES).map(|crash| Crash { summary: None, ..crash }).collect()
}

/// Asking costs a trip to the phone, and an app that kept its window or its process has not
/// crashed.
pub(crate) async fn crashes_if_window_changed(call: &Call<'_>) -> Vec<Crash> {
    let Some((first, later @ [_, ..])) = call.screens.history.split_first() else {
        return crashes(call).await;
    };
    let then = &first.snapshot.windows;
    let has_lived_on = later.iter().all(|seen| {
        let now = &seen.snapshot.windows;
        now.focus == then.focus || now.process.is_some() && now.process == then.process
    });
    if has_lived_on { Vec::new() } else { crashes(call).await }
}
