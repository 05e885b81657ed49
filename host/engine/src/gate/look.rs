//! Reading the screen, and what of it a skill may see.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Capability, Change, Effect, ElementInfo, Error, Result, ScreenInfo, ViewOptions, apps, code};
use thenar_policy::{Policy, is_system_dialog};
use thenar_screen::{Refs, Screen, Sight, Snapshot, Target};
use tokio::time::Instant;

use super::{Gate, Seat, Seen};
use crate::locked;

/// How long a screen may serve again, if the windows are the same.
const FRESH_FOR: Duration = Duration::from_secs(1);
/// How long a probe of the windows answers for reads. An action or a screenshot always makes its own.
const PROBED_FOR: Duration = Duration::from_millis(50);
const KEPT_SCREENS: usize = 64;
const MAX_FOUND: usize = 200;

impl Seat {
    pub(super) fn remember(&mut self, snapshot: Arc<Snapshot>) -> Seen {
        let before = self.history.last().map(|seen| seen.beneath.clone().unwrap_or_else(|| seen.snapshot.app().into()));
        let beneath = snapshot
            .windows
            .beneath
            .clone()
            .or(before)
            .filter(|_| is_system_dialog(snapshot.app()) && !snapshot.from_settings);
        let seen = Seen { snapshot, opened_by: self.opened_by.clone(), beneath, at: Instant::now() };
        self.recorder.iter_mut().for_each(|recorder| recorder.saw(&seen.snapshot));
        if self.history.len() == KEPT_SCREENS {
            // The first screens are the likeliest to show a condition false.
            self.history.remove(KEPT_SCREENS / 4);
        }
        self.history.push(seen.clone());
        self.probed_at = Some(seen.at);
        self.last.insert(seen).clone()
    }

    /// Adds what the host knows of the screen and the phone does not tell.
    pub(super) async fn annotated(&mut self, mut snapshot: Snapshot) -> Result<Arc<Snapshot>> {
        snapshot.from_settings = self.is_from_settings(&snapshot).await?;
        self.recall_fields(&mut snapshot)?;
        Ok(Arc::new(snapshot))
    }

    /// Reads the screen anew.
    pub(super) async fn read(&mut self) -> Result<Seen> {
        self.boundary().await?;
        let snapshot = self.lease.session.read().await?;
        let mut snapshot = self.annotated(snapshot).await?;
        self.add_pixels(&mut snapshot, None).await?;
        // A page that came by itself was opened by no tap.
        if self.history.last().is_some_and(|seen| seen.snapshot.windows.focus != snapshot.windows.focus) {
            self.opened_by.clear();
        }
        Ok(self.remember(snapshot))
    }

    /// The last screen if it is fresh, else a new one.
    pub(super) async fn current(&mut self) -> Result<Seen> {
        self.boundary().await?;
        if let Some(last) = self.last.clone().filter(|last| last.at.elapsed() < FRESH_FOR)
            && (self.probed_at.is_some_and(|at| at.elapsed() < PROBED_FOR)
                || self.lease.session.driver().windows().await? == last.snapshot.windows)
        {
            return self.lease.session.check_connection().map(|()| last);
        }
        self.read().await
    }
}

impl Gate {
    /// Whether every manifest in the chain names the app.
    pub(super) fn covers(&self, app: &str) -> bool {
        self.entries().all(|entry| entry.covers(app))
    }

    /// Whether the skill may see this app's windows. `beneath` is the app under a system dialog.
    pub(super) fn shows(
        &self,
        seat: &Seat,
        policy: &Policy,
        snapshot: &Snapshot,
        beneath: Option<&str>,
        app: &str,
    ) -> bool {
        let readable =
            |app: &str| match self.decide(policy, &self.request_on(snapshot, Capability::Observe, app)).effect {
                Effect::Ask => seat.reads_approved.contains(app),
                effect => effect == Effect::Allow,
            };
        let borrowed =
            || is_system_dialog(app) && beneath.is_some_and(|beneath| self.covers(beneath) && readable(beneath));
        (self.covers_on(snapshot, app) || borrowed()) && readable(app)
    }

