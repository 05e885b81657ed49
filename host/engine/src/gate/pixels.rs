//! The second layer: on a screen whose tree says too little, the pixels are watched and their text is read.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Capability, Effect, Error, Result, ScreenInfo, ViewOptions, code};
use thenar_screen::{Image, Pixels, Print, Screen, Sight, Snapshot, Source, Target, ocr_key};
use tokio::time::{Instant, sleep};

use super::picture::in_background;
use super::{Gate, Seat, request_on};
use crate::locked;

const PACE: Duration = Duration::from_millis(100);
/// How long an app gets to start redrawing, and to stop.
const GRACE: Duration = Duration::from_millis(700);
const BOUND: Duration = Duration::from_secs(2);

pub(super) fn stale(what: &str) -> Error {
    Error::new(code::SCREEN_CHANGED, format!("{what} is no longer there, so nothing was tapped"))
        .hint("Look again.")
        .detail("stale", true)
}

impl Seat {
    /// The app in front alone, if the task may read it. What is found there is cut from the sight of a called
    /// skill that may not, like the rest of that app.
    fn own_front(&self, snapshot: &Arc<Snapshot>) -> Result<Option<Arc<Screen>>> {
        let (run, app) = (&self.run, snapshot.app());
        let request = request_on(&run.device.name, snapshot, Capability::Observe, app);
        let effect = crate::explain(&*run.engine.policy()?, &run.request.skill, &request).effect;
        let readable = run.request.skill.covers_on(snapshot, app)
            && (effect == Effect::Allow || effect == Effect::Ask && self.reads_approved.contains(app));
        let sight = Sight { shows: &|owner| owner == app, mask: &run.mask, redact: false };
        Ok(readable.then(|| Arc::new(Screen::new(snapshot.clone(), &sight))))
    }

    /// A picture of the app in front and of nothing else, with its digest.
    pub(super) async fn front_image(&mut self, snapshot: &Arc<Snapshot>) -> Result<(Arc<Image>, String)> {
        let screen =
            self.own_front(snapshot)?.ok_or_else(|| Error::new(code::OUT_OF_SCOPE, "the screen is out of scope"))?;
        let png = self.screenshot_of(snapshot).await?;
        in_background(move || {
            let image = screen.masked(&png, &|owner| owner == screen.app())?;
            let digest = thenar_core::sha256(image.rgb().as_raw());
            Ok((Arc::new(image), digest))
        })
        .await
    }

    /// The picture once it has stopped changing, and whether it did. `before` is the digest from before the input.
    async fn image_at_rest(
        &mut self,
        snapshot: &Arc<Snapshot>,
        before: Option<&str>,
    ) -> Result<(Arc<Image>, String, bool)> {
        let (start, mut last) = (Instant::now(), self.front_image(snapshot).await?.1);
        loop {
            sleep(PACE).await;
            let (image, digest) = self.front_image(snapshot).await?;
            let rests = digest == last && (before != Some(&digest) || start.elapsed() > GRACE);
            if rests || start.elapsed() > BOUND {
                return Ok((image, digest, rests));
            }
            last = digest;
        }
    }

    async fn read_pixels(&mut self, snapshot: &mut Arc<Snapshot>, after_input: Option<Option<&str>>) -> Result<bool> {
        let (image, digest, settled) = match after_input {
            Some(before) => self.image_at_rest(snapshot, before).await?,
            None => self.front_image(snapshot).await.map(|(image, digest)| (image, digest, true))?,
        };
        let engine = self.run.engine.clone();
        let known = locked(&engine.last_ocr).clone().filter(|(read, _)| *read == digest);
        let tesseract = engine.tesseract_for(&self.run.device.identity).await;
        let phrases = match (known, &tesseract) {
            (Some((_, phrases)), _) => Ok(phrases),
            (None, Ok((tesseract, _))) => tesseract.read(image.clone(), snapshot.front_area()).await,
            (None, Err(error)) => Err(error.clone()),
        };
        *locked(&engine.last_ocr) = phrases.as_ref().ok().map(|phrases| (digest.clone(), phrases.clone()));
        let lack = phrases.as_ref().err().map(|error| {
            let vision = if engine.config.vision.base_url.is_some() {
                "ui.locate works"
            } else {
                "Or set up a vision model under [vision] in config.toml"
            };
            format!(
                "no OCR: {}. {}. {vision}",
                error.message,
                error.hint.as_deref().unwrap_or("See thenar doctor").trim_end_matches('.')
            )
        });
        let missing_language = tesseract.ok().and_then(|(_, missing)| missing);
        let lack = lack.or(missing_language.map(|error| format!("OCR read only English: {}", error.message)));
        Arc::make_mut(snapshot)
            .add_drawn(&phrases.unwrap_or_default(), Pixels { digest, print: Some(Print::of(&image)), lack });
        Ok(settled)
    }

