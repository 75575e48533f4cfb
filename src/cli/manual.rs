//! `waltax man`.

use std::io::{self, Write};

use clap::Command;
use clap_mangen::Man;

/// One page that holds every view of `command`.
pub fn page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let (whole, mut page) = (Man::new(command.clone()), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_extra_section(&mut page)?;
    for view in command.get_subcommands() {
        let (part, mut body) = (Man::new(view.clone()), Vec::new());
        part.render_description_section(&mut body)?;
        part.render_options_section(&mut body)?;
        part.render_extra_section(&mut body)?;
        let body = String::from_utf8_lossy(&body).replace(".SH ", ".SS ");
        writeln!(page, ".SH \"WALTAX {}\"", view.get_name().to_uppercase())?;
        write!(page, "{}", body.replace(".SS EXTRA", ".PP"))?;
    }
    Ok(page)
}
