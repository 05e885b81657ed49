//! Walking through a list. Each scroll is a step of its own.

use std::collections::HashSet;
use std::sync::Arc;

use thenar_core::{Action, Change, Collection, Direction, Error, Result, Search, code};
use thenar_screen::{Purpose, Reach, Screen};

use super::{Gate, Seat};

const MAX_SCROLLS: u32 = 100;
const MAX_COLLECTED: usize = 1_000;

impl Gate {
    /// The screen after one scroll, or `None` at the end of the list.
    async fn advance(
        &self,
        seat: &mut Seat,
        screen: &Screen,
        search: &Search,
        direction: Direction,
    ) -> Result<Option<Arc<Screen>>> {
        if search.within.is_none() && screen.main_list(direction).is_none() && !screen.is_blind() {
            return Ok(None);
        }
        let change = self.perform(seat, &Action::Scroll { direction, within: search.within.clone() }).await?;
        let next = match seat.history.last().cloned() {
            // Pixels can go on moving at the end of a list.
            Some(seen) if change.changed && !(screen.is_blind() && change.diff.is_empty() && !change.settled) => {
                self.reveal(seat, &seen)?
            }
            _ => return Ok(None),
        };
        if next.in_scope { Ok(Some(next)) } else { Err(self.refusal(&next.snapshot)?) }
    }

    pub(super) async fn scroll_until(&self, seat: &mut Seat, search: Search) -> Result<Change> {
        let target = self.target(&search.target)?;
        self.heed(seat, &target)?;
        let first = self.own_screen(seat, false).await?;
        let shows = |screen: &Screen| {
            screen.matches(&target).exact.iter().take(20).any(|index| screen.reach(*index) != Reach::Covered)
        };
        let (mut screen, mut scrolls, limit) = (first.clone(), 0, search.max_scrolls.min(MAX_SCROLLS));
        let mut names: Vec<String> = Vec::new();
        for direction in search.direction.map_or(vec![Direction::Down, Direction::Up], |direction| vec![direction]) {
            loop {
                if shows(&screen) {
                    return self.change(Some(&first), &screen, true).map(|change| Change { new_page: false, ..change });
                }
                names.extend(screen.content().take(200).filter_map(|(_, element)| element.name()).map(Into::into));
                if scrolls == limit {
                    break;
                }
                let Some(next) = self.advance(seat, &screen, &search, direction).await? else { break };
                (screen, scrolls) = (next, scrolls + 1);
            }
        }
        let mut error = match self.resolve(&screen, &search.target, Purpose::Press) {
            Err(error) if error.is(code::TARGET_NOT_FOUND) => error,
            _ => {
                return Err(Error::new(
                    code::TARGET_COVERED,
                    format!("something else lies over {target}, wherever the list is scrolled"),
                ));
            }
        };
        let extent = if scrolls == limit { format!("within {limit} scrolls") } else { "anywhere in the list".into() };
        (error.message, error.hint) = (format!("nothing matches {target} {extent}"), None);
        let mut seen = HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Err(error.suggest(target.label().unwrap_or_default(), names))
    }

    pub(super) async fn scroll_through(&self, seat: &mut Seat, search: Search) -> Result<Collection> {
        let target = self.target(&search.target)?;
        self.heed(seat, &target)?;
        let first = self.own_screen(seat, false).await?;
        let (mut screen, mut scrolls) = (first.clone(), 0);
        let mut found: Vec<thenar_core::ElementInfo> = Vec::new();
        // Where in `found` the matches of the screen before are.
        let mut last: Vec<usize> = Vec::new();
        let complete = loop {
            let mut now = Vec::new();
            let matches = screen.matches(&target).exact;
            for info in self.infos(&screen, &matches[..matches.len().min(MAX_COLLECTED)], false)? {
                // A row at the edge shows only some of its labels, or none.
                let within = |part: &[String], whole: &[String]| {
                    !part.is_empty() && (whole.starts_with(part) || whole.ends_with(part))
                };
                let same = |place: &usize| {
                    let known = &found[*place];
                    known.id == info.id
                        && (within(&known.labels, &info.labels)
                            || within(&info.labels, &known.labels)
                            || known.target == info.target)
                };
                match last.iter().position(same).map(|at| last.remove(at)) {
                    Some(place) => {
                        if info.labels.len() >= found[place].labels.len() {
                            found[place] = info;
                        }
                        now.push(place);
                    }
                    None if info.labels.is_empty() && info.id.is_empty() => {}
                    None => {
                        now.push(found.len());
                        found.push(info);
                    }
                }
            }
            last = now;
            if scrolls == search.max_scrolls.min(MAX_SCROLLS) || found.len() >= MAX_COLLECTED {
                break false;
            }
            let Some(next) = self.advance(seat, &screen, &search, search.direction.unwrap_or(Direction::Down)).await?
            else {
                break true;
            };
            (screen, scrolls) = (next, scrolls + 1);
        };
        let change = Change { new_page: false, ..self.change(Some(&first), &screen, true)? };
        Ok(Collection { elements: found, complete, change })
    }
}
