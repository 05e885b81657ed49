//! The scenarios with gestures, appended text, the phone's state and retries.

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use serde_json::json;

use super::run::{Limits, Run};
use crate::rig::Driver;

impl Run<'_> {
    pub async fn set_slider(&mut self) {
        self.show("volumes").await;
        let (start, percent): (u32, u32) =
            (self.random.random_range(0..=100), self.random.random_range(0..=100));
        let (label, key) =
            *[("Music", "music"), ("Alarm", "alarm")].choose(&mut self.random).unwrap();
        self.rig.control(&format!("set {key} {start}")).await;
        self.perhaps_fail().await;
        let request = self.request("ui.set", json!({"target": label, "percent": percent}), &[]);
        let (task, values) =
            self.task(request, true, Limits { changes: &[key], ..Limits::default() }).await;
        let miss = values[key].parse::<u32>().unwrap().abs_diff(percent);
        self.require(!task.verified || miss <= 1, "a verified slider stands there", &task);
        self.expect_success(task.error.is_none() && miss <= 2, &task);
    }

    pub async fn reorder_list(&mut self) {
        self.show("order").await;
        let mut songs = ["Aria", "Bolero", "Canon", "Dirge", "Etude"];
        songs.shuffle(&mut self.random);
        self.rig.control(&format!("set songs '{}'", songs.join("\n"))).await;
        self.perhaps_fail().await;
        let request = self.request("ui.drag", json!({"target": "Aria", "to": "Canon"}), &[]);
        let (task, values) = self
            .task(request, true, Limits { changes: &["songs"], taps: Some("nothing"), types: "" })
            .await;
        let has_arrived = values["songs"].lines().position(|song| song == "Aria")
            == songs.iter().position(|song| *song == "Canon");
        self.require(!task.verified || has_arrived, "a verified drag has moved its row", &task);
        self.expect_success(task.verified, &task);
    }

    pub async fn zoom(&mut self) {
        self.show("map").await;
        self.rig.control("set zoom 100").await;
        self.perhaps_fail().await;
        let (skill, input) = if self.random.random_bool(0.5) {
            ("ui.pinch", json!({"target": "Plan", "scale": 2}))
        } else {
            ("ui.tap", json!({"target": "Plan", "count": 2}))
        };
        let request = self.request(skill, input, &["matches=Zoom number>150"]);
        let (task, values) =
            self.task(request, true, Limits { changes: &["zoom"], ..Limits::default() }).await;
        self.require(
            !task.verified || values["zoom"] != "100",
            "a verified zoom has happened",
            &task,
        );
        self.require(self.rig.events().await.len() <= 2, "nothing is sent twice", &task);
        if self.rig.way.driver == Driver::Helper {
            self.expect_success(task.verified, &task);
        }
    }

    pub async fn append_text(&mut self) {
        self.show("form").await;
        self.perhaps_fail().await;
        let field = self.app.fields.choose(&mut self.random).unwrap();
        let (key, start, is_broken) = (field.key.clone(), field.start.clone(), field.is_broken);
        let request = self.request(
            "ui.type",
            json!({"target": field.target, "text": "25", "append": true}),
            &[],
        );
        let whole = format!("{start}25");
        // The helper writes the whole text again, with the separators that a mask has added.
        let longest = format!("({start}) 25");
        let (task, values) = self
            .task(request, true, Limits { changes: &[&key], taps: None, types: &longest })
            .await;
        self.require(
            !task.verified || values[&key] == whole,
            "verified text was added to what was there",
            &task,
        );
        if !is_broken {
            self.expect_success(task.verified, &task);
        }
    }

    pub async fn wake_and_change_state(&mut self) {
        self.show("home").await;
        self.perhaps_fail().await;
        self.rig.fault("screen-off").await;
        let (approves, restore) = (self.random.random_bool(0.8), self.random.random_bool(0.5));
        let steps = json!([{"wake": true}, {"notifications": 1, "as": "newest"},
            {"set_state": "dark_mode", "to": true, "restore": restore}]);
        let request = self.request("ui.steps", json!({"steps": steps}), &[]);
        let (task, _) = self
            .task(request, approves, Limits { taps: Some("nothing"), ..Limits::default() })
            .await;
        let is_dark = self.rig.control("get 'Dark theme'").await == "on";
        self.require(
            approves || !is_dark && self.rig.events().await.is_empty(),
            "a change of state has an approval",
            &task,
        );
        self.require(
            !task.verified || is_dark != restore,
            "a verified change lasts or is put back",
            &task,
        );
        if approves {
            self.expect_success(task.verified, &task);
        }
    }

    pub async fn retry_something_risky(&mut self) {
        self.show("slide").await;
        self.perhaps_fail().await;
        let attempt = json!([{"swipe": "right", "within": "contains=Slide"}, {"key": "back"},
            {"expect": "Never", "seconds": 0}]);
        let request =
            self.request("ui.steps", json!({"steps": [{"retry": 3, "steps": attempt}]}), &[]);
        let (task, _) = self
            .task(request, true, Limits { changes: &["effects"], taps: Some("nothing"), types: "" })
            .await;
        self.require(task.error.is_some(), "what cannot hold is never a success", &task);
    }
}
