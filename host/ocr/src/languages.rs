//! From a phone's language to tesseract's name for it.

const NAMES: [(&str, &str); 32] = [
    ("ar", "ara"),
    ("bn", "ben"),
    ("cs", "ces"),
    ("da", "dan"),
    ("de", "deu"),
    ("el", "ell"),
    ("es", "spa"),
    ("fa", "fas"),
    ("fi", "fin"),
    ("fr", "fra"),
    ("he", "heb"),
    ("hi", "hin"),
    ("hu", "hun"),
    ("id", "ind"),
    ("in", "ind"),
    ("it", "ita"),
    ("iw", "heb"),
    ("ja", "jpn"),
    ("ko", "kor"),
    ("ms", "msa"),
    ("nb", "nor"),
    ("nl", "nld"),
    ("pl", "pol"),
    ("pt", "por"),
    ("ro", "ron"),
    ("ru", "rus"),
    ("sv", "swe"),
    ("th", "tha"),
    ("tr", "tur"),
    ("uk", "ukr"),
    ("vi", "vie"),
    ("zh", "chi_sim"),
];

/// `locale` is a tag such as `zh-Hant-TW`. `None` for English, and for a language that is not
/// listed.
pub fn language_of(locale: &str) -> Option<&'static str> {
    let parts: Vec<&str> = locale.split(['-', '_']).collect();
    let is_traditional = !parts.contains(&"Hans")
        && ["Hant", "TW", "HK", "MO"].iter().any(|part| parts.contains(part));
    match parts[0] {
        "zh" if is_traditional => Some("chi_tra"),
        code => NAMES.iter().find(|(known, _)| *known == code).map(|(_, name)| *name),
    }
}
