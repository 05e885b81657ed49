//! What a screenshot must not show, where the hierarchy does not say what is there.

use std::io::Cursor;
use std::sync::Arc;

use thenar_screen::{
    Cover, CoverKind, Hierarchy, Mask, Rect, Refs, Screen, Sight, Snapshot, Windows,
};

#[derive(Debug, PartialEq)]
struct Visible {
    dialog: bool,
    page: bool,
    toast: bool,
}

/// What a skill whose scope is com.example can see of a dialog, the page behind it and a toast.
fn seen(behind: &str, toast: &str, secrets: &[&str]) -> Visible {
    let xml = concat!(
        r#"<hierarchy><node package="com.example" text="Sure?" "#,
        r#"bounds="[10,40][90,100]"/></hierarchy>"#,
    );
    let toast = Cover {
        kind: CoverKind::Overlay,
        package: toast.into(),
        bounds: Rect::new(20, 80, 80, 95),
    };
    let windows =
        Windows { beneath: Some(behind.into()), toasts: vec![toast], ..Windows::default() };
    let snapshot = Snapshot {
        hierarchy: Hierarchy::parse(xml.as_bytes()).unwrap(),
        windows,
        ..Snapshot::default()
    };
    let shows = |package: &str| package == "com.example";
    let mut mask = Mask::default();
    for secret in secrets {
        mask.add(secret);
    }
    let screen =
        Screen::new(Arc::new(snapshot), &Sight { shows: &shows, mask: &mask, redact: false });

    let white = image::Rgb([255; 3]);
    let mut png = Vec::new();
    image::RgbImage::from_pixel(100, 200, white)
        .write_to(&mut Cursor::new(&mut png), image::ImageFormat::Png)
        .unwrap();
    let picture = screen.picture(&screen.masked(&png, &shows).unwrap(), 200, &Refs::new()).unwrap();
    let picture = image::load_from_memory(&picture.bytes).unwrap().into_rgb8();
    let is_visible = |y: u32| *picture.get_pixel(50, y) == white;
    Visible { dialog: is_visible(60), page: is_visible(150), toast: is_visible(88) }
}

#[test]
fn another_apps_toast_and_page_are_painted_over() {
    assert_eq!(
        seen("com.example", "com.example", &[]),
        Visible { dialog: true, page: true, toast: true }
    );
    assert_eq!(
        seen("com.example", "com.bank", &[]),
        Visible { dialog: true, page: true, toast: false }
    );
    assert_eq!(
        seen("com.bank", "com.example", &[]),
        Visible { dialog: true, page: false, toast: true }
    );
}

#[test]
fn what_could_hold_a_secret_unseen_is_painted_over() {
    assert_eq!(
        seen("com.example", "com.example", &["ab12cd34"]),
        Visible { dialog: true, page: false, toast: false }
    );
}
