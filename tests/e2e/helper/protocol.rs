//! The protocol, on the shipped dex and on the virtual phone's stand-in alike.

use serde_json::{Value, json};
use thenar_core::Transport;
use thenar_virtual_phone::{Phone, Profile};

use super::client::Client;
use super::jvm::JvmPhone;
use crate::rig::{AWKWARD, until};

struct Subject {
    phone: Phone,
    transport: Box<dyn Transport>,
}

impl Subject {
    async fn control(&self, words: &str) -> String {
        self.phone.shell(&format!("virtual {words}")).await.unwrap()
    }

    /// The lines of the phone's log that start so, which is then emptied.
    async fn take_log(&self, start: &str) -> Vec<String> {
        let log = self.control("log clear").await;
        log.lines().filter_map(|line| line.strip_prefix(start)).map(Into::into).collect()
    }

    async fn events(&self) -> Vec<String> {
        self.take_log("event ").await
    }

    /// Opens a page of the awkward app, and reads it.
    async fn show(&self, helper: &mut Client, page: &str) {
        self.phone.shell(&format!("am start -d awkward://{page}")).await.unwrap();
        self.events().await;
        helper.look().await;
    }
}

async fn on_both(test: impl AsyncFn(&Subject, Client)) {
    for is_dex in [false, true] {
        println!("dex: {is_dex}");
        let phone = Phone::with_apps(Profile::default(), include_str!("../awkward.toml")).unwrap();
        let transport: Box<dyn Transport> = if is_dex {
            Box::new(JvmPhone { phone: phone.clone(), api_level: 34, quirks: "" })
        } else {
            Box::new(phone.clone())
        };
        let (helper, greeting) = Client::start(&*transport).await;
        assert_eq!(greeting, json!({"id": 0, "protocol": 1, "api_level": 34}));
        test(&Subject { phone, transport }, helper).await;
    }
}

fn refused(code: &str) -> Result<Value, (String, bool)> {
    Err((code.into(), false))
}

fn text(text: &str, old: usize) -> Value {
    json!({"op": "text", "text": text, "old": old, "at_once": true, "private": false})
}

#[tokio::test]
async fn one_request_gives_every_window_and_what_lies_under_the_keyboard() {
    on_both(async |subject, mut helper| {
        subject.control("set Volume 40").await;
        subject.show(&mut helper, "panel").await;
        helper.tap("Nickname").await.unwrap();
        let of_windows = |key: &str| -> Value {
            helper.windows().iter().map(|window| window[key].clone()).collect()
        };
        // The two bars, the keyboard and the app.
        assert_eq!(of_windows("type"), json!([3, 3, 2, 1]));
        assert_eq!(of_windows("layer"), json!([3, 2, 1, 0]));
        assert_eq!(of_windows("focused"), json!([false, false, false, true]));
        assert_eq!(of_windows("display"), json!([0, 0, 0, 0]));
        assert_eq!(helper.windows()[2]["bounds"], json!([0, 1488, 1080, 2400]));
        assert!(helper.find("q").is_none() && helper.centre("Far below")[1] > 1488);

        let field = helper.find("Nickname").unwrap();
        assert_eq!((field.get("text"), &field["focused"]), (None, &json!(true)));
        let slider = helper.find("android:id/seekbar").unwrap();
        assert_eq!(slider["state"], "40%");
        assert_eq!([0, 1, 2].map(|at| slider["range"][at].as_f64().unwrap()), [0.0, 100.0, 40.0]);
        let dump = helper.screen["window_manager"]["windows"].as_str().unwrap();
        assert_eq!(dump.trim_end(), subject.phone.shell("dumpsys window windows").await.unwrap());
    })
    .await;
}

#[tokio::test]
async fn one_request_acts_and_gives_the_screen_at_rest() {
    on_both(async |subject, mut helper| {
        subject.show(&mut helper, "home").await;
        subject.control("fault slow-settle on").await;
        assert_eq!(helper.tap("Timer").await.unwrap()["at_rest"], true);
        // The page has slid all the way in, and its running clock has held nothing up.
        assert_eq!(helper.centre("Seat map")[0], 540);
        assert_eq!(subject.events().await, ["tap Timer"]);

        subject.control("fault slow-settle off").await;
        subject.show(&mut helper, "panel").await;
        helper.tap("Save").await.unwrap();
        let toasts = json!([
            {"number": 1, "package": AWKWARD, "text": "All saved"},
            {"number": 2, "package": "com.example.chat", "text": "Your code is 4821"},
        ]);
        assert_eq!(helper.screen["toasts"], toasts);

        helper.tap("Slow page").await.unwrap();
        assert!(helper.find("Loaded").is_some());
        subject.control("fault animation on").await;
        let moving = helper.ask(json!({"op": "settle", "react_ms": 0, "limit_ms": 300})).await;
        assert_eq!(moving["at_rest"], false);
    })
    .await;
}