    /// The screen as this skill may see it.
    pub(super) fn sight_of(&self, seat: &Seat, seen: &Seen) -> Result<Arc<Screen>> {
        let policy = self.run.engine.policy()?;
        let same = |(screen, shaped_by): &(Arc<Screen>, Arc<Policy>)| {
            Arc::ptr_eq(&screen.snapshot, &seen.snapshot) && Arc::ptr_eq(shaped_by, &policy)
        };
        if let Some((screen, _)) = locked(&self.own).screen.clone().filter(same) {
            return Ok(screen);
        }
        let shows = |app: &str| self.shows(seat, &policy, &seen.snapshot, seen.beneath.as_deref(), app);
        let sight = Sight { shows: &shows, mask: &self.run.mask, redact: self.run.engine.config.redact };
        let screen = Arc::new(Screen::new(seen.snapshot.clone(), &sight));
        locked(&self.own).screen = Some((screen.clone(), policy));
        Ok(screen)
    }

    /// Like [`Gate::sight_of`], for a screen that the guest is about to learn of.
    pub(super) fn reveal(&self, seat: &mut Seat, seen: &Seen) -> Result<Arc<Screen>> {
        let screen = self.sight_of(seat, seen)?;
        if !screen.in_scope && self.covers_on(&seen.snapshot, seen.snapshot.app()) {
            self.judge_reading(seat, Capability::Observe, &seen.snapshot)?;
        }
        let owner =
            |package| if seen.snapshot.from_settings && package == screen.app() { apps::SETTINGS } else { package };
        let apps = screen.content().map(|(_, element)| owner(element.package.as_str()));
        for app in apps.filter(|app| !is_system_dialog(app) && Some(*app) != seat.launcher.as_deref()) {
            if !seat.apps_read.contains(app) {
                seat.apps_read.insert(app.into());
            }
        }
        Ok(screen)
    }

    /// The screen now, asking first if a rule says so.
    pub(super) async fn screen(&self, seat: &mut Seat, anew: bool) -> Result<Arc<Screen>> {
        let mut seen = if anew { seat.read().await? } else { seat.current().await? };
        if !self.sight_of(seat, &seen)?.in_scope && self.ask_to_read(seat, Capability::Observe, &seen.snapshot).await? {
            (locked(&self.own).screen, seat.last) = (None, None);
            seen = seat.current().await?;
        }
        self.reveal(seat, &seen)
    }

    /// Why the skill may not use a screen that is out of its sight. It does not say whose screen that is.
    pub(super) fn refusal(&self, snapshot: &Snapshot) -> Result<Error> {
        let app = snapshot.app();
        let Some(entry) = self.entries().find(|entry| !entry.covers_on(snapshot, app)) else {
            let decision =
                self.decide(&*self.run.engine.policy()?, &self.request_on(snapshot, Capability::Observe, app));
            return Ok(super::judge::denial("reading the app in front", &decision));
        };
        let error = Error::new(code::OUT_OF_SCOPE, format!("the screen is outside the apps of {}", entry.skill.name));
        Ok(match snapshot.is_locked() {
            true => error.hint("The phone is locked or its screen is off. Unlock it."),
            false => error.hint(format!(
                "It may use only: {}. Open one of those first. {}",
                entry.skill.apps.join(", "),
                entry.skill.how_to_allow("others", "apps")
            )),
        })
    }

    pub(super) async fn own_screen(&self, seat: &mut Seat, anew: bool) -> Result<Arc<Screen>> {
        let screen = self.screen(seat, anew).await?;
        if !screen.in_scope {
            return Err(self.refusal(&screen.snapshot)?);
        }
        self.check_focus(seat, &screen).map(|()| screen)
    }

    /// The hierarchy and the windows are read one after the other, and another app can come between the two.
    pub(super) fn check_focus(&self, seat: &Seat, screen: &Screen) -> Result<()> {
        let focus = screen.snapshot.windows.focus.as_ref().map_or("", |focus| &focus.package);
        match focus.is_empty()
            || focus == screen.app()
            || self.shows(seat, &*self.run.engine.policy()?, &screen.snapshot, None, focus)
        {
            true => Ok(()),
            false => Err(Error::new(code::SCREEN_CHANGED, "another app is coming to the front").hint("Look again.")),
        }
    }

    pub(super) fn observes(&self) -> bool {
        self.require(Capability::Observe).is_ok()
    }

    pub(super) fn refs_of(&self, screen: &Screen, elements: &[usize]) -> Result<Refs> {
        let identities: Vec<&str> = elements.iter().map(|index| screen.identity(*index)).collect();
        let numbers = self.run.engine.store.refs(&self.run.device.name, &identities)?;
        Ok(elements.iter().copied().zip(numbers.into_iter().map(u64::from)).collect())
    }

