//! What a screenshot must not show, where the hierarchy does not say what is there.

use std::io::Cursor;
use std::sync::Arc;

use thenar_screen::{Cover, CoverKind, Hierarchy, Mask, Rect, Refs, Screen, Sight, Snapshot, Windows};

/// Whether a dialog, the page behind it and a toast can each be seen, by a skill whose scope is com.example.
fn seen(behind: &str, toast: &str, secrets: &[&str]) -> [bool; 3] {
    let xml = r#"<hierarchy><node package="com.example" text="Sure?" bounds="[10,40][90,100]"/></hierarchy>"#;
    let toast = Cover { kind: CoverKind::Overlay, package: toast.into(), bounds: Rect::new(20, 80, 80, 95) };
    let windows = Windows { beneath: Some(behind.into()), toasts: vec![toast], ..Windows::default() };
    let snapshot = Snapshot { hierarchy: Hierarchy::parse(xml.as_bytes()).unwrap(), windows, ..Snapshot::default() };
    let (shows, mut mask) = (|package: &str| package == "com.example", Mask::default());
    secrets.iter().for_each(|secret| mask.add(secret));
    let screen = Screen::new(Arc::new(snapshot), &Sight { shows: &shows, mask: &mask, redact: false });

    let (white, mut png) = (image::Rgb([255; 3]), Vec::new());
    image::RgbImage::from_pixel(100, 200, white).write_to(&mut Cursor::new(&mut png), image::ImageFormat::Png).unwrap();
    let picture = screen.picture(&screen.masked(&png, &shows).unwrap(), 200, &Refs::new()).unwrap();
    let picture = image::load_from_memory(&picture.bytes).unwrap().into_rgb8();
    [60, 150, 88].map(|y| *picture.get_pixel(50, y) == white)
}

#[test]
fn another_apps_toast_and_page_are_painted_over() {
    assert_eq!(seen("com.example", "com.example", &[]), [true, true, true]);
    assert_eq!(seen("com.example", "com.bank", &[]), [true, true, false]);
    assert_eq!(seen("com.bank", "com.example", &[]), [true, false, true]);
}

#[test]
fn what_could_hold_a_secret_unseen_is_painted_over() {
    assert_eq!(seen("com.example", "com.example", &["ab12cd34"]), [true, false, false]);
}
