//! Charts as SVG. No font is loaded, so the room for text is reckoned from its length.

use std::io;

use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;

use super::chart::{Amount, Bar, Chart, Plot, Point, Prediction, Spell, Split, Unit};
use super::text::{printable, shortened_name, wrap};
use crate::wal::Timestamp;

pub const WIDE: u32 = 800;
/// For a phone, where a wide chart's text would shrink past reading.
pub const NARROW: u32 = 360;

// From Okabe and Ito's palette, whose hues stay apart under colour blindness.
const IMAGES: RGBColor = RGBColor(0xE6, 0x9F, 0x00);
const MEASURED: RGBColor = RGBColor(0x00, 0x72, 0xB2);
const PREDICTED: RGBColor = RGBColor(0x00, 0x9E, 0x73);
const INK: RGBColor = RGBColor(0x1F, 0x29, 0x33);
const FAINT_INK: RGBColor = RGBColor(0x59, 0x63, 0x6E);
const GRID: RGBColor = RGBColor(0xE4, 0xE7, 0xEB);

const CHAR_WIDTH: f64 = 6.8;
const LINE: i32 = 20;
const BAR_ROW: u32 = 38;
const PLOT_HEIGHT: u32 = 260;
const X_AXIS: u32 = 46;
const Y_AXIS: u32 = 54;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Axes<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<io::Error>>;

/// An entry of the legend. Predictions are hollow, so that they differ in more than colour.
#[derive(Clone, Copy, PartialEq)]
enum Key {
    Solid(RGBColor, &'static str),
    Hollow,
    Rule(RGBColor, &'static str),
}

const SPLIT_KEYS: [Key; 2] =
    [Key::Solid(IMAGES, "Full-page images"), Key::Solid(MEASURED, "The rest")];
const RANGE_KEY: Key = Key::Rule(INK, "Range");

pub fn draw(chart: &Chart, width: u32) -> io::Result<String> {
    let title = printable(&chart.title);
    let title = wrap(&title, (f64::from(width) / (1.2 * CHAR_WIDTH)) as usize);
    let head = (title.len() as i32 + 1) * LINE + 10;
    let height = match &chart.plot {
        Plot::Bars(bars) => bars.len() as u32 * BAR_ROW + X_AXIS,
        _ => PLOT_HEIGHT,
    };
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (width, head as u32 + height)).into_drawing_area();
    paint(area, chart, &title, head).map_err(io::Error::other)?;
    Ok(svg)
}

fn paint(area: Area<'_>, chart: &Chart, title: &[&str], head: i32) -> Drawn {
    area.fill(&WHITE)?;
    let bold = ("sans-serif", 17, FontStyle::Bold).into_font().color(&INK);
    for (index, line) in (0..).zip(title) {
        area.draw_text(line, &bold, (4, 4 + index * LINE))?;
    }
    let body = area.margin(head, 0, 4, 16);
    let keys = match &chart.plot {
        Plot::Bars(rows) => bars(&body, rows, chart.unit)?,
        Plot::Flow { spells, checkpoints } => flow(&body, spells, checkpoints, chart.unit)?,
        Plot::Curve { setting, points, observed } => {
            curve(&body, setting, points, *observed, chart.unit)?
        }
    };
    legend(&area, &keys, head - LINE + 4)?;
    area.present()
}

fn font(color: &RGBColor, horizontal: HPos) -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(color).pos(Pos::new(horizontal, VPos::Center))
}

fn legend(area: &Area<'_>, keys: &[Key], y: i32) -> Drawn {
    let mut x = 4;
    for &key in keys {
        let corners = [(x, y - 5), (x + 12, y + 5)];
        let name = match key {
            Key::Solid(color, name) => {
                area.draw(&Rectangle::new(corners, color.filled())).and(Ok(name))?
            }
            Key::Hollow => {
                hollow(corners).iter().try_for_each(|part| area.draw(part)).and(Ok("Predicted"))?
            }
            Key::Rule(color, name) => area
                .draw(&PathElement::new([(x, y), (x + 12, y)], color.stroke_width(2)))
                .and(Ok(name))?,
        };
        area.draw_text(name, &font(&FAINT_INK, HPos::Left), (x + 17, y))?;
        x += 27 + (name.len() as f64 * CHAR_WIDTH) as i32;
    }
    Ok(())
}

