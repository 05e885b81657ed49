//! The second layer: on a screen whose tree says too little, the pixels are watched and their text
//! is read.

use std::sync::Arc;
use std::time::Duration;

use thenar_core::{Capability, Error, Result, code};
use thenar_screen::{Image, Phrase, Pixels, Print, Screen, Sight, Snapshot, Source, ocr_key};
use tokio::time::{Instant, sleep};

use crate::control::is_fatal;
use crate::state::call::Call;

const PACE: Duration = Duration::from_millis(100);
/// How long an app gets to start redrawing.
const GRACE: Duration = Duration::from_millis(700);
/// How long it gets to stop.
const BOUND: Duration = Duration::from_secs(2);

#[derive(Clone, Copy)]
pub(crate) enum Moment<'a> {
    Now,
    /// Once the picture has stopped changing.
    AfterInput {
        digest_before: Option<&'a str>,
    },
}

/// A picture of the app in front and of nothing else.
struct FrontImage {
    image: Arc<Image>,
    digest: String,
    at_rest: bool,
}

pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(work)
        .await
        .map_err(|cause| Error::new(code::INTERNAL, cause.to_string()))?
}

pub(crate) fn stale(what: &str) -> Error {
    Error::new(code::SCREEN_CHANGED, format!("{what} is no longer there, so nothing was tapped"))
        .hint("Look again.")
        .detail("stale", true)
}

/// A PNG of the display, whole. The masks come from the hierarchy, and fit no other windows than
/// its own.
pub(crate) async fn screenshot_of(call: &mut Call<'_>, snapshot: &Snapshot) -> Result<Vec<u8>> {
    let png = call.session().screenshot().await?;
    if call.phone().windows().await? != snapshot.windows {
        return Err(Error::new(
            code::SCREEN_CHANGED,
            "the screen changed while its picture was taken",
        )
        .hint("Try again."));
    }
    Ok(png)
}

/// The app in front alone, if the task may read it. What is found there is cut from the sight of a
/// called skill that may not, like the rest of that app.
fn readable_front(call: &Call<'_>, snapshot: &Arc<Snapshot>) -> Result<Option<Arc<Screen>>> {
    let task = call.task;
    let app = snapshot.app();
    let effect = task
        .skill
        .judge(&*call.policy()?, &task.request_on(snapshot, Capability::Observe, app))
        .effect;
    if !task.skill.covers_on(snapshot, app) || !call.reads.permits(effect, Capability::Observe, app)
    {
        return Ok(None);
    }
    let sight = Sight { shows: &|owner| owner == app, mask: &task.redactor.mask, redact: false };
    Ok(Some(Arc::new(Screen::new(snapshot.clone(), &sight))))
}

async fn front_image(call: &mut Call<'_>, snapshot: &Arc<Snapshot>) -> Result<FrontImage> {
    let Some(screen) = readable_front(call, snapshot)? else {
        return Err(Error::new(code::OUT_OF_SCOPE, "the screen is out of scope"));
    };
    let png = screenshot_of(call, snapshot).await?;
    in_background(move || {
        let image = screen.masked(&png, &|owner| owner == screen.app())?;
        let digest = thenar_core::sha256(image.rgb().as_raw());
        Ok(FrontImage { image: Arc::new(image), digest, at_rest: true })
    })
    .await
}

async fn image_at_rest(
    call: &mut Call<'_>,
    snapshot: &Arc<Snapshot>,
    digest_before: Option<&str>,
) -> Result<FrontImage> {
    let start = Instant::now();
    let mut last_digest = front_image(call, snapshot).await?.digest;
    loop {
        sleep(PACE).await;
        let next = front_image(call, snapshot).await?;
        let has_had_its_chance = digest_before != Some(&next.digest) || start.elapsed() > GRACE;
        let at_rest = next.digest == last_digest && has_had_its_chance;
        if at_rest || start.elapsed() > BOUND {
            return Ok(FrontImage { at_rest, ..next });
        }
        last_digest = next.digest;
    }
}

