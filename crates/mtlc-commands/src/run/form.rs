//! How a value was given, as far as its type does not say.

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Form {
    #[default]
    Plain,
    /// Text with a type such as `i8`. It is shown as signed, whatever its numbers were.
    Signless,
    /// NumPy's raw bytes.
    Raw,
    /// A one-byte type of `ml_dtypes`, whose files do not say which.
    Unnamed,
    /// NumPy's records, with these fields. The value's last axis has the bytes of each.
    Records(String),
}
