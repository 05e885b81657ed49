//! Notifications: what the service prints of them, and the shade that shows them.

use serde::{Deserialize, Serialize};

use crate::device::{Device, STATUS_BAR, SYSTEM_UI, system_window};
use crate::view::{Layer, View, Window};
use crate::world::{Event, KEY_BACK, KEY_HOME, LaunchMode};

const ROW_HEIGHT: i32 = 260;
/// Those that a new phone has, the oldest first.
const AT_FIRST: [(&str, &str, &str); 2] = [
    ("org.example.forecast", "Rain later", "Take an umbrella after 17:00."),
    ("com.example.shop", "Your order has shipped", "The desk lamp arrives on Friday."),
];
const FIRST_POSTED_MS: u64 = 1_700_000_000_000;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Notification {
    id: u64,
    package: String,
    title: String,
    text: String,
}

impl Notification {
    pub fn key(&self) -> String {
        format!("0|{}|{}|null|10169", self.package, self.id)
    }

    /// As `NotificationRecord.dump` writes it, with nothing redacted.
    pub fn record(&self, api_level: u32, indent: &str) -> String {
        let Self { id, package, title, text } = self;
        let key = self.key();
        let flags = if api_level >= 35 { "AUTO_CANCEL" } else { "0x10" };
        let lines = [
            format!(
                "NotificationRecord(0x0{id:07x}: pkg={package} user=UserHandle{{0}} id={id} \
                 tag=null importance=3 key={key}: \
                 Notification(channel=news flags={flags} vis=PRIVATE))"
            ),
            "  uid=10169 userId=0".into(),
            format!("  flags={flags}"),
            format!("  key={key}"),
            "  notification=".into(),
            "        extras={".into(),
            format!("            android.title=String ({title})"),
            "            android.subText=null".into(),
            format!("            android.text=String ({text})"),
            "        }".into(),
            "  publicNotification=".into(),
            "        None".into(),
            format!("  mUpdateTimeMs={}", FIRST_POSTED_MS + id * 60_000),
        ];
        lines.map(|line| format!("{indent}{line}")).join("\n")
    }
}

impl Device {
    /// The oldest comes first.
    pub fn notifications(&self) -> Vec<Notification> {
        self.system().notifications.unwrap_or_else(|| {
            let numbered = AT_FIRST.into_iter().zip(1..);
            numbered
                .map(|((package, title, text), id)| Notification {
                    id,
                    package: package.into(),
                    title: title.into(),
                    text: text.into(),
                })
                .collect()
        })
    }

    pub fn notify(&mut self, package: &str, title: &str, text: &str) {
        let mut all = self.notifications();
        let id = all.last().map_or(1, |last| last.id + 1);
        all.push(Notification {
            id,
            package: package.into(),
            title: title.into(),
            text: text.into(),
        });
        self.change_system(|system| system.notifications = Some(all));
    }

    /// Each row's tag is its notification's place.
    pub fn shade(&self) -> Window {
        let (width, height) = self.world.size();
        let all = self.notifications();
        let rows = all.iter().enumerate().rev().zip(0..).map(|((tag, notification), place)| {
            let top = STATUS_BAR + 400 + place * ROW_HEIGHT;
            let title = View::label(
                &notification.title,
                "android:id/title",
                [180, top + 40, width - 200, top + 110],
            );
            let text = View::label(
                &notification.text,
                "android:id/text",
                [180, top + 120, width - 200, top + 190],
            );
            View::new("FrameLayout", [40, top, width - 40, top + ROW_HEIGHT - 20])
                .id(&format!("{SYSTEM_UI}:id/expandableNotificationRow"))
                .pressable(tag)
                .with([title, text])
        });
        let whole = [0, 0, width, height];
        let root = View::new("FrameLayout", whole).with(rows.filter_map(|row| row.clipped(whole)));
        system_window(0xa7, Layer::Keyguard, SYSTEM_UI, root)
    }

    /// A tap on a row opens its app, and takes the notification away.
    pub fn handle_in_shade(&mut self, event: &Event) {
        match *event {
            Event::Key(KEY_BACK | KEY_HOME) => self.shade_is_open = false,
            Event::Touch { x, y, .. } => {
                let Some(place) = self.shade().root.touched(x, y).and_then(|row| row.tag) else {
                    return;
                };
                let mut all = self.notifications();
                let package = all.remove(place).package;
                self.change_system(|system| system.notifications = Some(all));
                self.shade_is_open = false;
                self.world.handle(Event::Launch { package, mode: LaunchMode::Resume });
            }
            _ => {}
        }
    }
}
