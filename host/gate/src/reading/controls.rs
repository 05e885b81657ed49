//! An element as policy sees it.

use thenar_policy::{Contact, Control, Kind};
use thenar_screen::{Role, Screen, Setting};

/// A dialog with more controls is a menu or a form, whose rows answer nothing.
const MAX_ANSWERS: usize = 4;

/// The element, when it is pressed or typed in.
pub fn control(screen: &Screen, index: usize) -> Control {
    let (screen, index) = screen.judged(index);
    let element = &screen.elements[index];
    let context = screen.context_of(index);
    let is_button = screen.is_plain_button(index);
    let is_one_of_few =
        || screen.content().filter(|(_, other)| other.role.is_control()).count() <= MAX_ANSWERS;
    let kind = match context.setting {
        _ if element.checked.is_some() => Kind::Toggle,
        Setting::Keypad => Kind::Key,
        Setting::Dialog if is_button || element.role == Role::Button && is_one_of_few() => {
            Kind::Answer
        }
        _ if is_button => Kind::Button,
        _ => Kind::Other,
    };
    let mut labels: Vec<String> = element.labels().into_iter().map(Into::into).collect();
    if element.value_or_hint {
        labels.push(element.value.clone());
    }
    Control {
        labels,
        id: element.id.clone(),
        password: element.password,
        kind,
        contact: Contact::Pressed,
        question: context.question,
        page: context.page,
    }
}
