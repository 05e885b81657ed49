//! OCR on real screenshots, with their hierarchies as the truth.

use std::sync::Arc;

use thenar_core::text::quote;
use thenar_screen::{Hierarchy, Pixels, Purpose, Reach, Rect, Screen, Snapshot, Target};

use crate::captures::{Raw, screens};

/// Model-labelled: how texts start that a hierarchy lists and its screenshot does not show.
const NOT_DRAWN: [&str; 13] = [
    "Skip to content",
    "Dismiss this",
    "Microsoft-Corporation logo",
    "Microsoft Sign-in options",
    "Troubleshooting details If",
    "Copied troubleshooting",
    "Close troubleshooting",
    "Click here for",
    "Waiting for verif",
    "LTW IS",
    "Navigate up",
    "More options",
    "New content",
];
/// Model-labelled: the same for the two `portal` files alone.
const NOT_DRAWN_IN_PORTAL: [&str; 2] = ["Settings", "Search"];
/// Model-labelled: in those files, the only texts that no numbered badge of the capturing tool lies
/// over.
const UNCOVERED_IN_PORTAL: [&str; 9] = [
    "Droidrun Portal",
    "Accessibility Service",
    "Select",
    "Sign in with Browser",
    "Use API Key",
    "Custom Connection",
    "Overlay",
    "Overlay Offset",
    "0",
];

fn labels<'a>(node: &'a Raw, portal: bool, found: &mut Vec<(&'a str, Rect)>) {
    let text = node.get("text").trim();
    let hidden = NOT_DRAWN.iter().any(|start| text.starts_with(start))
        || portal && (text.contains('_') || NOT_DRAWN_IN_PORTAL.contains(&text));
    if text.contains(char::is_alphanumeric)
        && !hidden
        && !node.bounds.is_empty()
        && !node.get("class").ends_with("WebView")
    {
        found.push((text, node.bounds));
    }
    node.children.iter().for_each(|child| labels(child, portal, found));
}

/// The screen as it would be if the app told nothing.
async fn by_ocr_alone(picture: &[u8], times: &mut Vec<u128>) -> Screen {
    let image = Arc::new(Screen::whole(Arc::default()).masked(picture, &|_| true).unwrap());
    let xml = format!(
        "<hierarchy><node class='SurfaceView' package='a.b' bounds='{}'/></hierarchy>",
        image.area()
    );
    let mut snapshot =
        Snapshot { hierarchy: Hierarchy::parse(xml.as_bytes()).unwrap(), ..Snapshot::default() };
    let tesseract =
        thenar_ocr::Tesseract { program: "tesseract".into(), languages: vec!["eng".into()] };
    let began = std::time::Instant::now();
    snapshot
        .add_drawn(&tesseract.read(image, snapshot.front_area()).await.unwrap(), Pixels::default());
    times.push(began.elapsed().as_millis());
    Screen::whole(Arc::new(snapshot))
}

#[tokio::test(flavor = "multi_thread")]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn ocr_alone_resolves_the_labels_of_real_screens() {
    let (mut right, mut wrong, mut all, mut covered, mut times) = (0, 0, 0, (0, 0), Vec::new());
    for (file, _) in screens() {
        let Some(picture) =
            ["png", "jpg"].iter().find_map(|kind| std::fs::read(file.with_extension(kind)).ok())
        else {
            continue;
        };
        let (screen, windows, portal) = (
            by_ocr_alone(&picture, &mut times).await,
            Raw::windows(&file),
            file.to_string_lossy().contains("portal"),
        );
        let mut truth = Vec::new();
        windows.iter().for_each(|window| labels(window, portal, &mut truth));
        for (text, bounds) in &truth {
            // These hierarchies cut what lies at the foot of the display.
            let whole = |bounds: &Rect| {
                if bounds.bottom == windows[0].bounds.bottom {
                    Rect { bottom: bounds.bottom + 130, ..*bounds }
                } else {
                    *bounds
                }
            };
            let inside = |index: usize, bounds: &Rect| matches!(screen.reach(index), Reach::At(point) if whole(bounds).contains(point));
            let (target, twins) =
                (Target::parse(&format!("label={}", quote(text))).unwrap(), || {
                    truth.iter().filter(|(other, _)| other == text)
                });
            let resolved = screen.resolve(&target, Purpose::Press, |_| String::new()).ok();
            // A label that the screen has twice needs nth= with a tree too.
            let found = if twins().count() > 1 {
                screen.matches(&target).exact
            } else {
                resolved.into_iter().collect()
            };
            let hit = usize::from(found.iter().any(|index| inside(*index, bounds)));
            wrong += usize::from(
                resolved.is_some_and(|index| !twins().any(|(_, bounds)| inside(index, bounds))),
            );
            match portal && !UNCOVERED_IN_PORTAL.contains(text) {
                true => covered = (covered.0 + hit, covered.1 + 1),
                false => (right, all) = (right + hit, all + 1),
            }
            if hit == 0 {
                let read = screen
                    .elements
                    .iter()
                    .filter(|element| element.bounds.overlaps(*bounds))
                    .filter_map(|element| element.name());
                print!(
                    "{}",
                    resolved
                        .map(|index| format!("at {} ", screen.elements[index].bounds))
                        .unwrap_or_default()
                );
                println!(
                    "missed in {:?}: {text:?}, read {:?}",
                    file.file_stem().unwrap(),
                    read.collect::<Vec<_>>()
                );
            }
        }
    }
    times.sort_unstable();
    println!(
        "figure: OCR resolves {right} of {all} labels, {} of {} partly covered ones, and {wrong} to another element; ms a screen: {times:?}",
        covered.0, covered.1
    );
    assert!(right * 100 >= all * 90 && wrong * 50 <= all);
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn ordinary_screens_are_not_taken_for_blind_ones() {
    let blind = screens().into_iter().filter(|(_, screen)| screen.is_blind());
    for (file, screen) in blind {
        println!("figure: OCR would run on {:?}", file.file_stem().unwrap());
        let labelled = screen.content().filter(|(_, element)| element.name().is_some()).count();
        assert!(
            labelled <= 2
                || screen
                    .elements
                    .iter()
                    .any(|element| element.role == thenar_screen::Role::Opaque)
        );
    }
    let page = |inside: &str| {
        let xml = format!(
            "<hierarchy><node class='FrameLayout' package='a.b' bounds='[0,0][100,200]'>{inside}</node></hierarchy>"
        );
        Screen::whole(Arc::new(Snapshot {
            hierarchy: Hierarchy::parse(xml.as_bytes()).unwrap(),
            ..Snapshot::default()
        }))
        .is_blind()
    };
    let (text, surface) = (
        "<node class='TextView' text='OK' bounds='[0,30][50,40]'/>",
        "<node class='SurfaceView' bounds='[0,20][100,200]'/>",
    );
    let ordinary = [
        text.to_owned(),
        "<node class='ProgressBar' bounds='[0,0][9,9]'/>".into(),
        format!("{surface}{}", text.repeat(4)),
    ];
    let blind = [
        String::new(),
        format!("{surface}{text}"),
        format!("{text}<node class='View' bounds='[0,50][100,200]'/>"),
    ];
    assert_eq!(
        (ordinary.map(|inside| page(&inside)), blind.map(|inside| page(&inside))),
        ([false; 3], [true; 3])
    );
}
