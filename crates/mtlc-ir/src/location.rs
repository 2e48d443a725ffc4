//! Source locations.

use serde::{Deserialize, Serialize};

use crate::{ContextRef, ffi};

handle! {
    /// Where an op came from.
    Location(MlirLocation)
}
printable!(Location, mlirLocationPrint);

/// A place in a file. Lines and columns count from 1; columns count bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Position {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Location {
    /// The first place in a file that this location mentions.
    pub fn position(self) -> Option<Position> {
        let raw = self.0;
        if call!(mlirLocationIsAFileLineColRange(raw)) {
            let file = call!(mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(raw)));
            Some(Position {
                file: String::from_utf8_lossy(ffi::bytes(file)).into_owned(),
                line: call!(mlirLocationFileLineColRangeGetStartLine(raw)) as u32,
                column: call!(mlirLocationFileLineColRangeGetStartColumn(raw)) as u32,
            })
        } else if call!(mlirLocationIsAName(raw)) {
            Self(call!(mlirLocationNameGetChildLoc(raw))).position()
        } else if call!(mlirLocationIsACallSite(raw)) {
            let callee = Self(call!(mlirLocationCallSiteGetCallee(raw)));
            callee.position().or_else(|| Self(call!(mlirLocationCallSiteGetCaller(raw))).position())
        } else if call!(mlirLocationIsAFused(raw)) {
            let mut parts = vec![raw; call!(mlirLocationFusedGetNumLocations(raw)) as usize];
            call!(mlirLocationFusedGetLocations(raw, parts.as_mut_ptr()));
            parts.into_iter().find_map(|part| Self(part).position())
        } else {
            None
        }
    }

    /// The context that owns this location.
    pub fn context(self) -> ContextRef {
        ContextRef(call!(mlirLocationGetContext(self.0)))
    }
}

impl ContextRef {
    /// The location for `position`, or the unknown one.
    pub fn location(self, position: Option<&Position>) -> Location {
        Location(match position {
            Some(at) => call!(mlirLocationFileLineColGet(
                self.0,
                ffi::string_ref(&at.file),
                at.line,
                at.column
            )),
            None => call!(mlirLocationUnknownGet(self.0)),
        })
    }
}
