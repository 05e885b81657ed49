//! Screenshots as a skill's caller gets them: masked, scaled down and, if wanted, marked.

use std::io::Cursor;

use ab_glyph::{Font, FontRef, ScaleFont};
use image::codecs::jpeg::JpegEncoder;
use image::{ImageFormat, Rgb, RgbImage, imageops};
use thenar_core::{Error, Result, code};

use crate::{Cover, CoverKind, Point, Rect, Refs, Screen};

/// MCP clients fail on images much beyond these.
pub const MAX_SIDE: u32 = 1_568;
const MAX_BYTES: usize = 700_000;

const HIDDEN_COLOUR: Rgb<u8> = Rgb([64, 64, 64]);
const MARK_COLOUR: Rgb<u8> = Rgb([200, 0, 90]);

pub struct Encoded {
    pub bytes: Vec<u8>,
    pub media_type: &'static str,
    pub width: u32,
    pub height: u32,
}

/// The display, with what a skill may not see painted over.
pub struct Image(RgbImage);

fn failed(cause: image::ImageError) -> Error {
    Error::new(code::SCREEN_UNREADABLE, format!("the phone's screenshot cannot be read: {cause}"))
}

impl Image {
    pub fn rgb(&self) -> &RgbImage {
        &self.0
    }

    pub fn area(&self) -> Rect {
        Rect::new(0, 0, self.0.width() as i32, self.0.height() as i32)
    }

    /// At its whole size.
    pub fn png(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.0.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png).map_err(failed)?;
        Ok(bytes)
    }
}

fn fill(image: &mut RgbImage, area: Rect, colour: Rgb<u8>) {
    let area = area.intersect(Rect::new(0, 0, image.width() as i32, image.height() as i32));
    for y in area.top..area.bottom {
        for x in area.left..area.right {
            image.put_pixel(x as u32, y as u32, colour);
        }
    }
}

fn mark(image: &mut RgbImage, area: Rect, number: u64) {
    let area = Rect { left: area.left.max(0), top: area.top.max(0), ..area };
    let Rect { left, top, right, bottom } = area;
    for edge in [
        Rect { bottom: top + 1, ..area },
        Rect { top: bottom - 1, ..area },
        Rect { right: left + 1, ..area },
        Rect { left: right - 1, ..area },
    ] {
        fill(image, edge, MARK_COLOUR);
    }
    let font =
        FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid");
    let font = font.as_scaled(18.0);
    let digits = number.to_string();
    let advance = font.h_advance(font.glyph_id('0'));
    fill(
        image,
        Rect::new(left, top, left + 4 + (advance * digits.len() as f32) as i32, top + 18),
        MARK_COLOUR,
    );
    for (place, digit) in digits.chars().enumerate() {
        let mut glyph = font.scaled_glyph(digit);
        glyph.position =
            ab_glyph::point(left as f32 + 2.0 + advance * place as f32, top as f32 + 15.0);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, ink| {
            if let Some(pixel) =
                image.get_pixel_mut_checked(x + corner.x as u32, y + corner.y as u32)
            {
                pixel.0 = pixel
                    .0
                    .map(|channel| channel + (f32::from(255 - channel) * ink.min(1.0)) as u8);
            }
        });
    }
}

fn encode(image: &RgbImage) -> image::ImageResult<(Vec<u8>, &'static str)> {
    let mut bytes = Vec::new();
    image.write_to(&mut Cursor::new(&mut bytes), ImageFormat::Png)?;
    let mut media_type = "image/png";
    for quality in [80, 50, 20, 5] {
        if bytes.len() > MAX_BYTES {
            bytes = Vec::new();
            media_type = "image/jpeg";
            image.write_with_encoder(JpegEncoder::new_with_quality(&mut bytes, quality))?;
        }
    }
    Ok((bytes, media_type))
}

