//! A game with no accessibility tree, with real tesseract and a scripted vision model.

use base64::Engine as _;
use serde_json::{Value, json};
use thenar_core::Task;
use thenar_engine::{Approvals, Request};

use crate::model::{Model, text};
use crate::rig::{Rig, Told, Way, script};

const ARCADE: &str = "org.example.arcade";
/// In the display's pixels.
const BUY: (u32, u32) = (540, 845);
const MUSIC: (u32, u32) = (950, 1_015);
const NO_OCR: &str = "ocr.program = '/nonexistent'\n";

async fn in_game(config: &str) -> Rig {
    let rig = Rig::with(Way::default(), config).await;

    rig.go(ARCADE, &[]).await;
    rig
}

/// Taps where this pixel of the display is in a new screenshot of half the size.
async fn point(rig: &Rig, (x, y): (u32, u32)) -> Task {
    rig.run("ui.screenshot", json!({"max_side": 1_200})).await.ok();
    rig.run("ui.tap_point", json!({"x": x / 2, "y": y / 2})).await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_skill_that_knows_nothing_of_ocr_finishes_a_task_in_a_game() {
    let rig = Rig::with(Way::RESIDENT, "").await;
    rig.control("set 'Dark theme' on").await;
    let lines = "capabilities = ['observe', 'tap', 'text', 'swipe', 'launch']\napps = ['org.example.arcade']\nsteps = [\
        { open = 'org.example.arcade' }, { type = 'Ana 7', into = 'Player name' }, { tap = 'Play' }, { wait = 'Meadow' },\
        { scroll_to = 'Volcano' }, { tap = 'Volcano' }, { expect = 'Well done, Ana 7' }]";
    let task = rig
        .submit(rig.request(crate::rig::skill(&crate::rig::guest("script"), lines), json!({})))
        .await;
    assert!(task.verified, "{:?}", task.error);
    assert_eq!(rig.control("get player").await, "Ana 7");
    assert!(
        !rig.phone
            .shell("virtual reset; uiautomator dump /sdcard/a; cat /sdcard/a")
            .await
            .unwrap_or_default()
            .contains("Well done")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn drawn_text_is_judged_like_any_other_and_confirmed_before_a_tap() {
    let rig = in_game("").await;
    let view = rig.view().await;
    assert!(view.contains("[ocr] Gems: 5\n") && view.contains("[ocr] Play\n"), "{view}");
    assert_eq!(rig.tap("Buy gems").await.failure(), "APPROVAL_REQUIRED rejected");
    assert_eq!(
        rig.run("ui.type", json!({"target": "Buy gems", "text": "a"})).await.failure(),
        "APPROVAL_REQUIRED rejected"
    );
    // On the button, and far from its text.
    assert_eq!(point(&rig, (90, BUY.1)).await.failure(), "APPROVAL_REQUIRED rejected");
    assert_eq!(rig.tap("Buy").await.failure(), "TARGET_NOT_FOUND rejected");
    assert_eq!(
        rig.run("ui.type", json!({"target": "Player name", "secret": "a"})).await.failure(),
        "POLICY_DENIED rejected"
    );
    assert_eq!(rig.events().await, [""; 0]);
    assert_eq!(
        rig.run("ui.type", json!({"target": "Made with love", "text": "a"})).await.failure(),
        "SCREEN_CHANGED failed"
    );
    assert_eq!(
        (rig.events().await.len(), &rig.tap("Made with love").await.ok()["changed"]),
        (1, &json!(false))
    );

    rig.control("log clear").await;
    rig.fault("redraw-after-screenshot").await;
    let task = rig.tap("Play").await;
    assert_eq!(
        (task.failure(), rig.events().await),
        ("SCREEN_CHANGED rejected".into(), Vec::new())
    );
    rig.go(ARCADE, &[]).await;
    let task = rig.approved("ui.tap", json!({"target": "Buy gems"})).await;
    assert_eq!(
        (task.text("diff").contains("[ocr] Gems: 6"), task.steps[0].element.as_deref()),
        (true, Some("Buy gems"))
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn ocr_runs_on_an_ordinary_screen_only_on_request_and_never_out_of_scope() {
    let rig = in_game("").await;
    let stranger = rig.request(
        script("observe vision", "com.example.shop", ""),
        json!({"steps": [["ocr"], ["find?", "Play"]]}),
    );
    assert_eq!(rig.submit(stranger).await.ok(), &json!(["", "OUT_OF_SCOPE"]));
    // This driver does not read the overlay's tree, so only OCR could show its text.
    let rig = Rig::stock().await;
    rig.go("com.example.shop", &["Sign in"]).await;
    let plain = rig.view().await;
    assert_eq!(rig.logged("screenshot").await.len(), 0);
    rig.fault("overlay").await;
    let asked = rig.run("ui.observe", json!({"ocr": true})).await.text("view");
    assert_eq!(
        (asked, rig.logged("screenshot").await.len()),
        (plain, 1),
        "nothing is doubled, and the overlay is not read"
    );

    rig.control("fault overlay off").await;
    rig.go("org.example.forecast", &[]).await;
    assert_eq!(rig.run("ui.find", json!({"target": "Rain later"})).await.ok()["found"], false);
    let found = rig.run("ui.find", json!({"target": "label=\"Rain later\" ocr=true"})).await;
    assert_eq!(
        rig.tap(found.ok()["elements"][0]["ref"].as_str().unwrap()).await.steps[0]
            .element
            .as_deref(),
        Some("Rain later")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn without_ocr_the_view_says_how_to_get_it_and_pixels_still_count() {
    let rig = in_game(NO_OCR).await;
    let view = rig.view().await;
    assert!(
        view.contains("[no OCR: tesseract cannot be run")
            && view.contains("apt install tesseract-ocr")
            && view.contains("[vision]"),
        "{view}"
    );
    assert_eq!(
        rig.run("ui.wait", json!({"target": "Play", "absent": true, "timeout_ms": 0}))
            .await
            .failure(),
        "WAIT_TIMED_OUT rejected"
    );
    assert_eq!(
        rig.run("ui.locate", json!({"description": "a switch"})).await.failure(),
        "MODEL_UNAVAILABLE rejected"
    );
    let task = point(&rig, MUSIC).await;
    assert_eq!(
        (&task.ok()["changed"], rig.control("get Music").await.as_str()),
        (&json!(true), "on")
    );
    assert!(
        in_game("ocr.languages = ['eng', 'klingon']")
            .await
            .view()
            .await
            .contains("lacks the language 'klingon'")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_point_is_in_the_pictures_pixels_and_judged_by_what_lies_under_it() {
    let rig = Rig::new().await;
    rig.go("com.example.shop", &["Cart"]).await;
    let centre = async |label: &str| {
        let bounds =
            rig.run("ui.find", json!({"target": label})).await.ok()["elements"][0]["bounds"]
                .clone();
        let middle = |one: usize| {
            (bounds[one].as_u64().unwrap() + bounds[one + 2].as_u64().unwrap()) as u32 / 2
        };
        (middle(0), middle(1))
    };
    let (pay, coupon) = (centre("Pay now").await, centre("id=coupon").await);
    assert_eq!(
        rig.run("ui.tap_point", json!({"x": 1, "y": 1})).await.failure(),
        "NOT_FOUND rejected"
    );
    assert_eq!(point(&rig, pay).await.failure(), "APPROVAL_REQUIRED rejected");
    assert_eq!(point(&rig, (1_080, 500)).await.failure(), "INVALID_ARGUMENT rejected");
    assert_eq!(point(&rig, (500, 50)).await.failure(), "TARGET_COVERED rejected");
    let stranger = |capabilities| {
        rig.request(
            script(capabilities, "com.example.shop", ""),
            json!({"steps": [["screenshot"], ["point", 353, 50]]}),
        )
    };
    assert_eq!(
        rig.submit(stranger("screenshot tap")).await.failure(),
        "CAPABILITY_DENIED rejected"
    );
    rig.policy("[[rule]]\neffect = 'deny'\ncapability = 'tap'");
    assert_eq!(point(&rig, (500, 1_900)).await.failure(), "POLICY_DENIED rejected");
    rig.policy("profile = 'standard'");
    assert_eq!(rig.events().await, [""; 0]);

    assert_eq!(
        point(&rig, coupon).await.steps[0].point,
        Some(vec![coupon.0 as i32 | 1, coupon.1 as i32 | 1])
    );
    assert_eq!(point(&rig, (500, 1_900)).await.failure(), "TARGET_COVERED rejected");
    rig.go("com.example.shop", &[]).await;
    assert_eq!(
        rig.run("ui.tap_point", json!({"x": 200, "y": 300})).await.failure(),
        "SCREEN_CHANGED rejected"
    );
}

fn picture_in(request: &Value) -> image::RgbImage {
    let url = request["messages"][0]["content"][0]["image_url"]["url"].as_str().unwrap();
    image::load_from_memory(
        &base64::engine::general_purpose::STANDARD.decode(url.split_once(',').unwrap().1).unwrap(),
    )
    .unwrap()
    .into_rgb8()
}

/// A box around this pixel of the display, in the pixels of the picture that a model gets.
fn seen_at((x, y): (u32, u32)) -> crate::model::Say {
    text(
        &json!({"box": ([x - 40, y - 20, x + 40, y + 20].map(|at| at * 1_260 / 2_400))})
            .to_string(),
    )
}

#[tokio::test(flavor = "multi_thread")]
async fn the_vision_model_finds_what_has_no_text_and_sees_only_what_the_skill_may() {
    let model = Model::start();
    let rig =
        in_game(&format!("vision = {{ base_url = '{}', name = 'scripted' }}", model.url)).await;
    model.will(&[seen_at(MUSIC)]);
    let found = rig.run("ui.locate", json!({"description": "the grey switch"})).await;
    assert!(
        (0..4).all(|side| found.ok()["bounds"][side]
            .as_i64()
            .unwrap()
            .abs_diff([910, 995, 990, 1_035][side])
            <= 2),
        "{}",
        found.output
    );
    rig.tap(&found.text("ref")).await.ok();
    assert_eq!(
        rig.tap(&found.text("ref")).await.failure(),
        "SCREEN_CHANGED rejected",
        "the switch looks otherwise now"
    );
    rig.tap("the blue switch").await.ok();
    assert_eq!((rig.control("get Music").await.as_str(), model.heard().len()), ("off", 2));

    for (answer, failure) in [
        (seen_at(BUY), "APPROVAL_REQUIRED"),
        (text("[600, 10, 700, 30]"), "MODEL_FAILED"),
        (text("{\"box\": null}"), "TARGET_NOT_FOUND"),
    ] {
        model.will(&[answer]);
        assert_eq!(rig.tap("the harmless button").await.failure(), format!("{failure} rejected"));
    }
    assert_eq!(rig.control("get gems").await, "5");

    model.will(&[seen_at(MUSIC)]);
    rig.go("com.example.shop", &["Sign in"]).await;
    assert_eq!(rig.tap("a typo").await.failure(), "TARGET_NOT_FOUND rejected");
    let locate = |app| Request {
        approvals: Approvals::Yes,
        ..rig.request(script("observe vision", app, ""), json!({"steps": [["locate", "it"]]}))
    };
    assert_eq!(rig.submit(locate(ARCADE)).await.failure(), "OUT_OF_SCOPE rejected");
    rig.policy("[[rule]]\neffect = 'deny'\ncapability = 'screenshot'");
    assert_eq!(rig.submit(locate("*")).await.failure(), "POLICY_DENIED rejected");
    assert!(model.heard().is_empty());
    rig.policy("profile = 'standard'");
    rig.fault("overlay").await;
    rig.submit(locate("com.example.shop")).await.ok();
    let sent = picture_in(&model.heard()[0].body);
    // The overlay, and the password field below it.
    assert!(
        (155..330).all(|y| sent.get_pixel(100, y).0 == [64; 3] || (260..266).contains(&y))
            && sent.dimensions() == (567, 1_260)
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_task_in_a_game_can_be_learned() {
    let rig = Rig::new().await;
    let ids = [rig.run("app.open", json!({"app": "Arcade"})).await.id, rig.tap("Play").await.id];
    let project = thenar_author::learn(
        &rig.machine.engine,
        &ids,
        &rig.home.path().join("game"),
        thenar_author::TypedText::KeptAsDefault,
    )
    .unwrap()
    .project;
    let suite = thenar_author::Suite::read(&project.folder.join("tests.toml")).unwrap();
    let package = thenar_engine::Loaded::new("game", project.build().unwrap()).unwrap();
    let trial = thenar_author::TestRunner::new(package, crate::rig::sandbox())
        .run(&suite, &suite.cases[0])
        .await
        .unwrap();
    assert!(
        trial.passed && project.manifest.text.contains("{ tap = \"Play\" }"),
        "{}{:?}",
        project.manifest.text,
        trial.task.error
    );
}
