//! The one window. It shows the server's own pages, which get no command of this app's.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use tauri::webview::NewWindowResponse;
use tauri::{AppHandle, Manager, Url, WebviewUrl, WebviewWindow, WebviewWindowBuilder};

use crate::runtime::Runtime;

const LABEL: &str = "workbench";
/// A little less than a session lasts.
const SIGN_IN_AGAIN_AFTER: Duration = Duration::from_secs(115 * 60);

pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub struct Workbench {
    app: AppHandle,
    runtime: Arc<Mutex<Runtime>>,
    /// The link that the window last signed in with, and when. The window stays at its origin.
    signed_in: Arc<Mutex<(Url, SystemTime)>>,
}

impl Workbench {
    pub fn open(app: &AppHandle, runtime: Arc<Mutex<Runtime>>, link: Url) -> Result<Self> {
        let signed_in = Arc::new(Mutex::new((link.clone(), SystemTime::now())));
        let allowed = signed_in.clone();
        WebviewWindowBuilder::new(app, LABEL, WebviewUrl::External(link))
            .title("thenar")
            .inner_size(1280.0, 840.0)
            .on_navigation(move |url| url.origin() == locked(&allowed).0.origin())
            .on_new_window(|_, _| NewWindowResponse::Deny)
            .on_download(|_, _| true)
            .build()?;
        Ok(Self { app: app.clone(), runtime, signed_in })
    }

    fn window(&self) -> Result<WebviewWindow> {
        self.app.get_webview_window(LABEL).context("the window has closed")
    }

    /// `page` is the part of its address after `#`.
    fn sign_in(&self, page: Option<&str>) -> Result<()> {
        let window = self.window()?;
        let mut link = locked(&self.runtime).new_link()?;
        link.set_fragment(page);
        *locked(&self.signed_in) = (link.clone(), SystemTime::now());
        Ok(window.navigate(link)?)
    }

    /// Signs in again, on the same page, if the server has gone or the session is about to end.
    pub fn stay_signed_in(&self) -> Result<()> {
        let age = locked(&self.signed_in).1.elapsed().unwrap_or_default();
        if age > SIGN_IN_AGAIN_AFTER || !locked(&self.runtime).answers() {
            self.sign_in(self.window()?.url()?.fragment())?;
        }
        Ok(())
    }

    /// Brings the window to the front at this page, signed in even if the person had signed out.
    pub fn show(&self, page: &str) -> Result<()> {
        self.sign_in(Some(page))?;
        let window = self.window()?;
        window.unminimize()?;
        Ok(window.set_focus()?)
    }
}
