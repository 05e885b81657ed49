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

static LATIN: LazyLock<FontArc> = LazyLock::new(|| {
    FontRef::try_from_slice(dejavu::sans::regular()).expect("the embedded font is valid").into()
});

/// A font of this machine's with Chinese in it, which is too large to embed.
static CHINESE: LazyLock<Option<FontArc>> = LazyLock::new(|| {
    let mut fonts = fontdb::Database::new();
    fonts.load_system_fonts();
    let read = |face: &fontdb::FaceInfo| {
        fonts.with_face_data(face.id, |bytes, index| {
            FontVec::try_from_vec_and_index(bytes.into(), index).ok()
        })?
    };
    fonts.faces().filter_map(read).find(|font| font.glyph_id('设').0 != 0).map(FontArc::from)
});

fn font_for(c: char) -> &'static FontArc {
    let is_chinese =
        ('\u{3000}'..='\u{9fff}').contains(&c) || ('\u{ff00}'..='\u{ffef}').contains(&c);
    if is_chinese { CHINESE.as_ref().unwrap_or(&LATIN) } else { &LATIN }
}

#[derive(Clone, Copy)]
enum Alignment {
    Left,
    Centre,
}

struct Theme {
    background: Colour,
    /// The background of windows that float above an activity.
    raised_background: Colour,
    text: Colour,
}

const DARK_THEME: Theme =
    Theme { background: [24, 26, 30], raised_background: [52, 56, 64], text: [232, 234, 238] };
const LIGHT_THEME: Theme =
    Theme { background: [248, 249, 252], raised_background: [222, 227, 236], text: [26, 28, 32] };

#[derive(Clone)]
pub(crate) struct Canvas {
    width: i32,
    height: i32,
    pixels: Vec<u8>,
}

impl Canvas {
    pub fn fill(&mut self, [left, top, right, bottom]: Area, colour: Colour) {
        let left = left.clamp(0, self.width) as usize;
        let right = right.clamp(0, self.width) as usize;
        let row = colour.repeat(right.saturating_sub(left));
        for y in top.max(0)..bottom.min(self.height) {
            let start = (y as usize * self.width as usize + left) * 3;
            self.pixels[start..start + row.len()].copy_from_slice(&row);
        }
    }

    /// Wraps the text inside the area, centred from top to bottom.
    fn write(&mut self, text: &str, area: Area, size: f32, colour: Colour, alignment: Alignment) {
        let [left, top, right, bottom] = area;
        let advance = |c: char| font_for(c).as_scaled(size).h_advance(font_for(c).glyph_id(c));
        let width_of = |line: &str| line.chars().map(advance).sum::<f32>();
        let area_width = (right - left) as f32;
        let has_room_for = |line: &str, word: &str| {
            !line.ends_with('\n') && width_of(line) + width_of(word.trim_end()) <= area_width
        };
        let mut lines = vec![String::new()];
        for word in text.split_inclusive([' ', '\n']).take(400) {
            if let Some(line) = lines.last_mut()
                && (line.is_empty() || has_room_for(line.as_str(), word))
            {
                line.push_str(word);
            } else {
                lines.push(word.into());
            }
        }
        let lines_that_fit = ((bottom - top) as f32 / size) as usize;
        lines.truncate(lines_that_fit.max(1));
        let text_top = (top + bottom) as f32 / 2.0 - size * lines.len() as f32 / 2.0;
        let first_baseline = text_top + LATIN.as_scaled(size).ascent();
        for (row, line) in lines.iter().map(|line| line.trim_end()).enumerate() {
            let indent = match alignment {
                Alignment::Left => 0.0,
                Alignment::Centre => (area_width - width_of(line)).max(0.0) / 2.0,
            };
            let mut x = left as f32 + indent;
            for c in line.chars().take(200) {
                let mut glyph = font_for(c).as_scaled(size).scaled_glyph(c);
                glyph.position = ab_glyph::point(x, first_baseline + size * row as f32);
                x += advance(c);
                let Some(outline) = font_for(c).outline_glyph(glyph) else { continue };
                let corner = outline.px_bounds().min;
                outline.draw(|x, y, coverage| {
                    let x = corner.x as i32 + x as i32;
                    let y = corner.y as i32 + y as i32;
                    self.blend(x, y, area, colour, coverage.min(1.0));
                });
            }
        }
    }

