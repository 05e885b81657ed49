//! Real phones' screens, outputs and crawls.

use std::path::PathBuf;
use std::sync::Arc;

use quick_xml::events::Event;
use serde_json::json;
use thenar_android::output;
use thenar_core::Capability;
use thenar_core::text::fold;
use thenar_policy::{Policy, Request};
use thenar_screen::{CoverKind, Hierarchy, Point, Reach, Rect, Screen, Snapshot};

use crate::rig::{Rig, Told, captures};

pub fn screens() -> Vec<(PathBuf, Screen)> {
    let folder = captures();
    let entries = ["screens", "more-screens"]
        .into_iter()
        .flat_map(|name| folder.join(name).read_dir().unwrap());
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().unwrap() == "xml");
    files.sort();
    assert!(files.len() >= 75);
    let read = |file: &PathBuf| Snapshot {
        hierarchy: Hierarchy::parse(&std::fs::read(file).unwrap()).unwrap(),
        ..Snapshot::default()
    };
    files.into_iter().map(|file| (file.clone(), Screen::whole(Arc::new(read(&file))))).collect()
}

/// A node as the file has it, read without thenar's parser.
pub struct Raw {
    attributes: std::collections::HashMap<String, String>,
    pub bounds: Rect,
    pub children: Vec<Raw>,
}

