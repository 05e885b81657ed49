//! Results as JUnit XML, which CI systems show.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::text::printable;

pub struct Case {
    /// Cases of one suite follow each other.
    pub suite: String,
    pub name: String,
    pub duration_ms: u64,
    /// A line on why it failed, and the whole story.
    pub failure: Option<(String, String)>,
}

pub fn xml(name: &str, cases: &[Case]) -> String {
    let mut report = Report::new(name);
    for cases in cases.chunk_by(|one, next| one.suite == next.suite) {
        let mut suite = TestSuite::new(printable(&cases[0].suite));
        for case in cases {
            let status = match &case.failure {
                None => TestCaseStatus::success(),
                Some((message, description)) => {
                    let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                    status.set_message(printable(message)).set_description(printable(description));
                    status
                }
            };
            let mut written = TestCase::new(printable(&case.name), status);
            written
                .set_classname(printable(&case.suite))
                .set_time(Duration::from_millis(case.duration_ms));
            suite.add_test_case(written);
        }
        report.add_test_suite(suite);
    }
    report.to_string().unwrap_or_default()
}
