//! Records of a Parquet file, with the types that its columns have.

use std::fs::File;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use jiff::Timestamp;
use jiff::tz::Offset;
use num_bigint::BigInt;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit};
use parquet::data_type::Decimal;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;

use super::row::{Record, Source, SourceKind, close_object, push_field};
use crate::cell::Cell;

const SAMPLE_RECORDS: usize = 256;
const NANOS_IN_DAY: i128 = 86_400_000_000_000;
/// More than any writer allows.
const MAX_DECIMAL_SCALE: usize = 1000;

/// The library panics on some files that it cannot read.
fn guarded<T>(read: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(read))
        .unwrap_or_else(|_| Err(anyhow!("it is damaged, or has a type that cannot be read")))
}

pub(super) fn open(file: File) -> Result<Source> {
    let reader = guarded(|| Ok(SerializedFileReader::new(file)?))?;
    let metadata = reader.metadata().file_metadata();
    let (count, schema) = (metadata.num_rows(), metadata.schema_descr_ptr());
    for column in schema.columns() {
        let is_interval = column.converted_type() == ConvertedType::INTERVAL;
        ensure!(!is_interval, "the column `{}` holds intervals, which cannot be read; cast it", column.name());
    }
    let names = schema.root_schema().get_fields().iter().map(|field| Cell::Text(field.name().to_owned()));
    let header = Record { line: 0, cells: names.collect(), flaw: None, progress: 0.0 };

    let (mut rows, mut line) = (RowIter::from_file_into(Box::new(reader)), 0);
    let mut next = move || {
        let Some(row) = rows.next().transpose()? else {
            ensure!(line as i64 >= count, "it ends before the last of its {count} rows");
            return Ok(None);
        };
        line += 1;
        let fields = row.into_columns().into_iter().zip(schema.root_schema().get_fields());
        let cells = fields.map(|((_, field), ty)| cell(field, ty)).collect();
        Ok(Some(Record { line, cells, flaw: None, progress: line as f32 / count as f32 }))
    };
    let records = Box::new(std::iter::from_fn(move || guarded(&mut next).transpose()));
    Ok(Source { header, preamble: Vec::new(), records, kind: SourceKind::Parquet, at_hand: SAMPLE_RECORDS })
}

fn float(number: f64) -> Cell {
    match number {
        // As pandas marks what is missing.
        _ if number.is_nan() => Cell::Null,
        _ if number.is_infinite() => Cell::Faulty { shown: number.to_string(), why: "is not a finite number" },
        _ => Cell::Float(number),
    }
}

