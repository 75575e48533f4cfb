//! A cell of a frame, in the few types that every format has.

use std::borrow::Cow;
use std::fmt;

use polars::prelude::{AnyValue, TimeUnit};

use crate::wal::Timestamp;

pub enum Value<'a> {
    Null,
    Flag(bool),
    Whole(i64),
    Real(f64),
    Time(Timestamp),
    Text(Cow<'a, str>),
}

impl Value<'_> {
    pub fn time(ticks: i64, unit: TimeUnit) -> Value<'static> {
        Value::Time(Timestamp(micros(ticks, unit)))
    }
}

fn micros(ticks: i64, unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Nanoseconds => ticks / 1000,
        TimeUnit::Microseconds => ticks,
        TimeUnit::Milliseconds => ticks.saturating_mul(1000),
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Value<'a> {
        Value::Text(text.into())
    }
}

impl<'a> From<AnyValue<'a>> for Value<'a> {
    fn from(value: AnyValue<'a>) -> Value<'a> {
        match value {
            AnyValue::Null => Value::Null,
            AnyValue::Boolean(flag) => Value::Flag(flag),
            AnyValue::String(text) => text.into(),
            AnyValue::Datetime(ticks, unit, _) | AnyValue::DatetimeOwned(ticks, unit, _) => {
                Value::time(ticks, unit)
            }
            AnyValue::Duration(ticks, unit) => {
                Value::Real(Timestamp(micros(ticks, unit)).seconds_since(Timestamp(0)))
            }
            AnyValue::List(items) => {
                let items: Vec<_> =
                    items.iter().map(|item| Value::from(item).to_string()).collect();
                Value::Text(items.join(", ").into())
            }
            other if other.dtype().is_numeric() => {
                let whole = other.extract().filter(|_| other.is_integer()).map(Value::Whole);
                whole.or_else(|| other.extract().map(Value::Real)).unwrap_or(Value::Null)
            }
            other => Value::Text(other.str_value().into_owned().into()),
        }
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Value::Null => Ok(()),
            Value::Flag(flag) => flag.fmt(f),
            Value::Whole(number) => number.fmt(f),
            Value::Real(number) => number.fmt(f),
            Value::Time(time) => time.fmt(f),
            Value::Text(text) => text.fmt(f),
        }
    }
}
