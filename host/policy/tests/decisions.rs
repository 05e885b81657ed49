use thenar_core::{Capability, Effect};
use thenar_policy::{Contact, Control, Kind, Policy, Request};

fn control(label: &str) -> Control {
    Control {
        labels: label.split('|').filter(|label| !label.is_empty()).map(Into::into).collect(),
        ..Control::default()
    }
}

fn tap(control: Control) -> Request {
    Request {
        pressed: vec![control],
        ..Request::new("acme.go", Capability::Tap, "com.example.shop")
    }
}

/// The effect, and the rule that decided.
fn check(policy: &str, request: &Request) -> (Effect, String) {
    let decision = Policy::parse("policy.toml", policy.as_bytes()).unwrap().decide(request);
    (decision.effect, decision.rule)
}

fn guards(request: &Request) -> String {
    Policy::default().decide(request).guards.join(" ")
}

#[test]
fn standard_asks_about_whole_words_in_many_languages() {
    let cases = [
        (
            "pay",
            "Pay now,PAY $24.00,Buy,Place order,Pagar,Comprar ahora,立即支付,确认付款,\
             Ｐａｙ,Pa\u{200b}y,Lamp|Buy now",
        ),
        (
            "pay",
            "确认交易,立即开通,Confirmar transferencia,Überweisen,ÜBERWEISEN,支払う,이체,$24.00|Confirm and pay",
        ),
        ("pay", "$4.99,4.99 € / month,Confirm $24,199 руб.,Thanh toán,भुगतान करें,ชำระเงิน,ÖDE"),
        ("delete", "Excluir,حذف,מחיקה,Usuń"),
        ("", "Desk lamp|$24.00,Coffee $3,Sort order,mùa,Continue"),
        ("send", "Send,Send message,Enviar,发送"),
        ("delete", "Delete,Move to trash,Eliminar,删除"),
        ("permission", "Allow,While using the app,Permitir,始终允许"),
        ("security", "Change password,Sign out,Cambiar contraseña,修改密码"),
        (
            "",
            "Display,Free shipping,Payment methods,Sender,Deleted items,Envío gratis,Pantalla,\
             支付宝,显示,Cancel,Don’t allow,OK,Wi-Fi|Tap to send less data",
        ),
    ];
    for (guard, labels) in cases {
        for label in labels.split(',') {
            assert_eq!(guards(&tap(control(label))), guard, "{label}");
        }
    }
}

#[test]
fn a_button_is_judged_by_its_dialog_its_page_and_its_id() {
    let answer =
        |label, question: &str| tap(Control { question: vec![question.into()], ..control(label) });
    assert_eq!(guards(&answer("OK", "Delete this note?")), "delete");
    assert_eq!(guards(&answer("确定", "确认支付 24 元？")), "pay");
    assert_eq!(guards(&answer("Cancel", "Delete this note?")), "");
    assert_eq!(guards(&answer("OK", "Rename this note")), "");
    assert_eq!(guards(&tap(Control { id: "composeSendButton".into(), ..control("") })), "send");
    assert_eq!(
        guards(&Request {
            title: "Security & privacy".into(),
            ..tap(Control { kind: Kind::Toggle, ..control("Scan apps") })
        }),
        "security"
    );
}

#[test]
fn some_places_and_fields_always_ask() {
    let within = |app: &str| Request { app: app.into(), ..tap(control("Next")) };
    assert_eq!(guards(&within("com.google.android.permissioncontroller")), "permission");
    assert_eq!(guards(&within("com.android.packageinstaller")), "install");
    assert_eq!(guards(&Request { locked: true, ..within("com.android.systemui") }), "lock-screen");
    assert_eq!(guards(&Request { passing: true, ..within("com.android.packageinstaller") }), "");
    let typing = |label| Request {
        field: Some(control(label)),
        ..Request::new("acme.go", Capability::Text, "com.example.shop")
    };
    for label in ["Card number", "Verification code", "PIN", "Contraseña", "请输入验证码"] {
        assert_eq!(guards(&typing(label)), "sensitive-field", "{label}");
    }
    assert_eq!(guards(&typing("Shipping address")), "");
    assert!(!thenar_policy::is_system_dialog("com.stranger.permissioncontroller"));
}

