//! Walking a parsed shell line. A step returns `None` where it cannot tell what would run.

use std::collections::BTreeSet;

use brush_parser::ast::{
    AndOr, AssignmentName, AssignmentValue, Command, CommandPrefixOrSuffixItem as Item,
    CompoundCommand, CompoundList, IoFileRedirectKind as Kind, IoFileRedirectTarget as Target,
    IoRedirect, SimpleCommand, Word,
};
use brush_parser::{Parser, ParserOptions};

use super::word::Expansion;
use crate::Verb;
use crate::resource::ANY;

const LONGEST_LINE: usize = 16 * 1024;
/// The parser recurses and backtracks at each bracket and block, so they are counted first.
const MOST_OPENERS: usize = 12;
const LONGEST_NAME: usize = 40;

/// These run their arguments, or change what later words mean.
const INDIRECT: &str = ". alias bash bind builtin busybox chroot command compgen complete coproc \
    dash declare doas enable env eval exec export fc fish flock getopts hash ionice jobs ksh let \
    local mapfile nice nocorrect noglob nohup parallel read readarray readonly repeat set setsid \
    sh shopt source stdbuf strace su sudo time timeout trap typeset unset wait watch xargs zsh";
/// Any other variable might choose a program, as `PATH`, `PAGER` and `LD_PRELOAD` do.
const HARMLESS_VARIABLES: &str = "CI LANG LC_ALL NODE_ENV NO_COLOR RUST_BACKTRACE RUST_LOG TZ";

#[derive(Default)]
pub(super) struct Line {
    /// `NAME` for each command, and `NAME/FLAG` for each of its flags.
    pub(super) programs: BTreeSet<String>,
    pub(super) files: BTreeSet<(Verb, String)>,
    pub(super) changes_directory: bool,
    /// It may do more than is listed here.
    pub(super) is_opaque: bool,
}

impl Line {
    pub(super) fn read(text: &str) -> Line {
        let mut line = Line::default();
        if !is_safe_to_parse(text) || line.program(text).is_none() {
            line.is_opaque = true;
        }
        line
    }

    fn program(&mut self, text: &str) -> Option<()> {
        let program = Parser::new(text.as_bytes(), &ParserOptions::default()).parse_program();
        for list in &program.ok()?.complete_commands {
            self.list(list);
        }
        Some(())
    }

    fn list(&mut self, list: &CompoundList) {
        for item in &list.0 {
            let rest = item.0.additional.iter();
            let rest = rest.map(|(AndOr::And(next) | AndOr::Or(next))| next);
            for command in [&item.0.first].into_iter().chain(rest).flat_map(|p| &p.seq) {
                if self.command(command).is_none() {
                    self.is_opaque = true;
                }
            }
        }
    }

    fn command(&mut self, command: &Command) -> Option<()> {
        match command {
            Command::Simple(simple) => self.simple(simple),
            Command::Compound(compound, redirects) => {
                self.compound(compound)?;
                let mut redirects = redirects.iter().flat_map(|list| &list.0);
                redirects.try_for_each(|redirect| self.redirect(redirect))
            }
            Command::Function(_) | Command::ExtendedTest(..) => None,
        }
    }

