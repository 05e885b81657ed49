//! Reading APKs, and which of them a skill may name.

use std::io::{Cursor, Write};

use rand::{RngExt, SeedableRng};
use serde_json::json;
use thenar_android::apk;

use crate::program::Program;
use crate::rig::{Rig, Told, captures};

pub const APP: &str = "com.acme.app";

pub fn zipped(files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default().compression_level(Some(1)))
            .unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// In Android's compiled XML, as `ResourceTypes.h` lays it out.
fn manifest(package: &str, version: u32) -> Vec<u8> {
    let words = |numbers: &[u32]| {
        numbers.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<u8>>()
    };
    let chunk = |kind: u32, header: u32, body: Vec<u8>| {
        [words(&[kind | header << 16, body.len() as u32 + 8]), body].concat()
    };
    let name = format!("{version}.0");
    let strings = [
        "versionCode",
        "versionName",
        "http://schemas.android.com/apk/res/android",
        "manifest",
        "package",
        package,
        &name,
    ];
    let (mut offsets, mut text, none) = (Vec::new(), Vec::new(), u32::MAX);
    for string in strings {
        offsets.push(text.len() as u32);
        text.extend([&[string.len() as u8; 2], string.as_bytes(), &[0]].concat());
    }
    text.resize(text.len().next_multiple_of(4), 0);
    let pool = chunk(1, 28, [words(&[7, 0, 0x100, 28 + 7 * 4, 0]), words(&offsets), text].concat());
    let attributes = [
        [2, 0, none, 0x1000_0008, version],
        [2, 1, 6, 0x0300_0008, 6],
        [none, 4, 5, 0x0300_0008, 5],
    ]
    .concat();
    let start = chunk(
        0x102,
        16,
        words(&[&[1, none, none, 3, 0x0014_0014, 3, 0], &attributes[..]].concat()),
    );
    let (ids, end) = (
        chunk(0x180, 8, words(&[0x0101_021b, 0x0101_021c])),
        chunk(0x103, 16, words(&[1, none, none, 3])),
    );
    chunk(3, 8, [pool, ids, start, end].concat())
}

pub fn apk(package: &str, version: u32) -> Vec<u8> {
    zipped(&[("AndroidManifest.xml", &manifest(package, version))])
}

impl Rig {
    pub fn put_apk(&self, name: &str, content: Vec<u8>) {
        std::fs::write(self.home.path().join("apks").join(name), content).unwrap();
    }
}

#[tokio::test]
#[cfg_attr(not(feature = "test-captures"), ignore = "needs THENAR_CAPTURES")]
async fn real_apks_are_read_and_installed() {
    let captures = captures();
    let rig = Rig::new().await;
    let sources = std::fs::read_to_string(captures.join("SOURCES.tsv")).unwrap();
    let listed: Vec<&str> = sources.lines().filter(|line| line.starts_with("apks/")).collect();
    assert!(!listed.is_empty());
    for line in listed {
        rig.put_apk(
            "real.apk",
            std::fs::read(captures.join(line.split('\t').next().unwrap())).unwrap(),
        );
        let task = rig.approved("app.install", json!({"apk": "real.apk"})).await;
        let facts = format!(
            "package={} versionCode={} versionName={}",
            task.text("app"),
            task.output["version_code"],
            task.text("version_name")
        );
        assert!(task.verified && line.ends_with(&facts), "{facts}");
    }
}

