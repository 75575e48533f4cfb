//! Just enough of SQL's lexical rules to find statements, comments and string literals.

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Token {
    Word,
    Literal,
    /// White space or a comment.
    Blank,
    /// One of psql's own commands, from its backslash to the end of the line.
    Meta,
    Other,
}

/// One statement without its semicolon, or one of psql's own commands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Statement<'a>(pub &'a str);

impl<'a> Statement<'a> {
    /// Its keywords and unquoted names, in lower case.
    pub fn words(self) -> impl Iterator<Item = String> + 'a {
        tokens(self.0)
            .filter(|(token, _)| *token == Token::Word)
            .map(|(_, word)| word.to_ascii_lowercase())
    }

    /// The name of psql's own command, such as `\connect`, if it is one.
    pub fn meta_command(self) -> Option<&'a str> {
        self.0.split_whitespace().next().filter(|_| self.0.starts_with('\\'))
    }

    /// The line of `script`, which it was cut from, on which its first word stands.
    pub fn line_in(self, script: &str) -> usize {
        let blanks = tokens(self.0).take_while(|(token, _)| *token == Token::Blank);
        let skipped: usize = blanks.map(|(_, piece)| piece.len()).sum();
        let start = self.0.as_ptr().addr() - script.as_ptr().addr() + skipped;
        script[..start].matches('\n').count() + 1
    }

    pub fn has_string_literal(self) -> bool {
        tokens(self.0).any(|(token, _)| token == Token::Literal)
    }

    /// On one line, with no comments.
    pub fn compact(self) -> String {
        let mut text = String::new();
        for (token, piece) in tokens(self.0) {
            match token {
                Token::Blank if text.ends_with(' ') => {}
                Token::Blank => text.push(' '),
                _ => text.push_str(piece),
            }
        }
        text.trim().to_owned()
    }
}

/// Cuts at the semicolons where psql would, and leaves out empty statements.
pub fn statements(sql: &str) -> Vec<Statement<'_>> {
    let mut found = Vec::new();
    let (mut start, mut end) = (0, 0);
    // Parentheses and the body of a BEGIN ATOMIC routine hold semicolons of their own.
    let (mut parentheses, mut blocks) = (0_u32, 0_u32);
    let mut previous = "";
    for (token, piece) in tokens(sql) {
        end += piece.len();
        let is = |word: &str| piece.eq_ignore_ascii_case(word);
        match token {
            Token::Blank => continue,
            Token::Meta => {
                found.extend([Statement(&sql[start..end - piece.len()]), Statement(piece)]);
                start = end;
            }
            Token::Word if is("atomic") && previous.eq_ignore_ascii_case("begin") => blocks += 1,
            Token::Word if is("case") && blocks > 0 => blocks += 1,
            Token::Word if is("end") => blocks = blocks.saturating_sub(1),
            Token::Other if is("(") => parentheses += 1,
            Token::Other if is(")") => parentheses = parentheses.saturating_sub(1),
            Token::Other if is(";") && parentheses + blocks == 0 => {
                found.push(Statement(&sql[start..end - 1]));
                start = end;
            }
            _ => {}
        }
        previous = piece;
    }
    found.push(Statement(&sql[start..]));
    found.retain(|statement| tokens(statement.0).any(|(token, _)| token != Token::Blank));
    found
}

fn tokens(mut text: &str) -> impl Iterator<Item = (Token, &str)> {
    std::iter::from_fn(move || {
        let (token, len) = next_token(text)?;
        let (piece, rest) = text.split_at(len);
        text = rest;
        Some((token, piece))
    })
}

/// What is never closed runs to the end of the text.
fn next_token(text: &str) -> Option<(Token, usize)> {
    let is_letter = |char: char| char.is_ascii_alphanumeric() || char == '_' || !char.is_ascii();
    let until = |stop: &dyn Fn(char) -> bool| text.find(stop).unwrap_or(text.len());
    let through = |skip: usize, end: &str| {
        text[skip..].find(end).map_or(text.len(), |at| skip + at + end.len())
    };
    Some(match text.as_bytes() {
        [] => return None,
        [b'-', b'-', ..] => (Token::Blank, until(&|char| matches!(char, '\n' | '\r'))),
        [b'\\', ..] => (Token::Meta, until(&|char| matches!(char, '\n' | '\r'))),
        [b'/', b'*', ..] => (Token::Blank, comment_len(text.as_bytes())),
        [b'\'', ..] => (Token::Literal, through(1, "'")),
        [b'e' | b'E', b'\'', ..] => (Token::Literal, escaped_len(text.as_bytes())),
        [b'"', ..] => (Token::Other, through(1, "\"")),
        [b'$', next, ..] if !next.is_ascii_digit() => {
            match text[1..].trim_start_matches(is_letter).strip_prefix('$') {
                Some(body) => {
                    let tag = &text[..text.len() - body.len()];
                    (Token::Literal, through(tag.len(), tag))
                }
                None => (Token::Other, 1),
            }
        }
        [first, ..] if first.is_ascii_whitespace() => {
            (Token::Blank, until(&|char| !char.is_ascii_whitespace()))
        }
        [first, ..] if is_letter(char::from(*first)) => {
            (Token::Word, until(&|char| !is_letter(char) && char != '$'))
        }
        _ => (Token::Other, 1),
    })
}

fn comment_len(text: &[u8]) -> usize {
    let (mut at, mut depth) = (2, 1);
    while depth > 0 && at < text.len() {
        match text[at..] {
            [b'/', b'*', ..] => (at, depth) = (at + 2, depth + 1),
            [b'*', b'/', ..] => (at, depth) = (at + 2, depth - 1),
            _ => at += 1,
        }
    }
    at
}

fn escaped_len(text: &[u8]) -> usize {
    let mut at = 2;
    while at < text.len() {
        match text[at..] {
            [b'\\', _, ..] | [b'\'', b'\'', ..] => at += 2,
            [b'\'', ..] => return at + 1,
            _ => at += 1,
        }
    }
    text.len()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn semicolons_in_quotes_comments_and_bodies_cut_nothing() {
        let sql = r#"select ';''', e'\';', "a;b", $1 -- ;
            ; /* ; /* ; */ ; */ ;; do $é$ begin; $$; end $é$;
            create function f() returns int begin atomic select case when a then 1 end; end;
            create rule r as on insert to t do (select 1; select 2); end"#;
        let firsts: Vec<_> =
            statements(sql).iter().filter_map(|found| found.words().next()).collect();
        assert_eq!(firsts, ["select", "do", "create", "create", "end"]);
    }

    #[test]
    fn compact_text_has_no_comments() {
        let statement = Statement("/* key=1 */ update t\n  set a = $1 -- note");
        assert_eq!(statement.compact(), "update t set a = $1");
        assert!(!statement.has_string_literal());
    }

    proptest! {
        #[test]
        fn tokens_cover_any_text(text in r#"[-/*'"$eé1\\;( \n]{0,40}"#) {
            prop_assert_eq!(tokens(&text).map(|(_, piece)| piece).collect::<String>(), text.as_str());
        }
    }
}
