//! What the user says about a model.

use std::path::Path;

#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    /// What messages call the model.
    pub name: &'a str,
    /// The file, as the user wrote it. External data lies beside it.
    pub path: Option<&'a Path>,
    /// The name of the function that it becomes.
    pub function: &'a str,
    /// `--dim`.
    pub dims: &'a [(String, u64)],
    /// `--ignore-dim-names`.
    pub ignores_dim_names: bool,
    /// `--state`.
    pub state: &'a [(String, String)],
    /// `--follow-data-links`.
    pub follows_data_links: bool,
}
