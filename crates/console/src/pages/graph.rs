//! Laying a flow out in columns: sources, the run, destinations.

use bailiwick_core::text::visible;

use super::flow::{Chain, Flow};

pub(super) const NODE_WIDTH: usize = 200;
pub(super) const NODE_HEIGHT: usize = 44;
const GAP: usize = 40;
const COLUMN: usize = NODE_WIDTH + GAP;
const ROW: usize = NODE_HEIGHT + 10;
/// What fits in a node. The text beside the graph has the rest.
const LETTERS: usize = 25;

#[derive(Default)]
pub(super) struct Graph {
    pub(super) width: usize,
    pub(super) height: usize,
    pub(super) nodes: Vec<Node>,
    /// Each path, with its class.
    pub(super) edges: Vec<(String, &'static str)>,
}

pub(super) struct Node {
    pub(super) at: Corner,
    pub(super) name: String,
    pub(super) note: String,
    pub(super) class: &'static str,
}

/// The top left of a node.
type Corner = (usize, usize);

impl Graph {
    pub(super) fn of(run: &str, flow: &Flow) -> Graph {
        let chains = Vec::from_iter(flow.chains.iter().map(steps));
        let depth = chains.iter().map(Vec::len).max().unwrap_or(0);
        let rows = chains.len().max(flow.destinations.len()).max(1);
        let place = |column: usize, row: usize, of: usize| {
            (1 + column * COLUMN, 1 + row * ROW + (rows - of) * ROW / 2)
        };
        let mut graph = Graph {
            height: (rows - 1) * ROW + NODE_HEIGHT + 2,
            ..Graph::default()
        };
        let centre = place(depth, 0, 1);
        graph.node(centre, run, "this run", "run");
        for (row, steps) in chains.iter().enumerate() {
            let mut next = centre;
            for (column, (name, note)) in (0..depth).rev().zip(steps.iter().rev()) {
                let at = place(column, row, chains.len());
                graph.node(at, name, note, "source");
                graph.edge(at, next, "source");
                next = at;
            }
        }
        for (row, to) in flow.destinations.iter().enumerate() {
            let (at, fate) = (
                place(depth + 1, row, flow.destinations.len()),
                to.fate.name(),
            );
            let note = format!("{fate} {}× · {}", to.count, to.verb);
            graph.node(at, &to.resource, &note, fate);
            graph.edge(centre, at, fate);
        }
        graph
    }

    fn node(&mut self, at: Corner, name: &str, note: &str, class: &'static str) {
        self.width = self.width.max(at.0 + NODE_WIDTH + 1);
        let (name, note) = (fitted(name), fitted(note));
        self.nodes.push(Node {
            at,
            name,
            note,
            class,
        });
    }

    fn edge(&mut self, from: Corner, to: Corner, class: &'static str) {
        let (x1, y1) = (from.0 + NODE_WIDTH, from.1 + NODE_HEIGHT / 2);
        let (x2, y2, bend) = (to.0, to.1 + NODE_HEIGHT / 2, x1 + GAP / 2);
        let path = format!("M{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}m-6-4l6 4l-6 4");
        self.edges.push((path, class));
    }
}

/// At most three nodes, each a name and a note.
fn steps(chain: &Chain) -> Vec<(String, &str)> {
    let names = match chain.resources.as_slice() {
        [first, between @ .., last] if between.len() > 1 => {
            let between = format!("{} more resources", between.len());
            vec![first.clone(), between, last.clone()]
        }
        all => all.to_vec(),
    };
    let notes = [chain.labels.as_str(), "inherited", "inherited"];
    names.into_iter().zip(notes).collect()
}

/// Hidden characters are spelt out here, since SVG would not draw the page's mark around them.
fn fitted(text: &str) -> String {
    let text = visible(text);
    let length = text.chars().count();
    if length <= LETTERS {
        return text.to_string();
    }
    let (head, tail) = (LETTERS / 3, LETTERS - LETTERS / 3 - 1);
    let start = text.chars().take(head).chain(['…']);
    start.chain(text.chars().skip(length - tail)).collect()
}
