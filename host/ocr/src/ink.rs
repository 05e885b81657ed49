//! Turns a screen into dark text on white. tesseract expects paper, and loses coloured buttons and
//! dark themes.
//!
//! A pixel's ink is how far its colour is from the ground around it, whatever that ground is.

use std::sync::Arc;

use thenar_screen::{Image, Rect};

type Colour = [u8; 3];

/// This many cells span the display's shorter side.
const CELLS: usize = 180;
/// A cell's ground is the median of the cells this far around it, which text never outnumbers.
const GROUND_RADIUS: isize = 6;
/// A cell is flat if its colours differ by less than this.
const FLAT_DISTANCE: u8 = 20;
/// A patch of at least this many flat cells is too large for a letter, so it is ground.
const MIN_PATCH: usize = 100;
/// Fainter marks, such as shadows, are not raised to full black.
const MIN_CONTRAST: u16 = 60;
const INK_THRESHOLD: u8 = 90;
/// A straight run of ink so many cells long is a border, not a letter.
const RULE_CELLS: usize = 15;

fn distance(one: Colour, other: Colour) -> u8 {
    (0..3).map(|channel| one[channel].abs_diff(other[channel])).max().unwrap_or_default()
}

struct Grid<T> {
    width: usize,
    height: usize,
    cells: Vec<T>,
}

impl<T: Copy> Grid<T> {
    fn new(width: usize, height: usize, mut cell: impl FnMut(usize, usize) -> T) -> Self {
        Self {
            width,
            height,
            cells: (0..width * height).map(|place| cell(place % width, place / width)).collect(),
        }
    }

    fn at(&self, x: usize, y: usize) -> T {
        self.cells[y * self.width + x]
    }

    /// Every `step`th cell within `radius`.
    fn around(&self, x: usize, y: usize, radius: isize, step: usize) -> impl Iterator<Item = T> {
        let span = move |middle: usize, size: usize| {
            (-radius..=radius)
                .step_by(step)
                .filter_map(move |by| middle.checked_add_signed(by).filter(|at| *at < size))
        };
        span(y, self.height).flat_map(move |y| span(x, self.width).map(move |x| self.at(x, y)))
    }
}

/// Keeps only the flat cells that lie in large patches of one colour or a gentle gradient.
fn keep_patches(flat: &mut Grid<Option<Colour>>) {
    let mut seen = vec![false; flat.cells.len()];
    let width = flat.width;
    for start in 0..flat.cells.len() {
        if seen[start] {
            continue;
        }
        seen[start] = true;
        let mut patch = vec![start];
        let mut next = 0;
        while let Some(&place) = patch.get(next) {
            next += 1;
            let sideways = [place.wrapping_sub(1), place + 1]
                .into_iter()
                .filter(|other| other / width == place / width);
            for other in sideways.chain([place.wrapping_sub(width), place + width]) {
                let colours = flat.cells[place].zip(flat.cells.get(other).copied().flatten());
                let is_similar =
                    colours.is_some_and(|(own, beside)| distance(own, beside) < FLAT_DISTANCE / 2);
                if is_similar && !seen[other] {
                    seen[other] = true;
                    patch.push(other);
                }
            }
        }
        if patch.len() < MIN_PATCH {
            for place in patch {
                flat.cells[place] = None;
            }
        }
    }
}

/// Wipes each long run in `lines` lines of `length` pixels, with its soft edges. `place` gives a
/// pixel's index.
fn wipe_rules(
    ink: &mut [u8],
    original: &[u8],
    lines: usize,
    length: usize,
    rule_length: usize,
    place: impl Fn(usize, usize) -> usize,
) {
    for line in 0..lines {
        let mut start = 0;
        for end in
            (0..=length).filter(|end| *end == length || original[place(line, *end)] < INK_THRESHOLD)
        {
            // A box's short side runs from one wiped rule to another.
            let joins_rules = end - start > rule_length / 4
                && ink[place(line, start)] == 0
                && ink[place(line, end - 1)] == 0
                && ink[place(line, (start + end) / 2)] > 0;
            if end - start >= rule_length || joins_rules {
                for beside in line.saturating_sub(1)..(line + 2).min(lines) {
                    for along in start..end {
                        ink[place(beside, along)] = 0;
                    }
                }
            }
            start = end + 1;
        }
    }
}

/// One area of an image.
pub(crate) struct Page {
    image: Arc<Image>,
    pub area: Rect,
    ink: Grid<u8>,
}

