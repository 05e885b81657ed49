use super::{Guest, Reply, wit};

impl wit::verify::Host for Guest {
    async fn finish_verify(&mut self, conditions: Vec<String>) -> Reply<bool> {
        Ok(self.host().finish_verify(conditions).await?)
    }
}
