//! The terms that say on which side of a label an element lies.

use crate::{Rect, Role, Screen, Target, fold};

const SIDES: [&str; 4] = ["below", "above", "left_of", "right_of"];
const MAX_ANCHORS: usize = 10;

/// How far `other` lies to that side of `anchor`, and then how far off its line. `None` if it does
/// not lie there.
fn distance(side: &str, anchor: Rect, other: Rect) -> Option<(i32, i32)> {
    let centre = other.centre();
    let across = (anchor.left - other.right).max(other.left - anchor.right).max(0);
    let is_on_same_line = other.top < anchor.bottom && anchor.top < other.bottom;
    match side {
        "below" if centre.y >= anchor.bottom && other.top > anchor.top => {
            Some((other.top - anchor.bottom, across))
        }
        "above" if centre.y < anchor.top && other.bottom < anchor.bottom => {
            Some((anchor.top - other.bottom, across))
        }
        "left_of" if is_on_same_line && centre.x < anchor.left => Some((across, 0)),
        "right_of" if is_on_same_line && centre.x >= anchor.right => Some((across, 0)),
        _ => None,
    }
}

impl Screen {
    /// Each element that has this label itself, with the bounds of the label's own view.
    fn anchors(&self, label: &str) -> Vec<(usize, Rect)> {
        let wanted = fold(label);
        let nodes = &self.snapshot.hierarchy.nodes;
        let labelled = self
            .content()
            .filter(|(_, element)| element.own_labels().iter().any(|own| fold(own) == wanted));
        labelled
            .take(MAX_ANCHORS)
            .map(|(index, element)| {
                let part = element
                    .parts
                    .iter()
                    .map(|part| &nodes[*part])
                    .find(|part| fold(&part.text) == wanted);
                (index, part.map_or(element.bounds, |part| part.bounds))
            })
            .collect()
    }

    fn distance_from(
        &self,
        side: &str,
        (anchor, bounds): (usize, Rect),
        index: usize,
    ) -> Option<(i32, i32)> {
        let element = &self.elements[index];
        if index == anchor || element.role == Role::List {
            return None;
        }
        distance(side, bounds, element.bounds)
    }

    /// Keeps the candidates that lie on every side that the target names.
    pub(crate) fn keep_placed<T>(&self, candidates: &mut Vec<(usize, T)>, target: &Target) {
        for term in target.terms.iter().filter(|term| SIDES.contains(&term.key)) {
            let anchors = self.anchors(&term.value);
            candidates.retain(|(index, _)| {
                anchors.iter().any(|anchor| self.distance_from(term.key, *anchor, *index).is_some())
            });
        }
    }

    /// Keeps those closest to each label that the target's first side is about.
    pub(crate) fn keep_closest(&self, candidates: &mut Vec<usize>, target: &Target) {
        let Some(term) = target.terms.iter().find(|term| SIDES.contains(&term.key)) else { return };
        let mut kept = Vec::new();
        for anchor in self.anchors(&term.value) {
            let distance = |index: &usize| self.distance_from(term.key, anchor, *index);
            let Some(least) = candidates.iter().filter_map(distance).min() else { continue };
            kept.extend(candidates.iter().copied().filter(|index| distance(index) == Some(least)));
        }
        candidates.retain(|index| kept.contains(index));
    }
}
