//! Reads clang's first error and puts it in the terms of MSL.

use mtlc_msl_syntax::Rejection;

use crate::source::FILE_NAME;

/// What clang prints for our definitions, and what the MSL says. Earlier rows apply first.
const SPELLINGS: [(&str, &str); 12] = [
    ("const __global_host", "constant"),
    ("__global_host", "constant"),
    ("__global_device", "device"),
    ("__local", "threadgroup"),
    ("*__private", "*"),
    ("&__private", "&"),
    ("__private", "thread"),
    ("__generic ", ""),
    ("_Float16", "half"),
    ("__bf16", "bfloat"),
    ("__mtlc::", ""),
    ("__mtlc_", ""),
];

/// The first error in `messages`, if the library caused it. An error in a header is placed at the
/// first line of the library that its notes name.
pub fn first_error(messages: &str) -> Option<Rejection> {
    let mut lines = messages.lines().skip_while(|line| !line.contains("error: ")).peekable();
    let (_, message) = lines.peek()?.split_once("error: ")?;
    let (line, column) = lines.find_map(|line| {
        let mut fields = line.strip_prefix(FILE_NAME)?.split(':').skip(1);
        Some((fields.next()?.parse().ok()?, fields.next()?.parse().ok()?))
    })?;
    // The headers' assertions say all in their own text.
    let message = match message.strip_prefix("static assertion failed") {
        Some(rest) => rest.rsplit_once(": ").map_or(message, |(_, text)| text),
        None => message,
    };
    let message =
        SPELLINGS.iter().fold(message.to_owned(), |text, (from, to)| text.replace(from, to));
    Some(Rejection { line, column, message: with_vector_names(&message) })
}

/// Writes `vector<float, char[4]>` as `float4`.
fn with_vector_names(message: &str) -> String {
    let mut parts = message.split("vector<");
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let renamed = part.split_once(", char[").and_then(|(element, rest)| {
            let (size, rest) = rest.split_once("]>").filter(|_| !element.contains(['<', '>']))?;
            Some(format!("{}{size}{rest}", element.replace("unsigned ", "u")))
        });
        text + &renamed.unwrap_or_else(|| format!("vector<{part}"))
    })
}
