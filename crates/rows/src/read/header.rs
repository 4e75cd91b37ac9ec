//! Finds a table's header, and ties its columns to the step's parameters.

use anyhow::{Context, Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

use super::row::{Record, Source, SourceKind};
use crate::ReadOptions;
use crate::cell::Cell;
use crate::parameter::Parameter;

/// The header is looked for among this many records at the start.
const HEADER_WITHIN: usize = 30;
/// How many records it takes to find it.
pub(super) const SAMPLE_RECORDS: usize = 2 * HEADER_WITHIN;

/// How well a record does as the header. Earlier fields count first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    mapped_columns: usize,
    named_parameters: usize,
    records_of_its_width: usize,
    has_several_names: usize,
}

/// `Unit Price`, `unit_price` and `unitPrice` are one name, and so are the ways in which Unicode can write `é`.
fn plain(name: &str) -> String {
    name.nfc().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn is_alike(one: &str, other: &str) -> bool {
    let one_plain = plain(one);
    one == other || (!one_plain.is_empty() && one_plain == plain(other))
}

fn filled(record: &Record) -> usize {
    record.names().iter().filter(|name| !name.is_empty()).count()
}

/// The number of the record that does best as the header. Among equals it is the first.
pub(super) fn best_header(records: &[Record], options: &ReadOptions) -> Option<(Rank, usize)> {
    let parameters = Parameter::all(options, false);
    let wanted: Vec<_> = parameters.iter().map(|parameter| &parameter.name).chain(&options.keep).collect();
    let rank = |record: &Record| {
        let (names, width) = (record.names(), record.cells.len());
        let plain_names: Vec<_> = names.iter().map(|name| plain(name)).filter(|name| !name.is_empty()).collect();
        let has = |wanted: &String| names.contains(wanted) || plain_names.contains(&plain(wanted));
        Rank {
            mapped_columns: options.map.iter().filter(|(column, _)| has(column)).count(),
            named_parameters: wanted.iter().filter(|wanted| has(wanted)).count(),
            records_of_its_width: records.iter().filter(|other| other.cells.len() == width && width > 1).count(),
            has_several_names: filled(record).min(2),
        }
    };
    let ranked = records.iter().take(HEADER_WITHIN).map(rank).enumerate().rev();
    ranked.max_by_key(|(_, rank)| *rank).map(|(number, rank)| (rank, number))
}

/// A parameter, and where its cell lies in a record.
pub(super) struct Column {
    pub(super) position: usize,
    pub(super) parameter: Parameter,
}

pub(super) struct Header {
    pub(super) names: Vec<String>,
    pub(super) columns: Vec<Column>,
    /// Where each column that is kept lies.
    pub(super) kept: Vec<usize>,
}

impl Header {
    pub(super) fn bind(source: &Source, options: &ReadOptions) -> Result<Self> {
        let mut header = Self { names: source.header.names(), columns: Vec::new(), kept: Vec::new() };
        let mut bind = || {
            let is_undecodable = source.header.cells.iter().any(|cell| matches!(cell, Cell::Undecodable(_)));
            ensure!(!is_undecodable, "the header {}", options.not_utf8());
            if let Some(flaw) = source.header.flaw.as_ref().filter(|_| header.names.concat().contains('\n')) {
                bail!("{flaw}");
            }
            header.bind_parameters(options, source.kind == SourceKind::Delimited(b';'))?;
            header.check_preamble(source, options)?;
            header.bind_others(source.kind, options)
        };
        match source.kind {
            SourceKind::Parquet => bind()?,
            kind => bind().with_context(|| format!("{} {}", kind.unit(), source.header.line))?,
        }
        Ok(header)
    }

    fn listed(&self) -> String {
        format!("the header has {}", self.names.join(", "))
    }

    /// An exact match wins over one that differs in case or spacing.
    fn position_of(&self, name: &str) -> Result<Option<usize>> {
        let matching = |fits: &dyn Fn(&str) -> bool| -> Vec<_> {
            (0..self.names.len()).filter(|position| fits(&self.names[*position])).collect()
        };
        let exact = matching(&|own| own == name);
        let found = if exact.is_empty() { matching(&|own| is_alike(own, name)) } else { exact };
        if let [first, second, ..] = found[..] {
            bail!("the columns {} and {} both stand for `{name}`; rename one", first + 1, second + 1);
        }
        Ok(found.first().copied())
    }

    fn require(&self, name: &str, purpose: &str) -> Result<usize> {
        self.position_of(name)?.with_context(|| format!("there is no column `{name}` to {purpose}; {}", self.listed()))
    }

    fn bind_parameters(&mut self, options: &ReadOptions, has_semicolons: bool) -> Result<()> {
        let mut parameters = Parameter::all(options, has_semicolons);
        for (column, name) in &options.map {
            let parameter = match parameters.iter().position(|parameter| parameter.name == *name) {
                Some(at) => parameters.remove(at),
                None => Parameter::undeclared(name.clone()),
            };
            self.columns.push(Column { position: self.require(column, "map")?, parameter });
        }
        let mapped: Vec<_> = self.columns.iter().map(|column| column.position).collect();
        for parameter in parameters {
            match self.position_of(&parameter.name)?.filter(|position| !mapped.contains(position)) {
                Some(position) => self.columns.push(Column { position, parameter }),
                None => ensure!(
                    !parameter.is_required,
                    "no column is named for the parameter `{}`; {}. Tie one to it with {}",
                    parameter.name,
                    self.listed(),
                    (options.spelling)("map")
                ),
            }
        }
        self.kept = options.keep.iter().map(|name| self.require(name, "keep")).collect::<Result<_>>()?;
        Ok(())
    }

    /// A row of data may hold a parameter's name by chance. The rows above it must not be lost for that.
    fn check_preamble(&self, source: &Source, options: &ReadOptions) -> Result<()> {
        let skipped: Vec<_> = source.preamble.iter().filter(|record| !record.is_blank()).collect();
        let unit = source.kind.unit();
        let is_full = |record: &Record| filled(record) >= filled(&source.header);
        // One line alone is a title, unless it has the header's shape and touches it.
        let may_be_table = match skipped[..] {
            [] => return Ok(()),
            [only] => is_full(only) && filled(only) > 1 && only.line + 1 == source.header.line,
            _ => skipped.iter().any(|record| is_full(record)),
        };
        let is_beyond_chance = self.columns.len() + self.kept.len() >= 2 || !options.map.is_empty();
        let first = skipped[0];
        ensure!(
            is_beyond_chance || !may_be_table || options.is_resumed,
            "this may be the header, or a row of a table that begins in {unit} {} with {}. Tie the true header's columns to \
             parameters with {}, or remove what stands above the header",
            first.line,
            first.names().join(", "),
            (options.spelling)("map")
        );
        (options.notes)(format!("{unit} {} is the header, and what stands above it is skipped", source.header.line));
        Ok(())
    }

    /// The columns that no parameter is named for.
    fn bind_others(&mut self, kind: SourceKind, options: &ReadOptions) -> Result<()> {
        let is_free = |position: &usize| {
            !self.names[*position].is_empty() && self.columns.iter().all(|column| column.position != *position)
        };
        let is_given = |position: &usize| {
            let mapped = options.map.iter().map(|(_, parameter)| parameter);
            options.shared.iter().chain(mapped).any(|name| is_alike(name, &self.names[*position]))
        };
        let (overruled, others): (Vec<_>, Vec<_>) = (0..self.names.len()).filter(is_free).partition(is_given);
        options.note_names(
            "these columns are not used, since their parameters are given otherwise",
            overruled.iter().map(|position| &self.names[*position]),
        );
        if options.schema["additionalProperties"] == true {
            for position in others {
                self.position_of(&self.names[position])?;
                self.columns.push(Column { position, parameter: Parameter::undeclared(self.names[position].clone()) });
            }
        } else {
            ensure!(
                !self.columns.is_empty() || Parameter::all(options, false).is_empty(),
                "no column is named for a parameter; {}. Tie them with {}",
                self.listed(),
                (options.spelling)("map")
            );
            let unused = others.iter().filter(|position| !self.kept.contains(position));
            options.note_names("no parameter takes these columns", unused.map(|position| &self.names[*position]));
        }
        if matches!(kind, SourceKind::Delimited(_)) {
            let parameters = self.columns.iter().map(|column| &column.parameter);
            let untyped = parameters.filter(|parameter| parameter.is_untyped()).map(|parameter| &parameter.name);
            options.note_names("these parameters have no type, so their cells stay text", untyped);
        }
        Ok(())
    }
}
