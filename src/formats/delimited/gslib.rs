//! The header of GSLIB and Geo-EAS: a title, the number of variables, and a line for each one's name.

use std::collections::HashSet;

use crate::formats::MAX_COLUMNS;
use crate::formats::notation::{is_gap, is_value};

/// The names, and the text of the rows.
pub fn split(text: &str) -> Option<(Vec<String>, &str)> {
    let mut lines = text.split_inclusive(if text.contains('\n') { '\n' } else { '\r' });
    let (title, counted) = (lines.next()?, lines.next()?);
    // A grid's size and origin may follow the number.
    let count = counted.split_whitespace().next()?.parse().ok().filter(|count| (1..=MAX_COLUMNS).contains(count))?;
    let named: Vec<&str> = lines.by_ref().take(count).collect();
    let is_number = |word: &str| is_value(word) || is_gap(word);

    let row = lines.find(|line| !line.trim().is_empty())?;
    let words = || row.split(|letter: char| letter.is_whitespace() || letter == ',').filter(|word| !word.is_empty());
    // Some programs number the names, which could then be rows if those held text too.
    let may_be_numbered = words().all(is_number) && counted.split_whitespace().all(is_number);
    let is_name =
        |line: &&str| line.split_whitespace().take(1 + usize::from(may_be_numbered)).any(|word| !is_number(word));
    if !named.iter().all(is_name) || words().count() != count || !words().any(is_number) {
        return None;
    }
    // Geo-EAS puts a unit further along the line.
    let short: Vec<&str> = named.iter().filter_map(|line| line.trim().split('\t').next()?.split("  ").next()).collect();
    let names = if short.iter().collect::<HashSet<_>>().len() == count { &short } else { &named };
    let start = title.len() + counted.len() + named.iter().map(|line| line.len()).sum::<usize>();
    Some((names.iter().map(|name| name.trim().into()).collect(), &text[start..]))
}