    fn compound(&mut self, compound: &CompoundCommand) -> Option<()> {
        match compound {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(group) => self.list(&group.list),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0);
                self.list(&clause.1.list);
            }
            CompoundCommand::IfClause(clause) => {
                self.list(&clause.condition);
                self.list(&clause.then);
                for other in clause.elses.iter().flatten() {
                    other.condition.iter().for_each(|list| self.list(list));
                    self.list(&other.body);
                }
            }
            CompoundCommand::ForClause(clause) => {
                self.list(&clause.body.list);
                for value in clause.values.iter().flatten() {
                    self.expand(value)?;
                }
                // In zsh, `path` and its kin are the search paths.
                let name = &clause.variable_name;
                (name.bytes().all(|b| b.is_ascii_lowercase()) && !name.ends_with("path"))
                    .then_some(())?;
            }
            _ => return None,
        }
        Some(())
    }

    fn simple(&mut self, command: &SimpleCommand) -> Option<()> {
        let name = match &command.word_or_name {
            Some(word) => Some(self.name(word)?),
            None => None,
        };
        for item in command.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(None, item)?;
        }
        let mut items = command.suffix.iter().flat_map(|suffix| &suffix.0);
        items.try_for_each(|item| self.item(name.as_deref(), item))
    }

    fn name(&mut self, word: &Word) -> Option<String> {
        let name = self.expand(word)?.literal()?.to_owned();
        if !(is_plain(&name) || name == "[" || name == ":") {
            return None;
        }
        self.changes_directory |= matches!(&*name, "cd" | "chdir" | "pushd" | "popd");
        self.is_opaque |= is_among(INDIRECT, &name);
        self.programs.insert(name.clone());
        Some(name)
    }

    fn item(&mut self, program: Option<&str>, item: &Item) -> Option<()> {
        match (item, program) {
            (Item::IoRedirect(redirect), _) => self.redirect(redirect),
            (Item::ProcessSubstitution(_, inner), _) => {
                self.list(&inner.list);
                Some(())
            }
            (Item::Word(word) | Item::AssignmentWord(_, word), Some(program)) => {
                self.argument(program, word)
            }
            (Item::AssignmentWord(set, _), None) => match (&set.name, &set.value) {
                (AssignmentName::VariableName(name), AssignmentValue::Scalar(value)) => {
                    let is_fixed = !self.expand(value)?.is_computed && !value.value.contains('/');
                    (is_fixed && is_among(HARMLESS_VARIABLES, name)).then_some(())
                }
                _ => None,
            },
            (Item::Word(_), None) => None,
        }
    }

    fn argument(&mut self, program: &str, word: &Word) -> Option<()> {
        let word = self.expand(word)?;
        let may_be_flag =
            word.start.starts_with('-') || (word.start.is_empty() && word.is_computed);
        if !word.splits && (!may_be_flag || matches!(word.literal(), Some("-" | "--"))) {
            return Some(());
        }
        let flag = word.start.split_once('=').map(|(flag, _)| flag);
        let flag = flag.or(word.literal()).filter(|flag| is_plain(flag));
        let flag = flag.filter(|_| !word.splits);
        // Their `-v` takes a variable, whose subscript the shell evaluates.
        if matches!(program, "printf" | "test" | "[") && flag.is_none_or(|f| f.starts_with("-v")) {
            return None;
        }
        self.programs
            .insert(format!("{program}/{}", flag.unwrap_or(ANY)));
        Some(())
    }

    fn redirect(&mut self, redirect: &IoRedirect) -> Option<()> {
        match redirect {
            IoRedirect::File(_, kind, Target::Filename(word)) => match kind {
                Kind::Read => self.file(&[Verb::Read], word),
                Kind::ReadAndWrite => self.file(&[Verb::Read, Verb::Write], word),
                Kind::Write | Kind::Append | Kind::Clobber => self.file(&[Verb::Write], word),
                Kind::DuplicateInput | Kind::DuplicateOutput => None,
            },
            IoRedirect::File(_, _, Target::Duplicate(word)) => {
                matches!(&*word.value, "0" | "1" | "2" | "-").then_some(())
            }
            IoRedirect::File(_, _, Target::Fd(number)) => (*number <= 2).then_some(()),
            IoRedirect::File(_, _, Target::ProcessSubstitution(_, inner)) => {
                self.list(&inner.list);
                Some(())
            }
            IoRedirect::OutputAndError(word, _) => self.file(&[Verb::Write], word),
            IoRedirect::HereString(_, word) => self.expand(word).map(drop),
            IoRedirect::HereDocument(_, here) => (!here.requires_expansion
                || !here.doc.value.contains(['$', '`', '\\']))
            .then_some(()),
        }
    }

    fn file(&mut self, verbs: &[Verb], word: &Word) -> Option<()> {
        let word = self.expand(word)?;
        let path = match word.literal()? {
            "/dev/null" | "/dev/stdout" | "/dev/stderr" => return Some(()),
            // The shell opens sockets and its own descriptors by these names.
            path if path.starts_with("/dev/") || path.starts_with("/proc/") => return None,
            path if path.starts_with('~') && !word.is_under_home => format!("./{path}"),
            path => path.to_owned(),
        };
        self.files
            .extend(verbs.iter().map(|verb| (verb.clone(), path.clone())));
        Some(())
    }

    fn expand(&mut self, word: &Word) -> Option<Expansion> {
        let expansion = Expansion::of(&word.value)?;
        for line in &expansion.lines {
            self.program(line)?;
        }
        Some(expansion)
    }
}

fn is_among(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

fn is_plain(name: &str) -> bool {
    let fits = |b: u8| b.is_ascii_alphanumeric() || b"-_.+".contains(&b);
    name.len() <= LONGEST_NAME && name.bytes().all(fits) && name.bytes().any(|b| b != b'.')
}

fn is_safe_to_parse(text: &str) -> bool {
    let blocks = text
        .split(|c: char| !c.is_ascii_alphabetic())
        .filter(|word| is_among("case coproc for function if until while", word));
    // The parser assumes that the number of a descriptor or a parameter fits an integer.
    let is_long = |digits: &mut dyn Iterator<Item = char>| {
        digits.take_while(char::is_ascii_digit).count() > 9
    };
    let mut before = text.split(['<', '>']).rev().skip(1);
    let mut after = text.split(['~', '{']).skip(1);
    text.len() <= LONGEST_LINE
        && !text.contains(|c: char| c.is_control() && c != '\n' && c != '\t')
        && text.matches(['(', '{', '[', '!']).count() + blocks.count() <= MOST_OPENERS
        // `{NAME}>file` assigns to NAME.
        && !text.contains("}>")
        && !text.contains("}<")
        && !before.any(|part| is_long(&mut part.chars().rev()))
        && !after.any(|part| is_long(&mut part.trim_start_matches(['+', '-', '#', '!']).chars()))
}
