//! The user's SQL: checked to be a query over our tables alone.

use std::ops::ControlFlow;

use anyhow::{Context, Result, bail};
use sqlparser::ast::{
    BinaryOperator, Expr, JoinConstraint, JoinOperator, Query, Select, Statement, TableFactor,
    Visit, Visitor, visit_expressions,
};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{manners, positions};

pub struct Prepared {
    /// The text to hand to polars.
    pub sql: String,
    /// Whether it joins on anything but equal keys.
    pub has_loose_join: bool,
    /// Whether an expression holds a query, as in `IN (SELECT ...)`.
    pub has_subquery: bool,
    /// The columns at the end of its result that the user did not ask for.
    pub helper_columns: usize,
}

pub fn prepare(sql: &str) -> Result<Prepared> {
    let mut query = one_query(parse_in_lower_case(sql))?;
    manners::name_columns(&mut query);
    positions::rewrite(&mut query);
    let helper_columns = manners::mend_sorting(&mut query);
    let prepared = query.to_string();
    // What is checked is the very text that polars parses, parsed as polars does it.
    let checked =
        one_query(parser().try_with_sql(&prepared).and_then(|mut p| p.parse_statements()))?;
    if let ControlFlow::Break(function) = Visit::visit(&checked, &mut FindTableFunction) {
        bail!(
            "{function}() is not available: a query reads only the tables records, blocks and \
             transactions; to join other data, use `waltax export` and a database"
        );
    }
    let has_loose_join = Visit::visit(&checked, &mut FindLooseJoin).is_break();
    let subquery = visit_expressions(&checked, |expr| match expr {
        Expr::InSubquery { .. } | Expr::Subquery(_) | Expr::Exists { .. } => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    Ok(Prepared {
        sql: prepared,
        has_loose_join,
        has_subquery: subquery.is_break(),
        helper_columns,
    })
}

fn parser() -> Parser<'static> {
    Parser::new(&GenericDialect).with_options(ParserOptions::new().with_trailing_commas(true))
}

/// Folds unquoted names. Quoted text keeps its escapes, so that it prints as it was typed.
fn parse_in_lower_case(sql: &str) -> Result<Vec<Statement>, ParserError> {
    let sql = sql.trim_start_matches('\u{feff}');
    let mut tokens =
        Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize_with_location()?;
    for token in &mut tokens {
        if let Token::Word(word) = &mut token.token
            && word.quote_style.is_none()
        {
            word.value.make_ascii_lowercase();
        }
    }
    parser().with_tokens_with_locations(tokens).parse_statements()
}

fn one_query(parsed: Result<Vec<Statement>, ParserError>) -> Result<Box<Query>> {
    let statements = parsed.context("cannot parse the query, which comes before the source")?;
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

struct FindLooseJoin;

impl Visitor for FindLooseJoin {
    type Break = ();

    fn pre_visit_select(&mut self, select: &Select) -> ControlFlow<()> {
        let is_loose = |operator: &JoinOperator| match operator {
            JoinOperator::CrossJoin(_) => true,
            JoinOperator::Join(JoinConstraint::On(condition))
            | JoinOperator::Inner(JoinConstraint::On(condition)) => !is_equalities(condition),
            _ => false,
        };
        let mut joins = select.from.iter().flat_map(|table| &table.joins);
        if select.from.len() > 1 || joins.any(|join| is_loose(&join.join_operator)) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}

fn is_equalities(condition: &Expr) -> bool {
    match condition {
        Expr::Nested(inner) => is_equalities(inner),
        Expr::BinaryOp { left, op: BinaryOperator::And, right } => {
            is_equalities(left) && is_equalities(right)
        }
        other => matches!(other, Expr::BinaryOp { op: BinaryOperator::Eq, .. }),
    }
}

#[cfg(test)]
mod tests {
    use super::prepare;

    #[test]
    fn names_fold_and_quoted_text_stays() {
        assert_eq!(
            prepare(r#"Select Type As "Type", SUM(Bytes) From RECORDS Where x = 'It''s \''' ;"#)
                .unwrap()
                .sql,
            r#"SELECT type AS "Type", sum(bytes) AS "sum(bytes)" FROM records WHERE x = 'It''s \'''"#
        );
    }
}
