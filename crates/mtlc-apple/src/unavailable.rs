//! The ways in which Apple's tools can be missing, and the remedy for each.

use std::fmt;

use crate::launcher::Error;

/// Why no metallib can be built. It prints as one line, with the remedy; `{:#}` adds all that the
/// tools printed.
#[derive(Debug, thiserror::Error)]
pub struct Unavailable {
    pub fault: Fault,
    /// How the probe failed, with all that the tools printed. `None` if there was nothing to run.
    pub probe: Option<Error>,
}

/// The state of the installation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Absent,
    NoDeveloperFolder,
    CommandLineToolsOnly,
    NoMetalToolchain,
    LicenseNotAccepted,
    NoSdk,
    TooOld,
    Hung,
    /// The probe failed in a way that mtlc does not know.
    Broken,
}

/// Words by which the tools' messages tell the states apart. The first match wins: the Command
/// Line Tools lack most SDKs too, but Xcode is what mends that.
const SYMPTOMS: [(&str, Fault); 8] = [
    ("invalid active developer path", Fault::NoDeveloperFolder),
    ("no developer tools were found", Fault::NoDeveloperFolder),
    ("missing metal toolchain", Fault::NoMetalToolchain),
    ("unable to find utility \"metal\"", Fault::CommandLineToolsOnly),
    ("xcode license", Fault::LicenseNotAccepted),
    ("xcodebuild -license", Fault::LicenseNotAccepted),
    ("cannot be located", Fault::NoSdk),
    ("' in '-std=", Fault::TooOld),
];

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; {}", self.fault.problem(), self.fault.remedy())?;
        match &self.probe {
            Some(probe) if f.alternate() => write!(f, "\n{probe}"),
            _ => Ok(()),
        }
    }
}

impl From<Error> for Unavailable {
    fn from(probe: Error) -> Self {
        let output = match &probe {
            Error::Failed { output, .. } => output.to_lowercase(),
            Error::Hung { .. } => return Self { fault: Fault::Hung, probe: Some(probe) },
            _ => String::new(),
        };
        let known = SYMPTOMS.iter().find(|(symptom, _)| output.contains(symptom));
        Self { fault: known.map_or(Fault::Broken, |&(_, fault)| fault), probe: Some(probe) }
    }
}

impl Fault {
    /// What is wrong.
    pub fn problem(self) -> &'static str {
        match self {
            Self::Absent => "Apple's Metal tools are not on PATH",
            Self::NoDeveloperFolder => "xcrun finds no Xcode",
            Self::CommandLineToolsOnly => "xcrun has the Command Line Tools, which lack `metal`",
            Self::NoMetalToolchain => "Xcode lacks its Metal Toolchain",
            Self::LicenseNotAccepted => "Xcode's license has not been accepted",
            Self::NoSdk => "xcrun finds no SDK for this platform",
            Self::TooOld => "Apple's compiler does not know this MSL version",
            Self::Hung => "Apple's tools hang on an empty kernel",
            Self::Broken => "Apple's tools cannot compile an empty kernel",
        }
    }

    /// What to do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Absent => {
                "they come with Xcode on macOS and with Metal Developer Tools on Windows"
            }
            Self::NoDeveloperFolder | Self::CommandLineToolsOnly => {
                "install Xcode and run `sudo xcode-select --switch /Applications/Xcode.app`"
            }
            Self::NoMetalToolchain => "run `xcodebuild -downloadComponent MetalToolchain`",
            Self::LicenseNotAccepted => "run `sudo xcodebuild -license`",
            Self::NoSdk => "select Xcode with `xcode-select` and add the platform in its settings",
            Self::TooOld => "update Apple's tools or pass an older --msl-version",
            Self::Hung => {
                "try `xcrun metal --version`, or raise MTLC_TOOL_TIMEOUT if they are slow"
            }
            Self::Broken => "mend what they report, which `--metallib always` shows",
        }
    }
}
