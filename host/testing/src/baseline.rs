//! Comparing a screenshot with the one that was kept as right.

use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageFormat, Rgb, RgbImage, imageops};
use thenar_core::{Error, Result, code};
use thenar_screen::{Point, Rect};

use crate::outcome::Picture;
use crate::settings::Baselines;

/// Two pixels differ if their colours lie further apart than a tenth of black from white.
const MAX_SQUARED_DISTANCE: i32 = 3 * 255 * 255 / 100;
const REPORTED_SIDE: u32 = 900;
const DIFFERENT: Rgb<u8> = Rgb([230, 0, 60]);
const MASKED: Rgb<u8> = Rgb([190, 205, 235]);

pub(crate) struct Shot {
    pub image: RgbImage,
    /// What is not compared.
    pub masks: Vec<Rect>,
}

/// A check that failed, with the pictures that show why.
pub(crate) struct Difference {
    pub error: Error,
    pub pictures: Vec<Picture>,
}

pub(crate) fn save_png(image: &RgbImage, path: &Path) -> Result<()> {
    let failed =
        |cause: String| Error::invalid(format!("{} cannot be written: {cause}", path.display()));
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder).map_err(|cause| failed(cause.to_string()))?;
    }
    image.save_with_format(path, ImageFormat::Png).map_err(|cause| failed(cause.to_string()))
}

fn picture(caption: &str, image: &RgbImage) -> Picture {
    let mut small = DynamicImage::from(image.clone());
    if image.width().max(image.height()) > REPORTED_SIDE {
        small = small.thumbnail(REPORTED_SIDE, REPORTED_SIDE);
    }
    let mut bytes = Cursor::new(Vec::new());
    // Writing to memory cannot fail.
    let _ = small.write_to(&mut bytes, ImageFormat::Png);
    Picture { caption: caption.into(), media_type: "image/png".into(), bytes: bytes.into_inner() }
}

fn differ(one: &[u8], other: &[u8]) -> bool {
    let squared = |(a, b): (&u8, &u8)| (i32::from(*a) - i32::from(*b)).pow(2);
    one != other && one.iter().zip(other).map(squared).sum::<i32>() > MAX_SQUARED_DISTANCE
}

impl Shot {
    pub fn cropped(self, area: Rect) -> Self {
        let [left, top, width, height] =
            [area.left, area.top, area.width(), area.height()].map(|pixels| pixels.max(0) as u32);
        let moved = |mask: &Rect| {
            let Rect { left, top, .. } = area;
            Rect::new(mask.left - left, mask.top - top, mask.right - left, mask.bottom - top)
        };
        Self {
            image: imageops::crop_imm(&self.image, left, top, width, height).to_image(),
            masks: self.masks.iter().map(moved).collect(),
        }
    }

    fn is_masked(&self, x: u32, y: u32) -> bool {
        self.masks.iter().any(|mask| mask.contains(Point { x: x as i32, y: y as i32 }))
    }

    /// Of the pixels outside the masks, the percentage that differ. `None` if the sizes do, or if no
    /// pixel is left to compare.
    pub fn percent_different(&self, other: &RgbImage) -> Option<f64> {
        if self.image.dimensions() != other.dimensions() {
            return None;
        }
        let mut compared = 0_u32;
        let mut different = 0_u32;
        for ((x, y, own), other) in self.image.enumerate_pixels().zip(other.pixels()) {
            if !self.is_masked(x, y) {
                compared += 1;
                different += u32::from(differ(&own.0, &other.0));
            }
        }
        if compared == 0 { None } else { Some(100.0 * f64::from(different) / f64::from(compared)) }
    }

    fn difference_from(&self, baseline: &RgbImage) -> RgbImage {
        RgbImage::from_fn(baseline.width(), baseline.height(), |x, y| {
            let own = self.image.get_pixel(x, y);
            if self.is_masked(x, y) {
                MASKED
            } else if differ(&own.0, &baseline.get_pixel(x, y).0) {
                DIFFERENT
            } else {
                Rgb(own.0.map(|channel| 190 + channel / 4))
            }
        })
    }

    /// `tolerance` is the percentage of pixels that may differ. It blocks.
    pub fn check(
        &self,
        path: &Path,
        tolerance: f64,
        mode: Baselines,
    ) -> Result<Option<Difference>> {
        if mode == Baselines::Update {
            save_png(&self.image, path)?;
            return Ok(None);
        }
        let name = path.display();
        let baseline = image::open(path).map_err(|cause| {
            Error::new(code::NOT_FOUND, format!("the baseline {name} cannot be read: {cause}"))
                .hint("Make it with --update-baselines.")
        })?;
        let baseline = baseline.into_rgb8();
        let mut pictures = vec![picture("Baseline", &baseline), picture("Seen", &self.image)];
        let size = |image: &RgbImage| format!("{} by {} pixels", image.width(), image.height());
        let (expected, saw) = match self.percent_different(&baseline) {
            Some(percent) if percent <= tolerance => return Ok(None),
            Some(percent) => {
                pictures.push(picture("Difference", &self.difference_from(&baseline)));
                (
                    format!("at most {tolerance:.2}% of pixels differ"),
                    format!("{percent:.2}% differ"),
                )
            }
            None if baseline.dimensions() == self.image.dimensions() => {
                return Err(Error::invalid("the masks leave no pixel to compare"));
            }
            None => (size(&baseline), size(&self.image)),
        };
        let error = Error::new(code::NOT_VERIFIED, format!("the screen differs from {name}"))
            .hint("If the screen is right, run again with --update-baselines.")
            .detail("expected", expected)
            .detail("saw", saw);
        Ok(Some(Difference { error, pictures }))
    }
}

/// For work on pictures, which would hold up other phones' cases.
pub(crate) async fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let failed = |cause: tokio::task::JoinError| Error::new(code::INTERNAL, cause.to_string());
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
