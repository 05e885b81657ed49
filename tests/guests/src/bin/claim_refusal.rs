//! Acts, then says that the host refused and sent nothing.
#![no_main]

guests::guest!(|_| {
    guests::tap("Battery")?;
    Err(guests::Failure {
        outcome: "rejected".into(),
        ..guests::Failure::new("POLICY_DENIED", "nothing was sent")
    })
});