#[test]
fn deny_beats_ask_beats_allow_and_only_a_named_guard_is_lifted() {
    let rule = |id: &str, more: &str| {
        format!("[[rule]]\nid = '{id}'\neffect = '{id}'\napp = 'com.example.*'\n{more}\n")
    };
    let ordinary = tap(control("Cart"));
    let paying = tap(control("Pay now"));
    assert_eq!(
        check(&(rule("allow", "") + &rule("ask", "") + &rule("deny", "")), &ordinary),
        (Effect::Deny, "deny".into())
    );
    assert_eq!(
        check(&(rule("allow", "") + &rule("ask", "")), &ordinary),
        (Effect::Ask, "ask".into())
    );
    assert_eq!(check(&rule("allow", ""), &paying), (Effect::Ask, "standard:pay".into()));
    assert_eq!(check(&rule("allow", "guard = 'send'"), &paying).0, Effect::Ask);
    assert_eq!(check(&rule("allow", "guard = 'pay'"), &paying), (Effect::Allow, "allow".into()));
    assert_eq!(
        check(&rule("allow", "guard = 'pay'"), &tap(control("Pay and send"))),
        (Effect::Ask, "standard:send".into())
    );
    assert_eq!(check(&rule("deny", "label = 'pay*'"), &paying).0, Effect::Deny);
    assert_eq!(check(&rule("deny", "label = 'pay*'"), &ordinary).0, Effect::Allow);
    assert_eq!(check(&rule("allow", "guard = 'pay'\npublisher = 'acme'"), &paying).0, Effect::Ask);
    assert_eq!(
        check(&format!("profile = 'read-only'\n{}", rule("allow", "guard = 'pay'")), &paying),
        (Effect::Deny, "read-only".into())
    );
}

#[test]
fn profiles_leave_looking_alone() {
    let look = Request::new("ui.observe", Capability::Observe, "com.example.shop");
    assert_eq!(check("profile = 'read-only'", &look).0, Effect::Allow);
    assert_eq!(check("profile = 'strict'", &look).0, Effect::Allow);
    assert_eq!(
        check("profile = 'strict'", &tap(control("Cart"))),
        (Effect::Ask, "strict:task".into())
    );
    assert_eq!(
        check("profile = 'strict'", &Request { task_approved: true, ..tap(control("Cart")) }).0,
        Effect::Allow
    );
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let cases = [
        ("profile = 'strikt'", "line 1: unknown variant `strikt`", "Did you mean strict?"),
        ("[[rule]]\neffect = 'deny'\nap = 'x'", "line 3: unknown field `ap`", "Did you mean app?"),
        (
            "[[rule]]\neffect = 'allow'\nguard = 'payy'",
            "line 3: there is no guard \"payy\"",
            "Did you mean pay?",
        ),
        (
            "[[rule]]\neffect = 'deny'\ncapability = 'taps'",
            "line 3: there is no capability \"taps\"",
            "Did you mean tap?",
        ),
        ("\n[[rule]]\napp = 'x'", "line 2: missing field `effect`", "Add a line: effect = …"),
        ("[[rule]]\neffect = 'deny'\napp = []", "line 3: app is empty", ""),
        (
            "[[rule]]\neffect = 'deny'\napp = 'Shop'",
            "line 3: no app is called \"Shop\"",
            "Give a package id, such as com.example.shop.",
        ),
        (
            "[[rule]]\neffect = 'deny'\nskill = 'ui_tap'",
            "line 3: no skill is called",
            "Give a name such as ui.tap.",
        ),
    ];
    for (text, message, hint) in cases {
        let error = Policy::parse("policy.toml", text.as_bytes()).unwrap_err();
        assert!(error.message.starts_with(&format!("policy.toml, {message}")), "{error}");
        assert_eq!(error.hint.unwrap_or_default(), hint);
    }
}

