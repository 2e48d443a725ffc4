//! The search for the files that a shader includes.

use std::path::{Path, PathBuf};

use mtlc_support::input::{Includes, InputFile};

use crate::{File, Settings, glsl};

/// Finds and keeps the files that a GLSL shader includes.
pub struct Finder<'a> {
    pub input: &'a InputFile,
    pub settings: &'a Settings<'a>,
    pub includes: &'a mut Includes,
}

impl glsl::Environment for Finder<'_> {
    fn defines(&self) -> &[String] {
        self.settings.defines
    }

    fn include(&mut self, name: &str, from: &str) -> Result<File, String> {
        let known = || [self.input].into_iter().chain(self.includes.files.iter());
        let includer = known().find(|file| file.name == from).unwrap_or(self.input);
        let beside = |path: &Path| path.parent().unwrap_or(Path::new("")).join(name);
        let folders = self.settings.include_folders.iter();
        let (path, label) = [(beside(&includer.path), beside(Path::new(from)))]
            .into_iter()
            .chain(folders.map(|folder| (folder.join(name), PathBuf::from(name))))
            .find(|(path, _)| {
                let is_file = path.is_file();
                self.includes.absent.extend((!is_file).then(|| path.clone()));
                is_file
            })
            .ok_or_else(|| format!("cannot find `{name}`"))?;
        let real = path.canonicalize().ok();
        if let Some(file) =
            known().find(|file| file.is_file && file.path.canonicalize().ok() == real)
        {
            return Ok(File::new(&file.name, &file.bytes));
        }
        let mut file = InputFile::read(&path, &label.to_string_lossy())
            .map_err(|_| format!("cannot read {}", path.display()))?;
        while known().any(|other| other.name == file.name) {
            file.name.insert_str(0, "include/");
        }
        let text = File::new(&file.name, &file.bytes);
        self.includes.files.push(file);
        Ok(text)
    }

    fn glslang_command(&self, flags: &str) -> String {
        let quoted = |word: String| {
            let is_plain = word.chars().all(|c| c.is_alphanumeric() || "-_=./+,:@".contains(c));
            if is_plain { word } else { format!("'{}'", word.replace('\'', r"'\''")) }
        };
        let path = if self.input.is_file { &self.input.path } else { Path::new("shader.comp") };
        let defines = self.settings.defines.iter().map(|define| {
            // glslang defines a bare name as nothing.
            format!("-D{define}{}", if define.contains('=') { "" } else { "=1" })
        });
        let folders =
            self.settings.include_folders.iter().map(|dir| format!("-I{}", dir.display()));
        let [input, output] = [path, &path.with_extension("spv")].map(|p| p.display().to_string());
        let words = defines.chain(folders).chain([input, "-o".to_owned(), output]);
        let words: Vec<String> = words.map(quoted).collect();
        format!("glslangValidator -V --target-env vulkan1.1 -S comp -g{flags} {}", words.join(" "))
    }
}