    /// Adds what the pixels show, where that is called for. Gives whether they were at rest. `after_input` holds
    /// the digest from before the input, if that screen had one.
    pub(super) async fn add_pixels(
        &mut self,
        snapshot: &mut Arc<Snapshot>,
        after_input: Option<Option<&str>>,
    ) -> Result<bool> {
        if !self.own_front(snapshot)?.is_some_and(|screen| self.wants_ocr || screen.is_blind()) {
            return Ok(true);
        }
        let settled = match self.read_pixels(snapshot, after_input).await {
            Err(error) if !super::is_fatal(&error) => {
                let lack = Some(format!("no OCR: {}", error.message));
                Arc::make_mut(snapshot).add_drawn(&[], Pixels { lack, ..Pixels::default() });
                !error.is(code::SCREEN_CHANGED)
            }
            read => read?,
        };
        // With neither a tree nor its text, no guard could tell what a touch does.
        match (snapshot.source, snapshot.pixels.as_ref().and_then(|pixels| pixels.lack.as_ref())) {
            (Source::NoTree(why), Some(lack)) => {
                Err(Error::new(code::SCREEN_UNREADABLE, format!("the screen cannot be read: {why} ({lack})"))
                    .hint("Install tesseract with the phone's language, or the resident driver: thenar driver install"))
            }
            _ => Ok(settled),
        }
    }

    /// From here on, each screen of the task is read by OCR too.
    pub(super) fn want_ocr(&mut self) {
        self.wants_ocr = true;
        self.last.take_if(|last| last.snapshot.pixels.is_none());
    }

    /// Makes sure, on a new picture, that a drawn element is still where it was read.
    pub(super) async fn confirm_drawn(&mut self, screen: &Screen, index: usize) -> Result<()> {
        let (element, image) = (&screen.elements[index], self.front_image(&screen.snapshot).await?.0);
        let (then, tall) =
            (screen.snapshot.pixels.as_ref().and_then(|pixels| pixels.print.as_ref()), element.bounds.height());
        if then.is_some_and(|then| then.change_in(&Print::of(&image), element.bounds.grown(tall, tall / 2)) == 0.0) {
            return Ok(());
        }
        // What lies behind the text may move while the text stays.
        let (tesseract, _) = self.run.engine.tesseract_for(&self.run.device.identity).await?;
        let phrases = tesseract.read(image, element.bounds.grown(tall * 4, tall * 2)).await?;
        let same = |phrase: &thenar_screen::Phrase| {
            phrase.bounds.contains(element.bounds.centre()) && ocr_key(&phrase.text) == ocr_key(screen.raw_text(index))
        };
        if phrases.iter().any(same) { Ok(()) } else { Err(stale("the text that OCR read")) }
    }
}

impl Gate {
    /// Turns OCR on if the target names drawn text, by a term or by a ref from such a view.
    pub(super) fn heed(&self, seat: &mut Seat, target: &Target) -> Result<()> {
        let mut target = target.clone();
        self.bind(&mut target)?;
        if target.wants_ocr() {
            seat.want_ocr();
        }
        Ok(())
    }

    pub(super) async fn read_drawn(&self, seat: &mut Seat, bounds: bool) -> Result<ScreenInfo> {
        self.require(Capability::Observe)?;
        seat.want_ocr();
        self.observe(seat, ViewOptions { bounds, ..ViewOptions::default() }).await
    }
}
