//! Which languages OCR reads on a phone.

use thenar_android::Identity;
use thenar_core::{Error, Result};
use thenar_ocr::Tesseract;

use crate::Engine;

impl Engine {
    /// With the phone's language before English, unless the operator has chosen languages. If tesseract lacks that
    /// language, it reads English alone, and the error says so.
    pub(crate) async fn tesseract_for(&self, phone: &Identity) -> Result<(Tesseract, Option<Error>)> {
        let configured = self.config.tesseract()?;
        let language = thenar_ocr::language_of(&phone.locale).filter(|_| !self.config.has_ocr_languages());
        let Some(language) = language else { return Ok((configured, None)) };
        let languages = [vec![language.into()], configured.languages.clone()].concat();
        let own = Tesseract { program: configured.program.clone(), languages };
        Ok(match own.check().await {
            Ok(()) => (own, None),
            Err(missing) => (configured, Some(missing)),
        })
    }
}
