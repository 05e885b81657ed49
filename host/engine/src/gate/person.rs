//! The input of a person who has taken a phone over. Policy is for agents, and does not judge it.

use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use thenar_android::{Input, Privacy, Session, Typing};
use thenar_core::{Error, Key, Result, code};
use thenar_screen::{Point, Rect};
use utoipa::ToSchema;

use crate::devices::Device;
use crate::{Engine, locked};

const FRESH_FOR: Duration = Duration::from_secs(10);
const MAX_TEXT: usize = 1_000;
const MAX_SWIPE_MS: u32 = 5_000;

/// Points are x and y in the frame's pixels.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum Gesture {
    Tap([i32; 2]),
    LongPress([i32; 2]),
    Swipe {
        from: [i32; 2],
        to: [i32; 2],
        ms: u32,
    },
    /// Typed at the cursor.
    Text(String),
    #[schema(value_type = String)]
    Key(Key),
}

impl Gesture {
    /// With what the audit log may know. Which keys were typed where could spell a PIN.
    fn input(self, display: Option<Rect>) -> Result<(Input, Value)> {
        let point = |[x, y]: [i32; 2]| {
            let inside = |point: &Point| display.map_or(x >= 0 && y >= 0, |display| display.contains(*point));
            Some(Point { x, y }).filter(inside).ok_or_else(|| Error::invalid(format!("{x},{y} is off the display")))
        };
        let (word, input) = match self {
            Self::Tap(at) => ("tap", Input::Tap(point(at)?)),
            Self::LongPress(at) => ("long_press", Input::LongPress(point(at)?)),
            Self::Swipe { from, to, ms: ms @ 1..=MAX_SWIPE_MS } => {
                ("swipe", Input::Swipe { from: point(from)?, to: point(to)?, ms })
            }
            Self::Swipe { .. } => return Err(Error::invalid(format!("a swipe takes 1 to {MAX_SWIPE_MS} ms"))),
            Self::Text(text) if (1..=MAX_TEXT).contains(&text.chars().count()) => {
                ("type", Input::Text(Typing { text, old: 0, at_once: false, privacy: Privacy::Private }))
            }
            Self::Text(_) => return Err(Error::invalid(format!("type 1 to {MAX_TEXT} characters at a time"))),
            Self::Key(key) => ("key", Input::Key(key)),
        };
        Ok((input, json!({"action": word})))
    }
}

fn stale(why: &str) -> Error {
    Error::new(code::STALE_FRAME, format!("nothing was sent, because {why}")).hint("Look at a new frame first.")
}

impl Engine {
    /// With the stock driver, which needs nothing of a paused task's. Hold both hands while it is used.
    pub(super) async fn persons_session(&self, device: &Device) -> Result<Session> {
        let mut session = device.driver.session(self.lock_of(device, "resident"));
        session.begin(&device.driver, None).await.map(|()| session)
    }

    /// Sends one input, aimed at the frame with this reference. That spends it, and every frame before the input's
    /// end. Only the operator may call this.
    pub async fn gesture(&self, device: &str, frame: &str, gesture: Gesture, caller: &str) -> Result<()> {
        let device = self.device(Some(device)).await?;
        if !self.turn(&device)?.open {
            return Err(Error::new(code::CONFLICT, format!("{} is not taken over", device.name))
                .hint("Take it over first: thenar device takeover"));
        }
        let _hands = self.both_hands(&device).await?;
        let (turn, spent) = (self.turn(&device)?, || stale("that frame is unknown or spent"));
        let shown = locked(&self.live_view.shown).iter().find(|shown| shown.reference == frame).cloned();
        let shown = shown.filter(|shown| shown.turn == turn).ok_or_else(spent)?;
        let ((input, intent), mut session) =
            (gesture.input(shown.windows.display)?, self.persons_session(&device).await?);
        if let Input::Text(typing) = &input {
            session
                .check_text(&typing.text, Privacy::Open)
                .await
                .map_err(|error| error.hint("Use the phone's own keyboard for the rest."))?;
        }
        let now = device.driver.windows().await?;
        if shown.at.elapsed() > FRESH_FOR {
            return Err(stale(&format!("that frame is over {} s old", FRESH_FOR.as_secs())));
        }
        if (&now.focus, now.rotation, now.locked)
            != (&shown.windows.focus, shown.windows.rotation, shown.windows.locked)
        {
            return Err(stale("another window has come to the front"));
        }
        if !self.store.spend_turn(turn, &device.name, caller, intent)? {
            return Err(spent());
        }
        session.aim_at(now);
        session.send(&input).await
    }
}