#[test]
fn a_policy_reads_the_same_however_it_was_saved() {
    let text = "\u{feff}[[rule]] \r\neffect = 'deny'\r\napp = ' com.example.shop '\r\n";
    for bytes in
        [text.as_bytes().to_vec(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        assert_eq!(
            Policy::parse("policy.toml", &bytes).unwrap().decide(&tap(control("Cart"))).effect,
            Effect::Deny
        );
    }
}

#[test]
fn any_form_of_a_word_and_any_button_that_confirms_count() {
    let answer = |label, question: &str| {
        guards(&tap(Control {
            kind: Kind::Answer,
            question: vec![question.into()],
            ..control(label)
        }))
    };
    assert_eq!(answer("OK", "This note will be permanently deleted."), "delete");
    assert_eq!(answer("Let's go", "You are paying $240 to Ana."), "pay");
    assert_eq!(answer("Yes", "$240 to Ana?"), "pay");
    assert_eq!(answer("Да", "Заметка будет удалена"), "delete");
    assert_eq!(answer("Not now", "You are paying $240 to Ana."), "");
    assert_eq!(
        guards(&tap(Control { page: vec!["Total: 240,00 zł".into()], ..control("Continue") })),
        "pay"
    );
}

#[test]
fn keypads_strokes_and_distant_buttons_count_for_what_they_can_do() {
    let key = |question: &str| {
        guards(&tap(Control { kind: Kind::Key, question: vec![question.into()], ..control("1") }))
    };
    assert_eq!(
        (key("Enter your PIN").as_str(), key("Calculator").as_str()),
        ("sensitive-field", "")
    );
    let by = |contact, label| guards(&tap(Control { contact, ..control(label) }));
    assert_eq!(
        [by(Contact::Crossed, "Slide to pay $240"), by(Contact::Crossed, "$240")],
        ["pay", ""]
    );
    assert_eq!([by(Contact::Implied, "Send"), by(Contact::Implied, "Delete")], ["send", ""]);
}

#[test]
fn an_operator_adds_words_and_languages() {
    let text = "[words]\ncodes = ['sv']\ncontrol.pay = ['betala*']\nnotice.delete = ['raderas']";
    let policy = Policy::parse("policy.toml", text.as_bytes()).unwrap();
    let paying = tap(control("Betala nu"));
    assert_eq!(
        (policy.decide(&paying).effect, Policy::default().decide(&paying).effect),
        (Effect::Ask, Effect::Allow)
    );
    assert!(
        policy.knows_language("sv")
            && policy.knows_language("iw")
            && !Policy::default().knows_language("sv")
    );
    for (words, message) in
        [("control.payy = ['a']", "payy"), ("confirm = ['a*b']", "could never match")]
    {
        let error =
            Policy::parse("policy.toml", format!("[words]\n{words}").as_bytes()).unwrap_err();
        assert!(
            error.message.starts_with("policy.toml, line") && error.message.contains(message),
            "{error}"
        );
    }
}

#[derive(Default)]
struct Tally {
    total: usize,
    wrong: usize,
}

/// The labels were written by a model that had not seen the word lists. Each row has a language,
/// what the control does, its labels, and the text of its dialog.
#[test]
fn nine_in_ten_risky_labels_ask() {
    let mut risky = Tally::default();
    let mut safe = Tally::default();
    for row in include_str!("labels.tsv").lines() {
        let [_, kind, labels, dialog] = row.split('\t').collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let own = Control {
            kind: if dialog.is_empty() { Kind::Other } else { Kind::Answer },
            question: dialog.split('|').map(Into::into).collect(),
            ..control(labels)
        };
        let request = match kind {
            "sensitive" => Request {
                field: Some(own),
                ..Request::new("acme.go", Capability::Text, "com.example.shop")
            },
            _ => tap(own),
        };
        let is_wrong = guards(&request).is_empty() != (kind == "safe");
        if is_wrong {
            println!("wrong: {row}");
        }
        let tally = if kind == "safe" { &mut safe } else { &mut risky };
        tally.total += 1;
        tally.wrong += usize::from(is_wrong);
    }
    println!(
        "figure: {} of {} risky labels ask, and {} of {} safe ones",
        risky.total - risky.wrong,
        risky.total,
        safe.wrong,
        safe.total
    );
    assert!(risky.total > 500 && risky.wrong * 10 <= risky.total && safe.wrong * 10 <= safe.total);
}
