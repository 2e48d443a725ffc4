//! The part of an OpenCL kernel's entry that its front end fills in.

use serde::{Deserialize, Serialize};

use super::Argument;
use crate::opencl::Launch;

/// All that the front end knows for the manifest. It travels through the IR as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenClInterface {
    pub arguments: Vec<Argument>,
    pub launch: Launch,
}

impl OpenClInterface {
    /// The text of the attribute.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("an interface has only strings as keys")
    }

    /// The inverse of [`Self::to_json`].
    pub fn from_json(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok()
    }
}
