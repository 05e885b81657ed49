//! The elements of a screen, for the operator's inspector.

use std::sync::Arc;

use serde::Serialize;
use serde_json::json;
use thenar_core::Result;
use thenar_screen::{Element, Mask, Purpose, Role, Screen, Sight, Snapshot};
use thenar_store::Actor;

use super::picture::in_background;
use crate::Engine;
use crate::devices::Device;

/// Finding an element's target searches the whole screen.
const MAX_ELEMENTS: usize = 400;

#[derive(Serialize)]
pub struct Surveyed {
    pub name: String,
    pub role: &'static str,
    pub id: String,
    pub labels: Vec<String>,
    pub states: Vec<&'static str>,
    pub bounds: [i32; 4],
    /// What finds it alone, and should on another day.
    pub target: Option<String>,
}

#[derive(Serialize)]
pub struct Survey {
    pub app: String,
    pub title: Option<String>,
    pub elements: Vec<Surveyed>,
    pub left_out: usize,
}

fn survey(screen: &Screen) -> Survey {
    let one = |(index, element): (usize, &Element)| {
        let purpose = match element.role {
            Role::Field => Purpose::Type,
            Role::List => Purpose::Scroll,
            _ => Purpose::Press,
        };
        Surveyed {
            name: element.describe(),
            role: element.role.as_str(),
            id: element.id.clone(),
            labels: element.labels().into_iter().map(Into::into).collect(),
            states: element.states(),
            bounds: element.bounds.sides(),
            target: screen.best_target(index, purpose, |text| text.contains(Mask::SHOWN)),
        }
    };
    Survey {
        app: screen.app().into(),
        title: screen.title.clone(),
        elements: screen.content().take(MAX_ELEMENTS).map(one).collect(),
        left_out: screen.content().skip(MAX_ELEMENTS).count(),
    }
}

impl Engine {
    async fn snapshot(&self, device: &Device, caller: &str) -> Result<Snapshot> {
        if self.turn(device)?.open {
            let _hands = self.both_hands(device).await?;
            return self.persons_session(device).await?.read().await;
        }
        let mut lease = self.lease(device, caller, true, false).await?;
        let read = lease.session.read().await;
        lease.session.end();
        self.give_up(lease).await;
        read
    }

    /// Secrets are masked, but no app is hidden. Only the operator may call this.
    pub async fn survey(&self, device: &str, caller: &str) -> Result<Survey> {
        let (device, (mask, _)) = (self.device(Some(device)).await?, self.mask().await?);
        let snapshot = Arc::new(self.snapshot(&device, caller).await?);
        self.store.audit(&Actor { device: device.name, ..Actor::operator(caller) }, "inspect", json!({}))?;
        let redact = self.config.redact;
        in_background(move || Ok(survey(&Screen::new(snapshot, &Sight { shows: &|_| true, mask: &mask, redact }))))
            .await
    }
}
