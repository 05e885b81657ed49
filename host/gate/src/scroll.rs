//! Walking through a list. Each scroll is a step of its own.

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::Arc;

use thenar_core::{
    Action, Change, Collection, Direction, ElementInfo, Error, Result, Search, code,
};
use thenar_screen::{List, Place, Purpose, Reach, Screen};

use crate::actions::operation::{close_keyboard, perform};
use crate::reading::snapshots::{self, Freshness};
use crate::reading::{sight, view};
use crate::state::call::Call;

const MAX_SCROLLS: u32 = 100;
const MAX_COLLECTED: usize = 1_000;
/// How often a list is scrolled in vain when it ends in a spinner, or in a row that looks cut off.
const TRIES: u32 = 3;

/// How far a walk has come.
struct Walk {
    screen: Arc<Screen>,
    list: Option<List>,
    /// How far the list has moved since the walk began.
    offset: i32,
    scrolls_left: u32,
    has_moved: bool,
    /// No row can have gone by unseen, and each end that it came to is really one.
    is_complete: bool,
    /// It would not move past a short row. That is a header if the list moves afterwards, and else
    /// it may be stuck.
    may_be_stuck: bool,
}

impl Walk {
    /// A list that says it holds more, or looks so, must have moved one way or the other.
    fn has_seen_all(&self) -> bool {
        let may_hold_more = |list: &List| list.is_full() && (list.is_marked || list.reaches_edge());
        self.is_complete
            && !self.may_be_stuck
            && (self.has_moved || !self.list.as_ref().is_some_and(may_hold_more))
    }
}

fn list_on(
    call: &Call<'_>,
    screen: &Screen,
    search: &Search,
    direction: Direction,
) -> Result<Option<List>> {
    let within = search
        .within
        .as_deref()
        .map(|target| view::resolve(call, screen, target, Purpose::Scroll))
        .transpose()?;
    Ok(screen.list(within, direction))
}

/// Scrolls once. Gives whether the walk can go on in this direction.
async fn advance(
    call: &mut Call<'_>,
    walk: &mut Walk,
    search: &Search,
    direction: Direction,
) -> Result<bool> {
    let Some(before) = walk.list.take() else { return Ok(false) };
    for tries in 1..=TRIES {
        let change =
            perform(call, &Action::Scroll { direction, within: search.within.clone() }).await?;
        let seen = call
            .screens
            .history
            .last()
            .cloned()
            .ok_or_else(|| Error::new(code::INTERNAL, "no screen was read"))?;
        let screen = sight::reveal(call, &seen)?;
        if !screen.in_scope {
            return Err(sight::refusal(call, &screen.snapshot));
        }
        let is_same_window = screen.snapshot.windows.focus == walk.screen.snapshot.windows.focus;
        walk.screen = screen;
        // At its end, a list that was only known by being full need not be so any more.
        let after = list_on(call, &walk.screen, search, direction)?
            .or_else(|| walk.screen.same_list(&before));
        let after = match after {
            Some(after) if is_same_window => after,
            _ => {
                walk.is_complete = false;
                return Ok(false);
            }
        };
        let shift = before.shift_to(&after, direction);
        // Pixels can go on moving at the end of a list.
        let has_moved =
            change.changed && shift.pixels != 0 && (change.settled || !change.diff.is_empty());
        walk.is_complete &= shift.is_certain && !walk.screen.snapshot.leaves_out_covered();
        let waits_for_rows = after.is_loading && !has_moved;
        // A scroll that moves nothing has come to the end, or has just not taken.
        let looks_cut = !has_moved && after.has_cut_row(direction);
        walk.list = Some(after);
        if has_moved {
            walk.offset += shift.pixels;
            walk.scrolls_left -= 1;
            walk.has_moved = true;
            walk.may_be_stuck = false;
        }
        walk.may_be_stuck |= looks_cut;
        if !waits_for_rows && (!looks_cut || tries > 1) {
            return Ok(has_moved);
        }
    }
    walk.is_complete = false;
    Ok(false)
}