impl Raw {
    pub fn windows(file: &PathBuf) -> Vec<Self> {
        let text = encoding_rs::UTF_8.decode(&std::fs::read(file).unwrap()).0.into_owned();
        let mut reader = quick_xml::Reader::from_str(&text[text.find("<hierarchy").unwrap()..]);
        reader.config_mut().expand_empty_elements = true;
        let mut open: Vec<Self> = Vec::new();
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) => {
                    let pairs = tag.attributes().flatten().map(|pair| {
                        (
                            pair.key.as_ref().into(),
                            quick_xml::escape::unescape(&pair.value)
                                .unwrap_or_default()
                                .into_owned(),
                        )
                    });
                    let attributes: std::collections::HashMap<String, String> = pairs.collect();
                    open.push(Self {
                        bounds: attributes
                            .get("bounds")
                            .and_then(|text| Rect::parse(text))
                            .unwrap_or_default(),
                        attributes,
                        children: Vec::new(),
                    });
                }
                Event::End(_) => match (open.pop().unwrap(), open.last_mut()) {
                    (done, Some(parent)) => parent.children.push(done),
                    (top, None) => {
                        return top
                            .children
                            .into_iter()
                            .filter(|window| !window.get("package").contains("inputmethod"))
                            .collect();
                    }
                },
                _ => {}
            }
        }
    }

    pub fn get(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }

    fn is(&self, name: &str) -> bool {
        self.get(name) == "true"
    }

    fn shows(&self) -> bool {
        !self.bounds.is_empty()
            && self.get("displayed") != "false"
            && self.get("visible-to-user") != "false"
    }

    fn all(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.children.iter().flat_map(Self::all)).collect()
    }

    /// Android offers a touch to the child that is drawn last, and to the parent after all
    /// children.
    fn touched(&self, point: Point) -> Option<&Self> {
        let mut children: Vec<&Self> = self.children.iter().collect();
        children.sort_by_key(|child| child.get("drawing-order").parse::<i32>().unwrap_or_default());
        let own = self.shows()
            && self.bounds.contains(point)
            && (self.is("clickable") || self.is("long-clickable"));
        children.into_iter().rev().find_map(|child| child.touched(point)).or(own.then_some(self))
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn views_keep_every_label_and_control_in_a_third_of_the_peers_bytes() {
    let folder = captures();
    let peer = std::fs::read_to_string(folder.join("peer-view-bytes.tsv")).unwrap();
    let (rig, mut ours, mut theirs) = (Rig::new().await, 0, 0);
    for (file, screen) in screens() {
        let device = format!("virtual:{}", file.display());
        let mut view = rig.on(&device, "ui.observe", json!({})).await.text("view");
        let first = view.len();
        while let Some(skip) = view
            .rsplit_once("ui.observe skip=")
            .filter(|_| view.ends_with(']'))
            .and_then(|(_, rest)| rest.trim_end_matches(']').parse::<u32>().ok())
        {
            view = view
                + "\n"
                + &rig.on(&device, "ui.observe", json!({"skip": skip})).await.text("view");
        }
        let (windows, folded) = (Raw::windows(&file), fold(&view));
        for node in windows.iter().flat_map(Raw::all).filter(|node| node.shows()) {
            let texts = ["text", "content-desc", "hint"].map(|name| node.get(name));
            for line in
                texts.iter().skip(usize::from(node.is("password"))).flat_map(|text| text.lines())
            {
                let start = fold(&line.trim().chars().take(60).collect::<String>());
                assert!(
                    folded.contains(&start) || node.is("password") && line == texts[0],
                    "{file:?} lacks {line:?}"
                );
            }
            if node.is("clickable") || node.is("long-clickable") {
                let same = |element: &&thenar_screen::Element| {
                    element.bounds == node.bounds && element.is_actionable()
                };
                let mut elements = screen.elements.iter().filter(same);
                assert!(
                    elements.any(|element| !node.is("checkable")
                        || element.checked == Some(node.is("checked"))),
                    "{file:?} lacks {}",
                    node.bounds
                );
            }
        }
        let count = |holds: fn(&thenar_screen::Element) -> bool| {
            screen.elements.iter().filter(|element| holds(element)).count()
        };
        assert_eq!(
            view.lines().filter(|line| line.starts_with("@e") && !line.contains("[ocr")).count(),
            count(|element| element.is_actionable()),
            "{file:?}"
        );
        let name = file.file_name().unwrap().to_str().unwrap();
        if let Some((_, bytes)) = peer
            .lines()
            .filter_map(|line| line.split_once('\t'))
            .find(|(listed, _)| name.trim_end_matches(".xml") == listed.trim_end_matches(".xml"))
        {
            assert_eq!(first, view.len(), "{name} is counted whole");
            (ours, theirs) = (ours + view.len(), theirs + bytes.trim().parse::<usize>().unwrap());
        }
    }
    println!(
        "figure: views take {ours} bytes, {:.3} of mobile-mcp's {theirs}",
        ours as f64 / theirs as f64
    );
    assert!(theirs > 0 && ours * 100 <= theirs * 33);
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn every_ref_is_reached_by_its_tap_or_refused_as_covered() {
    let (mut all, mut refused) = (0, 0);
    for (file, screen) in screens() {
        let windows = Raw::windows(&file);
        for (index, element) in
            screen.elements.iter().enumerate().filter(|(_, element)| element.role.is_control())
        {
            assert_eq!(screen.find_identity(screen.identity(index)), Some(index));
            all += 1;
            let Reach::At(point) = screen.reach(index) else {
                println!(
                    "covered: {:?} {} {}",
                    file.file_name().unwrap(),
                    element.describe(),
                    element.bounds
                );
                refused += 1;
                continue;
            };
            let window = windows
                .iter()
                .filter(|window| window.bounds.contains(point))
                .min_by_key(|window| window.bounds.area())
                .unwrap();
            // A switch that takes no touch itself is pressed through the row around it.
            let reached = |node: &Raw| {
                node.all().iter().any(|own| {
                    own.bounds == element.bounds
                        && (std::ptr::eq(*own, node) || !own.is("clickable"))
                })
            };
            assert!(
                element.bounds.contains(point) && window.touched(point).is_none_or(reached),
                "{file:?}: {} {}",
                element.describe(),
                element.bounds
            );
        }
    }
    println!("figure: {refused} of {all} controls are refused as covered");
    assert!(refused * 100 <= all * 6);
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn standard_asks_about_at_most_seven_controls_in_a_hundred() {
    let (mut all, mut asked) = (0, 0);
    for (file, screen) in screens() {
        for (index, element) in
            screen.elements.iter().enumerate().filter(|(_, element)| element.role.is_control())
        {
            let control = |index: usize| thenar_gate::control(&screen, index);
            let point = if let Reach::At(point) = screen.reach(index) { Some(point) } else { None };
            let is_field = element.role == thenar_screen::Role::Field;
            let request = Request {
                pressed: screen
                    .pressed_with(Some(index), point)
                    .into_iter()
                    .filter(|_| !is_field)
                    .map(control)
                    .collect(),
                field: is_field.then(|| control(index)),
                title: screen.title.clone().unwrap_or_default(),
                locked: screen.snapshot.is_locked(),
                ..Request::new(
                    "ui.tap",
                    if is_field { Capability::Text } else { Capability::Tap },
                    &element.package,
                )
            };
            let guards = Policy::default().decide(&request).guards;
            if !guards.is_empty() {
                println!(
                    "asks: {:?} {:?} {guards:?}",
                    file.file_name().unwrap(),
                    element.describe()
                );
            }
            (all, asked) = (all + 1, asked + usize::from(!guards.is_empty()));
        }
    }
    println!("figure: standard asks about {asked} of {all} controls");
    assert!(all == 0 || asked > 0 && asked * 100 <= all * 7);
}

fn printed(name: &str) -> String {
    let file = captures().join("outputs").join(format!("{name}.txt"));
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn window_dumps_give_what_they_hold_and_no_more() {
    let cases = [
        ("windows_api26", Some("com.android.settings"), 0, (1080, 1920)),
        ("windows_api28", Some("com.android.settings"), 3, (2400, 1080)),
        ("windows_api29", None, 0, (1080, 2400)),
        ("windows_api31", None, 0, (1080, 2400)),
        ("windows_api32", None, 0, (1080, 2400)),
        ("windows_api34", None, 0, (1080, 2400)),
        ("windows_api35", None, 0, (1080, 2400)),
        ("windows_popup", None, 0, (1080, 2400)),
        ("flashlight", None, 0, (1440, 3040)),
    ];
    for (name, app, rotation, (width, height)) in cases {
        let text = printed(&format!("dumpsys_window_{name}"));
        let windows = output::windows(&text, &text);
        assert_eq!(windows.focus.as_ref().map(|focus| focus.package.as_str()), app, "{name}");
        let facts = (windows.rotation, windows.display, windows.keyboard, windows.locked);
        assert_eq!(
            facts,
            (Some(rotation), Some(Rect::new(0, 0, width, height)), Some(false), None),
            "{name}"
        );
        let others: Vec<CoverKind> = windows
            .covers
            .iter()
            .map(|cover| cover.kind)
            .filter(|kind| *kind != CoverKind::SystemBar)
            .collect();
        assert_eq!(
            others,
            if name == "windows_popup" { vec![CoverKind::Popup] } else { Vec::new() },
            "{name}"
        );
        assert!(
            windows
                .covers
                .iter()
                .any(|cover| cover.bounds.top == 0 && cover.bounds.width() == width),
            "{name}"
        );
    }
}

#[test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
fn other_dumps_give_the_right_values() {
    let battery = printed("dumpsys_battery_honor_api36");
    assert_eq!(
        json!(output::battery(&battery)),
        json!({"percent": 86, "charging": true, "celsius": 41.0, "millivolts": 4399})
    );
    let display = output::active_display(&printed("dumpsys_display_120hz")).unwrap();
    assert_eq!(
        (display.id.unwrap().as_str(), display.size.width, display.size.height),
        ("4619827535830457088", 1008, 2244)
    );
    assert_eq!(
        json!(output::size(&printed("wm_size_density_honor"))),
        json!({"width": 1280, "height": 2800})
    );
    assert_eq!(
        output::devices(&printed("adb_devices_l_coldstart"))
            .into_iter()
            .map(|phone| phone.serial)
            .collect::<Vec<_>>(),
        ["emulator-5554"]
    );
    let packages = [
        ("a2dp", "a2dp.Vol", "2.13.0.4", 169, false, false),
        ("clock", "com.google.android.deskclock", "6.2 (259367952)", 62_000_712, true, false),
        ("gms", "com.google.android.gms", "11.0.62 (448-160311229)", 11_062_448, true, false),
        ("k9_api25", "com.fsck.k9", "5.403", 23_630, false, true),
        ("old", "com.lufthansa.android.lufthansa", "4.7.1", 10_210, false, false),
    ];
    for (name, id, version, code, system, stopped) in packages {
        let text = printed(&format!("dumpsys_package_{name}"));
        let expected = json!({"version_name": version, "version_code": code, "system": system, "enabled": true, "stopped": stopped, "installer": null});
        assert_eq!(json!(output::installed(&text, id, 0)), expected);
        assert_eq!(output::installed(&text, "com.example.absent", 0), None);
    }
    assert_eq!(
        (output::battery(""), output::size(&battery), output::windows(&battery, &battery)),
        (None, None, Default::default())
    );
    let parsed = |name| Hierarchy::parse(printed(name).as_bytes());
    assert!(!parsed("uiautomator_miui_stacktrace_then_xml").unwrap().is_empty());
    assert_eq!(parsed("uiautomator_miui_stacktrace_only").unwrap_err().code, "SCREEN_UNREADABLE");
}

#[tokio::test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn crawls_of_real_apps_can_be_driven() {
    let folder = captures();
    let rig = Rig::new().await;
    let device = |name: &str| format!("virtual:{}", folder.join("graphs").join(name).display());
    for (crawl, app) in [
        ("k9_to_settings_lock_api25", "com.fsck.k9"),
        ("a2dp_permissions_api29", "a2dp.Vol"),
        ("clock_api30", "com.google.android.deskclock"),
    ] {
        assert!(rig.on(&device(crawl), "app.open", json!({"app": app})).await.verified, "{crawl}");
    }
    let granting =
        rig.on(&device("a2dp_permissions_api29"), "ui.tap", json!({"target": "Allow"})).await;
    assert_eq!(granting.failure(), "APPROVAL_REQUIRED rejected");
    let steps = json!([
        ["tap", "Next"],
        ["type", "id=account_email", "a@example.org"],
        ["tap", "id=foldableControl"],
        ["verify", "Use client certificate"]
    ]);
    let request = rig
        .request(crate::rig::script("tap text verify", "com.fsck.k9", ""), json!({"steps": steps}));
    let task = rig
        .submit(thenar_engine::Request {
            device: Some(device("k9_to_settings_lock_api25")),
            ..request
        })
        .await;
    assert!(task.verified, "{task:#?}");
}
