//! Which languages OCR reads on a phone, and what it last found.

use std::sync::{Arc, Mutex};

use thenar_config::Config;
use thenar_core::{Error, Result, code, locked};
use thenar_device::Identity;
use thenar_ocr::Tesseract;
use thenar_screen::Phrase;

pub struct OcrChoice {
    pub tesseract: Tesseract,
    /// tesseract lacks the phone's language, and reads English alone.
    pub missing_language: Option<Error>,
}

pub struct Ocr {
    config: Arc<Config>,
    /// The digest of the last picture that was read, and its phrases.
    last: Mutex<Option<(String, Vec<Phrase>)>>,
}

impl Ocr {
    pub fn new(config: Arc<Config>) -> Self {
        Self { config, last: Mutex::default() }
    }

    /// With the operator's languages.
    pub fn configured(&self) -> Result<Tesseract> {
        let settings = &self.config.ocr;
        if !settings.enabled {
            return Err(Error::new(code::OCR_UNAVAILABLE, "OCR is turned off")
                .hint("Set ocr.enabled in config.toml."));
        }
        Ok(Tesseract { program: settings.program.clone(), languages: settings.languages.clone() })
    }

    /// With the phone's language before English, unless the operator has chosen languages.
    pub async fn for_phone(&self, phone: &Identity) -> Result<OcrChoice> {
        let configured = self.configured()?;
        let language = match thenar_ocr::language_of(&phone.locale) {
            Some(language) if !self.config.has_ocr_languages() => language,
            _ => return Ok(OcrChoice { tesseract: configured, missing_language: None }),
        };
        let languages = [vec![language.into()], configured.languages.clone()].concat();
        let with_language = Tesseract { program: configured.program.clone(), languages };
        Ok(match with_language.check().await {
            Ok(()) => OcrChoice { tesseract: with_language, missing_language: None },
            Err(missing) => OcrChoice { tesseract: configured, missing_language: Some(missing) },
        })
    }

    pub(crate) fn recall(&self, digest: &str) -> Option<Vec<Phrase>> {
        let last = locked(&self.last);
        last.as_ref().filter(|(read, _)| read == digest).map(|(_, phrases)| phrases.clone())
    }

    pub(crate) fn remember(&self, digest: &str, phrases: &[Phrase]) {
        *locked(&self.last) = Some((digest.into(), phrases.into()));
    }
}
