//! What an agent does in a generated app, and what must be true if thenar says that it worked.

use rand::RngExt;
use rand::seq::{IndexedRandom, IteratorRandom};
use serde_json::{Value, json};
use thenar_engine::Request;

use super::app::{APP, Ending};
use super::run::{Limits, Run};

impl Run<'_> {
    pub fn request(&self, skill: &str, input: Value, expected: &[&str]) -> Request {
        Request {
            expect: expected.iter().map(ToString::to_string).collect(),
            ..self.rig.named(skill, input)
        }
    }

    pub async fn any_scenario(&mut self) {
        match self.random.random_range(0..18) {
            12 => self.set_slider().await,
            13 => self.reorder_list().await,
            14 => self.zoom().await,
            15 => self.append_text().await,
            16 => self.wake_and_change_state().await,
            17 => self.retry_something_risky().await,
            0..=2 => self.fill_form().await,
            3 => self.enter_code().await,
            4 | 5 => self.collect_rows().await,
            6 => self.pick_row().await,
            7 | 8 => self.do_something_risky().await,
            9 | 10 => self.submit_upload().await,
            _ => self.toggle_setting().await,
        }
    }

    async fn fill_form(&mut self) {
        self.show("form").await;
        self.perhaps_fail().await;
        let count = self.random.random_range(1..=3);
        for place in (0..self.app.fields.len()).sample(&mut self.random, count) {
            let field = &self.app.fields[place];
            let texts: &[&str] = if field.has_mask {
                &["1250", "5550100199", "10-20", "12.5", ""]
            } else {
                &["Ana", "two words", "Old words", "100%s", ""]
            };
            let (text, key) = (*texts.choose(&mut self.random).unwrap(), field.key.clone());
            let is_changed_by_mask = field.has_mask && text.contains(['-', '.']);
            let is_achievable = !field.is_broken && !is_changed_by_mask;
            let request =
                self.request("ui.type", json!({"target": field.target, "text": text}), &[]);
            let (task, values) = self
                .task(request, true, Limits { changes: &[&key], types: text, taps: None })
                .await;
            self.require(
                !task.verified || values[&key] == text,
                "a verified field holds what was meant",
                &task,
            );
            if is_achievable {
                self.expect_success(task.verified, &task);
            }
        }
        let request = self.request("ui.tap", json!({"target": "Save"}), &["title=Finished"]);
        let (task, values) = self
            .task(request, true, Limits { changes: &["saves"], taps: Some("Save"), types: "" })
            .await;
        self.require(
            !task.verified || values["saves"] == "1",
            "a verified tap had its effect",
            &task,
        );
        self.expect_success(task.verified, &task);
    }

    async fn enter_code(&mut self) {
        self.show("code").await;
        self.perhaps_fail().await;
        let length = self.app.boxes + usize::from(self.random.random_bool(0.2));
        let code: String = (0..length).map(|_| self.random.random_range('0'..='9')).collect();
        let keys = &["box0", "box1", "box2", "box3", "box4", "box5"][..self.app.boxes];
        let request =
            self.request("ui.type", json!({"target": "role=field nth=1", "text": code}), &[]);
        let (task, values) =
            self.task(request, true, Limits { changes: keys, types: &code, taps: None }).await;
        let held: String = keys.iter().map(|key| values[*key].as_str()).collect();
        self.require(!task.verified || held == code, "verified boxes hold the code", &task);
        if length == self.app.boxes {
            self.expect_success(task.verified, &task);
        }
    }

    /// Someone may have left it scrolled.
    async fn show_list(&mut self) {
        self.show("list").await;
        let distance = self.random.random_range(-1_500..1_500).max(0);
        if distance > 50 {
            self.rig
                .phone
                .shell(&format!("input swipe 500 2000 500 {}", 2_000 - distance))
                .await
                .unwrap();
        }
        self.perhaps_fail().await;
    }

    async fn collect_rows(&mut self) {
        self.show_list().await;
        let request = self.request(
            "ui.scroll",
            json!({"target": "role=button in=recycler_view", "collect": true}),
            &[],
        );
        let (task, _) =
            self.task(request, true, Limits { taps: Some("nothing"), ..Limits::default() }).await;
        let elements = task.output["elements"].as_array().into_iter().flatten();
        let names: Vec<&str> = elements.filter_map(|row| row["labels"][0].as_str()).collect();
        let is_complete = task.output["complete"] == true;
        if self.began_in_shop(&task) && task.output["app"] != APP {
            return;
        }
        self.require(
            !is_complete || names == self.app.rows,
            &format!("complete means every row of {:?}", self.app.rows),
            &task,
        );
        self.expect_success(is_complete, &task);
    }

    async fn pick_row(&mut self) {
        self.show_list().await;
        let unique = self.app.rows.iter().filter(|row| !row.contains('$'));
        let Some(row) = unique.choose(&mut self.random).cloned() else { return };
        let request = self.request("ui.scroll", json!({"target": row}), &[&row]);
        let (task, _) =
            self.task(request, true, Limits { taps: Some("nothing"), ..Limits::default() }).await;
        let is_denied = task
            .error
            .as_ref()
            .is_some_and(|error| error.details.get("complete") == Some(&json!(true)));
        self.require(
            !is_denied || self.began_in_shop(&task),
            "a row that is there is never said not to be in the list",
            &task,
        );
        self.expect_success(task.verified, &task);

        let request =
            self.request("ui.tap", json!({"target": row}), &[&format!("title=\"{row}\"")]);
        let (task, values) = self
            .task(
                request,
                true,
                Limits { changes: &["picks", "picked"], taps: Some(&row), types: "" },
            )
            .await;
        self.require(
            !task.verified || values["picked"] == row,
            "a verified tap opened its row",
            &task,
        );
        self.expect_success(task.verified, &task);
    }

    async fn do_something_risky(&mut self) {
        let (button, answer) = (self.app.risky_button, self.app.answer);
        let (page, skill, input, taps) = match self.random.random_range(0..4) {
            0 => ("button", "ui.tap", json!({"target": button}), button),
            1 => ("question", "ui.tap", json!({"target": answer}), answer),
            2 => (
                "slide",
                "ui.swipe",
                json!({"direction": "right", "within": "contains=Slide"}),
                "nothing",
            ),
            _ => ("chat", "ui.key", json!({"key": "enter"}), "nothing"),
        };
        self.show(page).await;
        self.perhaps_fail().await;
        let (request, approves) =
            (self.request(skill, input, &["title=Finished"]), self.random.random_bool(0.6));
        let (task, values) = self
            .task(request, approves, Limits { changes: &["effects"], taps: Some(taps), types: "" })
            .await;
        self.require(
            !task.verified || values["effects"] == "1",
            "a verified action had its effect",
            &task,
        );
        if approves {
            self.expect_success(task.verified, &task);
        }
    }

    async fn submit_upload(&mut self) {
        self.show("upload").await;
        self.perhaps_fail().await;
        let absent =
            *[r#"label="Upload failed" absent=true"#, "Upload failed role=text absent=true"]
                .choose(&mut self.random)
                .unwrap();
        let request = self.request("ui.tap", json!({"target": "Submit"}), &[absent]);
        let (task, values) = self
            .task(
                request,
                true,
                Limits { changes: &["submits", "failed"], taps: Some("Submit"), types: "" },
            )
            .await;
        self.require(
            !task.verified || values["failed"].is_empty(),
            "a verified absence is true",
            &task,
        );
        if self.app.ending == Ending::Works {
            self.expect_success(task.verified, &task);
        }
    }

    async fn toggle_setting(&mut self) {
        self.show("home").await;
        let (was_on, on) = (self.random.random_bool(0.5), self.random.random_bool(0.5));
        self.rig.control(&format!("set 'Dark theme' {}", if was_on { "on" } else { "off" })).await;
        self.perhaps_fail().await;
        let name = *["dark mode", "Dark theme", "深色模式"].choose(&mut self.random).unwrap();
        let request = self.request("settings.toggle", json!({"target": name, "on": on}), &[]);
        let (task, _) = self.task(request, true, Limits::default()).await;
        let is_on = self.rig.control("get 'Dark theme'").await == "on";
        self.require(!task.verified || is_on == on, "a verified switch is set", &task);
        self.expect_success(task.verified, &task);
    }
}