#[tokio::test]
async fn input_is_held_back_once_its_window_or_its_element_is_another() {
    on_both(async |subject, mut helper| {
        let phone = &subject.phone;
        subject.show(&mut helper, "panel").await;
        subject.control("set price 500").await;
        assert_eq!(helper.tap("Basket").await, refused("element_changed"));
        helper.look().await;
        subject.control("fault overlay on").await;
        assert_eq!(helper.tap("Nickname").await, refused("window_changed"));
        subject.control("fault overlay off").await;
        let old_screen = json!({"op": "key", "code": 66, "check": "focus", "screen": 0});
        assert_eq!(helper.act(old_screen).await, refused("unknown_screen"));
        assert_eq!(subject.events().await, [""; 0]);

        // A row has come in above.
        subject.control("set rows 'Order 1\nOrder 2'").await;
        subject.show(&mut helper, "ledger").await;
        subject.control("set rows 'Order 3\nOrder 1\nOrder 2'").await;
        assert_eq!(helper.tap("Order 2").await, refused("element_changed"));

        // A dialog takes the touches outside it too.
        subject.show(&mut helper, "chat").await;
        let [x, y] = helper.centre("Tidy up");
        phone.shell(&format!("input tap {x} {y}")).await.unwrap();
        subject.events().await;
        assert_eq!(helper.tap("Message").await, refused("window_changed"));

        // The focus has moved to a box that looks the same, and then the keyboard has gone.
        subject.show(&mut helper, "code").await;
        helper.touch(json!([[[120, 380, 0]]])).await.unwrap();
        phone.shell("input keyevent TAB BACK").await.unwrap();
        subject.events().await;
        assert_eq!(helper.act(text("7", 0)).await, refused("element_changed"));
        let back = json!({"op": "key", "code": 4, "check": "windows"});
        assert_eq!(helper.act(back).await, refused("window_changed"));
        assert_eq!(subject.events().await, [""; 0]);
    })
    .await;
}

#[tokio::test]
async fn a_timer_that_has_ticked_is_still_the_same_element() {
    on_both(async |subject, mut helper| {
        subject.show(&mut helper, "panel").await;
        tokio::time::sleep(std::time::Duration::from_millis(1_100)).await;
        helper.tap("Elapsed").await.unwrap();
        assert_eq!(subject.events().await, ["tap Elapsed"]);
    })
    .await;
}

#[tokio::test]
async fn any_text_is_typed_and_the_clipboard_is_never_used_for_what_is_private() {
    on_both(async |subject, mut helper| {
        subject.show(&mut helper, "panel").await;
        helper.tap("Nickname").await.unwrap();
        let foreign = "茶 😀\n\"שלום\" \\ %s";
        helper.act(text(foreign, 0)).await.unwrap();
        assert_eq!(helper.find("Nickname").unwrap()["text"], foreign);

        subject.control("fault no-set-text on").await;
        helper.act(text("It's 100%s \"A\"", foreign.chars().count())).await.unwrap();
        assert_eq!(subject.control("get nickname").await, "It's 100%s \"A\"");
        assert_eq!(subject.take_log("clipboard ").await, [""; 0]);

        helper.act(text("Zoë", 14)).await.unwrap();
        assert_eq!(subject.control("get nickname").await, "Zoë");
        assert_eq!(subject.take_log("clipboard").await, [" \"Zoë\"", " \"\""]);

        let mut private = text("Žofie", 3);
        private["private"] = true.into();
        assert_eq!(helper.act(private).await.unwrap_err().0, "needs_clipboard");
        helper.tap("Passphrase").await.unwrap();
        assert_eq!(helper.act(text("mot de passé", 0)).await.unwrap_err().0, "needs_clipboard");
        assert_eq!(subject.take_log("clipboard").await, [""; 0]);
        assert_eq!(subject.control("get nickname").await, "Zoë");
    })
    .await;
}

#[tokio::test]
async fn strokes_have_their_fingers_and_their_time() {
    on_both(async |subject, mut helper| {
        subject.show(&mut helper, "panel").await;
        let [x, y] = helper.centre("android:id/seekbar");
        helper.touch(json!([[[x, y, 0], [100, y, 50], [780, y, 120]]])).await.unwrap();
        assert_eq!(subject.control("get Volume").await, "77");
        let [x, y] = helper.centre("Far below");
        helper.touch(json!([[[x, y, 0], [x, y, 600]]])).await.unwrap();
        let pinch = json!([[[500, y, 0], [100, y, 100]], [[600, y, 0], [1000, y, 100]]]);
        helper.touch(pinch).await.unwrap();
        assert_eq!(
            subject.events().await,
            ["swipe", "long-press Far below", "touch with 2 fingers"]
        );

        subject.control("fault no-injection on").await;
        assert_eq!(helper.tap("Far below").await, refused("injection_denied"));
        subject.control("fault no-injection off").await;
        subject.control("fault false-input on").await;
        assert_eq!(helper.tap("Far below").await, Err(("not_injected".into(), true)));
    })
    .await;
}

