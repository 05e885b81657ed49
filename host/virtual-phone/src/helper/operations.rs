//! The helper's answers to requests.

use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::sight::{Aim, Sight};
use super::stream::Replies;
use crate::Phone;
use crate::accessibility::key_event;
use crate::draw::Canvas;
use crate::shell::{deliver_input, dump_window, inject, pause, strokes};
use crate::world::{Event, KEY_DELETE};

const TOAST_SHOWS: Duration = Duration::from_millis(3_500);
/// How often it looks for a change, of which a phone would tell it by an event.
const POLL: Duration = Duration::from_millis(20);
const TICK: Duration = Duration::from_millis(1_200);
const REPEAT_GAP: Duration = Duration::from_millis(60);
const MAX_FINGERS: usize = 10;
const MAX_STROKE_MS: i32 = 10_000;
const KEY_MOVE_END: u32 = 123;
const KEY_FORWARD_DELETE: u32 = 112;

#[derive(Clone, Copy, Deserialize)]
struct Waits {
    react_ms: u64,
    limit_ms: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeyCheck {
    Focus,
    Windows,
    Nothing,
}

#[derive(Deserialize)]
struct Text {
    text: String,
    old: usize,
    at_once: bool,
    private: bool,
}

#[derive(Deserialize)]
#[serde(tag = "op", rename_all = "snake_case")]
enum Input {
    Touch { display: u32, fingers: Vec<Vec<[i32; 3]>>, count: Option<u32> },
    Range { x: i32, y: i32, percent: u8 },
    Key { code: u32, check: KeyCheck },
    Text(Text),
}

struct Refusal {
    code: &'static str,
    may_have_sent: bool,
}

fn refusal(code: &'static str) -> Refusal {
    Refusal { code, may_have_sent: false }
}

fn parse<'a, T: Deserialize<'a>>(request: &'a Value) -> Result<T, Refusal> {
    T::deserialize(request).map_err(|_| refusal("bad_request"))
}

pub(super) struct Operations<'a> {
    phone: &'a Phone,
    replies: &'a mut Replies,
    started: Instant,
    /// The last screen that was given, and the id of the request that it answered.
    shown: Option<(Value, Sight)>,
}

impl<'a> Operations<'a> {
    pub fn new(phone: &'a Phone, replies: &'a mut Replies) -> Self {
        Self { phone, replies, started: Instant::now(), shown: None }
    }

    async fn look(&self) -> Sight {
        let delay = self.phone.device().latency.helper_read;
        pause(delay).await;
        let mut device = self.phone.device();
        device.world.refresh();
        Sight::of(&device)
    }

    /// A look that the host may be given, which a recording takes for time passing.
    async fn look_for_host(&self) -> Sight {
        self.phone.device().world.before_dump();
        self.look().await
    }

    async fn show(&mut self, id: &Value, mut sight: Sight, asked: Instant) -> Value {
        let delay = self.phone.device().latency.command;
        pause(delay).await;
        let mut device = self.phone.device();
        device.blank_web_views(sight.windows.iter_mut().map(|window| &mut window.root).collect());
        let api_level = device.profile.api_level;
        let toasts = device.toasts.iter().filter(|toast| {
            toast.shown >= self.started && asked.duration_since(toast.shown) <= TOAST_SHOWS
        });
        let toasts: Vec<Value> = toasts.map(|toast| toast.to_json()).collect();
        device.after_dump();
        let screen = json!({
            "windows": Vec::from_iter(sight.windows.iter().map(|window| window.to_json(api_level))),
            "toasts": toasts,
            "window_manager": {
                "whole": dump_window(&device, None),
                "windows": dump_window(&device, Some("windows")),
            },
        });
        self.shown = Some((id.clone(), sight));
        json!({"id": id, "screen": screen})
    }

    async fn settle(&mut self, id: &Value, before: Option<Sight>, waits: Waits) -> Value {
        let start = Instant::now();
        let deadline = start + Duration::from_millis(waits.limit_ms);
        let reacts_by = start + Duration::from_millis(waits.react_ms);
        let (sight, at_rest) = loop {
            let (moving, quiet, never_rests) = {
                let device = self.phone.device();
                (device.moving_for(), device.latency.helper_quiet, device.has_fault("animation"))
            };
            if never_rests {
                sleep_until(deadline).await;
                break (self.look_for_host().await, false);
            }
            pause(moving + quiet).await;
            let sight = self.look_for_host().await;
            let may_still_react = Instant::now() < reacts_by
                && before.as_ref().is_some_and(|before| !sight.differs_from(before));
            if !may_still_react && !sight.is_loading() {
                break (sight, true);
            }
            if Instant::now() >= deadline {
                break (sight, false);
            }
            sleep(POLL).await;
        };
        let mut reply = self.show(id, sight, start).await;
        reply["at_rest"] = at_rest.into();
        reply
    }

