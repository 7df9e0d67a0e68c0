//! The well-known formats of secrets. Each has a fixed anchor, which keeps false alarms rare.

pub(super) struct Format {
    pub(super) kind: &'static str,
    /// Separated by commas.
    anchors: &'static str,
    shape: Shape,
}

enum Shape {
    /// At least so many bytes of an alphabet follow an anchor that starts a word.
    Token(usize, fn(&u8) -> bool),
    /// Key material follows soon. Code that only names the header has none.
    Block,
}

/// No format needs more bytes than this, from the start of its anchor, to be recognised.
pub(super) const REACH: usize = 256;
const BLOCK_HEADERS: usize = 200;
const KEY_LINE: usize = 48;
/// A placeholder repeats a few characters.
const FEWEST_DISTINCT: usize = 7;

const fn token(kind: &'static str, anchors: &'static str, shape: Shape) -> Format {
    Format {
        kind,
        anchors,
        shape,
    }
}

const fn plain(length: usize) -> Shape {
    Shape::Token(length, u8::is_ascii_alphanumeric)
}

const fn dashed(length: usize) -> Shape {
    Shape::Token(length, |byte| {
        byte.is_ascii_alphanumeric() || b"-_".contains(byte)
    })
}

const fn capitals(length: usize) -> Shape {
    Shape::Token(length, |byte| {
        byte.is_ascii_uppercase() || byte.is_ascii_digit()
    })
}

pub(super) static FORMATS: &[Format] = &[
    Format {
        kind: "a private key",
        anchors: "PRIVATE KEY-----,PRIVATE+KEY-----,PRIVATE KEY BLOCK-----",
        shape: Shape::Block,
    },
    token("an age key", "AGE-SECRET-KEY-1", capitals(58)),
    token("an AWS access key", "AKIA,ASIA", capitals(16)),
    token("a GitHub token", "ghp_,gho_,ghu_,ghs_,ghr_", plain(36)),
    token("a GitHub token", "github_pat_", dashed(82)),
    token("a GitLab token", "glpat-,glrt-,gldt-,glptt-", dashed(20)),
    token(
        "a Slack token",
        "xoxb-,xoxp-,xoxa-,xoxs-,xapp-1-",
        dashed(32),
    ),
    token("a Stripe key", "sk_live_,rk_live_,whsec_", plain(24)),
    token("a Google API key", "AIzaSy", dashed(33)),
    token("a Google OAuth secret", "GOCSPX-,ya29.", dashed(28)),
    token(
        "an OpenAI key",
        "sk-proj-,sk-svcacct-,sk-admin-",
        dashed(40),
    ),
    token("an OpenAI key", "sk-", plain(48)),
    token("an Anthropic key", "sk-ant-", dashed(40)),
    token("an npm token", "npm_", plain(36)),
    token("a PyPI token", "pypi-AgE", dashed(50)),
    token("a Hugging Face token", "hf_", plain(34)),
    token("a DigitalOcean token", "dop_v1_,doo_v1_", plain(64)),
    token("a Shopify token", "shpat_,shpss_", plain(32)),
];

impl Format {
    pub(super) fn anchors(&self) -> impl Iterator<Item = &'static str> {
        self.anchors.split(',')
    }

    /// Whether an anchor between these bytes starts a secret.
    pub(super) fn fits(&self, before: &[u8], after: &[u8]) -> bool {
        match self.shape {
            Shape::Token(length, alphabet) => {
                let is_token = |body: &[u8]| body.iter().all(alphabet) && !is_placeholder(body);
                ends_a_word(before) && after.get(..length).is_some_and(is_token)
            }
            Shape::Block => {
                let near = after.get(..BLOCK_HEADERS).unwrap_or(after);
                near.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte))
                    .any(|line| line.len() >= KEY_LINE && !is_placeholder(line))
            }
        }
    }
}

fn ends_a_word(before: &[u8]) -> bool {
    matches!(before, [.., b'\\', b'n' | b'r' | b't'])
        || !before.last().is_some_and(u8::is_ascii_alphanumeric)
}

fn is_placeholder(body: &[u8]) -> bool {
    let seen = body
        .iter()
        .fold(0u128, |seen, byte| seen | 1 << (byte & 127));
    (seen.count_ones() as usize) < FEWEST_DISTINCT || body.ends_with(b"EXAMPLE")
}
