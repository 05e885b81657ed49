//! From what a skill asks for to the exact input, and the effect that policy must judge.

use std::sync::Arc;

use thenar_android::{Input, LaunchEntry, Privacy};
use thenar_core::text::quote;
use thenar_core::{Action, Aim, Capability, Direction, Error, Key, Result, code};
use thenar_policy::{Contact, Control, Request};
use thenar_screen::{Point, Purpose, Reach, Role, Screen};

use super::judge::control;
use super::{Gate, Seat};

/// A stroke shorter than this many pixels may be taken for a tap.
const TOUCH_SLOP: i32 = 48;
/// Slow enough that a list's fling still leaves some rows of the screen before in sight.
const SCROLL: (u32, u32) = (60, 700);
const SWIPE_MS: u32 = 300;

pub(super) enum Send {
    /// What was asked for is so already.
    Nothing,
    Input(Input),
    /// `tap` gives the field the focus, if it does not have it.
    Text {
        tap: Option<Point>,
        text: String,
        privacy: Privacy,
    },
    /// Taps text that OCR read, and types if that brings the keyboard up.
    DrawnText {
        point: Point,
        text: String,
    },
    Launch {
        entry: LaunchEntry,
        from_start: bool,
    },
    Panel(usize),
    /// The keyboard lies over the target.
    Uncover,
}

pub(super) struct Plan {
    pub send: Send,
    pub request: Request,
    /// The screen that it was made for, if it needs one.
    pub screen: Option<Arc<Screen>>,
    pub element: Option<usize>,
}

impl Plan {
    /// `pictured` is the hash of the screen in the last evidence, and that artifact's id.
    pub fn aim(&self, pictured: Option<&(String, String)>) -> Option<Aim> {
        let (screen, element) = (self.screen.as_ref()?, self.element()?);
        let display = screen.snapshot.display();
        Some(Aim {
            bounds: element.bounds.sides(),
            display: [display.width(), display.height()],
            picture: pictured.filter(|(hash, _)| *hash == screen.hash).map(|(_, artifact)| artifact.clone()),
        })
    }

    pub fn point(&self) -> Option<Point> {
        match self.send {
            Send::Input(Input::Tap(point) | Input::LongPress(point) | Input::Swipe { from: point, .. }) => Some(point),
            Send::Text { tap, .. } => tap,
            Send::DrawnText { point, .. } => Some(point),
            _ => None,
        }
    }

    pub fn element(&self) -> Option<&thenar_screen::Element> {
        Some(&self.screen.as_ref()?.elements[self.element?])
    }
}

impl Gate {
    pub(super) fn resolve(&self, screen: &Screen, target: &str, purpose: Purpose) -> Result<usize> {
        let line = |index| {
            screen.line(index, self.refs_of(screen, &[index]).ok().and_then(|refs| refs.get(&index).copied()), false)
        };
        screen.resolve(&self.target(target)?, purpose, line).map_err(|error| match self.observes() {
            true => error,
            false => Error::new(&error.code, error.message),
        })
    }

    /// A plan on this screen, for the app that owns `element`.
    pub(super) fn plan_on(
        &self,
        seat: &Seat,
        screen: &Arc<Screen>,
        capability: Capability,
        element: Option<usize>,
        pressed: &[usize],
        send: Send,
    ) -> Plan {
        let app = element.map_or(screen.app(), |index| &screen.elements[index].package);
        let request = Request {
            title: screen.title.clone().unwrap_or_default(),
            pressed: pressed.iter().map(|index| control(screen, *index)).collect(),
            locked: screen.snapshot.is_locked(),
            borrowed_dialog: !self.covers_on(&screen.snapshot, app),
            task_approved: seat.task_approved,
            ..self.request_on(&screen.snapshot, capability, app)
        };
        Plan { send, request, screen: Some(screen.clone()), element }
    }

    /// Where to touch the element. `None` if the keyboard is in the way.
    pub(super) fn aim(&self, screen: &Screen, index: usize) -> Result<Option<Point>> {
        let element = &screen.elements[index];
        let name = if self.observes() { quote(&element.describe()) } else { "the target".into() };
        match screen.reach(index) {
            _ if element.disabled => Err(Error::new(code::TARGET_DISABLED, format!("{name} is disabled"))),
            Reach::At(point) => Ok(Some(point)),
            Reach::UnderKeyboard => Ok(None),
            Reach::Covered => Err(Error::new(code::TARGET_COVERED, format!("something else lies over {name}"))
                .hint("Scroll it into the clear, or close what covers it.")),
        }
    }