    async fn confirm(&self, request: &Value, aim: &Aim) -> Result<Sight, Refusal> {
        let judged = match &self.shown {
            Some((id, judged)) if *id == request["screen"] => judged.target(aim),
            Some(_) | None => return Err(refusal("unknown_screen")),
        };
        let moving = self.phone.device().moving_for();
        pause(moving).await;
        let sight = self.look().await;
        let now = sight.target(aim);
        if now.windows != judged.windows {
            return Err(refusal("window_changed"));
        }
        if now.element == judged.element && now.field == judged.field {
            return Ok(sight);
        }
        // A number that runs on is a timer, and one that has changed once may be a new price.
        let deadline = Instant::now() + TICK;
        let Some(changed) = now.changed_numbers(&judged) else {
            return Err(refusal("element_changed"));
        };
        while Instant::now() < deadline {
            sleep(POLL).await;
            let sight = self.look().await;
            if sight.target(aim).changed_numbers(&now).as_ref() == Some(&changed) {
                return Ok(sight);
            }
        }
        Err(refusal("element_changed"))
    }

    async fn inject(&self, events: Vec<Event>, display: u32) -> Result<(), Refusal> {
        if self.phone.device().has_fault("false-input") {
            return Err(Refusal { code: "not_injected", may_have_sent: true });
        }
        let delay = self.phone.device().latency.helper_input;
        inject(self.phone, events, display, delay).await.map_err(|_| refusal("injection_denied"))
    }

    async fn type_text(&self, typing: Text) -> Result<(), Refusal> {
        let Text { text, old, at_once, private } = typing;
        let (set_text, is_password, delay) = {
            let device = self.phone.device();
            let is_password = device.focused_field().is_some_and(|field| field.password);
            let events = if at_once { device.set_text_events(&text) } else { None };
            (events, is_password, device.latency.helper_input)
        };
        let may_have_sent = set_text.is_some();
        if let Some(events) = set_text
            && !events.is_empty()
        {
            deliver_input(self.phone, events, 0, delay).await;
            return Ok(());
        }

        let erasing = [(KEY_MOVE_END, old.min(1)), (KEY_DELETE, old), (KEY_FORWARD_DELETE, old)];
        let mut events: Vec<Event> = erasing
            .into_iter()
            .flat_map(|(code, times)| std::iter::repeat_n(Event::Key(code), times))
            .collect();
        if text.chars().all(|c| c.is_ascii_graphic() || c == ' ') {
            events.extend(text.chars().map(|letter| Event::Keys(letter.into())));
        } else if private || is_password {
            return Err(Refusal { code: "needs_clipboard", may_have_sent });
        } else {
            let mut device = self.phone.device();
            let earlier = device.system().clipboard;
            device.set_clipboard(text.clone());
            device.set_clipboard(earlier);
            events.push(Event::Text(text));
        }
        self.inject(events, 0).await
    }

    /// Gives the screen just before the input.
    async fn act(&self, request: &Value) -> Result<Option<Sight>, Refusal> {
        match parse(request)? {
            Input::Range { percent: 101.., .. } | Input::Touch { count: Some(0 | 4..), .. } => {
                Err(refusal("bad_request"))
            }
            Input::Range { x, y, percent } => {
                let before = self.confirm(request, &Aim::Points(vec![(x, y)])).await?;
                let mut views = before.windows.iter().flat_map(|window| window.root.all());
                if !views.any(|view| {
                    view.percent.is_some() && crate::view::area_contains(view.area, x, y)
                }) {
                    return Err(refusal("unavailable"));
                }
                let delay = self.phone.device().latency.helper_input;
                deliver_input(
                    self.phone,
                    vec![Event::SetProgress { x, y, percent: percent.into() }],
                    0,
                    delay,
                )
                .await;
                Ok(Some(before))
            }
            Input::Touch { display, fingers, count } => {
                let is_path = |path: &Vec<[i32; 3]>| {
                    !path.is_empty()
                        && path.is_sorted_by_key(|[.., ms]| *ms)
                        && path.iter().all(|[.., ms]| (0..=MAX_STROKE_MS).contains(ms))
                };
                if !(1..=MAX_FINGERS).contains(&fingers.len()) || !fingers.iter().all(is_path) {
                    return Err(refusal("bad_request"));
                }
                let place = |[x, y, _]: [i32; 3]| (x, y);
                let ends: Vec<_> = fingers
                    .iter()
                    .map(|path| (place(path[0]), place(path[path.len() - 1])))
                    .collect();
                let ms = fingers.iter().flatten().map(|[.., ms]| *ms).max().unwrap_or_default();
                let aim = Aim::Points(ends.iter().map(|(from, _)| *from).collect());
                let before = self.confirm(request, &aim).await?;
                let still = fingers[0].iter().take_while(|point| place(**point) == ends[0].0);
                let held_ms = still.last().map_or(0, |[.., ms]| *ms);
                for made in 0..count.unwrap_or(1) {
                    if made > 0 {
                        sleep(REPEAT_GAP).await;
                    }
                    self.inject(vec![strokes(&ends, ms, held_ms)], display).await?;
                }
                Ok(Some(before))
            }
            Input::Key { code, check } => {
                let before = match check {
                    KeyCheck::Focus => Some(self.confirm(request, &Aim::Focus).await?),
                    KeyCheck::Windows => Some(self.confirm(request, &Aim::Windows).await?),
                    KeyCheck::Nothing => self.last_sight(),
                };
                let event = key_event(&self.phone.device(), code);
                self.inject(vec![event], 0).await?;
                Ok(before)
            }
            Input::Text(typing) => {
                let before = self.confirm(request, &Aim::Focus).await?;
                self.type_text(typing).await?;
                Ok(Some(before))
            }
        }
    }

