//! The terminal back end: at most 100 columns, with colour only where it is wanted.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::document::{Block, Cell, Document, Table, Tone};

/// A column of each height, in eighths of a line.
pub const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

const WIDTH: usize = 100;
const BAR_WIDTH: usize = 16;
const INDENT: &str = "  ";
const ITEM_INDENT: &str = "     ";
const GAP: usize = 2;
const ROOMY_TEXT: usize = 24;
const NARROWEST_TEXT: usize = 10;

/// How a piece of a line stands out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ink {
    Plain,
    Bold,
    Dim,
    Good,
    Warning,
    Images,
    Predicted,
}

pub type Line = Vec<(Ink, String)>;

pub fn write(document: &Document, color: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut sheet = Sheet { width: WIDTH, lines: Vec::new() };
    sheet.paragraph("", Ink::Dim, &document.title);
    sheet.blocks(&document.blocks);
    for line in sheet.lines {
        let painted: String = line.iter().map(|(ink, text)| paint(*ink, text, color)).collect();
        writeln!(out, "{}", painted.trim_end())?;
    }
    Ok(())
}

/// The document without its title, as lines of at most `width` columns, code aside.
pub fn lay_out(document: &Document, width: usize) -> Vec<Line> {
    let mut sheet = Sheet { width, lines: Vec::new() };
    sheet.blocks(&document.blocks);
    sheet.lines
}

fn paint(ink: Ink, text: &str, color: bool) -> Cow<'_, str> {
    let code = match ink {
        _ if !color || text.is_empty() => return text.into(),
        Ink::Plain => return text.into(),
        Ink::Bold => "1",
        Ink::Dim => "2",
        Ink::Good => "1;32",
        Ink::Warning => "1;31",
        Ink::Images => "33",
        Ink::Predicted => "36",
    };
    format!("\x1b[{code}m{text}\x1b[0m").into()
}

/// `text` with the characters that could drive a terminal, reorder a line or break XML spelled out.
#[inline]
pub fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| {
        c.is_control()
            || matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}')
    };
    // Without an early exit, this looks at many bytes at once.
    let is_plain_ascii = text.bytes().fold(true, |all, byte| all & (b' '..=b'~').contains(&byte));
    if is_plain_ascii || !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    Cow::Owned(
        text.chars()
            .map(|c| if is_unsafe(c) { c.escape_default().to_string() } else { c.to_string() })
            .collect(),
    )
}

/// `text` made printable, and cut with an ellipsis if it is wider than `room`.
pub fn shortened(text: &str, room: usize) -> String {
    let text = printable(text);
    if text.width() <= room {
        return text.into_owned();
    }
    fitting(text.chars(), room.saturating_sub(1)).chain(['…']).collect()
}

/// As [`shortened`], but cut in the middle: indexes and partitions differ at the end of their names.
pub fn shortened_name(name: &str, room: usize) -> String {
    let name = printable(name);
    if name.width() <= room {
        return name.into_owned();
    }
    let end: Vec<_> = fitting(name.chars().rev(), room / 2).collect();
    let start = fitting(name.chars(), (room - room / 2).saturating_sub(1));
    start.chain(['…']).chain(end.into_iter().rev()).collect()
}

fn fitting(chars: impl Iterator<Item = char>, room: usize) -> impl Iterator<Item = char> {
    let mut used = 0;
    chars.take_while(move |c| {
        used += c.width().unwrap_or(0);
        used <= room
    })
}

/// Cuts `text` into lines, at spaces where it can.
pub fn wrap(text: &str, width: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    let mut rest = text;
    loop {
        let mut used = 0;
        let overflow = rest.char_indices().find(|(_, c)| {
            used += c.width().unwrap_or(0);
            // Any character fits in two columns, so every line takes at least one.
            used > width.max(2)
        });
        let Some((limit, over)) = overflow else { break };
        let space = rest[..limit + over.len_utf8()].rfind(' ').filter(|&at| at > 0);
        let line;
        (line, rest) = rest.split_at(space.unwrap_or(limit));
        lines.push(line);
        rest = rest.trim_start_matches(' ');
    }
    lines.push(rest);
    lines
}

struct Sheet {
    width: usize,
    lines: Vec<Line>,
}

impl Sheet {
    fn blocks(&mut self, blocks: &[Block]) {
        let mut indent = "";
        let mut previous = None;
        for block in blocks {
            match block {
                Block::Heading(text) => {
                    self.skip_line();
                    self.paragraph("", Ink::Bold, text);
                    indent = INDENT;
                }
                Block::Paragraph(Tone::Item, text) => {
                    self.paragraph(INDENT, Ink::Bold, text);
                    indent = ITEM_INDENT;
                }
                Block::Paragraph(tone, text) => {
                    if previous.is_none() {
                        self.skip_line();
                    }
                    let ink = match tone {
                        Tone::Lead | Tone::Item => Ink::Bold,
                        Tone::Good => Ink::Good,
                        Tone::Plain => Ink::Plain,
                        Tone::Aside | Tone::Assumed => Ink::Dim,
                        Tone::Warning => Ink::Warning,
                    };
                    self.paragraph(indent, ink, &format!("{}{text}", tone.prefix()));
                }
                Block::Code(lines) => self.lines.extend(lines.iter().map(|line| {
                    vec![(Ink::Plain, format!("{indent}{INDENT}{}", printable(line)))]
                })),
                Block::Table(table) => {
                    if indent.is_empty() || matches!(previous, Some(&Block::Table(_))) {
                        self.skip_line();
                    }
                    self.table(table);
                }
                Block::Chart(_) | Block::Appendix(..) => continue,
            }
            previous = Some(block);
        }
    }

