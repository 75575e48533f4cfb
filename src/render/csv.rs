//! CSV that a spreadsheet can safely open.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;

use super::text::printable;

/// Appends `text` as a field that no spreadsheet takes for a formula.
#[inline]
pub fn push_text(out: &mut Vec<u8>, text: &str) {
    let text = printable(text);
    let is_quoted = text.is_empty() || memchr::memchr2(b',', b'"', text.as_bytes()).is_some();
    out.extend(is_quoted.then_some(b'"'));
    out.extend(text.starts_with(['=', '+', '-', '@']).then_some(b'\''));
    if is_quoted && text.contains('"') {
        out.extend(text.replace('"', "\"\"").as_bytes());
    } else {
        out.extend(text.as_bytes());
    }
    out.extend(is_quoted.then_some(b'"'));
}

/// Readers skip a blank line, so a row of one null is written as an empty text.
#[inline]
pub fn end_line(out: &mut Vec<u8>) {
    if matches!(out.last(), None | Some(b'\n')) {
        push_text(out, "");
    }
    out.push(b'\n');
}

fn push_line<T>(out: &mut Vec<u8>, fields: impl Iterator<Item = T>, push: fn(&mut Vec<u8>, T)) {
    for (index, field) in fields.enumerate() {
        out.extend((index > 0).then_some(b','));
        push(out, field);
    }
    end_line(out);
}

pub fn header(names: impl Iterator<Item = impl AsRef<str>>) -> Vec<u8> {
    let mut line = Vec::new();
    push_line(&mut line, names, |out, name| push_text(out, name.as_ref()));
    line
}

/// Writes the plain fields of a report's rows, under their names in JSON. Lists and nested objects
/// are left to JSON.
pub fn write<T: Serialize>(rows: &[T], out: &mut dyn Write) -> io::Result<()> {
    let rows: Vec<Value> = rows.iter().map(serde_json::to_value).collect::<Result<_, _>>()?;
    let is_plain = |name: &&String| {
        rows.iter()
            .all(|row| row.get(name).is_some_and(|value| !value.is_array() && !value.is_object()))
    };
    let Some(first) = rows.first().and_then(Value::as_object) else { return Ok(()) };
    let names: Vec<&String> = first.keys().filter(is_plain).collect();
    let mut lines = header(names.iter());
    for row in &rows {
        push_line(&mut lines, names.iter().map(|name| &row[name]), |out, value| match value {
            Value::Null => {}
            Value::String(text) => push_text(out, text),
            other => out.extend(other.to_string().as_bytes()),
        });
    }
    out.write_all(&lines)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn another_reader_finds_every_row_and_field() {
        let names = [json!("a,b"), json!("\"q\""), json!(null), json!("=1,\n"), json!(-1)];
        let mut out = Vec::new();
        super::write(&names.map(|name| json!({"name": name, "nested": []})), &mut out).unwrap();
        let rows: Vec<(String,)> =
            csv::Reader::from_reader(&out[..]).deserialize().map(Result::unwrap).collect();
        let fields: Vec<_> = rows.iter().map(|(name,)| name).collect();
        assert_eq!(fields, ["a,b", "\"q\"", "", "'=1,\\n", "-1"]);
    }
}
