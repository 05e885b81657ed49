//! Error codes. They are strings so that the set can grow; `docs/tasks.md` explains each.

macro_rules! codes {
    ($($name:ident)*) => {
        $(pub const $name: &str = stringify!($name);)*
        pub const ALL: &[&str] = &[$($name),*];
    };
}

codes! {
    INVALID_ARGUMENT INVALID_CONFIG INVALID_PACKAGE NOT_FOUND SKILL_NOT_FOUND CONFLICT
    ADB_UNAVAILABLE DEVICE_NOT_FOUND DEVICE_UNAVAILABLE DEVICE_BUSY DEVICE_DISCONNECTED DEVICE_TIMED_OUT
    DRIVER_CONFLICT SCREEN_UNREADABLE INPUT_REFUSED UNSUPPORTED_TEXT APP_NOT_FOUND LAUNCH_FAILED
    TARGET_NOT_FOUND TARGET_AMBIGUOUS TARGET_COVERED TARGET_DISABLED SCREEN_CHANGED WAIT_TIMED_OUT
    OUT_OF_SCOPE CAPABILITY_DENIED POLICY_DENIED APPROVAL_REQUIRED APPROVAL_DENIED APPROVAL_EXPIRED
    SECRET_UNAVAILABLE BUDGET_EXCEEDED LIMIT_EXCEEDED ALREADY_FINISHED NOT_VERIFIED
    SKILL_FAILED SKILL_TRAPPED TIMED_OUT CANCELLED INTERRUPTED STORAGE_FAILED AUDIT_BROKEN DOWNLOAD_FAILED INTERNAL
    TOOLCHAIN_MISSING BUILD_FAILED
    UNAUTHENTICATED FORBIDDEN TOO_LARGE RATE_LIMITED QUEUE_FULL SHUTTING_DOWN
}

/// Whether the code says that thenar would not allow something, as opposed to something going wrong.
pub fn is_refusal(code: &str) -> bool {
    [
        OUT_OF_SCOPE,
        CAPABILITY_DENIED,
        POLICY_DENIED,
        APPROVAL_REQUIRED,
        APPROVAL_DENIED,
        APPROVAL_EXPIRED,
        BUDGET_EXCEEDED,
    ]
    .contains(&code)
}

/// Whether the code says that the request or the configuration is at fault.
pub fn is_usage(code: &str) -> bool {
    [
        INVALID_ARGUMENT,
        INVALID_CONFIG,
        INVALID_PACKAGE,
        NOT_FOUND,
        SKILL_NOT_FOUND,
        DEVICE_NOT_FOUND,
        ADB_UNAVAILABLE,
        TOOLCHAIN_MISSING,
    ]
    .contains(&code)
}
