//! The input of a person who has taken a phone over.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use thenar_core::{Error, Key, Result, code};
use thenar_device::{Command, Drivers, Input, Privacy, Session, Typing};
use thenar_screen::{Point, Rect, Role, Screen};
use tracing::instrument::WithSubscriber;
use tracing::subscriber::NoSubscriber;
use utoipa::ToSchema;

use crate::operator::live_view::{LiveView, window_in_front};
use crate::services::Services;

const FRESH_FOR: Duration = Duration::from_secs(10);
const MAX_TEXT: usize = 1_000;
const MAX_SWIPE_MS: u32 = 5_000;

/// Points are x and y in the frame's pixels.
#[derive(Serialize, Deserialize, ToSchema)]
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
    /// All that any log may know of it. Which keys were pressed where could spell a PIN.
    fn word(&self) -> &'static str {
        match self {
            Self::Tap(_) => "tap",
            Self::LongPress(_) => "long_press",
            Self::Swipe { .. } => "swipe",
            Self::Text(_) => "type",
            Self::Key(_) => "key",
        }
    }

    fn into_input(self, display: Option<Rect>) -> Result<Input> {
        let point = |[x, y]: [i32; 2]| {
            let is_inside = |point: &Point| {
                display.map_or(x >= 0 && y >= 0, |display| display.contains(*point))
            };
            Some(Point { x, y })
                .filter(is_inside)
                .ok_or_else(|| Error::invalid(format!("{x},{y} is off the display")))
        };
        match self {
            Self::Tap(at) => Ok(Input::Tap(point(at)?)),
            Self::LongPress(at) => Ok(Input::LongPress(point(at)?)),
            Self::Swipe { from, to, ms: ms @ 1..=MAX_SWIPE_MS } => {
                Ok(Input::Swipe { from: point(from)?, to: point(to)?, ms })
            }
            Self::Swipe { .. } => {
                Err(Error::invalid(format!("a swipe takes 1 to {MAX_SWIPE_MS} ms")))
            }
            Self::Text(text) if (1..=MAX_TEXT).contains(&text.chars().count()) => {
                Ok(Input::Text(Typing {
                    text,
                    old: 0,
                    at_once: false,
                    has_free_centre: false,
                    privacy: Privacy::Private,
                }))
            }
            Self::Text(_) => {
                Err(Error::invalid(format!("type 1 to {MAX_TEXT} characters at a time")))
            }
            Self::Key(key) => Ok(Input::Key(key)),
        }
    }
}

fn stale(why: &str) -> Error {
    Error::new(code::STALE_FRAME, format!("nothing was sent, because {why}"))
        .hint("Look at a new frame first.")
}

/// Turns to a better driver for text that the stock one cannot type. That sets the field's whole
/// text, since the only other way is the clipboard, which other apps can read.
async fn prepare_typing(
    services: &Services,
    session: &mut dyn Session,
    typing: &mut Typing,
) -> Result<()> {
    if session.check_text(&typing.text, Privacy::Open).await.is_ok() {
        return Ok(());
    }
    services.leases.release_drivers().await;
    session.begin(Drivers::Best).await?;
    let screen = Screen::whole(session.read().await?.into());
    session.check_text(&typing.text, Privacy::Open).await?;
    let field = screen.focused().filter(|index| screen.elements[*index].role == Role::Field);
    let field =
        field.ok_or_else(|| Error::new(code::UNSUPPORTED_TEXT, "no field has the focus"))?;
    let held = screen.raw_text(field);
    if screen.elements[field].password && !held.is_empty() {
        let message = "a password that is not ASCII must be typed whole, into an empty field";
        return Err(Error::new(code::UNSUPPORTED_TEXT, message));
    }
    typing.text.insert_str(0, held);
    typing.old = held.chars().count();
    typing.at_once = true;
    Ok(())
}

/// Sends one input, aimed at the frame with this reference. Each reference works once: after an
/// input, a new frame is needed.
#[expect(clippy::disallowed_methods, reason = "the person has taken the phone over")]
pub async fn send_gesture(
    services: &Services,
    live_view: &LiveView,
    device: &str,
    frame: &str,
    gesture: Gesture,
    caller: &str,
) -> Result<()> {
    let device = services.devices.find(Some(device)).await?;
    if !services.takeovers.state(&device)?.open {
        return Err(Error::new(code::CONFLICT, format!("{} is not taken over", device.name))
            .hint("Take it over first: thenar device takeover"));
    }
    let _input_lock = services.takeovers.lock_for_person(&device).await?;
    let takeover = services.takeovers.state(&device)?;
    let spent = || stale("that frame is unknown or spent");
    let shown =
        live_view.reference(frame).filter(|shown| shown.takeover == takeover).ok_or_else(spent)?;
    let word = gesture.word();
    let mut input = gesture.into_input(shown.windows.display)?;
    let mut session = services.leases.new_session(&device);
    session.begin(Drivers::Basic).await?;
    let sent = async {
        if let Input::Text(typing) = &mut input {
            prepare_typing(services, &mut *session, typing)
                .await
                .map_err(|error| error.hint("Use the phone's own keyboard for the rest."))?;
        }
        let now = device.phone.windows().await?;
        if shown.at.elapsed() > FRESH_FOR {
            return Err(stale(&format!("that frame is over {} s old", FRESH_FOR.as_secs())));
        }
        if window_in_front(&now) != window_in_front(&shown.windows) {
            return Err(stale("another window has come to the front"));
        }
        let receipt = services
            .store
            .takeovers
            .record_input(takeover, &device.name, caller, word)?
            .ok_or_else(spent)?;
        tracing::debug!(action = word, "sending a person's input");
        session.aim_at(now);
        session.send(&Command::Input(input), &receipt).with_subscriber(NoSubscriber::new()).await
    };
    let sent = sent.await;
    if session.holds_server() {
        session.release().await;
    }
    sent.map(drop)
}
