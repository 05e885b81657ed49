//! Which view a selector means, by the rules of Maestro's `Filters.kt`.

use fancy_regex::Regex;
use thenar_core::text::shorten;
use thenar_core::{Error, Result};
use thenar_screen::{Rect, View};

use super::selector::{Property, Relation, Selector};

const LONG_TEXT: usize = 200;
/// Less alike than this, a text on the screen is not worth showing beside the one that was wanted.
const ALIKE: f64 = 0.5;

/// Java quotes what stands between `\Q` and `\E`.
fn without_java_quotes(pattern: &str) -> String {
    let mut parts = pattern.split("\\Q");
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (quoted, rest) = part.split_once("\\E").unwrap_or((part, ""));
        plain += &regex::escape(quoted);
        plain += rest;
    }
    plain
}

/// It must match a whole text, in any case. A pattern that is no regular expression is a literal.
struct WholeText<'a> {
    written: &'a str,
    regex: Regex,
}

impl<'a> WholeText<'a> {
    fn new(written: &'a str) -> Result<Self> {
        let mut pattern = without_java_quotes(written);
        if Regex::new(&pattern).is_err() {
            pattern = regex::escape(written);
        }
        let regex = Regex::new(&format!(r"(?ism)\A(?:{pattern})\z"))
            .map_err(|cause| Error::invalid(format!("a selector cannot be used: {cause}")))?;
        Ok(Self { written, regex })
    }

    fn matches(&self, text: &str) -> Result<bool> {
        // Were this taken as no match, assertNotVisible would pass.
        self.regex.is_match(text).map_err(|cause| {
            Error::invalid(format!(
                "the pattern {} was given up: {cause}",
                shorten(self.written, 80)
            ))
        })
    }

    fn matches_text_of(&self, view: &View) -> Result<bool> {
        for text in [&view.text, &view.hint, &view.description] {
            let on_one_line = text.replace('\n', " ");
            let is_equal = text == self.written || on_one_line == self.written;
            if is_equal
                || self.matches(text)?
                || on_one_line != *text && self.matches(&on_one_line)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn matches_id_of(&self, view: &View) -> Result<bool> {
        Ok(self.matches(&view.id)?
            || self.matches(view.id.rsplit('/').next().unwrap_or_default())?)
    }
}

fn has(view: &View, property: Property) -> bool {
    let (width, height) = (view.bounds.width(), view.bounds.height());
    match property {
        Property::Enabled(wanted) => view.enabled == wanted,
        Property::Selected(wanted) => view.selected == wanted,
        Property::Checked(wanted) => view.checked == wanted,
        Property::Focused(wanted) => view.focused == wanted,
        Property::Width { pixels, tolerance } => width.abs_diff(pixels) <= tolerance,
        Property::Height { pixels, tolerance } => height.abs_diff(pixels) <= tolerance,
        Property::HasText => !view.text.is_empty(),
        Property::HasLongText => view.text.chars().count() > LONG_TEXT,
        Property::IsSquare => (1.0 - f64::from(width) / f64::from(height)).abs() < 0.03,
    }
}

/// A screen's views, of which some are searched.
pub struct Search<'a> {
    views: &'a [View],
    is_searched: Vec<bool>,
}

impl<'a> Search<'a> {
    /// Those that a person can see.
    pub fn visible(views: &'a [View]) -> Self {
        Self { views, is_searched: views.iter().map(|view| !view.is_under_keyboard).collect() }
    }

    /// Also those that closing the keyboard would show.
    pub fn all(views: &'a [View]) -> Self {
        Self { views, is_searched: vec![true; views.len()] }
    }

