//! Text as HTML or Markdown shows it, where an escape can hide a link.

const NAMED: [(&str, char); 9] = [
    ("amp;", '&'),
    ("bsol;", '\\'),
    ("colon;", ':'),
    ("commat;", '@'),
    ("num;", '#'),
    ("period;", '.'),
    ("quest;", '?'),
    ("quot;", '"'),
    ("sol;", '/'),
];
/// A browser takes these for dots in a host.
const DOTS: [char; 3] = ['\u{3002}', '\u{ff0e}', '\u{ff61}'];

/// `None` if the text is shown as it is written.
pub(super) fn rendered(text: &str) -> Option<String> {
    let mut shown = String::with_capacity(text.len());
    let mut rest = text.chars();
    while let Some(written) = rest.next() {
        let after = rest.as_str();
        match written {
            '&' if let Some((meant, after)) = entity(after) => {
                shown.push(meant);
                rest = after.chars();
            }
            '\\' if after.starts_with(['.', ':', '/', '-']) => {}
            _ if DOTS.contains(&written) && after.starts_with(|c: char| c.is_ascii_lowercase()) => {
                shown.push('.')
            }
            _ => shown.push(written),
        }
    }
    (shown != text).then_some(shown)
}

/// The character that follows an ampersand, and the text after it.
fn entity(text: &str) -> Option<(char, &str)> {
    let Some(number) = text.strip_prefix('#') else {
        return NAMED
            .iter()
            .find_map(|(name, meant)| Some((*meant, text.strip_prefix(name)?)));
    };
    let (number, radix) = number
        .strip_prefix(['x', 'X'])
        .map_or((number, 10), |hex| (hex, 16));
    let (digits, after) = number.split_at(
        number
            .find(|c: char| !c.is_digit(radix))
            .unwrap_or(number.len()),
    );
    let meant = char::from_u32(u32::from_str_radix(digits, radix).ok()?)?;
    Some((meant, after.strip_prefix(';').unwrap_or(after)))
}
