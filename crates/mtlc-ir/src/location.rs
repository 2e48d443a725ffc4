//! Source locations.

use crate::{ContextRef, Position, ffi};

handle! {
    /// Where an op came from.
    Location(MlirLocation)
}
printable!(Location, mlirLocationPrint);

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

    /// This location under a name.
    pub fn named(self, name: &str) -> Self {
        Self(call!(mlirLocationNameGet(self.context().0, ffi::string_ref(name), self.0)))
    }

    /// The two parts of a location that is [`named`](Self::named).
    pub fn as_name(self) -> Option<(String, Self)> {
        call!(mlirLocationIsAName(self.0)).then(|| {
            let name = call!(mlirIdentifierStr(mlirLocationNameGetName(self.0)));
            let child = Self(call!(mlirLocationNameGetChildLoc(self.0)));
            (String::from_utf8_lossy(ffi::bytes(name)).into_owned(), child)
        })
    }

    /// This location, as reached from `caller`.
    pub fn called_from(self, caller: Self) -> Self {
        Self(call!(mlirLocationCallSiteGet(self.0, caller.0)))
    }

    /// The caller of a location that is [`called_from`](Self::called_from) one.
    pub fn caller(self) -> Option<Self> {
        call!(mlirLocationIsACallSite(self.0))
            .then(|| Self(call!(mlirLocationCallSiteGetCaller(self.0))))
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