    pub(super) fn refs(&self, screen: &Screen) -> Result<Refs> {
        self.refs_of(
            screen,
            &(0..screen.elements.len()).filter(|index| screen.elements[*index].is_actionable()).collect::<Vec<_>>(),
        )
    }

    pub(super) fn bind(&self, target: &mut Target) -> Result<()> {
        if let Some(number) = target.ref_number() {
            target.bind(self.run.engine.store.identity(&self.run.device.name, number)?);
        }
        Ok(())
    }

    pub(super) fn target(&self, text: &str) -> Result<Target> {
        let mut target = Target::parse(text)?;
        self.bind(&mut target).map(|()| target)
    }

    /// A view is only ever compared with one that the same scope gave.
    pub(super) fn view_key(&self, hash: &str) -> String {
        let scopes: Vec<&Vec<String>> = self.entries().map(|entry| &entry.skill.apps).collect();
        thenar_core::sha256(format!("{:?}", (&self.run.device.name, &self.run.request.caller, scopes, hash)))
    }

    /// With its whole view. Without the `observe` capability it says only whether the screen is in scope.
    pub(super) fn describe(&self, screen: &Screen, bounds: bool) -> Result<ScreenInfo> {
        if !screen.in_scope || !self.observes() {
            return Ok(ScreenInfo { in_scope: screen.in_scope, ..ScreenInfo::default() });
        }
        let refs = self.refs(screen)?;
        let view = screen.view(&refs, false);
        self.run.engine.store.keep_view(&self.view_key(&screen.hash), &view)?;
        Ok(ScreenInfo {
            in_scope: true,
            app: screen.app().into(),
            activity: screen.snapshot.activity().into(),
            title: screen.title.clone().unwrap_or_default(),
            hash: screen.hash.clone(),
            view: if bounds { screen.view(&refs, true) } else { view },
        })
    }

    /// What lies between two screens. With no `before`, the whole of `after` is new.
    pub(super) fn change(&self, before: Option<&Screen>, after: &Screen, settled: bool) -> Result<Change> {
        let mut screen = self.describe(after, false)?;
        let whole = std::mem::take(&mut screen.view);
        screen.view = thenar_screen::page(&whole, 0);
        let keyboard = |screen: &Screen| {
            let windows = &screen.snapshot.windows;
            screen.in_scope.then(|| (windows.keyboard, screen.snapshot.has_popup()))
        };
        let new_page = before.is_none_or(|before| after.is_new_page_after(before));
        let changed =
            new_page || before.is_some_and(|before| after.differs_from(before) || keyboard(before) != keyboard(after));
        let diff = match before.filter(|before| !new_page && before.in_scope && self.observes()) {
            Some(before) => thenar_screen::diff(&before.view(&self.refs(before)?, false), &whole),
            None => screen.view.clone(),
        };
        Ok(Change { changed, new_page, settled, diff: if changed { diff } else { String::new() }, screen })
    }

    pub(super) async fn observe(&self, seat: &mut Seat, options: ViewOptions) -> Result<ScreenInfo> {
        let screen = self.screen(seat, false).await?;
        let earlier = options
            .since
            .as_deref()
            .map(|hash| self.run.engine.store.view(&self.view_key(hash)))
            .transpose()?
            .flatten();
        let info = self.describe(&screen, options.bounds)?;
        let view = match earlier.filter(|_| info.in_scope && !options.bounds) {
            Some(earlier) => thenar_screen::diff(&earlier, &info.view),
            None => thenar_screen::page(&info.view, options.skip),
        };
        Ok(ScreenInfo { view, ..info })
    }

    pub(super) fn infos(&self, screen: &Screen, elements: &[usize], partial: bool) -> Result<Vec<ElementInfo>> {
        let refs = self.refs_of(screen, elements)?;
        let info = |index: &usize| {
            let mut info = ElementInfo { partial, ..screen.elements[*index].info(refs[index]) };
            info.labels.extend(screen.drawn_summary(*index).map(Into::into));
            info
        };
        Ok(elements.iter().map(info).collect())
    }

    pub(super) async fn find_elements(&self, seat: &mut Seat, target: &str) -> Result<Vec<ElementInfo>> {
        let target = self.target(target)?;
        self.heed(seat, &target)?;
        let screen = self.own_screen(seat, false).await?;
        let matches = screen.matches(&target);
        let found = if matches.exact.is_empty() { &matches.partial } else { &matches.exact };
        self.infos(&screen, &found[..found.len().min(MAX_FOUND)], matches.exact.is_empty())
    }
}