impl Page {
    pub fn of(image: Arc<Image>, area: Rect) -> Self {
        let width = area.width() as usize;
        let height = area.height() as usize;
        let side = (image.area().width().min(image.area().height()) as usize / CELLS).max(2);
        let colour = |x: usize, y: usize| {
            image.rgb().get_pixel(area.left as u32 + x as u32, area.top as u32 + y as u32).0
        };
        let pixels = |x: usize, y: usize| {
            (y * side..height.min((y + 1) * side))
                .flat_map(move |y| (x * side..width.min((x + 1) * side)).map(move |x| (x, y)))
        };
        let across = width.div_ceil(side);
        let down = height.div_ceil(side);
        let samples = Grid::new(across, down, |x, y| colour(x * side, y * side));
        let mut values = Vec::new();
        let medians = Grid::new(across, down, |x, y| {
            [0, 1, 2].map(|channel| {
                values.clear();
                values.extend(samples.around(x, y, GROUND_RADIUS, 2).map(|colour| colour[channel]));
                let middle = values.len() / 2;
                *values.select_nth_unstable(middle).1
            })
        });
        // The median rounds a button's corners off, which would leave them as ink.
        let mut flat = Grid::new(across, down, |x, y| {
            let first = samples.at(x, y);
            let is_flat = pixels(x, y).all(|(x, y)| distance(first, colour(x, y)) < FLAT_DISTANCE);
            if is_flat { Some(first) } else { None }
        });
        keep_patches(&mut flat);

        let mut ink = Grid::new(width, height, |_, _| 0);
        let mut grounds = Vec::new();
        let strongest = Grid::new(across, down, |x, y| {
            if flat.at(x, y).is_some() {
                return 0;
            }
            grounds.clear();
            grounds.extend(flat.around(x, y, 1, 1).flatten().chain([medians.at(x, y)]));
            grounds.dedup();
            let mut strongest_in_cell: u8 = 0;
            for (x, y) in pixels(x, y) {
                let distances = grounds.iter().map(|ground| distance(*ground, colour(x, y)));
                let strength = distances.min().unwrap_or_default();
                ink.cells[y * width + x] = strength;
                strongest_in_cell = strongest_in_cell.max(strength);
            }
            strongest_in_cell
        });
        for y in 0..down {
            for x in 0..across {
                if strongest.at(x, y) == 0 {
                    continue;
                }
                let contrast =
                    strongest.around(x, y, 2, 1).max().map_or(0, u16::from).max(MIN_CONTRAST);
                for (x, y) in pixels(x, y) {
                    let raised = u32::from(ink.at(x, y)) * 300 / u32::from(contrast);
                    ink.cells[y * width + x] = raised.min(255) as u8;
                }
            }
        }
        let original = ink.cells.clone();
        let rule_length = RULE_CELLS * side;
        wipe_rules(&mut ink.cells, &original, height, width, rule_length, |y, x| y * width + x);
        wipe_rules(&mut ink.cells, &original, width, height, rule_length, |x, y| y * width + x);
        Self { image, area, ink }
    }

    pub fn is_blank(&self) -> bool {
        self.ink.cells.iter().all(|ink| *ink < INK_THRESHOLD)
    }

    pub fn pgm(&self) -> Vec<u8> {
        format!("P5 {} {} 255\n", self.ink.width, self.ink.height)
            .bytes()
            .chain(self.ink.cells.iter().map(|ink| 255 - ink))
            .collect()
    }

    /// Whether the ink in these two parts of the image has clearly different colours, as a link has
    /// in a sentence.
    pub fn inks_differ(&self, one: Rect, other: Rect) -> bool {
        let colour = |part: Rect| {
            let part = part.intersect(self.area);
            let points =
                (part.top..part.bottom).flat_map(|y| (part.left..part.right).map(move |x| (x, y)));
            let solid = points.filter(|(x, y)| {
                self.ink.at((x - self.area.left) as usize, (y - self.area.top) as usize) == 255
            });
            let colours: Vec<Colour> =
                solid.map(|(x, y)| self.image.rgb().get_pixel(x as u32, y as u32).0).collect();
            let mean = |channel: usize| {
                colours.iter().map(|colour| usize::from(colour[channel])).sum::<usize>()
                    / colours.len()
            };
            if colours.is_empty() {
                return None;
            }
            Some([0, 1, 2].map(|channel| mean(channel) as u8))
        };
        colour(one).zip(colour(other)).is_some_and(|(one, other)| distance(one, other) > 70)
    }
}