    fn skip_line(&mut self) {
        if !self.lines.is_empty() {
            self.lines.push(Line::new());
        }
    }

    fn paragraph(&mut self, indent: &str, ink: Ink, text: &str) {
        for line in wrap(&printable(text), self.width.saturating_sub(indent.len())) {
            self.lines.push(vec![(Ink::Plain, indent.to_owned()), (ink, line.to_owned())]);
        }
    }

    fn table(&mut self, table: &Table) {
        let columns = columns(table, self.width);
        let headers: Vec<_> = table.headers.iter().map(Cell::text).collect();
        self.row(&headers, &columns, Ink::Dim);
        table.rows.iter().for_each(|cells| self.row(cells, &columns, Ink::Plain));
    }

    /// Text that is too wide for its column continues on further lines, so that no name is cut.
    fn row(&mut self, cells: &[Cell], columns: &[Column], ink: Ink) {
        let texts: Vec<_> = cells.iter().map(cell_text).collect();
        let wrapped: Vec<_> =
            texts.iter().zip(columns).map(|(text, column)| wrap(text, column.width)).collect();
        for index in 0..wrapped.iter().map(Vec::len).max().unwrap_or(0) {
            let mut line = Line::new();
            for ((cell, column), parts) in cells.iter().zip(columns).zip(&wrapped) {
                let text = parts.get(index).copied().unwrap_or_default();
                let padding = column.width.saturating_sub(text.width());
                let before = if column.flush_right { padding } else { 0 };
                line.push((Ink::Plain, " ".repeat(GAP + before)));
                match cell {
                    Cell::Predicted(_) => line.push((Ink::Predicted, text.to_owned())),
                    Cell::Bar { .. } => line.extend(bar_pieces(text)),
                    _ => line.push((ink, text.to_owned())),
                }
                line.push((Ink::Plain, " ".repeat(padding - before)));
            }
            self.lines.push(line);
        }
    }
}

/// The text of a bar, cut into its images and its rest.
pub fn bar_pieces(bar: &str) -> [(Ink, String); 2] {
    let (images, rest) = bar.split_at(bar.find('░').unwrap_or(bar.len()));
    [(Ink::Images, images.to_owned()), (Ink::Plain, rest.to_owned())]
}

/// A cell in plain characters.
pub fn cell_text(cell: &Cell) -> String {
    match cell {
        Cell::Text(text) | Cell::Measured(text) => printable(text).into_owned(),
        Cell::Predicted(text) => format!("~{}", printable(text)),
        Cell::Bar { all, images } => {
            let [all, images] = [all, images]
                .map(|share| (share.clamp(0.0, 1.0) * BAR_WIDTH as f64).round() as usize);
            "█".repeat(images) + &"░".repeat(all.saturating_sub(images))
        }
    }
}

struct Column {
    width: usize,
    flush_right: bool,
}

/// Each column as wide as its contents. If that is too much, the widest texts and headers wrap.
fn columns(table: &Table, room: usize) -> Vec<Column> {
    let content = |column: usize| {
        table.rows.iter().map(|row| cell_text(&row[column]).width()).max().unwrap_or(0).min(room)
    };
    let contents: Vec<_> = (0..table.headers.len()).map(content).collect();
    let headers: Vec<_> = table.headers.iter().map(|header| printable(header)).collect();
    let mut widths: Vec<_> = contents
        .iter()
        .zip(&headers)
        .map(|(&content, header)| content.max(header.width().min(room)))
        .collect();
    let is_text = |column: usize| matches!(table.rows[0][column], Cell::Text(_));
    let longest_word =
        |column: usize| headers[column].split(' ').map(|word| word.width()).max().unwrap_or(0);
    for text_floor in [ROOMY_TEXT, NARROWEST_TEXT] {
        let floor = |column| {
            if is_text(column) { text_floor } else { contents[column].max(longest_word(column)) }
        };
        while widths.iter().map(|width| GAP + width).sum::<usize>() > room {
            let yielding = (0..widths.len()).filter(|&column| widths[column] > floor(column));
            let Some(column) = yielding.max_by_key(|&column| widths[column]) else { break };
            widths[column] -= 1;
        }
    }
    let column = |(index, width)| Column { width, flush_right: table.has_figures(index) };
    widths.into_iter().enumerate().map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_drive_the_terminal() {
        assert_eq!(printable("a\x1b[31m\n\u{202E}é"), "a\\u{1b}[31m\\n\\u{202e}é");
    }

    #[test]
    fn a_shortened_name_keeps_its_end() {
        assert_eq!(shortened_name("public.orders_pkey", 12), "publi…s_pkey");
        assert_eq!(shortened_name("表表表表", 6), "表…表");
        assert_eq!(shortened("表表表表", 6), "表表…");
    }

    #[test]
    fn long_and_wide_names_wrap_within_the_width_and_lose_nothing() {
        let name = "表".repeat(90);
        let mut document = Document::new("title");
        document.table(&["Name", "Bytes"], [vec![Cell::text(&name), Cell::bytes(1)]]);
        let mut out = Vec::new();
        write(&document, false, &mut out).unwrap();
        let out = String::from_utf8(out).unwrap();
        assert!(out.lines().all(|line| line.width() <= WIDTH), "{out}");
        assert_eq!(out.matches('表').count(), 90);
    }
}
