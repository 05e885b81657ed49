use super::{Guest, Reply, wit};

impl wit::call::Host for Guest {
    async fn call_skill(&mut self, name: String, input: String) -> Reply<String> {
        Ok(self.host().call_skill(&name, &input).await?)
    }
}
