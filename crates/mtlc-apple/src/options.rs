//! Which systems load which MSL, and the flags that say so to `metal`.

use std::{fmt, str::FromStr};

use mtlc_format::target::{MathMode, MslVersion, Platform, Target};

/// Each version of MSL, with the first macOS, iOS (and tvOS) and visionOS that load it.
const RELEASES: [(MslVersion, u32, u32, Option<u32>); 6] = [
    (MslVersion::V2_3, 11, 14, None),
    (MslVersion::V2_4, 12, 15, None),
    (MslVersion::V3_0, 13, 16, None),
    (MslVersion::V3_1, 14, 17, Some(1)),
    (MslVersion::V3_2, 15, 18, Some(2)),
    (MslVersion::V4_0, 26, 26, Some(26)),
];

/// What to ask of Apple's tools. Every value is a combination that can load.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Options {
    target: Target,
    min_os: OsVersion,
    symbols: bool,
}

/// A combination of platform, minimum OS and MSL version that cannot load.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct OptionsError(String);

impl Options {
    /// Checks the combination. Without `min_os`, it is the first release that loads the target's
    /// MSL version. `symbols` asks for a `metallibsym`.
    pub fn new(
        target: Target,
        min_os: Option<OsVersion>,
        symbols: bool,
    ) -> Result<Self, OptionsError> {
        let Target { platform, msl_version: msl, .. } = target;
        let Some((_, first)) = releases(platform).find(|&(version, _)| version == msl) else {
            return Err(OptionsError(format!(
                "{platform} has no MSL {msl}; pass --msl-version {} or later",
                default_msl_version(platform)
            )));
        };
        let min_os = min_os.unwrap_or(first);
        if min_os < first {
            let older = releases(platform).filter(|&(_, os)| os <= min_os).last();
            let or_older = older.map(|(version, _)| format!(", or --msl-version {version}"));
            return Err(OptionsError(format!(
                "{platform} {min_os} cannot load MSL {msl}; pass --min-os {first} or later{}",
                or_older.unwrap_or_default()
            )));
        }
        Ok(Self { target, min_os, symbols })
    }

    /// The oldest release that must load the library.
    pub fn min_os(&self) -> OsVersion {
        self.min_os
    }

    pub(crate) fn symbols(&self) -> bool {
        self.symbols
    }

    /// The name by which `xcrun` knows the platform.
    pub(crate) fn sdk(&self) -> &'static str {
        match self.target.platform {
            Platform::Macos => "macosx",
            Platform::Ios => "iphoneos",
            Platform::IosSimulator => "iphonesimulator",
            Platform::Tvos => "appletvos",
            Platform::Visionos => "xros",
            other => unreachable!("{other} has no SDK"),
        }
    }

    /// The language and the minimum OS. Left out, both would follow the build machine.
    pub(crate) fn target_flags(&self) -> [String; 2] {
        let Target { platform, msl_version, .. } = self.target;
        let dialect = match platform {
            _ if msl_version >= MslVersion::V3_0 => "",
            Platform::Macos => "macos-",
            _ => "ios-",
        };
        let min_os_flag = match platform {
            Platform::Macos => "-mmacosx-version-min=",
            Platform::Ios => "-mios-version-min=",
            Platform::IosSimulator => "-miphonesimulator-version-min=",
            Platform::Tvos => "-mappletvos-version-min=",
            Platform::Visionos => "--target=air64-apple-xros",
            other => unreachable!("{other} has no flag"),
        };
        [format!("-std={dialect}metal{msl_version}"), format!("{min_os_flag}{}", self.min_os)]
    }

    pub(crate) fn math_flags(&self) -> &'static [&'static str] {
        match self.target.math {
            // The first does not imply the second.
            MathMode::Strict => &["-fno-fast-math", "-ffp-contract=off"],
            MathMode::Fast => &["-ffast-math"],
            other => unreachable!("{other} math has no flags"),
        }
    }
}

/// The MSL version for a user who names none: mtlc's default, or the platform's first if that is
/// later.
pub fn default_msl_version(platform: Platform) -> MslVersion {
    releases(platform).take(1).fold(MslVersion::default(), |default, (first, _)| default.max(first))
}

/// The platform's MSL versions in rising order, each with the first release that loads it.
fn releases(platform: Platform) -> impl Iterator<Item = (MslVersion, OsVersion)> {
    RELEASES.into_iter().filter_map(move |(msl, macos, ios, visionos)| {
        let major = match platform {
            Platform::Macos => macos,
            Platform::Ios | Platform::IosSimulator | Platform::Tvos => ios,
            Platform::Visionos => visionos?,
            other => unreachable!("{other} has no releases"),
        };
        Some((msl, OsVersion([major, 0, 0])))
    })
}

/// A release of an operating system, written `13`, `16.4` or `14.2.1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct OsVersion([u32; 3]);

impl FromStr for OsVersion {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let invalid = || "expected a version such as 13, 16.4 or 14.2.1".to_owned();
        let mut numbers = [0; 3];
        for (index, part) in text.split('.').enumerate() {
            *numbers.get_mut(index).ok_or_else(invalid)? = part.parse().map_err(|_| invalid())?;
        }
        Ok(Self(numbers))
    }
}

impl fmt::Display for OsVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            [major, minor, 0] => write!(f, "{major}.{minor}"),
            [major, minor, patch] => write!(f, "{major}.{minor}.{patch}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flags(platform: &str, msl: &str, min_os: Option<&str>) -> String {
        let target = Target {
            platform: platform.parse().unwrap(),
            msl_version: msl.parse().unwrap(),
            ..Target::default()
        };
        match Options::new(target, min_os.map(|text| text.parse().unwrap()), false) {
            Ok(options) => format!("{} {}", options.sdk(), options.target_flags().join(" ")),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn every_platform_and_version_has_its_flags() {
        let rows = Platform::WORDS
            .iter()
            .flat_map(|platform| MslVersion::WORDS.iter().map(|msl| flags(platform, msl, None)));
        insta::assert_snapshot!(rows.collect::<Vec<_>>().join("\n"));
    }

    #[test]
    fn the_minimum_os_must_load_the_language() {
        assert_eq!(
            flags("ios", "3.1", Some("17.0.1")),
            "iphoneos -std=metal3.1 -mios-version-min=17.0.1"
        );
        assert_eq!(
            flags("ios", "3.2", Some("16.4")),
            "ios 16.4 cannot load MSL 3.2; pass --min-os 18.0 or later, or --msl-version 3.0"
        );
        assert_eq!(
            flags("macos", "3.0", Some("10.15")),
            "macos 10.15 cannot load MSL 3.0; pass --min-os 13.0 or later"
        );
    }

    #[test]
    fn only_visionos_raises_the_default_language() {
        assert_eq!(default_msl_version(Platform::Tvos), MslVersion::V3_0);
        assert_eq!(default_msl_version(Platform::Visionos), MslVersion::V3_1);
    }

    #[test]
    fn an_os_version_is_one_to_three_numbers() {
        for text in ["", "13.", "1.2.3.4", "ventura", "13 -O0", "-1"] {
            assert!(text.parse::<OsVersion>().is_err(), "{text}");
        }
    }
}
