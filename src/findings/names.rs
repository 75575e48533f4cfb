//! The parts of a relation's name, which a catalog gives quoted and with its schema.

/// The two parts of a well-formed name such as `public."Order lines"`, with their quotes.
pub fn split(name: &str) -> Option<[&str; 2]> {
    let (schema, rest) = identifier(name)?;
    let (relation, rest) = identifier(rest.strip_prefix('.')?)?;
    rest.is_empty().then_some([schema, relation])
}

/// The identifier that `text` starts with, and what follows it.
fn identifier(text: &str) -> Option<(&str, &str)> {
    let mut rest = text;
    while let Some(inside) = rest.strip_prefix('"') {
        rest = inside.split_once('"')?.1;
    }
    if rest.len() == text.len() {
        rest = text.trim_start_matches(is_word);
    }
    Some(text.split_at(text.len() - rest.len())).filter(|parts| !parts.0.is_empty())
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Without its schema and its outer quotes.
pub fn bare(name: &str) -> &str {
    let relation = split(name).map_or(name, |[_, relation]| relation);
    relation.strip_circumfix('"', '"').unwrap_or(relation)
}

/// What stands before and after the numbers in a bare name. The tables of tenants and shards,
/// such as `acme.orders` and `globex.orders` or `logs_2027_01` and `logs_2027_02`, share it.
pub fn stem(name: &str) -> (&str, &str) {
    let mut pieces = bare(name).split(|c: char| c.is_ascii_digit());
    (pieces.next().unwrap_or_default(), pieces.next_back().unwrap_or_default())
}

/// Whether `query`, in lower case, has the bare name as a word.
pub fn is_mentioned(name: &str, query: &str) -> bool {
    let word = bare(name).to_lowercase();
    query.match_indices(&word).any(|(at, _)| {
        !query[..at].ends_with(is_word) && !query[at + word.len()..].starts_with(is_word)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mention_is_a_whole_word() {
        assert!(is_mentioned("public.orders", r#"update "orders" set a = $1"#));
        assert!(is_mentioned(r#"public."Order lines""#, r#"update "order lines" set a = $1"#));
        assert!(!is_mentioned("public.orders", "update orders_old set a = $1"));
    }

    #[test]
    fn tenants_and_shards_share_a_stem() {
        assert_eq!(stem("acme.orders"), stem(r#""a.b".orders"#));
        assert_eq!(stem("public.t_7_orders"), stem("public.t_12_orders"));
        assert_ne!(stem("public.t_7_orders"), stem("public.t_7_users"));
    }
}
