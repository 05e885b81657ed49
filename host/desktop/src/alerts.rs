//! The tray icon and the notifications, for someone who is not watching.

use std::collections::HashSet;

use anyhow::{Context, Result};
use notify_rust::Notification;
use tauri::AppHandle;
use tauri::image::Image;
use tauri::menu::{Menu, MenuItem};
use tauri::tray::{TrayIcon, TrayIconBuilder};

use crate::runtime::Approval;
use crate::window::Workbench;

const APPROVALS: &str = "/approvals";
const DOT: [u8; 4] = [230, 120, 0, 255];

/// A label on a phone must not become a link in a notification.
fn without_markup(text: &str) -> String {
    if cfg!(target_os = "linux") {
        text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
    } else {
        text.into()
    }
}

pub fn report(error: &anyhow::Error) {
    eprintln!("thenar-desktop: {error:#}");
    // Without a notification service, the line above is all that can be done.
    let _ = Notification::new()
        .summary("thenar cannot go on")
        .body(&without_markup(&format!("{error:#}")))
        .show();
}

/// Signing in runs a program, which must not hold up the window.
fn show_in_background(workbench: &Workbench, page: &'static str) {
    let workbench = workbench.clone();
    std::thread::spawn(move || workbench.show(page).inspect_err(report));
}

fn with_dot(icon: &Image<'_>) -> Image<'static> {
    let mut pixels = icon.rgba().to_vec();
    let side = icon.width() as usize;
    let radius = side * 3 / 10;
    for (place, pixel) in pixels.chunks_exact_mut(4).enumerate() {
        if (place % side).abs_diff(side - radius).pow(2) + (place / side).abs_diff(radius).pow(2)
            < radius.pow(2)
        {
            pixel.copy_from_slice(&DOT);
        }
    }
    Image::new_owned(pixels, icon.width(), icon.height())
}

pub struct Alerts {
    workbench: Workbench,
    tray: TrayIcon,
    icon: Image<'static>,
    review: MenuItem<tauri::Wry>,
    known: HashSet<String>,
}

impl Alerts {
    pub fn new(app: &AppHandle, workbench: Workbench) -> Result<Self> {
        let item = |id: &str, text: &str| MenuItem::with_id(app, id, text, true, None::<&str>);
        let review = item("review", "Nothing waits for you")?;
        let menu = Menu::with_items(
            app,
            &[&review, &item("open", "Open the workbench")?, &item("quit", "Quit")?],
        )?;
        let icon = app.default_window_icon().context("the app has no icon")?.clone().to_owned();
        let shown = workbench.clone();
        let tray = TrayIconBuilder::new().icon(icon.clone()).tooltip("thenar").menu(&menu);
        let tray = tray.on_menu_event(move |app, event| match event.id().as_ref() {
            "review" => show_in_background(&shown, APPROVALS),
            "open" => show_in_background(&shown, "/home"),
            "quit" => app.exit(0),
            _ => {}
        });
        Ok(Self { workbench, tray: tray.build(app)?, icon, review, known: HashSet::new() })
    }

    /// It has no button that approves. The person must see the screen first.
    fn notify(&self, approval: &Approval) {
        let mut notification = Notification::new();
        notification
            .appname("thenar")
            .summary("An agent waits for your approval")
            .body(&without_markup(&approval.summary));
        let shown = notification.action("default", "Review").show();
        #[cfg(target_os = "linux")]
        if let Ok(shown) = shown {
            let workbench = self.workbench.clone();
            std::thread::spawn(move || {
                shown.wait_for_action(|action| {
                    if action == "default" {
                        show_in_background(&workbench, APPROVALS);
                    }
                });
            });
        }
    }

    pub fn show(&mut self, waiting: &[Approval]) -> Result<()> {
        let ids: HashSet<String> = waiting.iter().map(|approval| approval.id.clone()).collect();
        if ids == self.known {
            return Ok(());
        }
        for approval in waiting.iter().filter(|approval| !self.known.contains(&approval.id)) {
            self.notify(approval);
        }
        self.known = ids;
        let (icon, text) = match waiting.len() {
            0 => (self.icon.clone(), "Nothing waits for you".into()),
            1 => (with_dot(&self.icon), "Review 1 approval".into()),
            count => (with_dot(&self.icon), format!("Review {count} approvals")),
        };
        self.tray.set_icon(Some(icon))?;
        Ok(self.review.set_text(text)?)
    }
}
