/// Proof that the intent to send input has been committed. A phone takes no input without one, and
/// only this crate can make one.
#[derive(Debug)]
pub struct Receipt(());

impl Receipt {
    pub(crate) fn for_committed_intent() -> Self {
        Self(())
    }
}
