//! A small grey copy of the display, which tells later whether a part of it is still the same.

use serde::{Deserialize, Serialize};

use crate::{Image, Rect};

/// This many cells span the display's shorter side.
const CELLS: i32 = 90;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Print {
    pub width: i32,
    pub height: i32,
    #[serde(with = "hex")]
    cells: Vec<u8>,
}

impl Print {
    fn side(&self) -> i32 {
        (self.width.min(self.height) / CELLS).max(1)
    }

    pub fn of(image: &Image) -> Self {
        let mut print =
            Self { width: image.area().width(), height: image.area().height(), cells: Vec::new() };
        let side = print.side() as usize;
        let row = print.width as usize * 3;
        for band in image.rgb().as_raw().chunks(row * side) {
            let mut sums = vec![0; row.div_ceil(side * 3)];
            for line in band.chunks(row) {
                for (sum, part) in sums.iter_mut().zip(line.chunks(side * 3)) {
                    *sum += part.iter().map(|value| usize::from(*value)).sum::<usize>();
                }
            }
            print.cells.extend(sums.into_iter().map(|sum| (sum / (side * side * 3)) as u8));
        }
        print
    }

    /// The share of `area` that looks otherwise in `now`, from 0 to 1.
    pub fn change_in(&self, now: &Self, area: Rect) -> f64 {
        const BRIGHTNESS_TOLERANCE: u8 = 12;
        let side = self.side();
        let area = area.intersect(Rect::new(0, 0, self.width, self.height));
        if (self.width, self.height) != (now.width, now.height) || area.is_empty() {
            return 1.0;
        }
        let across = (self.width + side - 1) / side;
        let places = (area.top / side..=(area.bottom - 1) / side).flat_map(|y| {
            (area.left / side..=(area.right - 1) / side).map(move |x| (y * across + x) as usize)
        });
        let differs = |place: &usize| {
            self.cells
                .get(*place)
                .zip(now.cells.get(*place))
                .is_none_or(|(then, now)| then.abs_diff(*now) > BRIGHTNESS_TOLERANCE)
        };
        places.clone().filter(differs).count() as f64 / places.count() as f64
    }
}
