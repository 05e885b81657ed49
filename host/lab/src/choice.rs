//! What `--device` means in a lab.

use thenar_core::text::{quote, shorten};
use thenar_core::{Error, Result, code};
use thenar_device::DeviceInfo;

pub const ANY: &str = "any";

#[derive(Debug, PartialEq)]
pub enum LabelTest {
    Is(String, String),
    AtLeast(String, u32),
    AtMost(String, u32),
}

impl LabelTest {
    fn parse(text: &str) -> Option<Self> {
        let (key, value) = text.split_once('=')?;
        let key = key.trim();
        let value = value.trim();
        if let Some(key) = key.strip_suffix('>') {
            Some(Self::AtLeast(key.trim().into(), value.parse().ok()?))
        } else if let Some(key) = key.strip_suffix('<') {
            Some(Self::AtMost(key.trim().into(), value.parse().ok()?))
        } else {
            Some(Self::Is(key.into(), value.into()))
        }
    }

    fn holds_for(&self, phone: &DeviceInfo) -> bool {
        let number = |key: &String| phone.labels.get(key)?.parse::<u32>().ok();
        // adb writes a model's spaces as underscores, and people copy that.
        let plain = |text: &str| text.to_lowercase().replace('_', " ");
        match self {
            Self::Is(key, value) => {
                phone.labels.get(key).is_some_and(|own| plain(own) == plain(value))
            }
            Self::AtLeast(key, least) => number(key).is_some_and(|own| own >= *least),
            Self::AtMost(key, most) => number(key).is_some_and(|own| own <= *most),
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Choice {
    Any,
    Labels(Vec<LabelTest>),
    Named { node: String, phone: String },
}

impl Choice {
    pub fn parse(text: &str) -> Result<Self> {
        if text == ANY {
            return Ok(Self::Any);
        }
        if let Some((node, _)) = text.split_once('/')
            && !node.contains('=')
        {
            return Ok(Self::Named { node: node.into(), phone: text.into() });
        }
        let tests: Option<Vec<LabelTest>> = text.split(',').map(LabelTest::parse).collect();
        tests.map(Self::Labels).ok_or_else(|| {
            let message = format!("{} names no phone of the lab", quote(&shorten(text, 80)));
            Error::new(code::DEVICE_NOT_FOUND, message)
                .hint("Give NODE/DEVICE, any, or labels such as api>=33,model=Pixel_8.")
        })
    }

    pub fn admits(&self, offered: &DeviceInfo) -> bool {
        match self {
            Self::Any => true,
            Self::Labels(tests) => tests.iter().all(|test| test.holds_for(offered)),
            Self::Named { phone, .. } => offered.id == *phone,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    fn pixel(api: u32) -> DeviceInfo {
        let labels = [("api", api.to_string()), ("model", "Pixel 8/Pro".into())];
        DeviceInfo {
            id: "desk/lab/10.0.0.7:5555".into(),
            labels: labels.map(|(key, value)| (key.into(), value)).into(),
            ..DeviceInfo::default()
        }
    }

    #[test]
    fn a_choice_admits_only_the_phones_that_it_describes() {
        for (text, admits) in [
            ("any", true),
            ("desk/lab/10.0.0.7:5555", true),
            ("desk/lab", false),
            ("model=pixel_8/pro", true),
            (" api >= 34 , model = Pixel 8/Pro", true),
            ("api=34,model=Pixel 8", false),
            ("team=shop", false),
            ("model>=1", false),
        ] {
            assert_eq!(Choice::parse(text).unwrap().admits(&pixel(34)), admits, "{text}");
        }
        for text in ["", "virtual", "api>34", "api>=new", "api=34,"] {
            assert_eq!(Choice::parse(text).unwrap_err().code, "DEVICE_NOT_FOUND", "{text}");
        }
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), ..Config::default() })]

        #[test]
        fn a_range_of_levels_holds_as_numbers_do(least in 0..120_u32, most in 0..120_u32, api in 0..120_u32) {
            let choice = Choice::parse(&format!("api>={least},api<={most}")).unwrap();
            prop_assert_eq!(choice.admits(&pixel(api)), (least..=most).contains(&api));
        }
    }
}
