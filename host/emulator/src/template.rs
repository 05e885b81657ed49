//! An AVD that phones are copied from. Only its settings and first disks are taken, never what was
//! done on it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use thenar_core::text::{one_line, quote, shorten};
use thenar_core::{Error, Result, code};

/// The disks that avdmanager makes. A running emulator writes to others.
const FIRST_DISKS: [&str; 2] = ["userdata.img", "sdcard.img"];

type Ini = BTreeMap<String, String>;

pub struct Template {
    folder: PathBuf,
    pointer: Ini,
    config: Ini,
}

pub(crate) fn check_name(name: &str) -> Result<()> {
    let plain = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    if plain && name.len() <= 100 {
        Ok(())
    } else {
        Err(Error::invalid(format!(
            "{} is not an AVD's name",
            quote(&shorten(&one_line(name), 100))
        )))
    }
}

fn read_ini(path: &Path) -> std::io::Result<Ini> {
    let text = encoding_rs::UTF_8.decode(&std::fs::read(path)?).0.into_owned();
    let pairs = text
        .lines()
        .filter(|line| !line.trim_start().starts_with(['#', ';']))
        .filter_map(|line| line.split_once('='));
    Ok(pairs.map(|(key, value)| (key.trim().into(), value.trim().into())).collect())
}

fn write_ini(path: &Path, ini: &Ini) -> std::io::Result<()> {
    std::fs::write(
        path,
        ini.iter().map(|(key, value)| format!("{key}={value}\n")).collect::<String>(),
    )
}

/// Whether the key names a file that the emulator would open. A skin is only a picture.
fn is_disk(key: &str) -> bool {
    key.to_lowercase().ends_with("path") && !key.starts_with("skin.")
}

impl Template {
    /// Looks among thenar's own templates in the folder `own`, and then among the user's AVDs.
    pub fn find(own: &Path, name: &str) -> Result<Self> {
        check_name(name)?;
        let users = std::env::var_os("ANDROID_AVD_HOME")
            .and_then(|folder| std::path::absolute(folder).ok())
            .or_else(|| Some(dirs::home_dir()?.join(".android/avd")));
        let homes: Vec<PathBuf> = std::iter::once(own.into()).chain(users).collect();
        let Some((home, file)) = homes
            .iter()
            .map(|home| (home, home.join(format!("{name}.ini"))))
            .find(|(_, file)| file.symlink_metadata().is_ok())
        else {
            let files =
                homes.iter().flat_map(|home| home.read_dir().into_iter().flatten().flatten());
            let names = files.filter_map(|file| {
                Some(file.file_name().to_str()?.strip_suffix(".ini")?.to_owned())
            });
            let error =
                Error::unknown(code::NOT_FOUND, "template", name, names.chain(["virtual".into()]));
            return Err(Error {
                hint: error
                    .hint
                    .as_ref()
                    .map(|hint| format!("{hint} Or make one: thenar emulator setup")),
                ..error
            });
        };
        let refused = |why: String| {
            Error::new(
                code::INVALID_CONFIG,
                format!("the template {name} cannot be copied: {}", one_line(&why)),
            )
        };
        let pointer =
            read_ini(&file).map_err(|cause| refused(format!("{}: {cause}", file.display())))?;
        let relative =
            pointer.get("path.rel").zip(home.parent()).map(|(path, base)| base.join(path));
        let folder = relative
            .into_iter()
            .chain(pointer.get("path").map(PathBuf::from))
            .find(|folder| folder.is_dir());
        let folder =
            folder.ok_or_else(|| refused(format!("{} names no folder", file.display())))?;
        let inside =
            walkdir::WalkDir::new(&folder).into_iter().flatten().map(walkdir::DirEntry::into_path);
        if let Some(link) = std::iter::once(file).chain(inside).find(|path| path.is_symlink()) {
            return Err(refused(format!("{} is a link", link.display())));
        }
        let config = read_ini(&folder.join("config.ini"))
            .map_err(|cause| refused(format!("config.ini: {cause}")))?;
        let is_outside_folder = |path: &Path| {
            !folder.join(path).starts_with(&folder)
                || path.components().any(|part| part == Component::ParentDir)
        };
        let shared_disk =
            config.iter().find(|(key, value)| is_disk(key) && is_outside_folder(Path::new(value)));
        if let Some((key, _)) = shared_disk {
            return Err(refused(format!(
                "its {key} is outside its folder, so phones would share that disk"
            )));
        }
        if !config.contains_key("image.sysdir.1") {
            return Err(refused("its config.ini names no system image".into()));
        }
        Ok(Self { folder, pointer, config })
    }

    /// Makes the AVD `name` in the folder `home`. Its pointer is written last, and so marks a whole
    /// copy.
    pub(crate) fn copy_to(&self, home: &Path, name: &str) -> std::io::Result<()> {
        let folder = home.join(format!("{name}.avd"));
        std::fs::create_dir_all(&folder)?;
        for disk in FIRST_DISKS.iter().filter(|disk| self.folder.join(disk).is_file()) {
            std::fs::copy(self.folder.join(disk), folder.join(disk))?;
        }
        // With no path, the emulator takes each disk from the AVD's own folder.
        let mut config: Ini =
            self.config.clone().into_iter().filter(|(key, _)| !is_disk(key)).collect();
        config.extend(["AvdId", "avd.ini.displayname"].map(|key| (key.into(), name.into())));
        write_ini(&folder.join("config.ini"), &config)?;
        let mut pointer = self.pointer.clone();
        pointer.remove("path.rel");
        pointer.insert("path".into(), folder.display().to_string());
        write_ini(&home.join(format!("{name}.ini")), &pointer)
    }
}
