use serde::Deserialize;
use thenar_sdk::{self as phone, Failure, Result, Search, Value, json, label};

phone::skills! { "example.about_rust" => about }

#[derive(Deserialize)]
struct Input {
    fact: String,
}

fn about(input: Input) -> Result<Value> {
    let row = label(&input.fact);
    phone::call("settings.navigate", json!({ "path": "About phone" }))?;
    phone::scroll_to(&row, Search::default())?;
    let value = phone::find(&row)?.first().and_then(|found| found.labels.get(1).cloned());
    Ok(json!({ "value": value.ok_or_else(|| Failure::new("TARGET_NOT_FOUND", "that row has no value"))? }))
}