    fn blend(&mut self, x: i32, y: i32, area: Area, colour: Colour, coverage: f32) {
        if coverage > 0.0
            && crate::view::area_contains(area, x, y)
            && crate::view::area_contains([0, 0, self.width, self.height], x, y)
        {
            let start = (y * self.width + x) as usize * 3;
            for (old, new) in self.pixels[start..start + 3].iter_mut().zip(colour) {
                *old = (f32::from(*old) * (1.0 - coverage) + f32::from(new) * coverage) as u8;
            }
        }
    }

    fn draw_view(&mut self, view: &View, text_colour: Colour) {
        let [left, top, right, bottom] = view.area;
        let middle = (top + bottom) / 2;
        let size = ((bottom - top) as f32 * 0.72).clamp(20.0, 46.0);
        if let Some(on) = view.checked
            && view.text.is_empty()
            && view.children.is_empty()
        {
            self.fill([left, middle - 28, right, middle + 28], if on { ACCENT } else { GREY });
            let knob = if on { right - 52 } else { left + 8 };
            self.fill([knob, middle - 20, knob + 44, middle + 20], WHITE);
        } else if view.class.ends_with(DRAWN) {
            let area = [left, top - 30, self.width, bottom + 30];
            self.write(&view.text, area, 44.0, text_colour, Alignment::Left);
        } else if view.is_field() {
            self.fill([left, bottom - 5, right, bottom], if view.focused { ACCENT } else { GREY });
            let colour = if view.text == view.hint { GREY } else { text_colour };
            self.write(&view.text, view.area, size, colour, Alignment::Left);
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
            let label = if view.text.is_empty() { symbol } else { &view.text };
            let colour = if filled { WHITE } else { text_colour };
            self.write(label, view.area, size.min(40.0), colour, Alignment::Centre);
        } else if !view.text.is_empty() {
            let colour = if view.id.ends_with("summary") { GREY } else { text_colour };
            let alignment = if view.clickable { Alignment::Centre } else { Alignment::Left };
            self.write(&view.text, view.area, size, colour, alignment);
        } else if view.children.is_empty() && !view.class.ends_with("SurfaceView") {
            self.write(&view.description, view.area, size.min(30.0), GREY, Alignment::Centre);
        }
    }

    pub fn of(device: &Device) -> Self {
        let (width, height) = device.world.size();
        let mut canvas =
            Self { width, height, pixels: vec![0; width as usize * height as usize * 3] };
        let dark = device.world.value("Dark theme").is_some_and(|on| on == "on");
        let theme = if dark { DARK_THEME } else { LIGHT_THEME };
        if device.has_fault("screen-off") {
            return canvas;
        }
        for window in &device.windows() {
            let is_raised = matches!(
                window.layer,
                Layer::Dialog | Layer::Popup | Layer::Keyboard | Layer::Overlay
            );
            let background = if is_raised { theme.raised_background } else { theme.background };
            canvas.fill(window.root.area, background);
            for view in window.root.all().into_iter().take(3_000) {
                canvas.draw_view(view, theme.text);
            }
        }
        canvas
    }

    /// Shrunk into the middle of a black canvas of this size.
    pub fn fitted(self, width: i32, height: i32) -> Self {
        let mut fitted = Self { width, height, pixels: vec![0; (width * height * 3) as usize] };
        let inner_width = width.min(height * self.width / self.height);
        let inner_height = height.min(width * self.height / self.width);
        for y in 0..inner_height {
            let from_row = y * self.height / inner_height * self.width;
            let to_row = (y + (height - inner_height) / 2) * width + (width - inner_width) / 2;
            for x in 0..inner_width {
                let from = (from_row + x * self.width / inner_width) as usize * 3;
                let to = (to_row + x) as usize * 3;
                fitted.pixels[to..to + 3].copy_from_slice(&self.pixels[from..from + 3]);
            }
        }
        fitted
    }

    pub fn rgb(&self) -> &[u8] {
        &self.pixels
    }

    fn encode(&self, encoder: impl ImageEncoder) {
        let written = encoder.write_image(
            &self.pixels,
            self.width as u32,
            self.height as u32,
            ExtendedColorType::Rgb8,
        );
        written.expect("a canvas has a valid size, and memory takes every write");
    }

    pub fn png(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(PngEncoder::new_with_quality(
            &mut bytes,
            CompressionType::Fast,
            FilterType::Up,
        ));
        bytes
    }

    pub fn jpeg(&self, quality: u8) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.encode(JpegEncoder::new_with_quality(&mut bytes, quality));
        bytes
    }
}
