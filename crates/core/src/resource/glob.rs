//! Containment and overlap of wildcard patterns, for segments and for the bytes within one.

/// Stands for `*`. No literal may hold it, so a value can never turn into a pattern.
pub(crate) const WILD: char = '\0';
/// Stands for `**`.
pub(crate) const ANY: &str = "\0\0";

pub(crate) fn segments(part: &str) -> impl DoubleEndedIterator<Item = &str> + Clone {
    part.split('/').filter(|segment| !segment.is_empty())
}

/// Whether `outer` matches all that `inner` does. Exact when `inner` is a literal.
pub(crate) fn contains(outer: &str, inner: &str) -> bool {
    if outer == inner || outer == ANY {
        return true;
    }
    // The commonest pattern by far is a literal folder followed by `/**`.
    let folder = outer
        .strip_suffix("/\0\0")
        .filter(|folder| !folder.contains(WILD));
    if let Some(folder) = folder {
        let rest = inner.strip_prefix(folder);
        return rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
    }
    covers(segments(outer), segments(inner), ANY, |outer, inner| {
        inner != ANY && covers(outer.bytes(), inner.bytes(), 0, |a, b| a == b)
    })
}

/// Whether some literal matches both patterns.
pub(crate) fn overlaps(a: &str, b: &str) -> bool {
    let (a, b): (Vec<_>, Vec<_>) = (segments(a).collect(), segments(b).collect());
    meets(&a, &b, ANY, |a, b| {
        meets(a.as_bytes(), b.as_bytes(), 0, |a, b| a == b)
    })
}

/// Greedy matching that returns only to the last wildcard, so it never takes exponential time.
fn covers<T: Copy + PartialEq, I: Iterator<Item = T> + Clone>(
    mut outer: I,
    mut inner: I,
    wild: T,
    covers_one: impl Fn(T, T) -> bool,
) -> bool {
    let mut retry = None;
    loop {
        let wanted = outer.next();
        if wanted == Some(wild) {
            retry = Some((outer.clone(), inner.clone()));
            continue;
        }
        match (wanted, inner.next()) {
            (None, None) => return true,
            (Some(wanted), Some(found)) if covers_one(wanted, found) => {}
            _ => {
                let Some((after_wild, rest)) = &mut retry else {
                    return false;
                };
                if rest.next().is_none() {
                    return false;
                }
                (outer, inner) = (after_wild.clone(), rest.clone());
            }
        }
    }
}

fn meets<T: Copy + PartialEq>(a: &[T], b: &[T], wild: T, meet: impl Fn(T, T) -> bool) -> bool {
    let ends_meet = |a: &[T], b: &[T]| {
        let tame = |(x, y): &(&T, &T)| **x != wild && **y != wild;
        let fits = |(x, y): (&T, &T)| meet(*x, *y);
        a.iter().zip(b).take_while(tame).all(fits)
            && a.iter()
                .rev()
                .zip(b.iter().rev())
                .take_while(tame)
                .all(fits)
    };
    match (a.contains(&wild), b.contains(&wild)) {
        // Each one's wildcard can absorb the other's middle.
        (true, true) => ends_meet(a, b),
        (true, false) => covers(a.iter().copied(), b.iter().copied(), wild, &meet),
        (false, _) => covers(b.iter().copied(), a.iter().copied(), wild, &meet),
    }
}