#[tokio::test]
async fn it_gives_a_screenshot_and_the_labels_of_apps() {
    on_both(async |_, mut helper| {
        helper.ask(json!({"op": "screenshot"})).await;
        let picture = image::load_from_memory(&helper.attachment).unwrap();
        assert_eq!((picture.width(), picture.height()), (1080, 2400));
        let reply = helper.ask(json!({"op": "apps"})).await;
        let apps = reply["apps"].as_array().unwrap();
        for (package, label) in [("com.example.shop", "Shop"), ("org.example.films", "Player")] {
            assert!(apps.iter().any(|app| app["package"] == package && app["label"] == label));
        }
    })
    .await;
}

#[tokio::test]
async fn bad_requests_are_refused_without_their_text_and_bad_frames_end_it() {
    on_both(async |subject, mut helper| {
        helper.look().await;
        for fingers in
            [json!([]), json!([[]]), json!([[[1, 1, 9], [1, 1, 0]]]), json!([[[1, 1, 99_999]]])]
        {
            assert_eq!(helper.touch(fingers).await, refused("bad_request"));
        }
        let command = helper.ask(json!({"op": "shell", "command": "hunter22"})).await;
        helper.write_frame("{\"text\": \"hunter22").await;
        for reply in [command, helper.reply().await] {
            assert_eq!(reply["error"]["code"], "bad_request");
            assert!(!reply.to_string().contains("hunter22"));
        }
        assert_eq!(subject.events().await, [""; 0]);
        helper.write(b"\xffTHN\x7f\xff\xff\xff\0\0\0\0").await;
        assert_eq!(helper.exit().await, 2);
    })
    .await;
}

#[tokio::test]
async fn it_holds_the_phone_only_while_its_stream_lasts_and_changes_no_setting() {
    on_both(async |subject, mut helper| {
        let (second, greeting) = Client::start(&*subject.transport).await;
        assert_eq!(greeting["error"]["code"], "conflict");
        assert_eq!(second.exit().await, 1);
        helper.close_input().await;
        assert_eq!(helper.exit().await, 0);
        until(async || subject.phone.shell("uiautomator dump").await.ok()).await;

        let (dropped, _) = Client::start(&*subject.transport).await;
        assert!(subject.phone.shell("uiautomator dump").await.is_err());
        drop(dropped);
        until(async || subject.phone.shell("uiautomator dump").await.ok()).await;
        // The framework would tell of TalkBack being suspended, or of the rotation being written.
        assert_eq!(subject.take_log("android ").await, [""; 0]);
    })
    .await;
}

#[tokio::test]
async fn text_that_a_field_took_and_dropped_is_not_typed_again() {
    on_both(async |subject, mut helper| {
        subject.show(&mut helper, "panel").await;
        helper.tap("Nickname").await.unwrap();
        subject.control("fault clears-text on").await;
        helper.act(text("4821", 0)).await.unwrap();
        assert_eq!(subject.take_log("event text ").await, ["4821"]);
    })
    .await;
}

#[tokio::test]
async fn it_repeats_touches_carries_sets_sliders_and_uses_the_clipboard() {
    on_both(async |subject, mut helper| {
subject.show(&mut helper, "panel").await;
let [x, y] = helper.centre("android:id/seekbar");
let range = |y: i64| json!({"op": "range", "display": 0, "x": x, "y": y, "percent": 37});
helper.act(range(y)).await.unwrap();
assert_eq!(subject.control("get Volume").await, "37");
let [_, below] = helper.centre("Far below");
assert_eq!(helper.act(range(below)).await, refused("unavailable"));
let taps = |count: u32| json!({"op": "touch", "display": 0, "fingers": [[[x, below, 0]]], "count": count});
helper.act(taps(2)).await.unwrap();
assert_eq!(helper.act(taps(4)).await, refused("bad_request"));
helper.touch(json!([[[x, below, 0], [x, below, 600], [x, y, 800]]])).await.unwrap();
assert_eq!(subject.events().await, ["set slider 37", "tap Far below", "tap Far below", "drag Far below"]);

helper.ask(json!({"op": "set_clipboard", "text": "茶"})).await;
assert_eq!(helper.ask(json!({"op": "clipboard"})).await["text"], "茶");
}).await;
}

#[tokio::test]
async fn a_touch_is_held_back_if_a_box_that_looks_the_same_has_slid_under_it() {
    on_both(async |subject, mut helper| {
        subject.control("fault slow-settle on").await;
        // It is read at once, far to the right of where it will rest.
        loop {
            subject.show(&mut helper, "code").await;
            let nodes =
                helper.windows().iter().flat_map(|window| window["nodes"].as_array().unwrap());
            let left = nodes
                .filter(|node| node["editable"] == true)
                .map(|node| node["bounds"][0].as_i64().unwrap())
                .min()
                .unwrap();
            if left >= 220 {
                tokio::time::sleep(std::time::Duration::from_millis(450)).await;
                // This is inside the first box as it was read, and inside a later one now.
                let x = (left..left + 140).find(|x| (x - 60) % 160 == 70).unwrap_or(left + 1);
                assert_eq!(helper.touch(json!([[[x, 380, 0]]])).await, refused("element_changed"));
                return;
            }
        }
    })
    .await;
}
