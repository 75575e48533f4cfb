//! Refuses a query whose size or nesting would exhaust the stack, or multiply as it is rewritten.

use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use sqlparser::ast::{Expr, Query, Visit, Visitor};
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, TokenWithSpan};

use super::groups::is_aggregate;
use super::syntax::{Flow, flow};
use super::values::is_whole;

const MAX_WORDS: usize = 2000;
const MAX_SELECTS: usize = 64;
const MAX_DEPTH: usize = 64;
/// On a failure inside brackets, the parser's time can double with each level.
const MAX_BRACKETS: i32 = 16;
/// A cast to a whole number is rewritten with three copies of its operand.
const MAX_CASTS: usize = 3;

/// Constants do not count, so a list after IN can be long.
pub fn check_size(tokens: &[TokenWithSpan]) -> Result<()> {
    let (mut words, mut selects, mut brackets) = (0, 0, 0);
    for token in tokens {
        match &token.token {
            Token::Whitespace(_) | Token::Comma => continue,
            Token::Number(..) | Token::SingleQuotedString(_) => continue,
            Token::Word(word) if word.keyword == Keyword::SELECT => selects += 1,
            Token::LParen => brackets += 1,
            Token::RParen => brackets -= 1,
            _ => {}
        }
        words += 1;
        ensure!(
            words <= MAX_WORDS && selects <= MAX_SELECTS && brackets <= MAX_BRACKETS,
            "a query may have {MAX_WORDS} words and operators, {MAX_SELECTS} SELECTs and \
             {MAX_BRACKETS} levels of brackets; shorten it, as with IN (...) or WITH"
        );
    }
    Ok(())
}

pub fn check_nesting(query: &Query) -> Result<()> {
    query.visit(&mut Nesting(Vec::new())).continue_ok()
}

#[derive(PartialEq)]
enum Level {
    Aggregate,
    Window,
    Cast,
    Other,
}

/// The expressions around the one that is being visited.
struct Nesting(Vec<Level>);

impl Nesting {
    fn enter(&mut self, expr: &Expr) -> Result<()> {
        let level = match expr {
            Expr::Function(call) if call.over.is_some() => Level::Window,
            Expr::Cast { data_type, .. } if is_whole(data_type) => Level::Cast,
            _ if is_aggregate(expr) => Level::Aggregate,
            _ => Level::Other,
        };
        let alike = self.0.iter().filter(|&outer| *outer == level).count();
        match level {
            Level::Aggregate | Level::Window => ensure!(
                alike == 0,
                "aggregates do not nest, nor do window functions; use a subquery in FROM"
            ),
            Level::Cast => {
                ensure!(
                    alike < MAX_CASTS,
                    "at most {MAX_CASTS} casts to an integer can nest; use fewer"
                )
            }
            Level::Other => {}
        }
        ensure!(
            self.0.len() < MAX_DEPTH,
            "an expression nests or chains more than {MAX_DEPTH} operations; shorten it, as with IN (...)"
        );
        self.0.push(level);
        Ok(())
    }
}

impl Visitor for Nesting {
    type Break = anyhow::Error;

    fn pre_visit_expr(&mut self, expr: &Expr) -> Flow {
        flow(self.enter(expr))
    }

    fn post_visit_expr(&mut self, _: &Expr) -> Flow {
        self.0.pop();
        ControlFlow::Continue(())
    }
}
