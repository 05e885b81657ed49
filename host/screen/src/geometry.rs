use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

/// In the phone's pixels. `right` and `bottom` lie just outside it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Rect {
    pub left: i32,
    pub top: i32,
    pub right: i32,
    pub bottom: i32,
}

/// Coordinates are clamped to this, so that no arithmetic on them overflows.
const MAX_COORDINATE: i64 = 1_000_000;

impl Rect {
    /// Left, top, right, bottom.
    pub fn sides(self) -> [i32; 4] {
        [self.left, self.top, self.right, self.bottom]
    }

    pub const fn new(left: i32, top: i32, right: i32, bottom: i32) -> Self {
        Self { left, top, right, bottom }
    }

    pub(crate) fn clamped(sides: [i64; 4]) -> Self {
        let [left, top, right, bottom] =
            sides.map(|side| side.clamp(-MAX_COORDINATE, MAX_COORDINATE) as i32);
        Self::new(left, top, right, bottom)
    }

    /// Reads the first four numbers of `[l,t][r,b]` or `(l,t,r,b)`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut numbers =
            text.split(|c: char| !c.is_ascii_digit() && c != '-').filter(|part| !part.is_empty());
        let mut next = || numbers.next()?.parse().ok();
        Some(Self::clamped([next()?, next()?, next()?, next()?]))
    }

    pub fn width(self) -> i32 {
        (self.right - self.left).max(0)
    }

    pub fn height(self) -> i32 {
        (self.bottom - self.top).max(0)
    }

    pub fn area(self) -> i64 {
        i64::from(self.width()) * i64::from(self.height())
    }

    pub fn is_empty(self) -> bool {
        self.area() == 0
    }

    pub fn centre(self) -> Point {
        Point { x: self.left + self.width() / 2, y: self.top + self.height() / 2 }
    }

    pub fn contains(self, point: Point) -> bool {
        (self.left..self.right).contains(&point.x) && (self.top..self.bottom).contains(&point.y)
    }

    pub fn intersect(self, other: Self) -> Self {
        Self::new(
            self.left.max(other.left),
            self.top.max(other.top),
            self.right.min(other.right),
            self.bottom.min(other.bottom),
        )
    }

    pub fn union(self, other: Self) -> Self {
        Self::new(
            self.left.min(other.left),
            self.top.min(other.top),
            self.right.max(other.right),
            self.bottom.max(other.bottom),
        )
    }

    /// With this much more on each side, and above and below.
    pub fn grown(self, across: i32, down: i32) -> Self {
        Self::new(self.left - across, self.top - down, self.right + across, self.bottom + down)
    }

    pub fn overlaps(self, other: Self) -> bool {
        !self.intersect(other).is_empty()
    }

    /// The roomiest part of this rectangle that touches none of `holes`.
    pub fn largest_part_outside(self, holes: impl IntoIterator<Item = Self>) -> Option<Self> {
        // Keeping only the largest parts makes the cost linear in the number of holes.
        const MAX_PARTS: usize = 64;
        let mut parts = vec![self];
        for hole in holes.into_iter().filter(|hole| hole.overlaps(self)) {
            let (cut, whole): (Vec<_>, Vec<_>) =
                parts.into_iter().partition(|part| part.overlaps(hole));
            parts = whole;
            for part in cut {
                let sides = [
                    Self { bottom: hole.top, ..part },
                    Self { top: hole.bottom, ..part },
                    Self { right: hole.left, ..part },
                    Self { left: hole.right, ..part },
                ];
                parts.extend(sides.into_iter().filter(|side| !side.is_empty()));
            }
            if parts.len() > MAX_PARTS {
                parts.sort_by_key(|part| -part.area());
                parts.truncate(MAX_PARTS);
            }
        }
        parts.into_iter().filter(|part| !part.is_empty()).max_by_key(|part| part.area())
    }
}

impl fmt::Display for Rect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{},{}][{},{}]", self.left, self.top, self.right, self.bottom)
    }
}
