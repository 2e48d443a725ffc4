//! The formats and samplers that a compilation is told in advance.

use mtlc_format::{
    image::{Format, Parameter, Sampler, SamplerParameter},
    manifest::{Argument, Kernel},
};
use mtlc_spirv::Error;

/// Each key is `[KERNEL.]ARGUMENT`, with the argument's name or its place among the arguments. Of
/// several that name one argument, the last counts.
#[derive(Clone, Copy, Debug, Default)]
pub struct Fixed<'a> {
    pub formats: &'a [(String, Format)],
    pub samplers: &'a [(String, Sampler)],
}

fn names(key: &str, kernel: &str, index: usize, name: &str) -> bool {
    let own = key.strip_prefix(kernel).and_then(|rest| rest.strip_prefix('.')).unwrap_or(key);
    own == name || own.parse() == Ok(index)
}

fn find<T: Copy>(list: &[(String, T)], kernel: &str, index: usize, name: &str) -> Option<T> {
    list.iter().rfind(|(key, _)| names(key, kernel, index, name)).map(|&(_, value)| value)
}

impl Fixed<'_> {
    /// Notes the format of `image`, which is the argument of `kernel` at `index`, if that is known.
    pub fn apply_to_image(
        &self,
        kernel: &str,
        index: usize,
        image: &mut Parameter,
    ) -> Result<(), Error> {
        let Some(format) = find(self.formats, kernel, index, &image.name) else { return Ok(()) };
        let has_texels = image.texels.is_none_or(|it| it == format.channel.texels());
        if !image.format.map_or(has_texels, |declared| declared == format) {
            return Err(Error::BadOption(format!(
                "--image-format gives `{}` the format {format}, and it is a {}",
                image.name,
                image.type_name()
            )));
        }
        image.format = Some(format);
        Ok(())
    }

    /// Likewise the value of a sampler.
    pub fn apply_to_sampler(&self, kernel: &str, index: usize, sampler: &mut SamplerParameter) {
        sampler.fixed = find(self.samplers, kernel, index, &sampler.name);
    }

    /// Says which key names no argument of `kernels`, if one does not, or could not be followed.
    pub fn check_keys(&self, kernels: &[Kernel]) -> Result<(), String> {
        let formats = self.formats.iter().map(|(key, _)| ("--image-format", key, "image"));
        let samplers = self.samplers.iter().map(|(key, _)| ("--sampler", key, "sampler"));
        for (flag, key, kind) in formats.chain(samplers) {
            let is_named = |kernel: &Kernel| {
                kernel.arguments.iter().enumerate().any(|(index, it)| match (it, kind) {
                    (Argument::Image(it), "image") => names(key, &kernel.name, index, &it.name),
                    (Argument::Sampler(it), "sampler") => names(key, &kernel.name, index, &it.name),
                    _ => false,
                })
            };
            if !kernels.iter().any(is_named) {
                return Err(format!(
                    "{flag} names `{key}`, which is no {kind} of a compiled kernel"
                ));
            }
        }
        // Kernels with the same code are compiled once, under the name of one of them.
        let is_as_asked = |kernel: &&Kernel| {
            kernel.arguments.iter().enumerate().all(|(index, argument)| match argument {
                Argument::Image(it) if it.place.is_none() => {
                    it.format == find(self.formats, &kernel.name, index, &it.name)
                }
                Argument::Sampler(it) => {
                    it.fixed == find(self.samplers, &kernel.name, index, &it.name)
                }
                _ => true,
            })
        };
        kernels.iter().find(|kernel| !is_as_asked(kernel)).map_or(Ok(()), |kernel| {
            Err(format!(
                "kernel `{}` shares its code with another, whose formats or samplers differ; give \
                 both the same, or compile each alone with --kernel",
                kernel.name
            ))
        })
    }
}