fn decimal(value: &Decimal) -> Cell {
    let unscaled = BigInt::from_signed_bytes_be(value.data());
    let scale = usize::try_from(value.scale()).unwrap_or(0).min(MAX_DECIMAL_SCALE);
    let sign = if unscaled < BigInt::ZERO { "-" } else { "" };
    let digits = format!("{:0>width$}", unscaled.magnitude().to_string(), width = scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    Cell::Exact([sign, whole, if scale > 0 { "." } else { "" }, fraction].concat())
}

/// `nanos` since 1970, as `write` puts them.
fn moment(nanos: i128, write: impl FnOnce(jiff::civil::DateTime) -> String) -> Cell {
    // The last day of 9999, which often stands for "never", lies beyond what a timestamp holds.
    let since = jiff::SignedDuration::try_from_nanos_i128(nanos);
    match since.and_then(|since| Offset::UTC.to_datetime(Timestamp::UNIX_EPOCH).checked_add(since).ok()) {
        Some(at) => Cell::Moment(write(at)),
        None => Cell::Faulty { shown: nanos.to_string(), why: "nanoseconds from 1970 lie beyond the year 9999" },
    }
}

/// The type of a list's items, in today's layout of three levels and in the older ones.
fn item_type(list: &Type) -> &Type {
    match children(list) {
        [repeated] if list.get_basic_info().converted_type() == ConvertedType::LIST => match children(repeated) {
            [item] if repeated.name() != "array" && !repeated.name().ends_with("_tuple") => item,
            _ => repeated,
        },
        _ => list,
    }
}

fn children(ty: &Type) -> &[Arc<Type>] {
    if ty.is_group() { ty.get_fields() } else { &[] }
}

fn nested(parts: impl Iterator<Item = (String, Cell)>, is_list: bool) -> Cell {
    let mut json = String::new();
    for (name, part) in parts {
        match part {
            faulty @ Cell::Faulty { .. } => return faulty,
            part if is_list => json.extend([if json.is_empty() { "" } else { "," }, &part.json()]),
            part => push_field(&mut json, &name, &part.json()),
        }
    }
    Cell::Nested(if is_list { format!("[{json}]") } else { close_object(json) })
}

/// The library's fields lack what only the logical type in `ty` says: nanoseconds, time zones and UUIDs.
fn cell(field: Field, ty: &Type) -> Cell {
    let logical = ty.get_basic_info().logical_type_ref();
    let is_local = matches!(logical, Some(LogicalType::Timestamp(time)) if !time.is_adjusted_to_u_t_c)
        || ty.get_basic_info().converted_type() == ConvertedType::NONE && logical.is_none();
    let timestamp = |nanos: i128| moment(nanos, |at| format!("{at}{}", if is_local { "" } else { "Z" }));
    let time = |nanos: i128| moment(nanos, |at| at.time().to_string());
    let in_nanos = |count: i64, unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => i128::from(count) * 1_000_000,
        TimeUnit::MICROS => i128::from(count) * 1000,
        TimeUnit::NANOS => i128::from(count),
    };
    match (field, logical) {
        (Field::Null, _) => Cell::Null,
        (Field::Bool(flag), _) => Cell::Bool(flag),
        (Field::Str(text), _) => Cell::Text(text),
        (Field::Long(count), Some(LogicalType::Timestamp(of))) => timestamp(in_nanos(count, &of.unit)),
        (Field::Long(count), Some(LogicalType::Time(of))) => time(in_nanos(count, &of.unit)),
        (Field::TimestampMillis(count), _) => timestamp(in_nanos(count, &TimeUnit::MILLIS)),
        (Field::TimestampMicros(count), _) => timestamp(in_nanos(count, &TimeUnit::MICROS)),
        (Field::TimeMillis(count), _) => time(in_nanos(count.into(), &TimeUnit::MILLIS)),
        (Field::TimeMicros(count), _) => time(in_nanos(count, &TimeUnit::MICROS)),
        (Field::Date(days), _) => moment(i128::from(days) * NANOS_IN_DAY, |at| at.date().to_string()),
        (Field::Decimal(value), _) => decimal(&value),
        (Field::Double(number), _) => float(number),
        // By way of its text, so that 0.1 stays 0.1.
        (Field::Float(number), _) => float(number.to_string().parse().unwrap_or(f64::NAN)),
        (Field::Float16(number), _) => float(number.to_f64()),
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) if bytes.len() == 16 => {
            let hex: String = bytes.data().iter().map(|byte| format!("{byte:02x}")).collect();
            Cell::Text([&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-"))
        }
        (Field::Bytes(bytes), _) => Cell::Bytes(bytes.data().to_vec()),
        (Field::Group(row), _) => {
            let fields = row.into_columns().into_iter().zip(children(ty));
            nested(fields.map(|((name, field), ty)| (name, cell(field, ty))), false)
        }
        (Field::ListInternal(list), _) => {
            nested(list.elements().iter().map(|item| (String::new(), cell(item.clone(), item_type(ty)))), true)
        }
        (Field::MapInternal(map), _) => {
            let types = children(ty).first().map_or(&[][..], |entry| children(entry));
            let part = |field: &Field, at: usize| cell(field.clone(), types.get(at).map_or(ty, |own| own));
            nested(map.entries().iter().map(|(key, value)| (part(key, 0).text().into_owned(), part(value, 1))), false)
        }
        (
            integer @ (Field::Byte(_)
            | Field::Short(_)
            | Field::Int(_)
            | Field::Long(_)
            | Field::UByte(_)
            | Field::UShort(_)
            | Field::UInt(_)
            | Field::ULong(_)),
            _,
        ) => Cell::Exact(integer.to_string()),
    }
}
