//! Names and settings inside the SQL that findings suggest.

use super::{grouped, names};
use crate::report::{RelationRow, Scenario};

/// The table that `row` rolls up to, which is the one that an application's statements name.
pub fn table(row: &RelationRow) -> String {
    row.table.as_deref().map_or("the_table".to_owned(), quoted)
}

/// The lines of `statements` for each of `rows`, by database and without repeats.
pub fn for_each<'a>(
    rows: impl IntoIterator<Item = &'a RelationRow>,
    statements: impl Fn(&RelationRow) -> String,
) -> Vec<String> {
    let databases = grouped(rows, |row| row.database.as_deref());
    let mut lines = Vec::new();
    for rows in &databases {
        if let Some(database) = rows[0].database.as_ref().filter(|_| databases.len() > 1) {
            lines.push(format!("-- In the database {database:?}:"));
        }
        let distinct = grouped(rows.iter().map(|row| statements(row)), String::clone);
        lines.extend(distinct.iter().flat_map(|same| same[0].lines()).map(str::to_owned));
    }
    lines
}

/// The name of `row` as SQL, or `placeholder` if it has none.
pub fn name(row: &RelationRow, placeholder: &str) -> String {
    row.name.as_deref().map_or(placeholder.to_owned(), quoted)
}

/// The server quotes the names in a catalog, but a saved one may have been edited since.
pub fn quoted(name: &str) -> String {
    match names::split(name) {
        Some(parts) => parts.map(legible).join("."),
        None => legible(&format!("\"{}\"", name.replace('"', "\"\""))),
    }
}

/// Reports escape line breaks and the like in their own way, which SQL would not read back.
fn legible(identifier: &str) -> String {
    let is_hidden = |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{206F}');
    if !identifier.contains(is_hidden) {
        return identifier.to_owned();
    }
    let escaped = identifier.chars().map(|c| match c == '\\' || is_hidden(c) {
        true => format!("\\{:04X}", u32::from(c)),
        false => c.to_string(),
    });
    format!("U&{}", escaped.collect::<String>())
}

/// The statements that put settings in force.
pub fn alter_system<'a>(settings: impl IntoIterator<Item = (&'a str, &'a str)>) -> Vec<String> {
    let statements =
        settings.into_iter().map(|(name, value)| format!("ALTER SYSTEM SET {name} = '{value}';"));
    statements.chain(["SELECT pg_reload_conf();".to_owned()]).collect()
}

pub fn settings_of(scenario: &Scenario) -> impl Iterator<Item = (&str, &str)> {
    scenario.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_stays_one_name() {
        for name in ["public.orders", r#""My shop"."a "";"" b.c""#] {
            assert_eq!(quoted(name), name);
        }
        assert_eq!(quoted("public.t; drop table u"), r#""public.t; drop table u""#);
        assert_eq!(quoted(r#"public."t"; --""#), r#""public.""t""; --""""#);
    }
}