impl Screen {
    /// Paints over passwords, secrets and whatever belongs to an app that `shows` rules out.
    fn hide(&self, image: &mut RgbImage, shows: &dyn Fn(&str) -> bool) {
        let snapshot = &self.snapshot;
        let nodes = &self.snapshot.hierarchy.nodes;
        if self.has_secrets || !shows(snapshot.windows.beneath.as_deref().unwrap_or_default()) {
            let own: Vec<Rect> = self.roots.iter().map(|root| nodes[*root].bounds).collect();
            for (x, y, pixel) in image.enumerate_pixels_mut() {
                if !own.iter().any(|window| window.contains(Point { x: x as i32, y: y as i32 })) {
                    *pixel = HIDDEN_COLOUR;
                }
            }
        }
        let private: Vec<Rect> = self
            .elements
            .iter()
            .filter(|element| element.password || element.masked)
            .map(|element| element.bounds)
            .collect();
        // A keyboard's suggestions repeat what was typed.
        let repeats_text =
            |cover: &Cover| matches!(cover.kind, CoverKind::Keyboard | CoverKind::Popup);
        let covers = snapshot.windows.covers.iter();
        let covers = covers
            .filter(|cover| !shows(&cover.package) || repeats_text(cover) && !private.is_empty());
        let covers = covers.chain(
            snapshot
                .windows
                .toasts
                .iter()
                .filter(|toast| self.has_secrets || !shows(&toast.package)),
        );
        // A keyboard's window is far larger than its keys, which are among the covers.
        let keys_known =
            snapshot.windows.covers.iter().any(|cover| cover.kind == CoverKind::Keyboard);
        let foreign = snapshot.hierarchy.roots().filter(|(_, root)| {
            let is_covered_already = keys_known && snapshot.is_keyboard(root);
            !root.package.is_empty() && !shows(&root.package) && !is_covered_already
        });
        let front = snapshot.front().map_or(0, |root| nodes[root].bounds.area());
        let above = foreign.map(|(_, root)| root.bounds).filter(|bounds| bounds.area() <= front);
        for area in covers.map(|cover| cover.bounds).chain(above).chain(private.iter().copied()) {
            fill(image, area, HIDDEN_COLOUR);
        }
    }

    /// `png` is the phone's screenshot of this screen.
    pub fn masked(&self, png: &[u8], shows: &dyn Fn(&str) -> bool) -> Result<Image> {
        let mut image = image::load_from_memory(png).map_err(failed)?.into_rgb8();
        self.hide(&mut image, shows);
        Ok(Image(image))
    }

    /// Scales the image down, draws the refs in `marks` on it, and encodes it.
    pub fn picture(&self, Image(image): &Image, max_side: u32, marks: &Refs) -> Result<Encoded> {
        let scale = (f64::from(max_side.min(MAX_SIDE))
            / f64::from(image.width().max(image.height())))
        .min(1.0);
        let side = |pixels: u32| ((f64::from(pixels) * scale).round() as u32).max(1);
        let width = side(image.width());
        let height = side(image.height());
        let mut image = image::DynamicImage::from(image.clone())
            .resize_exact(width, height, imageops::Triangle)
            .into_rgb8();
        let scaled = |pixels: i32| (f64::from(pixels) * scale) as i32;
        for (index, number) in marks {
            let element = &self.elements[*index];
            if !element.role.is_control() && !element.ocr {
                continue;
            }
            // A phrase's box is tight, and the number must not cover its first letters.
            let area = if element.ocr {
                Rect {
                    top: element.bounds.top - (20.0 / scale) as i32,
                    ..element.bounds.grown(4, 4)
                }
            } else {
                element.bounds
            };
            mark(
                &mut image,
                Rect::new(
                    scaled(area.left),
                    scaled(area.top),
                    scaled(area.right),
                    scaled(area.bottom),
                ),
                *number,
            );
        }
        let (bytes, media_type) = encode(&image).map_err(failed)?;
        Ok(Encoded { bytes, media_type, width, height })
    }
}
