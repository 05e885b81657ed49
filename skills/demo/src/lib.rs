//! The skill that `thenar demo` shows being refused: it may use Settings, and reaches for the shop.

use thenar_sdk::{self as phone, Result, Value};

phone::skills! { "demo.trespass" => trespass }

fn trespass(_: Value) -> Result<Value> {
    phone::open_app("com.example.shop", false)?;
    phone::tap("Cart")?;
    Ok(phone::tap("Pay now")?.to_json())
}
