//! The exact input for one action.

use std::sync::Arc;

use thenar_core::text::quote;
use thenar_core::{Aim, Capability, Error, Result, code};
use thenar_device::{Command, Input, LaunchEntry, LaunchMode, Panel, Privacy};
use thenar_policy::Request;
use thenar_screen::{Element, Point, Reach, Screen};

use crate::reading::controls::control;
use crate::stages::Journaled;
use crate::state::call::Call;
use crate::state::screen_cache::LastEvidence;

pub(crate) struct PlannedText {
    /// Gives the field the focus, if it does not have it.
    pub tap: Option<Point>,
    pub text: String,
    pub privacy: Privacy,
    pub is_password: bool,
    /// It goes after what the field holds.
    pub appends: bool,
}

/// A finger's way along a slider, and the value that it is for.
#[derive(Clone, Copy)]
pub(crate) struct Slide {
    pub from: Point,
    pub to: Point,
    pub percent: u8,
}

pub(crate) enum PlannedInput {
    /// What was asked for is so already.
    Nothing,
    /// The keyboard lies over the target, and must be closed first.
    UnderKeyboard,
    Single(Input),
    Text(PlannedText),
    Slide(Slide),
    /// Taps text that OCR read, and types if that brings the keyboard up.
    DrawnText {
        point: Point,
        text: String,
    },
    Launch {
        entry: LaunchEntry,
        mode: LaunchMode,
    },
    Panel(Panel),
}

pub(crate) struct Plan {
    pub input: PlannedInput,
    pub request: Request,
    /// The screen that it was made for, if it needs one.
    pub screen: Option<Arc<Screen>>,
    pub element: Option<usize>,
    /// The element on which a drag ends.
    pub destination: Option<usize>,
}

impl Plan {
    /// A plan on this screen, for the app that owns `element`. It may press the `pressed` elements.
    pub fn on_screen(
        call: &Call<'_>,
        screen: &Arc<Screen>,
        capability: Capability,
        element: Option<usize>,
        pressed: &[usize],
        input: PlannedInput,
    ) -> Self {
        let app = element.map_or(screen.app(), |index| &screen.elements[index].package);
        let request = Request {
            title: screen.judged_as.as_deref().unwrap_or(screen).title.clone().unwrap_or_default(),
            pressed: pressed.iter().map(|index| control(screen, *index)).collect(),
            locked: screen.snapshot.is_locked(),
            borrowed_dialog: !call.authority.covers_on(&screen.snapshot, app),
            task_approved: call.actions.is_approved,
            ..call.authority.request_on(&screen.snapshot, capability, app)
        };
        Self { input, request, screen: Some(screen.clone()), element, destination: None }
    }

    /// A plan that needs no screen.
    pub fn in_app(call: &Call<'_>, capability: Capability, app: &str, input: PlannedInput) -> Self {
        let request = Request {
            task_approved: call.actions.is_approved,
            ..call.task.request(capability, app)
        };
        Self { input, request, screen: None, element: None, destination: None }
    }

    /// The same as a gesture, which rules on these capabilities restrict too.
    pub fn into_gesture(mut self, also: &[Capability]) -> Self {
        self.request.capability = Capability::Gesture;
        self.request.also = also.into();
        self
    }

    pub fn element(&self) -> Option<&Element> {
        Some(&self.screen.as_ref()?.elements[self.element?])
    }

    pub fn aim(&self, last_evidence: Option<&LastEvidence>) -> Option<Aim> {
        let screen = self.screen.as_ref()?;
        let display = screen.snapshot.display();
        let evidence = last_evidence.filter(|evidence| evidence.screen_hash == screen.hash);
        Some(Aim {
            bounds: self.element()?.bounds.sides(),
            display: [display.width(), display.height()],
            picture: evidence.map(|evidence| evidence.artifact.clone()),
        })
    }

    /// Where the finger goes down.
    pub fn point(&self) -> Option<Point> {
        match self.input {
            PlannedInput::Single(
                Input::Tap(point)
                | Input::LongPress(point)
                | Input::Swipe { from: point, .. }
                | Input::MultiTap { point, .. }
                | Input::Drag { from: point, .. }
                | Input::Pinch([(point, _), _]),
            )
            | PlannedInput::Slide(Slide { from: point, .. }) => Some(point),
            PlannedInput::Text(PlannedText { tap, .. }) => tap,
            PlannedInput::DrawnText { point, .. } => Some(point),
            _ => None,
        }
    }
}

/// Where to touch the element. `None` if the keyboard is in the way.
pub(crate) fn touch_point(call: &Call<'_>, screen: &Screen, index: usize) -> Result<Option<Point>> {
    let element = &screen.elements[index];
    let name =
        if call.authority.observes() { quote(&element.describe()) } else { "the target".into() };
    if element.disabled {
        return Err(Error::new(code::TARGET_DISABLED, format!("{name} is disabled")));
    }
    match screen.reach(index) {
        Reach::At(point) => Ok(Some(point)),
        Reach::UnderKeyboard => Ok(None),
        Reach::Covered => {
            Err(Error::new(code::TARGET_COVERED, format!("something else lies over {name}"))
                .hint("Scroll it into the clear, or close what covers it."))
        }
    }
}

/// Sends a command that is aimed at `element`, and tells a recording of it.
pub(crate) async fn send(
    call: &mut Call<'_>,
    step: &mut Journaled,
    command: Command,
    element: Option<&Element>,
) -> Result<()> {
    step.send(call.session(), &command).await?;
    if let Some(recorder) = call.recorder {
        recorder.sent(&command, element.map(|element| element.bounds).unwrap_or_default());
    }
    Ok(())
}