    fn plan_tap(&self, seat: &Seat, screen: &Arc<Screen>, target: &str, long: bool) -> Result<Plan> {
        let index = self.resolve(screen, target, Purpose::Press)?;
        let point = self.aim(screen, index)?;
        let send = point
            .map_or(Send::Uncover, |point| Send::Input(if long { Input::LongPress(point) } else { Input::Tap(point) }));
        Ok(self.plan_on(seat, screen, Capability::Tap, Some(index), &screen.pressed_with(Some(index), point), send))
    }

    fn plan_stroke(
        &self,
        seat: &Seat,
        screen: &Arc<Screen>,
        within: Option<usize>,
        finger: Direction,
        (percent, ms): (u32, u32),
    ) -> Result<Plan> {
        let covered = || Error::new(code::TARGET_COVERED, "there is no room to swipe there");
        let (from, to) = screen.stroke(within, finger, percent).ok_or_else(covered)?;
        let tiny = (from.x - to.x).abs().max((from.y - to.y).abs()) < TOUCH_SLOP;

        // On a surface, a stroke up or down scrolls, and one across may slide to confirm.
        let (blind, sideways) = (screen.is_blind(), !finger.is_vertical());
        // A finger that never leaves a control can press it, or slide it to confirm.
        let under = screen.control_at(from).filter(|_| tiny || !blind).filter(|index| {
            tiny || screen.elements[*index].role != Role::List && screen.elements[*index].bounds.contains(to)
        });
        // A list takes the touch away from a button as soon as the finger moves.
        let scrolls = screen.content().any(|(_, element)| element.scrollable && element.bounds.contains(from))
            || !sideways && !blind && screen.list(None, finger).is_some_and(|list| list.area.contains(from));
        if tiny
            || !scrolls
                && under.is_some_and(|index| {
                    !matches!(screen.elements[index].role, Role::Slider | Role::Field | Role::Opaque)
                })
        {
            self.require(Capability::Tap)?;
        }
        let pressed = if tiny || under.is_some() || blind && sideways {
            screen.pressed_with(under.or(within), Some(from))
        } else {
            Vec::new()
        };
        let mut plan = self.plan_on(
            seat,
            screen,
            Capability::Swipe,
            under.or(within),
            &pressed,
            Send::Input(Input::Swipe { from, to, ms }),
        );
        let is_aimed = within.is_some_and(|index| !matches!(screen.elements[index].role, Role::List | Role::Opaque));
        let only_scrolls = !sideways && (scrolls || blind && !is_aimed) || screen.snapshot.is_launcher();
        if !only_scrolls {
            self.add_crossed(
                &mut plan,
                screen,
                screen.crossed_by(from, to).into_iter().filter(|index| !pressed.contains(index)),
            )?;
        }
        plan.request.passing = !tiny && plan.request.pressed.is_empty() && under.is_none() && !plan.request.locked;
        Ok(plan)
    }

    /// A slider that confirms need not look like a control, so whatever a stroke passes over is judged.
    fn add_crossed(&self, plan: &mut Plan, screen: &Screen, crossed: impl Iterator<Item = usize>) -> Result<()> {
        for index in crossed {
            let control = Control { contact: Contact::Crossed, ..control(screen, index) };
            let alone = Request { pressed: vec![control.clone()], ..self.request(Capability::Swipe, "") };
            // A person who is asked should hear of what made it risky.
            if plan.element.is_none() && !self.guards(&alone)?.is_empty() {
                plan.element = Some(index);
            }
            plan.request.pressed.push(control);
        }
        Ok(())
    }

    fn plan_key(&self, seat: &Seat, screen: &Arc<Screen>, key: Key) -> Result<Plan> {
        let field = screen.focused().filter(|index| screen.elements[*index].role == Role::Field);
        let edited = field.filter(|_| matches!(key, Key::Space | Key::Delete | Key::Enter));
        // Part of a secret would no longer be recognised, and so no longer hidden.
        if key != Key::Enter
            && edited.is_some_and(|index| screen.elements[index].masked || screen.elements[index].password)
        {
            return Err(Error::new(code::POLICY_DENIED, "keys may not edit a field that holds a secret or a password")
                .hint("Replace its whole text instead."));
        }
        let presses = matches!(key, Key::Enter | Key::Center) || key == Key::Space && field.is_none();
        let pressed = if presses { screen.pressed_by_enter() } else { Vec::new() };
        // With no keyboard to close, that key would go back a page.
        let idle = key == Key::HideKeyboard && screen.snapshot.windows.keyboard != Some(true);
        let send = if idle { Send::Nothing } else { Send::Input(Input::Key(key)) };
        let mut plan = self.plan_on(
            seat,
            screen,
            Capability::Keys,
            screen.focused().filter(|_| presses || edited.is_some()),
            &pressed,
            send,
        );
        if presses && field.is_some() {
            let distant = screen.fixed_buttons().into_iter().filter(|index| !pressed.contains(index));
            plan.request
                .pressed
                .extend(distant.map(|index| Control { contact: Contact::Implied, ..control(screen, index) }));
        }
        plan.request.field = edited.filter(|_| !presses).map(|index| control(screen, index));
        plan.request.passing =
            matches!(key, Key::Back | Key::Home | Key::Recents | Key::HideKeyboard | Key::VolumeUp | Key::VolumeDown);
        Ok(plan)
    }

