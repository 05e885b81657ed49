//! Taking a phone from the agents, and giving it back. Only the operator may call these.

use serde::Serialize;
use thenar_core::Result;
use thenar_device::Device;
use thenar_gate::Services;
use thenar_store::Takeover;

#[derive(Serialize)]
pub struct Release {
    pub device: String,
    /// False if it was not taken over.
    pub released: bool,
}

async fn stop_recordings(services: &Services, device: &Device) -> Result<()> {
    for video in services.store.videos.live()? {
        let is_of_phone = video.device == device.name
            || services
                .devices
                .find(Some(&video.device))
                .await
                .is_ok_and(|recorded| recorded.key() == device.key());
        if is_of_phone {
            services.videos.stop(&video.id).await?;
        }
    }
    Ok(())
}

/// Ends once no agent reads, records or acts on the phone.
pub async fn take_over(
    services: &Services,
    device: Option<&str>,
    caller: &str,
) -> Result<Takeover> {
    let device = services.devices.find(device).await?;
    let takeover = services.store.takeovers.begin(&device.name, &device.key(), caller)?;
    stop_recordings(services, &device).await?;
    drop(services.takeovers.lock_for_person(&device).await?);
    thenar_gate::note_app_in_front(services, &device).await?;
    // The call that was under way may have started one.
    stop_recordings(services, &device).await?;
    Ok(takeover)
}

/// A phone that has gone can be released by its name.
pub async fn release(services: &Services, device: Option<&str>, caller: &str) -> Result<Release> {
    let taken = services.store.takeovers.list()?;
    let named = match (device, taken.as_slice()) {
        (None, [only]) => Some(only.device.as_str()),
        _ => device,
    };
    let (device, phone) = match (services.devices.find(named).await, named) {
        (Ok(device), _) => (device.name.clone(), device.key()),
        (Err(_), Some(name)) if taken.iter().any(|takeover| takeover.device == name) => {
            (name.into(), String::new())
        }
        (Err(error), _) => return Err(error),
    };
    let released = services.store.takeovers.end(&device, &phone, caller)?;
    Ok(Release { device, released })
}