/// Shows each screen of a list to `visit`, going in each direction in turn, until that says to
/// stop.
async fn walk_list(
    call: &mut Call<'_>,
    search: &Search,
    directions: &[Direction],
    mut visit: impl FnMut(&Call<'_>, &Walk) -> Result<ControlFlow<()>> + Send,
) -> Result<Walk> {
    let screen = sight::own_screen(call, Freshness::Recent).await?;
    let list = list_on(call, &screen, search, directions[0])?;
    let scrolls_left = search.max_scrolls.min(MAX_SCROLLS);
    let mut walk = Walk {
        screen,
        list,
        offset: 0,
        scrolls_left,
        has_moved: false,
        is_complete: true,
        may_be_stuck: false,
    };
    if visit(call, &walk)?.is_break() {
        return Ok(Walk { is_complete: false, ..walk });
    }
    // What the keyboard hides from this driver would never be seen.
    if walk.screen.snapshot.leaves_out_covered()
        && walk.screen.snapshot.windows.keyboard == Some(true)
    {
        close_keyboard(call).await?;
        walk.screen = sight::own_screen(call, Freshness::Recent).await?;
        walk.list = list_on(call, &walk.screen, search, directions[0])?;
        if visit(call, &walk)?.is_break() {
            return Ok(Walk { is_complete: false, ..walk });
        }
    }
    walk.is_complete = walk.screen.blind_spot().is_none();
    for &direction in directions {
        loop {
            if walk.scrolls_left == 0 && walk.list.is_some() {
                return Ok(Walk { is_complete: false, ..walk });
            }
            let goes_on = advance(call, &mut walk, search, direction).await?;
            if visit(call, &walk)?.is_break() {
                return Ok(Walk { is_complete: false, ..walk });
            }
            if !goes_on {
                break;
            }
        }
    }
    Ok(walk)
}

pub(crate) async fn scroll_to(call: &mut Call<'_>, search: Search) -> Result<Change> {
    let target = view::parse_target(call, &search.target)?;
    view::enable_ocr_for(call, &target)?;
    let first = sight::own_screen(call, Freshness::Recent).await?;
    let shows = |screen: &Screen| {
        screen
            .matches(&target)
            .exact
            .iter()
            .take(20)
            .any(|index| screen.reach(*index) != Reach::Covered)
    };
    let mut names: Vec<String> = Vec::new();
    let directions =
        search.direction.map_or(vec![Direction::Down, Direction::Up], |direction| vec![direction]);
    let look = |_: &Call<'_>, walk: &Walk| {
        names.extend(
            walk.screen
                .content()
                .take(200)
                .filter_map(|(_, element)| element.name())
                .map(Into::into),
        );
        Ok(if shows(&walk.screen) { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    };
    let walk = walk_list(call, &search, &directions, look).await?;
    if shows(&walk.screen) {
        return view::change(call, Some(&first), &walk.screen)
            .map(|change| Change { new_page: false, ..change });
    }
    let mut error = match view::resolve(call, &walk.screen, &search.target, Purpose::Press) {
        Err(error) if error.is(code::TARGET_NOT_FOUND) => error,
        _ => {
            return Err(Error::new(
                code::TARGET_COVERED,
                format!("something else lies over {target}, wherever the list is scrolled"),
            ));
        }
    };
    let extent = match search.direction {
        _ if walk.scrolls_left == 0 => {
            format!("within {} scrolls", search.max_scrolls.min(MAX_SCROLLS))
        }
        _ if !walk.has_seen_all() => {
            "in what could be seen of the list, which may hold more".into()
        }
        Some(direction) => format!("from here {direction} to the end of the list"),
        None => "anywhere in the list".into(),
    };
    error.message = format!("nothing matches {target} {extent}");
    error.hint = None;
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    Err(error
        .detail("complete", walk.has_seen_all())
        .suggest(target.label().unwrap_or_default(), names))
}

pub(crate) async fn collect(call: &mut Call<'_>, search: Search) -> Result<Collection> {
    let target = view::parse_target(call, &search.target)?;
    view::enable_ocr_for(call, &target)?;
    let mut first = sight::own_screen(call, Freshness::Recent).await?;
    // Rows are told apart by their places, so a page that is still sliding in must come to rest.
    if call.session().abilities().reads_moving_screens {
        let seen = snapshots::settle(call, None).await?.seen;
        if seen.snapshot.app() != first.app() {
            return Err(Error::new(code::SCREEN_CHANGED, "another app has come to the front")
                .hint("Look again."));
        }
        first = sight::own_screen(call, Freshness::Recent).await?;
    }
    // Pulling a sheet's list past its start would close the sheet.
    let is_sheet_at_start = first.snapshot.is_dialog()
        && list_on(call, &first, &search, Direction::Down)?
            .is_some_and(|list| !list.has_cut_row(Direction::Up));
    let directions = match search.direction {
        Some(direction) => vec![direction],
        None if is_sheet_at_start => vec![Direction::Down],
        None => vec![Direction::Up, Direction::Down],
    };
    let mut found: Vec<(Place, ElementInfo)> = Vec::new();
    let gather = |call: &Call<'_>, walk: &Walk| {
        let mut matches = walk.screen.matches(&target).exact;
        matches.truncate(MAX_COLLECTED);
        let earlier = found.len();
        for (index, info) in matches.iter().zip(view::element_infos(call, &walk.screen, &matches)?)
        {
            let place = walk.screen.place_of(*index, walk.list.as_ref(), walk.offset);
            // A row at the edge shows only some of its labels, or none.
            let is_alike = |known: &ElementInfo| {
                let (shorter, longer) = if known.labels.len() < info.labels.len() {
                    (known, &info)
                } else {
                    (&info, known)
                };
                walk.is_complete || shorter.labels.iter().all(|label| longer.labels.contains(label))
            };
            match found[..earlier]
                .iter_mut()
                .find(|(known, kept)| known.is_same(place) && is_alike(kept))
            {
                Some(known) if info.labels.len() >= known.1.labels.len() => {
                    *known = (known.0.join(place), info)
                }
                Some(_) => {}
                None => found.push((place, info)),
            }
        }
        Ok(if found.len() >= MAX_COLLECTED {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    };
    let walk = walk_list(call, &search, &directions, gather).await?;
    // With a direction they stay in the order in which they were met.
    if search.direction.is_none() {
        found.sort_by_key(|(place, _)| *place);
    }
    let elements = found
        .into_iter()
        .map(|(_, info)| info)
        .filter(|info| !info.labels.is_empty() || !info.id.is_empty());
    let change = Change { new_page: false, ..view::change(call, Some(&first), &walk.screen)? };
    Ok(Collection { elements: elements.collect(), complete: walk.has_seen_all(), change })
}
