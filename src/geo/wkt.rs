//! The EPSG code that well-known text stands for. ArcGIS writes none, so its text is looked up by what it defines, or
//! failing that by its name.

use super::epsg;

const PROJECTED: [&str; 3] = ["PROJCS", "PROJCRS", "PROJECTEDCRS"];
const GEOGRAPHIC: [&str; 4] = ["GEOGCS", "GEOGCRS", "GEODCRS", "GEOGRAPHICCRS"];

/// A keyword, with the texts and numbers that stand directly in its brackets.
struct Node<'a> {
    keyword: &'a str,
    depth: usize,
    values: Vec<&'a str>,
}

/// In the order in which they open.
fn nodes(text: &str) -> Vec<Node<'_>> {
    let (mut nodes, mut open, mut start, mut is_quoted) = (Vec::<Node>::new(), Vec::<usize>::new(), 0, false);
    for (place, letter) in text.char_indices().take(20_000) {
        is_quoted ^= letter == '"';
        if is_quoted || !matches!(letter, '[' | ']' | ',') {
            continue;
        }
        let word = text[std::mem::replace(&mut start, place + 1)..place].trim().trim_matches('"');
        match (letter, open.last()) {
            ('[', _) => {
                nodes.push(Node { keyword: word, depth: open.len(), values: Vec::new() });
                open.push(nodes.len() - 1);
            }
            (_, Some(&node)) if !word.is_empty() => nodes[node].values.push(word),
            _ => {}
        }
        open.pop_if(|_| letter == ']');
    }
    nodes
}

/// Letters and digits alone, since programs differ in what they put between.
fn folded(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_ascii_lowercase()
}

/// Of the map's own system, if the text also has one for heights. A bare name is looked up too. With a code that is
/// found by name comes the stated size of a projected unit, which should be checked.
pub fn code(text: &str) -> Option<(u16, Option<f64>)> {
    let all = nodes(text);
    let Some(root) =
        all.iter().position(|node| PROJECTED.contains(&node.keyword) || GEOGRAPHIC.contains(&node.keyword))
    else {
        return Some((epsg::code_for(&folded(text))?, None));
    };
    let (root, rest) = (&all[root], &all[root + 1..]);
    let within = || rest.iter().take_while(|node| node.depth > root.depth);
    let own =
        |keywords: &[&str]| within().find(|node| node.depth == root.depth + 1 && keywords.contains(&node.keyword));
    if let Some(&["EPSG", code, ..]) = own(&["AUTHORITY", "ID"]).map(|node| &node.values[..]) {
        return Some((code.parse().ok()?, None));
    }
    let number = |node: &Node| node.values.get(1)?.parse::<f64>().ok();
    let unit = own(&["UNIT"]).and_then(number);
    // `tests/peers/epsg.py` builds the same key.
    let mut parts: Vec<String> = within()
        .filter_map(|node| {
            let name = folded(node.values.first()?);
            match node.keyword {
                "DATUM" | "PROJECTION" | "PRIMEM" => Some(name),
                "PARAMETER" => Some(format!("{name}={}", (number(node)? * 1e4 + 0.5).floor() + 0.0)),
                _ => None,
            }
        })
        .collect();
    parts.sort();
    let definition = format!("{} {}", parts.join(" "), (unit.unwrap_or(0.0) * 1e8 + 0.5).floor());
    let by_name =
        || Some((epsg::code_for(&folded(root.values.first()?))?, unit.filter(|_| PROJECTED.contains(&root.keyword))));
    // Several codes may share a definition, and then the name tells them apart.
    let exact = epsg::code_for(&format!("{} {definition}", folded(root.values.first()?)));
    exact.or_else(|| epsg::code_for(&definition)).map(|code| (code, None)).or_else(by_name)
}
