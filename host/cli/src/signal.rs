//! The request to stop, which each platform sends in its own way.

/// Ends at Ctrl+C or, on Unix, SIGTERM. There, both are caught from the time of the call.
pub fn stop_signal() -> impl Future<Output = ()> + use<> {
    #[cfg(unix)]
    let signals = {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::interrupt())
            .and_then(|interrupt| Ok((interrupt, signal(SignalKind::terminate())?)))
    };
    async {
        #[cfg(unix)]
        if let Ok((mut interrupt, mut terminate)) = signals {
            tokio::select! {
                _ = interrupt.recv() => return,
                _ = terminate.recv() => return,
            }
        }
        let _ = tokio::signal::ctrl_c().await;
    }
}
