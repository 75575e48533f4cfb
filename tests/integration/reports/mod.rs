//! The formats that people read: text, Markdown, HTML and SVG.

mod charts;
mod files;
mod names;

use crate::support::waltax;

#[test]
fn the_html_reports_stand_alone_and_lead_with_the_verdict() {
    for view in ["analyze", "whatif", "replay", "stats"] {
        let html = waltax([view, "--demo", "--format", "html"]).text();
        let html = html.replace(r#"xmlns="http://www.w3.org/2000/svg""#, "");
        for reach in ["://", "<script", "src=", "url(", "@import", "@font-face"] {
            assert!(!html.contains(reach), "{view} has {reach}");
        }
        for link in html.split("href=\"").skip(1).map(|rest| rest.split('"').next().unwrap()) {
            let is_inside =
                link.strip_prefix('#').is_some_and(|id| html.contains(&format!("id=\"{id}\"")));
            assert!(is_inside || link == "data:,", "{view} links to {link}");
        }
        if view == "analyze" {
            let places = ["full-page-write tax", "<h2>Findings", "<svg"]
                .map(|part| html.find(part).unwrap());
            assert!(places.is_sorted());
        }
    }
}

#[test]
fn predictions_and_assumptions_are_marked_in_every_format() {
    let report = waltax(["whatif", "--demo", "--strategy", "pushdown"]).json();
    let [observed, predicted] = [&report["totals"], &report["scenarios"][0]]
        .map(|figures| waltax::units::bytes(figures["bytes"].as_u64().unwrap()));
    for (format, marked) in [
        ("text", format!(" ~{predicted} ")),
        ("markdown", format!("| *\\~{predicted}* |")),
        ("html", format!("predicted\">~{predicted}<")),
    ] {
        let page =
            waltax(["whatif", "--demo", "--strategy", "pushdown", "--format", format]).text();
        assert!(page.contains(&marked) && page.contains("Assumed: "), "{page}");
        assert!(page.contains(&observed) && !page.contains(&format!("~{observed}")), "{page}");
    }
}

#[test]
fn the_text_reports_fit_100_columns() {
    for view in ["analyze", "whatif", "replay"] {
        let text = waltax([view, "--demo"]).text();
        assert!(text.lines().all(|line| line.chars().count() <= 100), "{text}");
        assert!(view != "analyze" || text.lines().count() <= 60, "{text}");
    }
}

#[test]
fn a_window_with_nothing_to_gain_says_so() {
    let window = ["--demo", "--from", "0/1900028", "--to", "0/1900080"];
    for (view, verdict) in [("whatif", "no remedy would"), ("replay", "no changed page")] {
        let text = waltax([view]).args(window).text();
        assert!(text.contains(verdict), "{text}");
    }
}

#[test]
fn the_tables_that_whatif_leaves_out_are_summed() {
    let tables = waltax(["whatif", "--demo"]).json()["tables"].as_array().unwrap()[2..].to_vec();
    let sum = tables.iter().map(|table| table["bytes"].as_u64().unwrap()).sum();
    let text = waltax(["whatif", "--demo", "--top", "2", "--format", "md"]).text();
    let row = format!("{} others\\] | {} |", tables.len(), waltax::units::bytes(sum));
    assert!(text.contains(&row), "{text}");
}
