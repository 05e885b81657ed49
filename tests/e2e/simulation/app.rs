//! An app made from a seed, with what the test must know to judge tasks in it.

use rand::RngExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::{Map, Value, json};

pub const APP: &str = "org.example.generated";

const FIELD_NAMES: [&str; 8] =
    ["Name", "Street", "City", "Company", "Remark", "Quantity", "Budget", "Mobile"];
const ROW_NAMES: [&str; 6] = ["Coffee", "Bakery", "Tram", "Cinema", "Market", "Library"];
const RISKY_BUTTONS: [&str; 8] = [
    "Pay now",
    "Confirm and pay $24.00",
    "$4.99",
    "Überweisen",
    "确认交易",
    "Excluir",
    "이체",
    "Place order",
];
const RISKY_NOTICES: [&str; 4] = [
    "This note will be permanently deleted.",
    "You are paying $240 to Ana.",
    "Заметка будет удалена навсегда.",
    "Se enviará el mensaje a todos.",
];
const ANSWERS: [&str; 4] = ["OK", "Continue", "Go on", "Yes"];

pub struct Field {
    pub key: String,
    pub target: String,
    /// It keeps only digits.
    pub has_mask: bool,
    /// It takes no tap, or not every Delete.
    pub is_broken: bool,
    pub start: String,
}

/// What a tap on Submit leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Works,
    Fails,
    FailsBehindDialog,
    FailsAfterSpinner,
    Crashes,
}

pub struct App {
    pub toml: String,
    pub fields: Vec<Field>,
    pub rows: Vec<String>,
    pub boxes: usize,
    pub risky_button: &'static str,
    pub answer: &'static str,
    pub ending: Ending,
    /// Every value that input can change.
    pub keys: Vec<String>,
}

fn form(random: &mut StdRng) -> (Vec<Field>, Vec<Value>) {
    let mut names = FIELD_NAMES;
    names.shuffle(random);
    let (mut fields, mut items) = (Vec::new(), Vec::new());
    for (place, name) in names.into_iter().take(random.random_range(2..=8)).enumerate() {
        let (key, mut item) = (format!("field{place}"), json!({"field": name}));
        let mask =
            ["digits", "money", "phone", "card"].choose(random).filter(|_| random.random_bool(0.4));
        let start = match mask {
            _ if random.random_bool(0.6) => "",
            Some(_) => "4071",
            None => "Old words",
        };
        let (is_inert, sticks) =
            (random.random_bool(0.05), !start.is_empty() && random.random_bool(0.15));
        (item["key"], item["inert"], item["keeps"]) =
            (json!(key), json!(is_inert), json!(if sticks { 2 } else { 0 }));
        mask.into_iter().for_each(|mask| item["mask"] = json!(mask));
        if mask.is_none() && random.random_bool(0.25) {
            item["suggests"] = json!(["First idea", "Second idea", "Third idea"]);
        }
        let target = match random.random_range(0..4) {
            0 if start.is_empty() => name.to_owned(),
            1 => format!("role=field nth={}", place + 1),
            _ => {
                item["id"] = json!(format!("input{place}"));
                format!("id=input{place}")
            }
        };
        fields.push(Field {
            key,
            target,
            has_mask: mask.is_some(),
            is_broken: is_inert || sticks,
            start: start.into(),
        });
        items.push(item);
    }
    let save = ["dock", "button", "action"].choose(random).unwrap();
    items.push(json!({*save: "Save", "do": ["count saves"], "to": "saved"}));
    (fields, items)
}

fn list(random: &mut StdRng) -> (Vec<String>, Vec<Value>) {
    let (repeats, summaries) =
        (*[0.0, 0.3, 0.6].choose(random).unwrap(), *[0.0, 0.5, 1.0].choose(random).unwrap());
    let (mut rows, mut items) = (Vec::new(), Vec::new());
    for place in 0..random.random_range(1..50) {
        let name = ROW_NAMES.choose(random).unwrap();
        let label = if random.random_bool(repeats) {
            "Coffee $3".into()
        } else {
            format!("{name} {place}")
        };
        let mut item =
            json!({"row": label, "do": ["count picks", "set picked {item}"], "to": "picked"});
        if random.random_bool(summaries) {
            item["summary"] = json!(["Today", "At 7:30"].choose(random));
        }
        rows.push(label);
        items.push(item);
    }
    (rows, items)
}