    /// Home works from anywhere, and Back from a screen of the skill's that cannot be read.
    async fn plan_escape(&self, seat: &mut Seat, key: Key, anew: bool) -> Result<Plan> {
        let screen = match self.screen(seat, anew).await {
            Ok(screen) if screen.in_scope => {
                if key != Key::Home {
                    self.check_focus(seat, &screen)?;
                }
                return self.plan_key(seat, &screen, key);
            }
            Ok(screen) if key != Key::Home => return Err(self.refusal(&screen.snapshot)?),
            Ok(screen) => Some(screen),
            Err(error) if !error.is(code::SCREEN_UNREADABLE) => return Err(error),
            Err(_) => None,
        };
        let mut app = String::new();
        if key != Key::Home {
            let snapshot =
                thenar_screen::Snapshot { windows: seat.lease.session.driver().windows().await?, ..Default::default() };
            app = snapshot.app().into();
            if !self.covers(&app) {
                return Err(self.refusal(&snapshot)?);
            }
        }
        let request =
            Request { passing: true, task_approved: seat.task_approved, ..self.request(Capability::Keys, &app) };
        Ok(Plan { send: Send::Input(Input::Key(key)), request, screen, element: None })
    }

    /// With `anew` it does not trust the last screen, however fresh.
    pub(super) async fn plan(&self, seat: &mut Seat, action: &Action, anew: bool) -> Result<Plan> {
        match action {
            Action::OpenApp { app, from_start } => return self.plan_launch(seat, app, *from_start).await,
            Action::OpenSettings { panel } => return self.plan_panel(seat, panel),
            Action::Key(key @ (Key::Home | Key::Back)) => return self.plan_escape(seat, *key, anew).await,
            Action::Swipe { percent: 0 | 101.., .. } => return Err(Error::invalid("percent must be from 1 to 100")),
            Action::TapPoint { x, y, picture } => {
                return self.plan_point(seat, action, (*x, *y), picture.as_deref()).await;
            }
            Action::Tap { target, .. } if let Some(plan) = self.plan_located(seat, action, target).await? => {
                return Ok(plan);
            }
            Action::Tap { target, .. } | Action::Type { target, .. } | Action::TypeSecret { target, .. } => {
                self.heed(seat, &thenar_screen::Target::parse(target)?)?
            }
            _ => {}
        }
        let asked = tokio::time::Instant::now();
        let screen = self.own_screen(seat, anew).await?;
        let is_new = seat.last.as_ref().is_some_and(|seen| seen.at >= asked);

        let area = |within: &Option<String>| {
            within.as_deref().map(|target| self.resolve(&screen, target, Purpose::Scroll)).transpose()
        };
        let planned = match action {
            Action::Tap { target, long } => self.plan_tap(seat, &screen, target, *long),
            Action::Swipe { direction, within, percent } => area(within)
                .and_then(|within| self.plan_stroke(seat, &screen, within, *direction, (*percent, SWIPE_MS))),
            Action::Scroll { direction, within } => self.plan_stroke(
                seat,
                &screen,
                area(within)?.or(screen.main_list(*direction)),
                direction.opposite(),
                SCROLL,
            ),
            Action::Key(key) => self.plan_key(seat, &screen, *key),
            _ => self.plan_text(seat, &screen, action).await,
        };
        let may_be_under_keyboard =
            screen.snapshot.leaves_out_covered() && screen.snapshot.windows.keyboard == Some(true);
        let is_hidden =
            |miss: &Error| is_new && miss.is(code::TARGET_NOT_FOUND) || miss.details.contains_key("uncounted");
        match planned {
            Err(miss) if is_hidden(&miss) && may_be_under_keyboard => {
                Ok(self.plan_on(seat, &screen, action.capability(), None, &[], Send::Uncover))
            }
            Err(miss) if is_new && matches!(action, Action::Tap { .. }) => {
                self.plan_by_sight(seat, action, &screen, miss).await
            }
            planned => planned,
        }
    }
}
