use super::{Guest, wit};

impl wit::log::Host for Guest {
    fn write(&mut self, level: String, message: String) -> wasmtime::Result<()> {
        Ok(self.log(&level, &message)?)
    }
}
