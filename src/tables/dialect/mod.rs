//! From the user's SQL to a query over our tables alone that means the same to polars.
//!
//! What polars would answer wrongly is rewritten or refused.

mod brackets;
mod groups;
mod joins;
mod limits;
mod names;
mod positions;
mod rows;
mod sorting;
mod syntax;
mod times;
mod values;
mod windows;

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail};
use sqlparser::ast::{Expr, Query, Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Token, Tokenizer};

const UNPARSABLE: &str = "cannot parse the query, which comes before the source";

pub struct Prepared {
    /// The text to hand to polars.
    pub sql: String,
    /// Whether it joins on anything but equal keys.
    pub has_loose_join: bool,
    /// Whether an expression holds a query, as in `IN (SELECT ...)`.
    pub has_subquery: bool,
}

pub fn prepare(sql: &str) -> Result<Prepared> {
    let mut query = parse_in_lower_case(sql)?;
    limits::check_nesting(&query)?;
    brackets::add(&mut query);
    let has_loose_join = joins::check(&query)?;
    names::assign(&mut query)?;
    windows::rewrite(&mut query)?;
    positions::rewrite(&mut query);
    times::respell(&mut query);
    groups::split(&mut query)?;
    sorting::select_keys(&mut query)?;
    values::rewrite(&mut query)?;
    rows::widen(&mut query)?;
    let prepared = query.to_string();
    // What is checked is the very text that polars parses, parsed as polars does it.
    let options = ParserOptions::new().with_trailing_commas(true);
    let parser = Parser::new(&GenericDialect).with_options(options);
    let checked =
        one_query(parser.try_with_sql(&prepared).and_then(|mut it| it.parse_statements()))?;
    if let ControlFlow::Break(function) = Visit::visit(&checked, &mut FindTableFunction) {
        bail!(
            "{function}() is not available: a query reads only the tables records, blocks and \
             transactions; to join other data, use `waltax export` and a database"
        );
    }
    let has_subquery = syntax::has_part(&checked, |expr| {
        matches!(expr, Expr::InSubquery { .. } | Expr::Subquery(_) | Expr::Exists { .. })
    });
    Ok(Prepared { sql: prepared, has_loose_join, has_subquery })
}

/// Folds unquoted names.
fn parse_in_lower_case(sql: &str) -> Result<Box<Query>> {
    let sql = sql.trim_start_matches('\u{feff}');
    let tokens = Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize_with_location();
    let mut tokens = tokens.context(UNPARSABLE)?;
    limits::check_size(&tokens)?;
    for token in &mut tokens {
        if let Token::Word(word) = &mut token.token
            && word.quote_style.is_none()
        {
            word.value.make_ascii_lowercase();
        }
    }
    one_query(syntax::parser().with_tokens_with_locations(tokens).parse_statements())
}

fn one_query(parsed: Result<Vec<Statement>, ParserError>) -> Result<Box<Query>> {
    let statements = parsed.context(UNPARSABLE)?;
    match <[Statement; 1]>::try_from(statements) {
        Ok([Statement::Query(query)]) => Ok(query),
        _ => bail!(
            "give one SELECT statement, such as \"select count(*) from records\"; --help lists the columns"
        ),
    }
}

/// Polars' table functions read files and URLs.
struct FindTableFunction;

impl Visitor for FindTableFunction {
    type Break = String;

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<String> {
        match table {
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. } => {
                ControlFlow::Break(name.to_string())
            }
            _ => ControlFlow::Continue(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::prepare;

    #[test]
    fn names_fold_and_quoted_text_stays() {
        assert_eq!(
            prepare(r#"Select Type As "Type", ABS(Bytes) From RECORDS Where x = 'It''s \''' ;"#)
                .unwrap()
                .sql,
            r#"SELECT type AS "Type", abs(bytes) AS "abs(bytes)" FROM records WHERE x = 'It''s \'''"#
        );
    }
}
