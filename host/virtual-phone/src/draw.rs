//! Draws the display.

use std::sync::LazyLock;

use ab_glyph::{Font, FontArc, FontRef, FontVec, ScaleFont};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use crate::device::Device;
use crate::view::{Area, DRAWN, Layer, View};

type Colour = [u8; 3];

const ACCENT: Colour = [26, 98, 214];
const GREY: Colour = [128, 132, 140];
const WHITE: Colour = [255, 255, 255];

static LATIN: LazyLock<FontArc> =
    LazyLock::new(|| FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid").into());

/// A font of this machine's with Chinese in it, which is too large to embed.
static CHINESE: LazyLock<Option<FontArc>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    let read = |face: &fontdb::FaceInfo| {
        fonts.with_face_data(face.id, |bytes, index| FontVec::try_from_vec_and_index(bytes.into(), index).ok())?
    };
    fonts.faces().filter_map(read).find(|font| font.glyph_id('设').0 != 0).map(FontArc::from)
});

fn font_for(c: char) -> &'static FontArc {
    let is_chinese = ('\u{3000}'..='\u{9fff}').contains(&c) || ('\u{ff00}'..='\u{ffef}').contains(&c);
    if is_chinese { CHINESE.as_ref().unwrap_or(&LATIN) } else { &LATIN }
}

pub(crate) struct Canvas {
    width: i32,
    height: i32,
    pixels: Vec<u8>,
}

impl Canvas {
    fn fill(&mut self, [left, top, right, bottom]: Area, colour: Colour) {
        let (left, right) = (left.clamp(0, self.width) as usize, right.clamp(0, self.width) as usize);
        let row = colour.repeat(right.saturating_sub(left));
        for y in top.max(0)..bottom.min(self.height) {
            let start = (y as usize * self.width as usize + left) * 3;
            self.pixels[start..start + row.len()].copy_from_slice(&row);
        }
    }

    /// Wraps the text inside the area, centred from top to bottom, and from side to side if asked.
    fn write(&mut self, text: &str, area: Area, size: f32, colour: Colour, centred: bool) {
        let [left, top, right, bottom] = area;
        let advance = |c: char| font_for(c).as_scaled(size).h_advance(font_for(c).glyph_id(c));
        let width_of = |line: &str| line.chars().map(advance).sum::<f32>();
        let mut lines = vec![String::new()];
        for word in text.split_inclusive([' ', '\n']).take(400) {
            match lines.last_mut() {
                Some(line)
                    if line.is_empty()
                        || !line.ends_with('\n')
                            && width_of(line) + width_of(word.trim_end()) <= (right - left) as f32 =>
                {
                    line.push_str(word)
                }
                _ => lines.push(word.into()),
            }
        }
        lines.truncate((((bottom - top) as f32 / size) as usize).max(1));
        let first = (top + bottom) as f32 / 2.0 - size * lines.len() as f32 / 2.0 + LATIN.as_scaled(size).ascent();
        for (row, line) in lines.iter().map(|line| line.trim_end()).enumerate() {
            let mut x =
                left as f32 + if centred { ((right - left) as f32 - width_of(line)).max(0.0) / 2.0 } else { 0.0 };
            for c in line.chars().take(200) {
                let mut glyph = font_for(c).as_scaled(size).scaled_glyph(c);
                glyph.position = ab_glyph::point(x, first + size * row as f32);
                x += advance(c);
                let Some(outline) = font_for(c).outline_glyph(glyph) else { continue };
                let corner = outline.px_bounds().min;
                outline.draw(|x, y, ink| {
                    self.blend(corner.x as i32 + x as i32, corner.y as i32 + y as i32, area, colour, ink.min(1.0))
                });
            }
        }
    }

    fn blend(&mut self, x: i32, y: i32, area: Area, colour: Colour, ink: f32) {
        if ink > 0.0 && crate::view::holds(area, x, y) && crate::view::holds([0, 0, self.width, self.height], x, y) {
            let start = (y * self.width + x) as usize * 3;
            for (old, new) in self.pixels[start..start + 3].iter_mut().zip(colour) {
                *old = (f32::from(*old) * (1.0 - ink) + f32::from(new) * ink) as u8;
            }
        }
    }

    fn view(&mut self, view: &View, ink: Colour) {
        let [left, top, right, bottom] = view.area;
        let (middle, size) = ((top + bottom) / 2, ((bottom - top) as f32 * 0.72).clamp(20.0, 46.0));
        if let Some(on) = view.checked.filter(|_| view.text.is_empty() && view.children.is_empty()) {
            self.fill([left, middle - 28, right, middle + 28], if on { ACCENT } else { GREY });
            let knob = if on { right - 52 } else { left + 8 };
            self.fill([knob, middle - 20, knob + 44, middle + 20], WHITE);
        } else if view.class.ends_with(DRAWN) {
            self.write(&view.text, [left, top - 30, self.width, bottom + 30], 44.0, ink, false);
        } else if view.is_field() {
            self.fill([left, bottom - 5, right, bottom], if view.focused { ACCENT } else { GREY });
            self.write(&view.text, view.area, size, if view.text == view.hint { GREY } else { ink }, false);
        } else if view.class.ends_with("SeekBar") {
            self.fill([left, middle - 5, right, middle + 5], ACCENT);
        } else if view.class.ends_with("Button") {
            let symbol = match view.description.as_str() {
                "Navigate up" | "返回" => "←",
                description => description,
            };
            let filled = !view.text.is_empty() || symbol != "←";
            if filled {
                self.fill(view.area, if view.disabled { GREY } else { ACCENT });
            }
            self.write(
                if view.text.is_empty() { symbol } else { &view.text },
                view.area,
                size.min(40.0),
                if filled { WHITE } else { ink },
                true,
            );
        } else if !view.text.is_empty() {
            self.write(
                &view.text,
                view.area,
                size,
                if view.id.ends_with("summary") { GREY } else { ink },
                view.clickable,
            );
        } else if view.children.is_empty() && !view.class.ends_with("SurfaceView") {
            self.write(&view.description, view.area, size.min(30.0), GREY, true);
        }
    }

    pub fn of(device: &Device) -> Self {
        let (width, height) = device.world.size();
        let mut canvas = Self { width, height, pixels: vec![0; width as usize * height as usize * 3] };
        let dark = device.world.value("Dark theme").is_some_and(|on| on == "on");
        let (paper, raised, ink) = if dark {
            ([24, 26, 30], [52, 56, 64], [232, 234, 238])
        } else {
            ([248, 249, 252], [222, 227, 236], [26, 28, 32])
        };
        for window in device.windows().iter().filter(|_| !device.has("screen-off")) {
            canvas.fill(
                window.root.area,
                if matches!(window.layer, Layer::Dialog | Layer::Popup | Layer::Keyboard | Layer::Overlay) {
                    raised
                } else {
                    paper
                },
            );
            window.root.all().into_iter().take(3_000).for_each(|view| canvas.view(view, ink));
        }
        canvas
    }

    fn encode(&self, encoder: impl ImageEncoder) {
        let written = encoder.write_image(&self.pixels, self.width as u32, self.height as u32, ExtendedColorType::Rgb8);
        written.expect("a canvas has a valid size, and memory takes every write");
    }

    pub fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(PngEncoder::new_with_quality(&mut bytes, CompressionType::Fast, FilterType::Up));
        bytes
    }

    pub fn jpeg(&self, quality: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(JpegEncoder::new_with_quality(&mut bytes, quality));
        bytes
    }
}
