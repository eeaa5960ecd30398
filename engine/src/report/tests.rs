use super::*;

const HOSTILE: &str = "=<b>&\"x\",\\input{a}_%\n\u{1b}[2J";

fn report(text: &str) -> Report {
    let chart = |style| {
        let series = vec![Series { name: text.into(), values: vec![0.5, -0.25], marks: "10".into() }];
        Part::Chart(Chart {
            title: text.into(),
            style,
            axis: text.into(),
            categories: vec![text.into(), "b".into()],
            series,
        })
    };
    let check = Check::new(text, Measured::Share(9000, 10_000), Some(Figure::sampled("0.929", 1e6)));
    let table = Part::table(text, [text, "number"], [[text.into(), Cell::Number(-1.23456, 2)]]);
    let parts =
        vec![Part::note(text), table, Part::comparison(text, vec![check]), chart(Style::Bars), chart(Style::Squares)];
    Report { id: "id".into(), title: text.into(), parts }
}

#[test]
fn every_form_has_the_figures_and_the_verdict() {
    for (form, name, _) in Form::ALL {
        let document = form.render(&[report("plain")]).replace("-{}", "-");
        for expected in ["-1.23", "0.929", if form == Form::Json { "miss" } else { "MISS" }] {
            assert!(document.contains(expected), "{name} lacks {expected}: {document}");
        }
    }
}

#[test]
fn text_stays_text_in_every_form() {
    let render = |form: Form| form.render(&[report(HOSTILE)]);
    for (form, name, _) in Form::ALL {
        assert!(!render(form).contains('\u{1b}'), "{name}");
    }
    for form in [Form::Html, Form::Svg] {
        assert_eq!(render(form).matches('<').count(), form.render(&[report("plain")]).matches('<').count());
    }
    assert!(!render(Form::Latex).replace("\\%", "").contains('%') && !render(Form::Latex).contains("\\input"));
    assert!(render(Form::Csv).lines().skip(1).all(|line| line.starts_with("\"id\",\"'=<b>&\"\"x\"\",")));
    let json: serde_json::Value = serde_json::from_str(&render(Form::Json)).unwrap();
    assert_eq!(json["reports"][0]["parts"][1]["rows"][0], serde_json::json!([HOSTILE, -1.23456]));
}

#[test]
fn a_tolerance_is_four_sigma_of_both_sides_and_the_rounding_and_the_slack() {
    let check = |hits, figure| Check::new("", Measured::Share(hits, 1_000_000), Some(figure));
    let figure = Figure::sampled("0.500", 1e6).with_slack(0.004);
    let tolerance = 4.0 * (0.5e-6f64).sqrt() + 0.0005 + 0.004;
    for (hits, verdict) in
        [(507_300, Verdict::Agrees), (507_400, Verdict::Miss), (492_700, Verdict::Agrees), (492_600, Verdict::Miss)]
    {
        assert_eq!(check(hits, figure).verdict, verdict);
        assert!((check(hits, figure).tolerance.unwrap() - tolerance).abs() < 1e-12);
    }
    assert_eq!([900_000, 400_000].map(|hits| check(hits, figure.or_more()).verdict), [Verdict::Agrees, Verdict::Miss]);
    assert_eq!(
        [500_000, 600_000].map(|hits| check(hits, figure).erratum("").verdict),
        [Verdict::Agrees, Verdict::Erratum]
    );
}

#[test]
fn counts_are_compared_at_the_published_size_and_nothing_out_of_nothing_is_a_miss() {
    let count = |hits| Check::new("", Measured::Count(hits, 100_000, 1_000_000), Some(Figure::sampled("10000", 1e6)));
    assert_eq!(
        (count(1100).ours.map(f64::round), count(1100).verdict, count(1200).verdict),
        (Some(11_000.0), Verdict::Agrees, Verdict::Miss)
    );
    assert_eq!(Check::new("", Measured::Share(0, 0), Some(Figure::sampled("0.5", 10.0))).verdict, Verdict::Miss);
    assert_eq!(Check::new("", Measured::Whole(10), Some(Figure::exact("9"))).verdict, Verdict::Miss);
}