#[test]
fn what_is_no_whole_apk_is_refused_with_the_reason() {
    let (good, zeros) = (apk(APP, 1), vec![0; 33 << 20]);
    // The size that its directory states is a lie.
    let mut lying = zipped(&[("AndroidManifest.xml", &zeros[..5 << 20])]);
    let directory = lying.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    lying[directory + 24..directory + 28].copy_from_slice(&100u32.to_le_bytes());
    let mut claims =
        zipped(&[("AndroidManifest.xml", &manifest(APP, 1)), ("assets/a", &zeros[..1 << 10])]);
    let directory = claims.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
    claims[directory + 24..directory + 28].copy_from_slice(&(3u32 << 30).to_le_bytes());
    for (content, why) in [
        (good[..good.len() / 2].to_vec(), "cut short"),
        (Vec::new(), "not a ZIP"),
        (zipped(&[("base/manifest/AndroidManifest.xml", b"")]), "no AndroidManifest.xml"),
        (
            zipped(&[("AndroidManifest.xml", b"<manifest package='a.b'/>")]),
            "not Android's compiled XML",
        ),
        (apk("-g; rm", 1), "does not name one package"),
        (claims, "compression bomb"),
        (zipped(&[("AndroidManifest.xml", &zeros[..5 << 20])]), "compression bomb"),
        (lying, "cannot be installed"),
    ] {
        let error = apk::read("a.apk", &content).unwrap_err();
        assert!(error.is("INVALID_APK") && error.message.contains(why), "{why}: {error}");
    }
    let mut random = rand::rngs::StdRng::seed_from_u64(1);
    for _ in 0..1_500 {
        let mut damaged = manifest(APP, 1);
        for _ in 0..3 {
            let place = random.random_range(0..damaged.len());
            damaged[place] = [0, 0xff, random.random()][random.random_range(0..3)];
        }
        let read = apk::read("a.apk", &zipped(&[("AndroidManifest.xml", &damaged)]));
        assert!(read.map_or_else(
            |error| error.is("INVALID_APK"),
            |apk| thenar_core::apps::is_id(&apk.app)
        ));
    }
}

#[test]
fn only_files_in_the_operators_folders_can_be_named() {
    let program = Program::new();
    let (outside, build) =
        (program.folder.path().join("my app.apk"), program.folder.path().join("build"));
    program.write("my app.apk", apk(APP, 1));
    std::fs::create_dir_all(build.join("debug")).unwrap();
    program.write("build/debug/app.apk", apk(APP, 2));
    program.write("build/notes.txt", apk(APP, 2));
    program.write("home/config.toml", format!("apps.build_folders = ['{}']", build.display()));
    std::os::unix::fs::symlink(&outside, build.join("link.apk")).unwrap();
    std::os::unix::fs::symlink(program.folder.path(), build.join("up")).unwrap();
    let through = format!("{}/../my app.apk", build.display());
    for name in [
        "my app.apk",
        &outside.to_string_lossy(),
        "../my app.apk",
        &through,
        "link.apk",
        "up/my app.apk",
        "notes.txt",
        "-g debug/app.apk",
        "debug/*.apk",
        "http://localhost/a.apk",
        "",
    ] {
        let task = program.json(&format!("run app.install 'apk={name}' --yes"));
        assert_eq!(
            (task["error"]["code"].as_str(), task["error"]["outcome"].as_str()),
            (Some("INVALID_ARGUMENT"), Some("rejected")),
            "{name}"
        );
    }
    assert!(program.ok("apk add 'my app.apk'").contains("apk='my app.apk'"));
    assert_eq!(program.json("apk list")["apks"][0]["app"], APP);
    for name in ["my app.apk", "debug/app.apk", &format!("{}/debug/app.apk", build.display())] {
        program.ok(&format!("run app.install 'apk={name}' --yes"));
    }
    program.write("my app.apk", apk("com.other.app", 1));
    assert_eq!(program.json("apk add 'my app.apk'")["error"]["code"], "CONFLICT");
    assert_eq!(program.run("apk add home/config.toml").exit, 2);
    for name in ["debug/app.apk", "../../my app.apk"] {
        assert_eq!(program.json(&format!("apk remove '{name}'"))["error"]["code"], "NOT_FOUND");
    }
    program.ok("apk remove 'my app.apk'");
    assert!(outside.exists() && program.json("apk list")["apks"] == json!([]));
}