fn hollow<C: Copy>(corners: [C; 2]) -> [Rectangle<C>; 2] {
    [PREDICTED.mix(0.18).filled(), PREDICTED.stroke_width(1)]
        .map(|style| Rectangle::new(corners, style))
}

/// An axis of values, in the unit that keeps its numbers short.
struct Scale {
    divisor: f64,
    end: f64,
    name: String,
}

impl Scale {
    fn new(unit: Unit, values: impl Iterator<Item = f64>, headroom: f64) -> Scale {
        let largest = values.fold(1.0, f64::max);
        let (base, prefixes, suffix) = match unit {
            Unit::Bytes => (1024.0, ["B", "kB", "MB", "GB", "TB"], ""),
            Unit::BytesPerSecond => (1024.0, ["B", "kB", "MB", "GB", "TB"], " a second"),
            Unit::Count(what) => (
                1000.0,
                ["", "thousands of ", "millions of ", "billions of ", "trillions of "],
                what,
            ),
        };
        let power = (largest.log(base) as usize).min(prefixes.len() - 1);
        let divisor = f64::powi(base, power as i32);
        Scale {
            divisor,
            end: headroom * largest / divisor,
            name: format!("{}{suffix}", prefixes[power]),
        }
    }

    fn of(&self, value: f64) -> f64 {
        value / self.divisor
    }
}

fn tick(value: &f64) -> String {
    ((value * 1000.0).round() / 1000.0).to_string()
}

fn bars(area: &Area<'_>, bars: &[Bar], unit: Unit) -> Drawn<Vec<Key>> {
    let scale = Scale::new(unit, bars.iter().map(|bar| bar.amount.reach()), 1.0);
    let width = area.dim_in_pixel().0;
    let rows = bars.len() as f64;
    let mut axes = ChartBuilder::on(area)
        .x_label_area_size(X_AXIS)
        .build_cartesian_2d(0.0..scale.end, 0.0..rows)?;
    axes.configure_mesh()
        .disable_mesh()
        .axis_style(FAINT_INK)
        .label_style(font(&FAINT_INK, HPos::Center))
        .x_labels(width as usize / 60)
        .x_label_formatter(&tick)
        .x_desc(&scale.name)
        .draw()?;
    for (index, bar) in bars.iter().enumerate() {
        let top = rows - index as f64;
        let (text, upper, lower) = (top - 0.25, top - 0.5, top - 0.85);
        let span = |from, to| [(scale.of(from), upper), (scale.of(to), lower)];
        let solid = |from, to, color: RGBColor| Rectangle::new(span(from, to), color.filled());
        let room =
            ((f64::from(width) / CHAR_WIDTH) as usize).saturating_sub(bar.figure.width() + 2);
        axes.draw_series([
            Text::new(shortened_name(&bar.label, room), (0.0, text), font(&INK, HPos::Left)),
            Text::new(bar.figure.clone(), (scale.end, text), font(&FAINT_INK, HPos::Right)),
        ])?;
        match bar.amount {
            Amount::Measured(value) => axes.draw_series([solid(0.0, value, MEASURED)])?,
            Amount::Images(value) => axes.draw_series([solid(0.0, value, IMAGES)])?,
            Amount::Split(Split { all, images }) => {
                axes.draw_series([solid(0.0, images, IMAGES), solid(images, all, MEASURED)])?
            }
            Amount::Predicted(Prediction { value, low, high }) => {
                axes.draw_series(hollow(span(0.0, value)))?;
                let [low, high] = [low, high].map(|end| (scale.of(end), upper.midpoint(lower)));
                axes.draw_series((low != high).then(|| whisker(low, high, (0.0, 0.11))))?
            }
        };
    }
    let mut keys = Vec::new();
    for key in bars.iter().flat_map(|bar| keys_of(bar.amount)) {
        if !keys.contains(key) {
            keys.push(*key);
        }
    }
    Ok(keys)
}