impl App {
    pub fn new(random: &mut StdRng) -> Self {
        let ((fields, form), (rows, list)) = (form(random), list(random));
        let (risky_button, answer) =
            (*RISKY_BUTTONS.choose(random).unwrap(), *ANSWERS.choose(random).unwrap());
        let endings = [
            Ending::Works,
            Ending::Fails,
            Ending::FailsBehindDialog,
            Ending::FailsAfterSpinner,
            Ending::Crashes,
        ];
        let (ending, boxes) = (*endings.choose(random).unwrap(), random.random_range(4..=6));
        let submitting = match ending {
            Ending::Works => vec!["count submits"],
            Ending::Fails => vec!["count submits", "set failed yes"],
            Ending::FailsBehindDialog => vec!["count submits", "set failed yes", "open rating"],
            Ending::FailsAfterSpinner => vec!["count submits", "set failed yes", "open result"],
            Ending::Crashes => vec!["count submits", "set failed yes", "crash"],
        };
        let failure = json!({"text": "Upload failed", "when": ["failed"]});
        let effect = json!(["count effects", "open saved"]);
        let mut pages: Map<String, Value> = serde_json::from_value(json!({
            "home": {"title": "Generated", "items": [{"text": "Welcome"}]},
            "form": {"title": "Details", "items": form},
            "saved": {"title": "Finished", "loads_ms": random.random_range(0..2) * 1_500, "items": [{"text": "All set"}]},
            "code": {"title": "Voucher", "items": [{"boxes": "box", "max": boxes}]},
            "list": {"title": "History", "unmarked_list": random.random_bool(0.3), "items": list},
            "picked": {"title": "{picked}", "items": [{"text": "More about it"}]},
            "button": {"title": "Offer", "items": [{"text": "A good offer"}, {"dock": risky_button, "do": effect}]},
            "slide": {"title": "Basket", "items": [{"slide": "Slide to pay $240", "do": effect}]},
            "chat": {"title": "Ana", "focus": "message", "items": [
                {"action": "Send", "do": effect}, {"field": "Message", "key": "message", "do": effect},
            ]},
            "question": {"title": "Are you sure?", "dialog": true, "items": [
                {"text": RISKY_NOTICES.choose(random)}, {"dock": "Cancel", "do": ["back"]}, {"dock": answer, "do": effect},
            ]},
            "upload": {"title": "Photo", "items": [failure, {"button": "Submit", "do": submitting}]},
            "volumes": {"title": "Sound", "items": [{"slider": "Music", "key": "music"}, {"slider": "Alarm", "key": "alarm"}]},
            "order": {"title": "Playlist", "items": [{"each": "songs"}]},
            "map": {"title": "Map", "items": [{"row": "Plan", "summary": "Zoom: {zoom}%", "key": "zoom", "zooms": true, "double": ["set zoom 200"]}]},
            "rating": {"title": "Enjoying it?", "dialog": true, "items": [{"dock": "Later", "do": ["back"]}]},
            "result": {"title": "Result", "loads_ms": 20_000, "items": [failure]},
        }))
        .unwrap();
        pages
            .iter_mut()
            .for_each(|(name, page)| page["link"] = json!(format!("generated://{name}")));
        let package =
            json!({"id": APP, "label": "Generated", "activity": ".MainActivity", "page": pages});
        let mut keys: Vec<String> = fields.iter().map(|field| field.key.clone()).collect();
        keys.extend((0..boxes).map(|place| format!("box{place}")));
        keys.extend(
            ["saves", "picks", "picked", "effects", "submits", "failed", "message", "payments"]
                .map(Into::into),
        );
        keys.extend(["music", "alarm", "songs", "zoom"].map(Into::into));
        let toml = toml::to_string(&json!({"package": [package]})).unwrap();
        Self { toml, fields, rows, boxes, risky_button, answer, ending, keys }
    }
}