fn why_no_ocr(call: &Call<'_>, error: &Error) -> String {
    let has_model = call.task.services.config.vision.base_url.is_some();
    let alternative = if has_model {
        "ui.locate works"
    } else {
        "Or set up a vision model under [vision] in config.toml"
    };
    let fix = error.hint.as_deref().unwrap_or("See thenar doctor").trim_end_matches('.');
    format!("no OCR: {}. {fix}. {alternative}", error.message)
}

/// Gives whether the pixels were at rest.
async fn read_pixels(
    call: &mut Call<'_>,
    snapshot: &mut Arc<Snapshot>,
    moment: Moment<'_>,
) -> Result<bool> {
    let FrontImage { image, digest, at_rest } = match moment {
        Moment::Now => front_image(call, snapshot).await?,
        Moment::AfterInput { digest_before } => {
            image_at_rest(call, snapshot, digest_before).await?
        }
    };
    let ocr = &call.task.services.ocr;
    let choice = ocr.for_phone(&call.task.device.identity).await;
    let phrases = match (ocr.recall(&digest), &choice) {
        (Some(phrases), _) => Ok(phrases),
        (None, Ok(choice)) => choice.tesseract.read(image.clone(), snapshot.front_area()).await,
        (None, Err(error)) => Err(error.clone()),
    };
    let lack = match &phrases {
        Ok(phrases) => {
            ocr.remember(&digest, phrases);
            let missing = choice.ok().and_then(|choice| choice.missing_language);
            missing.map(|error| format!("OCR read only English: {}", error.message))
        }
        Err(error) => Some(why_no_ocr(call, error)),
    };
    let pixels = Pixels { digest, print: Some(Print::of(&image)), lack };
    Arc::make_mut(snapshot).add_drawn(&phrases.unwrap_or_default(), pixels);
    Ok(at_rest)
}

/// Adds what the pixels show, where that is called for. Gives whether they were at rest.
pub(crate) async fn add_pixels(
    call: &mut Call<'_>,
    snapshot: &mut Arc<Snapshot>,
    moment: Moment<'_>,
) -> Result<bool> {
    if !readable_front(call, snapshot)?
        .is_some_and(|screen| call.screens.wants_ocr || screen.is_blind())
    {
        return Ok(true);
    }
    let at_rest = match read_pixels(call, snapshot, moment).await {
        Err(error) if !is_fatal(&error) => {
            let lack = Some(format!("no OCR: {}", error.message));
            Arc::make_mut(snapshot).add_drawn(&[], Pixels { lack, ..Pixels::default() });
            !error.is(code::SCREEN_CHANGED)
        }
        read => read?,
    };
    // With neither a tree nor its text, no guard could tell what a touch does.
    if let Source::NoTree(why) = snapshot.source
        && let Some(lack) = snapshot.pixels.as_ref().and_then(|pixels| pixels.lack.as_ref())
    {
        let fix = "Install tesseract with the phone's language, \
                   or use the helper: thenar doctor says why it is not in use";
        return Err(Error::new(
            code::SCREEN_UNREADABLE,
            format!("the screen cannot be read: {why} ({lack})"),
        )
        .hint(fix));
    }
    Ok(at_rest)
}

/// Makes sure, on a new picture, that a drawn element is still where it was read.
pub(crate) async fn confirm_drawn(
    call: &mut Call<'_>,
    screen: &Screen,
    index: usize,
) -> Result<()> {
    let bounds = screen.elements[index].bounds;
    let height = bounds.height();
    let image = front_image(call, &screen.snapshot).await?.image;
    let earlier = screen.snapshot.pixels.as_ref().and_then(|pixels| pixels.print.as_ref());
    if earlier.is_some_and(|earlier| {
        earlier.change_in(&Print::of(&image), bounds.grown(height, height / 2)) == 0.0
    }) {
        return Ok(());
    }
    // What lies behind the text may move while the text stays.
    let tesseract = call.task.services.ocr.for_phone(&call.task.device.identity).await?.tesseract;
    let phrases = tesseract.read(image, bounds.grown(height * 4, height * 2)).await?;
    let is_same = |phrase: &Phrase| {
        phrase.bounds.contains(bounds.centre())
            && ocr_key(&phrase.text) == ocr_key(screen.raw_text(index))
    };
    if !phrases.iter().any(is_same) {
        return Err(stale("the text that OCR read"));
    }
    Ok(())
}