fn keys_of(amount: Amount) -> &'static [Key] {
    match amount {
        Amount::Measured(_) => &[Key::Solid(MEASURED, "Measured")],
        Amount::Images(_) => &SPLIT_KEYS[..1],
        Amount::Split(_) => &SPLIT_KEYS,
        Amount::Predicted(Prediction { low, high, .. }) if low == high => &[Key::Hollow],
        Amount::Predicted(_) => &[Key::Hollow, RANGE_KEY],
    }
}

/// A line with a cap across each end.
fn whisker(from: (f64, f64), to: (f64, f64), cap: (f64, f64)) -> PathElement<(f64, f64)> {
    let across =
        |(x, y): (f64, f64)| [(x, y), (x - cap.0, y - cap.1), (x + cap.0, y + cap.1), (x, y)];
    PathElement::new([across(from), across(to)].concat(), INK.stroke_width(1))
}

/// Values upwards. The labels along the bottom are placed by the caller, as `(x, text)`.
fn upright<'a, 'b>(
    area: &'a Area<'b>,
    scale: &Scale,
    length: f64,
    along: &str,
    labels: impl Iterator<Item = (f64, String)>,
) -> Drawn<Axes<'a, 'b>> {
    let mut axes = ChartBuilder::on(area)
        .margin_top(6)
        .x_label_area_size(X_AXIS)
        .y_label_area_size(Y_AXIS)
        .build_cartesian_2d(0.0..length, 0.0..scale.end)?;
    axes.configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(GRID)
        .axis_style(FAINT_INK)
        .label_style(font(&FAINT_INK, HPos::Center))
        .x_labels(0)
        .y_labels(6)
        .y_label_formatter(&tick)
        .x_desc(along)
        .y_desc(&scale.name)
        .draw()?;
    axes.draw_series(labels.map(|(x, text)| {
        EmptyElement::at((x, 0.0))
            + PathElement::new([(0, 0), (0, 5)], FAINT_INK)
            + Text::new(text, (0, 15), font(&FAINT_INK, HPos::Center))
    }))?;
    Ok(axes)
}

fn flow(
    area: &Area<'_>,
    spells: &[Spell],
    checkpoints: &[Timestamp],
    unit: Unit,
) -> Drawn<Vec<Key>> {
    let [first, .., last] = spells else { return Ok(Vec::new()) };
    let at = |time: Timestamp| time.seconds_since(first.start);
    let length = at(last.start) + last.seconds;
    let scale = Scale::new(unit, spells.iter().map(|spell| spell.rate.all), 1.08);
    let along = first.start.to_jiff().strftime("time, from %Y-%m-%d %H:%M:%S UTC").to_string();
    let labels = clock_labels(first.start, length, area.dim_in_pixel().0 / 90);
    let mut axes = upright(area, &scale, length, &along, labels)?;
    // The images lie on top, where their wave shows against the steady rest.
    for color in [IMAGES, MEASURED] {
        let height = |rate: Split| if color == IMAGES { rate.all } else { rate.all - rate.images };
        let outline = spells.iter().flat_map(|spell| {
            let (from, top) = (at(spell.start), scale.of(height(spell.rate)));
            [(from, 0.0), (from, top), (from + spell.seconds, top), (from + spell.seconds, 0.0)]
        });
        axes.draw_series([Polygon::new(outline.collect::<Vec<_>>(), color)])?;
    }
    let mut marks: Vec<f64> =
        checkpoints.iter().map(|&time| at(time)).filter(|x| (0.0..=length).contains(x)).collect();
    marks.dedup_by_key(|x| axes.backend_coord(&(*x, 0.0)).0);
    // Lines closer than this would hide the plot, so they shrink to ticks along its top.
    let is_crowded = marks.len() as u32 > area.dim_in_pixel().0 / 16;
    let foot = if is_crowded { 0.96 * scale.end } else { 0.0 };
    axes.draw_series(marks.iter().map(|&x| PathElement::new([(x, foot), (x, scale.end)], INK)))?;
    let checkpoint = (!marks.is_empty()).then_some(Key::Rule(INK, "Checkpoint"));
    Ok(SPLIT_KEYS.into_iter().chain(checkpoint).collect())
}

