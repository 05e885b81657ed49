//! A screen in the words that a skill gets, and the targets by which it names elements.

use thenar_core::{Change, ElementInfo, Error, Result, ScreenInfo, ViewOptions};
use thenar_screen::{Bounds, Purpose, Refs, Screen, Target};

use crate::reading::sight;
use crate::reading::snapshots::{Aftermath, Freshness};
use crate::state::call::Call;

const MAX_FOUND: usize = 200;

fn refs_of(call: &Call<'_>, screen: &Screen, elements: &[usize]) -> Result<Refs> {
    let identities: Vec<&str> = elements.iter().map(|index| screen.identity(*index)).collect();
    let numbers = call.store().screens.refs(call.device_name(), &identities)?;
    Ok(elements.iter().copied().zip(numbers.into_iter().map(u64::from)).collect())
}

/// Of each element that can be acted on.
pub(crate) fn refs(call: &Call<'_>, screen: &Screen) -> Result<Refs> {
    let actionable: Vec<usize> = (0..screen.elements.len())
        .filter(|index| screen.elements[*index].is_actionable())
        .collect();
    refs_of(call, screen, &actionable)
}

/// If the target is a ref, looks up which element that stands for.
pub(crate) fn bind_ref(call: &Call<'_>, target: &mut Target) -> Result<()> {
    if let Some(number) = target.ref_number() {
        target.bind(call.store().screens.identity(call.device_name(), number)?);
    }
    Ok(())
}

pub(crate) fn parse_target(call: &Call<'_>, text: &str) -> Result<Target> {
    let mut target = Target::parse(text)?;
    bind_ref(call, &mut target)?;
    Ok(target)
}

/// Turns OCR on if the target names drawn text, by a term or by a ref from such a view.
pub(crate) fn enable_ocr_for(call: &mut Call<'_>, target: &Target) -> Result<()> {
    let mut target = target.clone();
    bind_ref(call, &mut target)?;
    if target.wants_ocr() {
        call.screens.want_ocr();
    }
    Ok(())
}

/// The one element that the target means. A skill that may not observe is given no candidates.
pub(crate) fn resolve(
    call: &Call<'_>,
    screen: &Screen,
    target: &str,
    purpose: Purpose,
) -> Result<usize> {
    let line = |index| {
        let number =
            refs_of(call, screen, &[index]).ok().and_then(|refs| refs.get(&index).copied());
        screen.line(index, number, Bounds::Hidden)
    };
    let resolved = screen.resolve(&parse_target(call, target)?, purpose, line);
    resolved.map_err(|error| {
        if call.authority.observes() { error } else { Error::new(&error.code, error.message) }
    })
}

/// What is stored under this key is found again only by the same caller, with the same scope, on
/// the same device.
pub(crate) fn storage_key(call: &Call<'_>, name: &str) -> String {
    let scopes: Vec<&Vec<String>> =
        call.authority.skills().map(|granted| &granted.skill.apps).collect();
    thenar_core::sha256(format!("{:?}", (call.device_name(), &call.task.caller, scopes, name)))
}

/// With its whole view. Without the `observe` capability it says only whether that is in scope.
pub(crate) fn describe(call: &Call<'_>, screen: &Screen, bounds: Bounds) -> Result<ScreenInfo> {
    if !screen.in_scope || !call.authority.observes() {
        return Ok(ScreenInfo { in_scope: screen.in_scope, ..ScreenInfo::default() });
    }
    let refs = refs(call, screen)?;
    let plain = screen.view(&refs, Bounds::Hidden);
    call.store()
        .screens
        .keep_view(&storage_key(call, &screen.hash), &call.task.redactor.scrub(&plain))?;
    Ok(ScreenInfo {
        in_scope: true,
        app: screen.app().into(),
        activity: screen.snapshot.activity().into(),
        title: screen.title.clone().unwrap_or_default(),
        hash: screen.hash.clone(),
        view: match bounds {
            Bounds::Hidden => plain,
            Bounds::Shown => screen.view(&refs, Bounds::Shown),
        },
    })
}

/// Whether the keyboard and a popup are up, if the skill may know.
fn overlays(screen: &Screen) -> Option<(Option<bool>, bool)> {
    if !screen.in_scope {
        return None;
    }
    Some((screen.snapshot.windows.keyboard, screen.snapshot.has_popup()))
}

/// What lies between two screens that are at rest. With no `before`, the whole of `after` is new.
pub(crate) fn change(call: &Call<'_>, before: Option<&Screen>, after: &Screen) -> Result<Change> {
    let mut screen = describe(call, after, Bounds::Hidden)?;
    let whole = std::mem::take(&mut screen.view);
    screen.view = thenar_screen::page(&whole, 0);
    let new_page = before.is_none_or(|before| after.is_new_page_after(before));
    let changed = new_page
        || before.is_some_and(|before| {
            let has_new_toast = after.related_toasts().any(|toast| !before.toasts.contains(toast));
            after.differs_from(before) || overlays(before) != overlays(after) || has_new_toast
        });
    let diff = match before {
        _ if !changed => String::new(),
        Some(before) if !new_page && before.in_scope && call.authority.observes() => {
            thenar_screen::diff(&before.view(&refs(call, before)?, Bounds::Hidden), &whole)
        }
        _ => screen.view.clone(),
    };
    Ok(Change { changed, new_page, settled: true, diff, screen })
}

/// Shows the skill the screen that its input has led to.
pub(crate) fn change_after_input(
    call: &mut Call<'_>,
    before: Option<&Screen>,
    after: &Aftermath,
) -> Result<Change> {
    let screen = sight::reveal(call, &after.seen)?;
    Ok(Change { settled: after.at_rest, ..change(call, before, &screen)? })
}

pub(crate) async fn observe(call: &mut Call<'_>, options: ViewOptions) -> Result<ScreenInfo> {
    let screen = sight::screen(call, Freshness::Recent).await?;
    let earlier = match &options.since {
        Some(hash) => call.store().screens.view(&storage_key(call, hash))?,
        None => None,
    };
    let info =
        describe(call, &screen, if options.bounds { Bounds::Shown } else { Bounds::Hidden })?;
    let view = match earlier {
        Some(earlier) if info.in_scope && !options.bounds => {
            thenar_screen::diff(&earlier, &call.task.redactor.scrub(&info.view))
        }
        _ => thenar_screen::page(&info.view, options.skip),
    };
    Ok(ScreenInfo { view, ..info })
}

pub(crate) fn element_infos(
    call: &Call<'_>,
    screen: &Screen,
    elements: &[usize],
) -> Result<Vec<ElementInfo>> {
    let refs = refs_of(call, screen, elements)?;
    let info = |index: &usize| {
        let mut info = screen.elements[*index].info(refs[index]);
        info.labels.extend(screen.drawn_summary(*index).map(Into::into));
        info
    };
    Ok(elements.iter().map(info).collect())
}

pub(crate) async fn find(call: &mut Call<'_>, target: &str) -> Result<Vec<ElementInfo>> {
    let target = parse_target(call, target)?;
    enable_ocr_for(call, &target)?;
    let screen = sight::own_screen(call, Freshness::Recent).await?;
    let matches = screen.matches(&target);
    let partial = matches.exact.is_empty();
    let found = if partial { &matches.partial } else { &matches.exact };
    let infos = element_infos(call, &screen, &found[..found.len().min(MAX_FOUND)])?;
    Ok(infos.into_iter().map(|info| ElementInfo { partial, ..info }).collect())
}
