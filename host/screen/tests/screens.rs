//! Targets, refs, views and limits, on small screens written here.

use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use thenar_core::text::quote;
use thenar_screen::{
    Bounds, Condition, Hierarchy, MAX_DEPTH, MAX_NODES, Mask, Purpose, Reach, Refs, Screen,
    Snapshot, Target, diff, page, redact,
};

fn screen(body: &str) -> Screen {
    let xml = format!(
        "<hierarchy><node class=\"FrameLayout\" package=\"com.example\" \
         bounds=\"[0,0][1000,2000]\">{body}</node></hierarchy>"
    );
    Screen::whole(Arc::new(Snapshot {
        hierarchy: Hierarchy::parse(xml.as_bytes()).unwrap(),
        ..Snapshot::default()
    }))
}

fn node(top: i32, attributes: &str, inside: &str) -> String {
    format!(r#"<node {attributes} bounds="[0,{top}][1000,{}]">{inside}</node>"#, top + 100)
}

fn row(top: i32, title: &str) -> String {
    node(top, r#"clickable="true""#, &node(top, &format!(r#"text="{title}""#), ""))
}

fn sample() -> Screen {
    let deletable = |top, name: &str| {
        let button = format!(
            r#"<node text="Delete" clickable="true" bounds="[800,{top}][1000,{}]"/>"#,
            top + 100
        );
        node(
            top,
            &format!(r#"resource-id="com.example:id/{name}""#),
            &format!(r#"<node text="{name}" bounds="[0,{top}][700,{}]"/>{button}"#, top + 100),
        )
    };
    screen(
        &[
            node(0, r#"text="Battery""#, ""),
            row(100, "Battery"),
            row(200, "Battery Saver"),
            node(
                300,
                r#"clickable="true""#,
                &(node(300, "text=\"Wi\u{2011}Fi\"", "")
                    + &node(300, r#"class="Switch" checkable="true" checked="true""#, "")),
            ),
            node(400, r#"clickable="true" content-desc="Home&#10;Tab 1 of 3""#, ""),
            node(500, r#"class="EditText" resource-id="search" hint="Find" text="Find""#, ""),
            row(600, "Don\u{2019}t\u{a0}allow"),
            deletable(700, "Anna"),
            deletable(800, "Ben"),
            row(900, "a=b"),
        ]
        .concat(),
    )
}

/// The top edge of the element that the target resolves to, or the error's code.
fn check(target: &str) -> Result<i32, String> {
    let screen = sample();
    let found = Target::parse(target)
        .and_then(|target| screen.resolve(&target, Purpose::Press, |_| String::new()));
    found.map(|index| screen.elements[index].bounds.top).map_err(|error| error.code)
}

#[test]
fn targets_name_one_element_or_say_why_not() {
    let found = [
        ("battery", 100),
        ("  Battery   saver ", 200),
        ("wi-fi", 300),
        (r#"text="Wi-Fi" role=switch checked=true"#, 300),
        ("Home", 400),
        ("Tab 1 of 3", 400),
        ("id=search", 500),
        ("hint=Find", 500),
        ("Don't allow", 600),
        ("contains=saver", 200),
        ("text=Delete near=Ben", 800),
        ("text=Delete in=Anna", 700),
        ("text=Delete nth=2", 800),
        (r#"label="a=b""#, 900),
    ];
    for (target, top) in found {
        assert_eq!(check(target), Ok(top), "{target}");
    }
    let refused = [
        ("Saver", "TARGET_NOT_FOUND"),
        ("text=Wi-Fi checked=false", "TARGET_NOT_FOUND"),
        ("@e1", "TARGET_NOT_FOUND"),
        ("Delete", "TARGET_AMBIGUOUS"),
        ("a=b", "INVALID_ARGUMENT"),
        ("@home", "INVALID_ARGUMENT"),
        ("text=\"open", "INVALID_ARGUMENT"),
        ("role=buton", "INVALID_ARGUMENT"),
        ("text=Delete nth=0", "INVALID_ARGUMENT"),
        (" ", "INVALID_ARGUMENT"),
    ];
    for (target, code) in refused {
        assert_eq!(check(target), Err(code.into()), "{target}");
    }
}

#[test]
fn a_ref_follows_its_element_and_never_its_place() {
    let clock = |time: &str| node(1500, &format!(r#"resource-id="a:id/clock" text="{time}""#), "");
    let before = screen(&(row(400, "One") + &row(500, "Two") + &clock("9:30")));
    let ticked = screen(&(row(400, "One") + &row(500, "Two") + &clock("9:31")));
    let moved = screen(&(row(400, "Two") + &row(500, "Three")));
    assert_eq!(before.hash, ticked.hash);
    assert_eq!(ticked.find_identity(before.identity(1)), Some(1));
    assert_eq!(moved.find_identity(before.identity(1)), Some(0));
    assert_eq!(moved.find_identity(before.identity(0)), None);
}

#[test]
fn a_tap_avoids_what_lies_on_top() {
    let floating = r#"<node content-desc="Add" clickable="true" bounds="[300,100][1000,200]"/>"#;
    let partly = screen(&(row(100, "Row") + floating));
    assert!(matches!(partly.reach(0), Reach::At(point) if point.x < 300));
    assert_eq!(screen(&(row(100, "Under") + &row(100, "Over"))).reach(0), Reach::Covered);
}

#[test]
fn a_button_past_the_dumpers_cut_is_reached_only_if_the_display_goes_on() {
    let unknown = screen(&row(2_010, "Send"));
    assert_eq!(unknown.reach(0), Reach::Covered);
    let mut snapshot = Snapshot::clone(&unknown.snapshot);
    snapshot.windows.display = Some(thenar_screen::Rect::new(0, 0, 1_000, 2_200));
    assert!(
        matches!(Screen::whole(Arc::new(snapshot)).reach(0), Reach::At(point) if point.y == 2_060)
    );
}

#[test]
fn a_row_whose_label_has_scrolled_away_cannot_be_tapped() {
    let list = format!(
        "<node scrollable=\"true\" bounds=\"[0,0][1000,130]\">{}\
         <node clickable=\"true\" bounds=\"[0,100][1000,130]\"/></node>",
        row(0, "Whole")
    );
    let screen = screen(&list);
    assert!(matches!(screen.reach(1), Reach::At(_)));
    assert_eq!(screen.reach(2), Reach::Covered);
}

#[test]
fn screen_text_cannot_pass_for_a_control() {
    let view = screen(&node(0, "text=\"@e9 Pay now&#10;\u{1b}[2J\"", ""))
        .view(&Refs::new(), Bounds::Hidden);
    assert_eq!(view, "'@e9 Pay now | [2J'");
}

#[test]
fn a_value_in_a_template_stays_a_value() {
    let condition =
        Condition::from_template(r#"label="{name}""#, |_| Ok(r#"x" absent=true label="y"#.into()))
            .unwrap();
    assert!(!condition.holds(&sample(), &[]));
    assert!(Condition::parse("label=x absent=true").unwrap().holds(&sample(), &[]));
}

#[test]
fn long_views_are_paged_and_changes_are_diffs() {
    let view: String = (0..2_000).map(|number| format!("line {number}\n")).collect();
    let first = page(&view, 0);
    let shown = first.lines().count() - 1;
    assert!(first.ends_with(&format!("[{} more lines: ui.observe skip={shown}]", 2_000 - shown)));
    assert!(page(&view, shown).starts_with(&format!("line {shown}\n")));
    assert_eq!(diff(&view, &view.replace("line 7\n", "seven\n")), "- line 7\n+ seven");
}

#[test]
fn personal_data_is_redacted_and_ordinary_numbers_are_not() {
    let cases = [
        ("mail ana@example.org now", "mail [email] now"),
        ("call +1 555-010-0199", "call [phone]"),
        ("(555) 010-0199", "[phone]"),
        ("IMEI 358240051111110", "IMEI [number]"),
        ("4111 1111 1111 1111", "[number]"),
        ("Bearer abcdefghijklmnop", "Bearer [token]"),
        ("86% at 9:30 on 2024-06-05, $24.00", "86% at 9:30 on 2024-06-05, $24.00"),
    ];
    for (text, redacted) in cases {
        assert_eq!(redact(text), redacted);
    }
    let mut mask = Mask::default();
    mask.add("ab12cd34");
    assert_eq!(mask.apply("code AB12-CD34."), "code [secret].");
}

#[test]
fn huge_hierarchies_are_read_or_refused_at_their_limit() {
    let wide = screen(
        &(0..25_000)
            .map(|number| row(number % 1_900, &format!("Row {number}")))
            .collect::<String>(),
    );
    assert_eq!(wide.view(&Refs::new(), Bounds::Hidden).lines().count(), 25_000);
    let last = wide
        .resolve(&Target::parse("Row 24999").unwrap(), Purpose::Press, |_| String::new())
        .unwrap();
    assert!(matches!(wide.reach(last), Reach::At(_)));
    let nested = |depth| {
        format!(
            "{}{}{}",
            r#"<node bounds="[0,0][1000,2000]">"#.repeat(depth),
            row(0, "Deep"),
            "</node>".repeat(depth)
        )
    };
    assert!(matches!(screen(&nested(2_000)).reach(0), Reach::At(_)));
    for (body, limit) in
        [(nested(MAX_DEPTH), MAX_DEPTH), ("<node/>".repeat(MAX_NODES + 1), MAX_NODES)]
    {
        let error =
            Hierarchy::parse(format!("<hierarchy>{body}</hierarchy>").as_bytes()).unwrap_err();
        assert!(error.message.contains(&limit.to_string()), "{error}");
    }
}

fn tree() -> impl Strategy<Value = String> {
    let attributes = || {
        (
            prop::collection::vec(-50i32..1200, 4),
            "[a-c ]{0,3}",
            prop::sample::subsequence(
                vec!["clickable", "scrollable", "checkable", "password", "focused"],
                0..3,
            ),
        )
            .prop_map(|(edges, text, flags)| {
                let flags: String = flags.iter().map(|flag| format!(r#" {flag}="true""#)).collect();
                format!(
                    r#"text="{text}" bounds="[{},{}][{},{}]"{flags}"#,
                    edges[0], edges[1], edges[2], edges[3]
                )
            })
    };
    let leaf = attributes().prop_map(|own| format!("<node {own}/>"));
    leaf.prop_recursive(4, 30, 4, move |inner| {
        (attributes(), prop::collection::vec(inner, 0..4))
            .prop_map(|(own, inside)| format!("<node {own}>{}</node>", inside.concat()))
    })
}

proptest! {
    #![proptest_config(Config {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn every_element_is_found_again_and_reached_inside_its_bounds(body in tree()) {
        let screen = screen(&body);
        for (index, element) in screen.elements.iter().enumerate() {
            prop_assert_eq!(screen.find_identity(screen.identity(index)), Some(index));
            if let Reach::At(point) = screen.reach(index) {
                prop_assert!(element.bounds.contains(point));
            }
        }
    }

    #[test]
    fn a_hierarchy_that_is_cut_short_is_never_read(
        body in tree(),
        cut in any::<prop::sample::Index>()
    ) {
        let xml = format!("<hierarchy>{body}</hierarchy>");
        prop_assert!(Hierarchy::parse(xml.as_bytes()).is_ok());
        prop_assert!(Hierarchy::parse(&xml.as_bytes()[..cut.index(xml.len())]).is_err());
    }

    #[test]
    fn any_label_can_be_quoted_and_found(label in "[a-z@=][ -~é设😀]{0,20}") {
        let escaped = label.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
        let target = Target::parse(&format!("label={}", quote(&label))).unwrap();
        prop_assert_eq!(screen(&row(0, &escaped)).matches(&target).exact, vec![0]);
    }

    #[test]
    fn a_target_reads_back_as_itself(
        text in r#"(@e[0-9]{1,3} )?((id|text|nth|near|x)=)?["\\a1 =@]{0,8}"#
    ) {
        if let Ok(target) = Target::parse(&text) {
            prop_assert_eq!(Target::parse(&target.to_string()).unwrap(), target);
        }
    }
}

fn pressed(screen: &Screen, target: &str) -> String {
    let index = screen.resolve(&Target::parse(target).unwrap(), Purpose::Press, |_| String::new());
    index.map_or_else(|error| error.code, |index| screen.line(index, None, Bounds::Hidden))
}

#[test]
fn a_line_of_the_view_is_a_target() {
    let two = node(
        0,
        r#"clickable="true""#,
        &(node(0, r#"text="Battery""#, "") + &node(0, r#"text="86%""#, "")),
    );
    let screen = screen(&(two + &node(100, r#"clickable="true" resource-id="a:id/menu""#, "")));
    for line in ["Battery | 86%", "#menu"] {
        assert_eq!(pressed(&screen, line), line);
    }
}

#[test]
fn a_forms_heading_is_not_its_first_field() {
    let form = node(0, r#"text="Login""#, "")
        + &node(100, r#"class="EditText" content-desc="username""#, "");
    assert_eq!(pressed(&screen(&form), "Login"), "Login");
    let button = node(
        300,
        r#"class="android.view.ViewGroup" focusable="true" content-desc="go""#,
        &node(300, r#"text="Login""#, ""),
    );
    assert_eq!(pressed(&screen(&(form + &button)), "Login"), "go | Login");
}

#[test]
fn an_empty_web_view_is_opaque_even_if_it_takes_touches() {
    let page = screen(
        r#"<node class="android.webkit.WebView" clickable="true" bounds="[0,0][1000,2000]"/>"#,
    );
    assert!(page.view(&Refs::new(), Bounds::Hidden).starts_with("[opaque]"));
}

#[test]
fn a_number_is_masked_however_a_field_formats_it() {
    for (value, shown) in [("1228", "12/28"), ("12/28", "1228"), ("5550100199", "555) 010-0199")] {
        let mut mask = Mask::default();
        mask.add(value);
        assert_eq!(mask.apply(shown), Mask::SHOWN);
    }
}

#[test]
fn the_brightness_dialog_is_no_system_bar() {
    let xml = r#"<hierarchy><node package="com.android.systemui" bounds="[0,140][1080,320]">
        <node class="android.widget.SeekBar" package="com.android.systemui"
            content-desc="Display brightness" bounds="[42,160][1038,300]"/></node></hierarchy>"#;
    let focus =
        thenar_screen::Focus { package: "com.android.systemui".into(), ..Default::default() };
    let frame = Some(thenar_screen::Rect::new(0, 140, 1080, 320));
    let mut snapshot = thenar_screen::Snapshot {
        hierarchy: thenar_screen::Hierarchy::parse(xml.as_bytes()).unwrap(),
        windows: thenar_screen::Windows { focus: Some(focus), frame, ..Default::default() },
        ..Default::default()
    };
    snapshot.drop_system_bars();
    assert!(!snapshot.is_of_other_app());
    assert_eq!(thenar_screen::Screen::whole(snapshot.into()).content().count(), 1);
}

#[test]
fn a_point_beside_a_dialog_must_lie_in_its_page() {
    use thenar_screen::{Point, Reach, Rect};
    let xml =
        r#"<hierarchy><node package="a.b" text="Sure?" bounds="[100,300][980,700]"/></hierarchy>"#;
    let upper_half = Some(Rect::new(0, 0, 1080, 1200));
    let snapshot = thenar_screen::Snapshot {
        hierarchy: thenar_screen::Hierarchy::parse(xml.as_bytes()).unwrap(),
        windows: thenar_screen::Windows { is_dialog: true, page: upper_half, ..Default::default() },
        ..Default::default()
    };
    let screen = thenar_screen::Screen::whole(snapshot.into());
    assert!(matches!(screen.reach_point(Point { x: 500, y: 1000 }), Reach::At(_)));
    assert!(matches!(screen.reach_point(Point { x: 500, y: 2000 }), Reach::Covered));
}