    /// For each view, whether one of these lies inside it.
    fn ancestors_of(&self, inner: &[usize]) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.views.len()];
        for index in inner {
            let mut parent = self.views[*index].parent;
            while let Some(index) = parent
                && !is_ancestor[index]
            {
                is_ancestor[index] = true;
                parent = self.views[index].parent;
            }
        }
        is_ancestor
    }

    fn within(&self, outer: Option<usize>) -> Self {
        let mut is_inside = vec![false; self.views.len()];
        for (index, view) in self.views.iter().enumerate() {
            is_inside[index] =
                Some(index) == outer || view.parent.is_some_and(|one| is_inside[one]);
        }
        let both =
            is_inside.iter().zip(&self.is_searched).map(|(inside, searched)| *inside && *searched);
        Self { views: self.views, is_searched: both.collect() }
    }

    /// Those that fit by themselves, and have nothing inside them that does.
    fn by_own_terms(&self, selector: &Selector) -> Result<Vec<usize>> {
        let text =
            selector.text.as_ref().map(|pattern| WholeText::new(&pattern.text)).transpose()?;
        let id = selector.id.as_ref().map(|pattern| WholeText::new(&pattern.text)).transpose()?;
        let mut found = Vec::new();
        for (index, view) in self.views.iter().enumerate() {
            if self.is_searched[index]
                && selector.properties.iter().all(|property| has(view, *property))
                && id.as_ref().map_or(Ok(true), |id| id.matches_id_of(view))?
                && text.as_ref().map_or(Ok(true), |text| text.matches_text_of(view))?
            {
                found.push(index);
            }
        }
        if selector.has_own_terms() {
            let has_deeper_match = self.ancestors_of(&found);
            found.retain(|index| !has_deeper_match[*index]);
        }
        Ok(found)
    }

    fn keep_related(&self, found: &mut Vec<usize>, relation: Relation, others: &[usize]) {
        // Only the edge that is compared counts. The two need not be in line.
        let mut keep_beyond = |edge: fn(Rect) -> i32| {
            let least = others.iter().map(|other| edge(self.views[*other].bounds)).min();
            found
                .retain(|index| least.is_some_and(|least| edge(self.views[*index].bounds) > least));
        };
        match relation {
            Relation::Below => keep_beyond(|bounds| bounds.top),
            Relation::Above => keep_beyond(|bounds| -bounds.top),
            Relation::RightOf => keep_beyond(|bounds| bounds.left),
            Relation::LeftOf => keep_beyond(|bounds| -bounds.left),
            Relation::ContainsChild => {
                let parents = others.iter().filter_map(|other| self.views[*other].parent);
                let parents: std::collections::HashSet<usize> = parents.collect();
                found.retain(|index| parents.contains(index));
            }
            Relation::ContainsDescendant => {
                let is_ancestor = self.ancestors_of(others);
                found.retain(|index| is_ancestor[*index]);
            }
            // It has narrowed the search already.
            Relation::ChildOf => {}
        }
    }

    fn pick(&self, mut found: Vec<usize>, index: &str) -> Result<Vec<usize>> {
        let not_a_number =
            |_| Error::invalid(format!("the index {} is not a number", shorten(index, 40)));
        let index = index.trim().parse::<f64>().map_err(not_a_number)? as i64;
        found.sort_by_key(|one| (self.views[*one].bounds.top, self.views[*one].bounds.left));
        let place = if index < 0 { found.len() as i64 + index } else { index };
        Ok(usize::try_from(place)
            .ok()
            .and_then(|place| found.get(place))
            .into_iter()
            .copied()
            .collect())
    }

    fn matches(&self, selector: &Selector) -> Result<Vec<usize>> {
        let mut scope = Self { views: self.views, is_searched: self.is_searched.clone() };
        for (_, relation, parent) in &selector.relations {
            if matches!(relation, Relation::ChildOf) {
                scope = self.within(self.matches(parent)?.first().copied());
            }
        }
        let mut found = scope.by_own_terms(selector)?;
        for (_, relation, other) in &selector.relations {
            if !matches!(relation, Relation::ChildOf) {
                scope.keep_related(&mut found, *relation, &scope.matches(other)?);
            }
        }
        if let Some(index) = &selector.index {
            return self.pick(found, index);
        }
        found.sort_by_key(|index| !self.views[*index].clickable);
        Ok(found)
    }

    /// All that fit. A command acts on the first.
    pub fn find(&self, selector: &Selector) -> Result<Vec<&'a View>> {
        Ok(self.matches(selector)?.into_iter().map(|index| &self.views[index]).collect())
    }

    /// What the screen has in place of a view that is not there, if anything comes close.
    pub fn closest(&self, selector: &Selector) -> Option<String> {
        let by_id = Selector { id: selector.id.clone(), ..Selector::default() };
        let by_text = Selector { text: selector.text.clone(), ..Selector::default() };
        for part in [by_id, by_text].iter().filter(|part| !part.is_empty()) {
            if let Some(view) = Self::all(self.views).find(part).ok()?.first() {
                return Some(describe(view, selector));
            }
        }
        let wanted = selector.text.as_ref().or(selector.id.as_ref())?;
        let wanted = shorten(&wanted.text.replace(".*", "").replace('\\', ""), 100).to_lowercase();
        let likeness = |view: &View| {
            let id = view.id.rsplit('/').next().unwrap_or_default();
            let own = if selector.text.is_some() { shown_text(view) } else { id };
            let own = shorten(own, 100).to_lowercase();
            let is_part = !wanted.is_empty() && own.contains(&wanted);
            strsim::normalized_levenshtein(&wanted, &own).max(if is_part { ALIKE } else { 0.0 })
        };
        let rated = self.views.iter().map(|view| (likeness(view), view));
        let (likeness, view) = rated.max_by(|(one, _), (other, _)| one.total_cmp(other))?;
        if likeness >= ALIKE { Some(describe(view, selector)) } else { None }
    }
}