/// At most about `most` round times, as seconds from `start`.
fn clock_labels(start: Timestamp, length: f64, most: u32) -> impl Iterator<Item = (f64, String)> {
    const DAY: u64 = 86_400;
    const STEPS: [u64; 15] =
        [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10_800, 21_600];
    let least = (length / f64::from(most)).ceil() as u64;
    let step = STEPS.into_iter().find(|&step| step >= least).unwrap_or(least.next_multiple_of(DAY));
    let format = match step {
        ..60 => "%H:%M:%S",
        60..DAY => "%H:%M",
        _ => "%b %d",
    };
    let first = start.unix_seconds().cast_unsigned().next_multiple_of(step);
    (first..)
        .step_by(step as usize)
        .map(move |second| {
            let time = Timestamp::from_unix_seconds(second.cast_signed());
            (time.seconds_since(start), time.to_jiff().strftime(format).to_string())
        })
        .take_while(move |(x, _)| *x < 0.97 * length)
}

fn curve(
    area: &Area<'_>,
    setting: &str,
    points: &[Point],
    observed: Option<f64>,
    unit: Unit,
) -> Drawn<Vec<Key>> {
    let highs = points.iter().map(|point| point.prediction.high);
    let scale = Scale::new(unit, highs.chain(observed), 1.18);
    let length = points.len() as f64;
    let placed = || points.iter().enumerate().map(|(index, point)| (index as f64 + 0.5, point));
    // Where the words would run into each other, only some points get them.
    let room = f64::from(area.dim_in_pixel().0 - Y_AXIS) / length;
    let spaced = |text: fn(&Point) -> &String| {
        let longest = points.iter().map(|point| text(point).width()).max().unwrap_or(0);
        placed().step_by((longest as f64 * CHAR_WIDTH / room) as usize + 1)
    };
    let labels = spaced(|point| &point.label).map(|(x, point)| (x, point.label.clone()));
    let mut axes = upright(area, &scale, length, setting, labels)?;
    axes.draw_series(observed.map(|value| {
        PathElement::new([0.0, length].map(|x| (x, scale.of(value))), MEASURED.stroke_width(2))
    }))?;
    let line: Vec<_> = placed().map(|(x, point)| (x, scale.of(point.prediction.value))).collect();
    axes.draw_series(DashedLineSeries::new(line.clone(), 6, 4, PREDICTED.stroke_width(2)))?;
    axes.draw_series(line.into_iter().map(|at| {
        let [fill, outline] = hollow([(-4, -4), (4, 4)]);
        EmptyElement::at(at) + fill + outline
    }))?;
    axes.draw_series(placed().map(|(x, Point { prediction, .. })| {
        whisker(
            (x, scale.of(prediction.low)),
            (x, scale.of(prediction.high)),
            (length / 100.0, 0.0),
        )
    }))?;
    axes.draw_series(spaced(|point| &point.note).map(|(x, point)| {
        EmptyElement::at((x, scale.of(point.prediction.high)))
            + Text::new(point.note.clone(), (0, -15), font(&INK, HPos::Center))
    }))?;
    Ok(observed
        .map(|_| Key::Rule(MEASURED, "Measured"))
        .into_iter()
        .chain([Key::Hollow, RANGE_KEY])
        .collect())
}
