use serde::Deserialize;
use thenar_sdk::{self as phone, Result, Search, Value, json, label};

phone::skills! { "local.my_skill" => open_page }

#[derive(Deserialize)]
struct Input {
    page: String,
}

fn open_page(input: Input) -> Result<Value> {
    phone::open_app("com.android.settings", true)?;
    phone::scroll_to(&label(&input.page), Search::default())?;
    let change = phone::tap(&label(&input.page))?;
    Ok(json!({ "title": change.screen.title }))
}
