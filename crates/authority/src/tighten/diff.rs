//! A unified diff of a short file, as one hunk that holds all of it.

pub(super) fn unified(name: &str, before: &str, after: &str) -> String {
    if before == after {
        return String::new();
    }
    let [old, new] = [before, after].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let mut diff = format!(
        "--- a/{name}\n+++ b/{name}\n@@ -1,{} +1,{} @@\n",
        old.len(),
        new.len()
    );
    let (mut i, mut j) = (0, 0);
    while i < old.len() || j < new.len() {
        // The nearest pair of equal lines. The two ends count as such a pair.
        let (old_left, new_left) = (old.len() - i, new.len() - j);
        let mut pairs =
            (0..old_left + new_left).flat_map(|far| (0..=far).map(move |gone| (gone, far - gone)));
        let meets = |(gone, added): &(usize, usize)| {
            *gone < old_left && old.get(i + gone) == new.get(j + added)
        };
        let (gone, added) = pairs.find(meets).unwrap_or((old_left, new_left));
        for (mark, lines, from, count) in [
            ('-', &old, i, gone),
            ('+', &new, j, added),
            (' ', &old, i + gone, 1),
        ] {
            for line in lines.iter().skip(from).take(count) {
                let ending = if line.ends_with('\n') {
                    ""
                } else {
                    "\n\\ No newline at end of file\n"
                };
                diff.push_str(&format!("{mark}{line}{ending}"));
            }
        }
        (i, j) = (old.len().min(i + gone + 1), new.len().min(j + added + 1));
    }
    diff
}
