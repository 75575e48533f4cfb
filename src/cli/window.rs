//! The arguments that choose a stretch of WAL.

use std::time::Duration;

use clap::Args;
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;

use crate::scan::{Point, Window};
use crate::units;
use crate::wal::{SegmentName, Timestamp};

const NOT_A_POINT: &str = "expected an LSN such as 0/16B3748, a segment name of 24 digits, or a \
    time such as '2027-01-02 14:30', whose zone may be UTC, +01 or Europe/Paris. For the last \
    hour, use --last 1h";

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Window")]
pub struct WindowArgs {
    /// Start at this LSN, segment name or time (local, unless it names a zone)
    #[arg(long, value_name = "X", value_parser = parse_point)]
    pub from: Option<Point>,

    /// End at this LSN, segment name or time
    #[arg(long, value_name = "X", value_parser = parse_point)]
    pub to: Option<Point>,

    /// Only this much, counted back from the end of the WAL, such as 10min
    #[arg(long, value_name = "DURATION", value_parser = units::parse_duration)]
    pub last: Option<Duration>,
}

impl WindowArgs {
    pub fn window(&self) -> Window {
        Window { from: self.from, to: self.to, last: self.last }
    }

    pub fn first_segment(&self) -> Option<SegmentName> {
        match self.from? {
            Point::Segment(name) => Some(name),
            _ => None,
        }
    }
}

pub fn parse_point(text: &str) -> Result<Point, String> {
    let text = text.trim();
    let file = text.rsplit('/').next().and_then(|file| file.get(..SegmentName::LEN));
    (file.and_then(SegmentName::parse).map(Point::Segment))
        .or_else(|| text.parse().ok().map(Point::Lsn))
        .or_else(|| parse_time(text).map(Point::Time))
        .ok_or_else(|| NOT_A_POINT.to_owned())
}

/// Reads ISO 8601, with an offset or the name of a zone after it. A time of day alone is today's.
fn parse_time(text: &str) -> Option<Timestamp> {
    if let Ok(time) = text.parse::<jiff::Timestamp>() {
        return Some(time.into());
    }
    let named_zone =
        text.rsplit_once(' ').and_then(|(civil, zone)| match zone.starts_with(['+', '-']) {
            true => Some(format!("{civil}{zone}").parse::<jiff::Timestamp>().ok()?.into()),
            false => in_zone(
                civil,
                TimeZone::get(zone)
                    .ok()
                    .or_else(|| zone.eq_ignore_ascii_case("utc").then_some(TimeZone::UTC))?,
            ),
        });
    named_zone.or_else(|| in_zone(text, TimeZone::system()))
}

fn in_zone(civil: &str, zone: TimeZone) -> Option<Timestamp> {
    let today = |time: Time| {
        jiff::Timestamp::now().to_zoned_datetime(zone.clone()).date().to_datetime(time)
    };
    let civil = civil
        .parse::<DateTime>()
        .ok()
        .or_else(|| civil.parse().ok().filter(|_| civil.contains(':')).map(today))?;
    Some(civil.to_zoned_datetime(zone).ok()?.timestamp().into())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wal::Lsn;

    #[test]
    fn one_moment_has_many_spellings() {
        let noon = Point::Time(Timestamp::from_unix_seconds(1_798_891_200));
        for text in [
            "2027-01-02T12:00:00Z",
            "2027-01-02 12:00:00+00",
            "2027-01-02 17:30 +05:30",
            "2027-01-02 12:00:00.000 UTC",
        ] {
            assert_eq!(parse_point(text), Ok(noon), "{text}");
        }
    }

    #[test]
    fn lsns_and_segment_names_are_told_apart() {
        assert_eq!(parse_point("a/b0"), Ok(Point::Lsn(Lsn(0xA_0000_00B0))));
        std::assert_matches!(
            parse_point("wals/00000001000000000000000a.gz"),
            Ok(Point::Segment(SegmentName { index: 10, .. }))
        );
        assert!(parse_point("01/02/2027").is_err());
        assert!(parse_point("12").is_err());
    }
}
