//! Results as JUnit XML, which CI systems show.

use std::time::Duration;

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestRerun, TestSuite};

use crate::text::printable;

#[derive(Default)]
pub struct Case {
    /// Cases of one suite follow each other.
    pub suite: String,
    pub name: String,
    pub duration_ms: u64,
    /// A line on why it failed, and the whole story.
    pub failure: Option<(String, String)>,
    /// The same for each attempt that failed before the last.
    pub earlier_failures: Vec<(String, String)>,
    /// Why it did not run.
    pub skipped: Option<String>,
}

impl Case {
    fn status(&self) -> TestCaseStatus {
        if let Some(why) = &self.skipped {
            let mut status = TestCaseStatus::skipped();
            status.set_message(printable(why));
            return status;
        }
        let mut status = TestCaseStatus::success();
        if let Some((message, description)) = &self.failure {
            status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(printable(message)).set_description(printable(description));
        }
        for (message, description) in &self.earlier_failures {
            let mut rerun = TestRerun::new(NonSuccessKind::Failure);
            rerun.set_message(printable(message)).set_description(printable(description));
            status.add_rerun(rerun);
        }
        status
    }
}

pub fn xml(name: &str, cases: &[Case]) -> String {
    let mut report = Report::new(name);
    for cases in cases.chunk_by(|one, next| one.suite == next.suite) {
        let mut suite = TestSuite::new(printable(&cases[0].suite));
        for case in cases {
            let mut written = TestCase::new(printable(&case.name), case.status());
            written
                .set_classname(printable(&case.suite))
                .set_time(Duration::from_millis(case.duration_ms));
            suite.add_test_case(written);
        }
        report.add_test_suite(suite);
    }
    report.to_string().unwrap_or_default()
}
