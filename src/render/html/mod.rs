//! The HTML back end: one file, with no script and no request to the network.

use std::io::{self, Write};

use maud::{DOCTYPE, Html, html};

use super::chart::Chart;
use super::document::{Block, Cell, Document, Table, Tone};
use super::svg;
use super::text::{EIGHTHS, cell_text, printable};

const STYLE: &str = include_str!("report.css");
/// Holds the browser to what the page promises, whatever a name in it says.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";
/// A page with fewer sections needs no list of them.
const LISTED_SECTIONS: usize = 4;

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let mut parts =
        document.blocks.chunk_by(|_, next| !matches!(next, Block::Heading(_))).peekable();
    let opening = parts.next_if(|part| !matches!(part[0], Block::Heading(_))).unwrap_or_default();
    let sections: Vec<_> = parts.collect();
    let title = printable(&document.title);
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                // Without it a browser asks the server for an icon.
                link rel="icon" href="data:,";
                title { "waltax: " (title) }
                style { (Html::from_already_escaped_const(STYLE)) }
            }
            body {
                header {
                    h1 { "WAL report" }
                    p.source { (title) }
                    (blocks(opening)?)
                    @if sections.len() >= LISTED_SECTIONS { (contents(&sections)) }
                }
                main {
                    @for (index, part) in sections.iter().enumerate() {
                        section id={ "s" (index + 1) } { (blocks(part)?) }
                    }
                }
                footer {
                    "Made by waltax " (env!("CARGO_PKG_VERSION")) ". Figures marked "
                    span.predicted { "~" } " are predicted; the others are measured. A kB is 1,024 bytes."
                }
            }
        }
    };
    writeln!(out, "{}", page.into_string())
}

/// A heading's name, and the figures that may follow it.
fn split_heading(text: &str) -> (&str, Option<&str>) {
    text.split_once(": ").map_or((text, None), |(name, rest)| (name, Some(rest)))
}

fn contents(sections: &[&[Block]]) -> Html {
    html! {
        nav {
            @for (index, section) in sections.iter().enumerate() {
                @if let Block::Heading(text) = &section[0] {
                    a href={ "#s" (index + 1) } { (printable(split_heading(text).0)) }
                }
            }
        }
    }
}

fn blocks(blocks: &[Block]) -> io::Result<Html> {
    Ok(html! {
        @for block in blocks {
            @match block {
                Block::Heading(text) => h2 {
                    @let (name, rest) = split_heading(text);
                    (printable(name))
                    @if let Some(rest) = rest { " " small { (printable(rest)) } }
                },
                Block::Paragraph(tone, text) => p class=[class(*tone)] { (tone.prefix()) (prose(text)) },
                Block::Code(lines) => pre { code { @for line in lines { (printable(line)) "\n" } } },
                Block::Table(rows) => (table(rows)),
                Block::Chart(chart) => (figure(chart)?),
                Block::Appendix(title, rows) => details { summary { (title) } (table(rows)) },
            }
            "\n"
        }
    })
}

fn class(tone: Tone) -> Option<&'static str> {
    match tone {
        Tone::Plain => None,
        Tone::Lead => Some("lead"),
        Tone::Good => Some("lead good"),
        Tone::Item => Some("item"),
        Tone::Aside => Some("aside"),
        Tone::Assumed => Some("assumed"),
        Tone::Warning => Some("warning"),
    }
}

/// A sentence, with its predicted figures set apart as in a table, and a wave of images in their colour.
fn prose(text: &str) -> Html {
    let text = printable(text);
    let words: Vec<_> = text.split_inclusive(' ').collect();
    let is_predicted = |word: &str| {
        word.strip_prefix('~').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_size_unit = |word: &str| word.len() <= 4 && word.contains('B');
    html! {
        @for phrase in words.chunk_by(|word, next| is_predicted(word) && is_size_unit(next)) {
            @let phrase = phrase.concat();
            @let figure = phrase.trim_end_matches([' ', '.', ',']);
            @if is_predicted(figure) { span.predicted { (figure) } (phrase[figure.len()..]) }
            @else if figure.starts_with(&EIGHTHS[1..]) { span.wave { (phrase) } }
            @else { (phrase) }
        }
    }
}

fn table(table: &Table) -> Html {
    let is_bar = |column: usize| matches!(table.rows[0][column], Cell::Bar { .. });
    let figures: Vec<_> =
        (0..table.headers.len()).map(|column| table.has_figures(column)).collect();
    let width = |share: f64| format!("width:{:.1}%", 100.0 * share.clamp(0.0, 1.0));
    html! {
        div.scroll { table {
            thead { tr {
                @for (column, header) in table.headers.iter().enumerate() {
                    @if is_bar(column) && !header.is_empty() {
                        th.bar { i.images {} " images " i.rest {} " rest" }
                    } @else {
                        th.figure[figures[column]].bar[is_bar(column)] { (printable(header)) }
                    }
                }
            } }
            tbody {
                @for row in &table.rows {
                    tr { @for (cell, &is_figure) in row.iter().zip(&figures) {
                        @if let Cell::Bar { all, images } = *cell {
                            td.bar { i.images style=(width(images)) {} i.rest style=(width(all - images)) {} }
                        } @else {
                            td.figure[is_figure].predicted[matches!(cell, Cell::Predicted(_))] { (cell_text(cell)) }
                        }
                    } }
                    "\n"
                }
            }
        } }
    }
}

/// The style sheet shows whichever of the two drawings fits.
fn figure(chart: &Chart) -> io::Result<Html> {
    Ok(html! {
        figure role="img" aria-label=(printable(&chart.title)) {
            div.wide { (Html::from_already_escaped(svg::draw(chart, svg::WIDE)?)) }
            div.narrow { (Html::from_already_escaped(svg::draw(chart, svg::NARROW)?)) }
        }
    })
}