    fn last_sight(&self) -> Option<Sight> {
        self.shown.as_ref().map(|(_, sight)| sight.clone())
    }

    async fn refuse(&mut self, id: &Value, refusal: Refusal) -> io::Result<()> {
        let Refusal { code, may_have_sent } = refusal;
        let message = code.replace('_', " ");
        let error = json!({"code": code, "message": message, "may_have_sent": may_have_sent});
        self.replies.send(&json!({"id": id, "error": error}), &[]).await
    }

    async fn answer_input(&mut self, id: &Value, request: &Value) -> io::Result<ControlFlow<()>> {
        self.phone.device().steal_focus_on("steal-focus-late");
        let acted = async { Ok((parse::<Waits>(request)?, self.act(request).await?)) };
        let (mut waits, before) = match acted.await {
            Ok(acted) => acted,
            Err(refusal) => return self.refuse(id, refusal).await.map(ControlFlow::Continue),
        };
        if self.phone.device().take_fault("helper-dies") {
            return Ok(ControlFlow::Break(()));
        }
        self.replies.send(&json!({"id": id, "sent": true}), &[]).await?;
        // With no latency, an app that has not reacted by now never will.
        if self.phone.device().latency.helper_quiet.is_zero() {
            waits.react_ms = 0;
        }
        let reply = self.settle(id, before, waits).await;
        self.replies.send(&reply, &[]).await.map(ControlFlow::Continue)
    }

    /// It breaks if the process has died.
    pub async fn answer(&mut self, json: &[u8]) -> io::Result<ControlFlow<()>> {
        let request: Value = serde_json::from_slice(json).unwrap_or_default();
        let id = request.get("id").cloned().unwrap_or(json!(-1));
        let operation = request["op"].as_str().unwrap_or_default();
        let faults = {
            let mut device = self.phone.device();
            device.trips += 1;
            device.append_to_log(format!("helper {operation}"));
            let is_evicted = device.has_fault("helper-evicted");
            if is_evicted && let Some(process) = &device.helper {
                process.cancel();
            }
            let hangs = is_evicted || device.has_fault("helper-hangs");
            [hangs, device.has_fault("helper-huge-frame"), device.has_fault("helper-noise")]
        };
        match faults {
            [true, _, _] => std::future::pending().await,
            [_, true, _] => {
                return self.replies.send_huge_header().await.map(ControlFlow::Continue);
            }
            [_, _, true] => self.replies.print_without_end().await?,
            [false, false, false] => {}
        }

        let mut attachment = Vec::new();
        let reply = match (operation, parse::<Waits>(&request)) {
            ("touch" | "range" | "key" | "text", _) => {
                return self.answer_input(&id, &request).await;
            }
            ("screen", _) => {
                let sight = self.look_for_host().await;
                self.show(&id, sight, Instant::now()).await
            }
            ("settle", Ok(waits)) => self.settle(&id, self.last_sight(), waits).await,
            ("screenshot", _) => {
                let delay = self.phone.device().latency.screenshot;
                pause(delay).await;
                let mut device = self.phone.device();
                attachment = Canvas::of(&device).png();
                device.after_screenshot();
                json!({"id": id})
            }
            ("clipboard", _) => json!({"id": id, "text": self.phone.device().system().clipboard}),
            ("set_clipboard", _) if request["text"].is_string() => {
                self.phone
                    .device()
                    .set_clipboard(request["text"].as_str().unwrap_or_default().into());
                json!({"id": id})
            }
            ("apps", _) => json!({"id": id, "apps": self.phone.device().labelled_apps()}),
            _ => return self.refuse(&id, refusal("bad_request")).await.map(ControlFlow::Continue),
        };
        self.replies.send(&reply, &attachment).await.map(ControlFlow::Continue)
    }
}
