//! `mtlc man` and `mtlc completions`, both made from the definition of the command line.

use std::io::{self, Write};

use clap::Command;
use clap_complete::Shell;
use clap_mangen::Man;

const CLOSING_SECTIONS: &str = r".SH RESPONSE FILES
An argument \fB@\fIFILE\fR stands for the arguments in that file, which are quoted as in a shell.
.SH ENVIRONMENT
.TP
.B MTLC_CLANG
The clang that reads OpenCL C and that the CPU device uses.
.TP
.B MTLC_RUNTIME
The libmtlc.a that \fB\-\-emit hat\fR links.
.TP
.B CC
The C compiler of \fB\-\-emit hat\fR.
.TP
.B MTLC_DEVICE
The device that \fBauto\fR stands for.
.TP
.B MTLC_LOG
Traces loads and dispatches.
.SH EXIT STATUS
.TP
.B 0
Success, with or without warnings.
.TP
.B 1
Rejected input, a file that cannot be read or written, a failed tool or check, or a bug in mtlc.
.TP
.B 2
Wrong usage.
";

/// Prints one page in roff, with a section for each command.
pub fn man(command: Command) -> io::Result<()> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let whole = Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_options_section(&mut page)?;
    for subcommand in command.get_subcommands().filter(|it| !it.is_hide_set()) {
        let part = Man::new(subcommand.clone());
        let mut text = Vec::new();
        part.render_description_section(&mut text)?;
        part.render_synopsis_section(&mut text)?;
        part.render_options_section(&mut text)?;
        let text = String::from_utf8_lossy(&text).replace(".SH DESCRIPTION\n", "");
        writeln!(page, ".SH \"MTLC {}\"", subcommand.get_name().to_uppercase())?;
        write!(page, "{}", text.replace("\n.SH ", "\n.SS "))?;
    }
    page.extend(CLOSING_SECTIONS.bytes());
    io::stdout().write_all(&page)
}

/// Prints the script that completes mtlc's arguments in `shell`.
pub fn completions(shell: Shell, mut command: Command) -> io::Result<()> {
    // The generator panics if it cannot write.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut command, "mtlc", &mut script);
    io::stdout().write_all(&script)
}