/// What `copyTextFrom` takes.
pub fn shown_text(view: &View) -> &str {
    let texts = [&view.text, &view.hint, &view.description];
    texts.into_iter().find(|text| !text.is_empty()).map_or("", String::as_str)
}

/// The view, in the terms that the selector uses.
pub fn describe(view: &View, selector: &Selector) -> String {
    let mut parts = vec![format!("\"{}\"", shown_text(view))];
    if selector.id.is_some() {
        parts.push(format!("id \"{}\"", view.id.rsplit('/').next().unwrap_or_default()));
    }
    let lacked = selector.properties.iter().filter(|property| !has(view, **property));
    parts.extend(lacked.map(|property| format!("not {property}")));
    if view.is_under_keyboard {
        parts.push("under the keyboard".into());
    }
    parts.join(", ")
}

#[cfg(test)]
mod tests {
    use super::super::yaml::documents;
    use super::*;

    /// A page with two rows, each with a name and a Delete button.
    fn page() -> Vec<View> {
        let view = |parent, id: &str, text: &str, [left, top, right, bottom]: [i32; 4]| View {
            parent,
            id: format!("app:id/{id}"),
            text: text.into(),
            bounds: Rect::new(left, top, right, bottom),
            clickable: text == "Delete",
            enabled: id != "delete2",
            ..View::default()
        };
        vec![
            view(None, "page", "", [0, 0, 1000, 2000]),
            view(Some(0), "row2", "", [0, 300, 1000, 400]),
            view(Some(1), "name2", "Total (net):\n$5", [0, 300, 500, 400]),
            view(Some(1), "delete2", "Delete", [900, 300, 1000, 400]),
            view(Some(0), "row1", "Tea", [0, 100, 1000, 200]),
            view(Some(4), "name1", "Tea", [0, 100, 500, 200]),
            view(Some(4), "delete1", "Delete", [800, 100, 1000, 200]),
            view(Some(0), "face", ":(", [0, 500, 90, 520]),
        ]
    }

    #[test]
    fn each_kind_of_selector_finds_the_view_that_maestro_would() {
        let views = page();
        for (selector, id) in [
            ("tea", "name1"),
            ("Te", ""),
            ("T.a|Coffee", "name1"),
            ("'Total (net): $5'", "name2"),
            ("'total.*5'", "name2"),
            (r"'\QTotal (net)\E.*'", "name2"),
            ("'(?!Tea)T.*'", "name2"),
            ("':('", "face"),
            ("Delete", "delete2"),
            ("{id: 'app:id/row1'}", "row1"),
            ("{id: 'NAME\\d', index: 0}", "name1"),
            ("{text: Delete, index: -1}", "delete2"),
            ("{text: Delete, index: 2}", ""),
            ("{text: Delete, enabled: true}", "delete1"),
            ("{text: Delete, childOf: {id: row1}}", "delete1"),
            ("{text: Delete, childOf: {id: none}}", ""),
            ("{text: Delete, above: {id: row2}}", "delete1"),
            ("{id: name., below: Tea}", "name2"),
            ("{rightOf: {id: delete1}}", "delete2"),
            ("{text: Delete, leftOf: {id: delete2}}", "delete1"),
            ("{containsChild: {id: name1}}", "row1"),
            ("{id: row., containsDescendants: [Delete, Tea]}", "row1"),
            ("{width: 88, tolerance: 2}", "face"),
            ("{height: 21}", ""),
            ("{traits: square}", "delete2"),
        ] {
            let parsed = Selector::read("selector", &documents(selector).unwrap()[0]).unwrap();
            let found = Search::visible(&views).find(&parsed).unwrap();
            assert_eq!(found.first().map_or("", |view| &view.id[7..]), id, "{selector}");
        }
    }
}
