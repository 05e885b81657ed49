//! Finding programs where their installers put them. Android Studio sets no variable, some installers
//! leave PATH alone, and an app that is started from a desktop does not get the shell's PATH.

use std::ffi::OsStr;
use std::path::PathBuf;

fn folder_in(variable: &str) -> Option<PathBuf> {
    std::path::absolute(std::env::var_os(variable)?).ok()
}

fn under(folder: Option<PathBuf>, inner: &str) -> Option<PathBuf> {
    folder.map(|folder| folder.join(inner))
}

fn android_studios_sdk() -> Option<PathBuf> {
    if cfg!(windows) {
        under(dirs::data_local_dir(), r"Android\Sdk")
    } else if cfg!(target_os = "macos") {
        under(dirs::home_dir(), "Library/Android/sdk")
    } else {
        under(dirs::home_dir(), "Android/Sdk")
    }
}

/// `ANDROID_HOME`, else `ANDROID_SDK_ROOT`, else Android Studio's, whichever is first a folder.
pub fn android_sdk() -> Option<PathBuf> {
    let places = [folder_in("ANDROID_HOME"), folder_in("ANDROID_SDK_ROOT"), android_studios_sdk()];
    places.into_iter().flatten().find(|folder| folder.is_dir())
}

/// Those of winget, Scoop, Chocolatey and tesseract's own installer.
fn windows_folders() -> Vec<PathBuf> {
    let folders = [
        under(dirs::data_local_dir(), r"Microsoft\WinGet\Links"),
        under(dirs::home_dir(), r"scoop\shims"),
        under(folder_in("ProgramData"), r"chocolatey\bin"),
        under(folder_in("ProgramFiles"), "Tesseract-OCR"),
        under(dirs::data_local_dir(), r"Programs\Tesseract-OCR"),
    ];
    folders.into_iter().flatten().collect()
}

/// Those of the user, Nix, Homebrew, MacPorts and Snap.
fn unix_folders() -> Vec<PathBuf> {
    let own = [".local/bin", ".nix-profile/bin"].map(|inner| under(dirs::home_dir(), inner));
    let shared = [
        "/opt/homebrew/bin",
        "/usr/local/bin",
        "/home/linuxbrew/.linuxbrew/bin",
        "/opt/local/bin",
        "/snap/bin",
    ];
    own.into_iter().flatten().chain(shared.map(PathBuf::from)).collect()
}

/// A bare name is looked for on PATH, and then in the installers' folders. A path stands for itself.
pub fn find_program(name: impl AsRef<OsStr>) -> Option<PathBuf> {
    let name = name.as_ref();
    let is_bare = PathBuf::from(name).components().count() == 1;
    let on_path = which::which(name).ok();
    if on_path.is_some() || !is_bare {
        return on_path;
    }
    let folders = if cfg!(windows) { windows_folders() } else { unix_folders() };
    folders.iter().find_map(|folder| which::which(folder.join(name)).ok())
}
