//! Makes the calls that its input lists, each as `[FUNCTION, ARGUMENT…]`, and gives what each
//! returned.
//! After a name that ends in `?`, a failure is given instead of ending it.
#![no_main]

use std::time::Duration;

use guests::*;

fn step(name: &str, words: &Value) -> Result<Value> {
    let word = |index: usize| words[index].as_str().unwrap_or_default();
    let change = match name {
        "look" => return Ok(json!(format!("{:?}", look()?))),
        "look_with" => return Ok(look_with(None, true, 0)?.view.into()),
        "find" => return Ok(find(word(1))?.iter().map(Element::to_json).collect()),
        "wait" => {
            return Ok(wait_until(
                word(1),
                Duration::from_millis(words[2].as_u64().unwrap_or_default()),
            )?
            .title
            .into());
        }
        "verify" => return Ok(finish_verify(&[word(1)])?.into()),
        "screenshot" => return Ok(screenshot(None, false)?.artifact.into()),
        "list" => return list_apps("", "all", 100),
        "inspect" => return inspect_app(word(1)),
        "install" => return install_app(word(1)),
        "stop" => return stop_app(word(1)),
        "restart" => return cold_launch(word(1)),
        "rotate" => return rotate(word(1)),
        "logs" => return capture_logs(words[1].as_str(), "info", 100),
        "bundle" => return capture_bundle(words[1].as_str()),
        "ocr" => return Ok(read_text(false)?.view.into()),
        "locate" => return Ok(locate(word(1))?.to_json()),
        "point" => tap_point(
            words[1].as_u64().unwrap_or_default() as u32,
            words[2].as_u64().unwrap_or_default() as u32,
            None,
        ),
        "notifications" => return list_notifications(None, 20),
        "notification" => return open_notification(word(1)),
        "clipboard" => return read_clipboard(),
        "wake" => return wake(),
        "state" => return set_state(word(1), word(2), words[3].as_str(), true),
        "copy" => return set_clipboard(word(1)),
        "media" => return add_media(word(1), true),
        "info" => return device_info(),
        "clear" => return clear_data(word(1)),
        "uninstall" => return uninstall_app(word(1)),
        "link" => return open_link(word(1), word(2)),
        "permit" => return set_permission(word(1), word(2), true),
        "measure" => return measure(),
        "record" => return start_recording(true, false, 1),
        "end_recording" => return stop_recording(None),
        "recordings" => return list_recordings(),
        "payments" => return Ok(payments()?.into()),
        "collect" => return Ok(collect(word(1), Search::default())?.complete.into()),
        "call" => return call(word(1), words[2].clone()),
        "log" => {
            log(word(1));
            return Ok(Value::Null);
        }
        "tap" => tap(word(1)),
        "swipe" => swipe(word(1), Some(word(2)), words[3].as_u64().unwrap_or_default() as u32),
        "type" => type_text(word(1), word(2)),
        "secret" => type_secret(word(1), word(2)),
        "key" => press_key(word(1)),
        "open" => open_app(word(1), true),
        "settings" => open_settings(word(1)),
        "long_press" => long_press(word(1)),
        "scroll" => scroll(word(1), None),
        "scroll_to" => scroll_to(word(1), Search::default()),
        "append" => append_text(word(1), word(2)),
        "slide" => set_slider(word(1), 50),
        "drag" => drag(word(1), word(2)),
        "pinch" => pinch(None, 2.0),
        "double_tap" => multi_tap(word(1), 2),
        "stroke" => swipe_between([500, 1200], [500, 800], 300),
        _ => Err(Failure::new("INVALID_ARGUMENT", name)),
    };
    Ok(change?.to_json())
}

guest!(|input| {
    let made = input["steps"].as_array().into_iter().flatten().map(|words| {
        let name = words[0].as_str().unwrap_or_default();
        step(name.trim_end_matches('?'), words).or_else(|failure| {
            if name.ends_with('?') { Ok(failure.code.into()) } else { Err(failure) }
        })
    });
    made.collect::<Result<Vec<Value>>>().map(Into::into)
});
