use std::time::Duration;

use super::*;

fn error(settings: &str) -> String {
    let result = Builder::default().with_settings(settings);
    result.unwrap_err().to_string()
}

#[test]
fn settings_replace_the_options_that_they_name_however_they_are_spaced_and_spelled() {
    let text = " All_Spans , write-labels = OFF,, stall-timeout=16.5 ms, max-depth=\"7\",\n";
    let builder = Builder::default().label_zones(true).max_depth(9);
    let options = builder.with_settings(text).unwrap().options;
    assert!(options.all_spans && options.label_zones && !options.write_labels);
    assert_eq!(options.stall_timeout, Duration::from_micros(16_500));
    assert_eq!(options.max_depth, 7);
}

#[test]
fn a_typo_lists_the_choices_and_each_of_them_is_a_setting() {
    let message = error("all-spans,prefetto=x.json");
    assert!(message.contains("`prefetto` is not a setting"), "{message}");
    let choices: Vec<_> = message.split_once(" are ").unwrap().1.split(", ").collect();
    assert!(choices.contains(&"perfetto[=FILE]"));
    for choice in choices {
        // An empty value is refused by every setting, so nothing is opened.
        let name = choice.split(['[', '=']).next().unwrap();
        let message = error(&format!("{name}="));
        assert!(
            message.contains(&format!("`{name}` needs `=` and")),
            "{message}"
        );
    }
}

#[test]
fn each_mistake_is_named_with_its_remedy() {
    for (settings, expected) in [
        (
            "flush-timeout=16",
            "takes a time in `us`, `ms` or `s`, such as `16.7ms`, not `16`",
        ),
        ("flush-timeout=-1s", "not `-1s`"),
        ("max-depth", "`max-depth` needs `=` and a whole number"),
        ("all-spans=maybe", "takes `on` or `off`, not `maybe`"),
        ("hitches,hitch-multiple=0.5", "takes a number above 1"),
        ("puffin=8585", "takes an address with a port"),
        ("warm-up=5", "`warm-up` does nothing without `benchmark`"),
        ("all-spans,all-spans=off", "`all-spans` is given twice"),
        ("tracy,tracy-gpu-only", "choose one"),
        (
            "perfetto=t.json all-spans",
            "needs a comma before `all-spans`",
        ),
        (
            "perfetto=t.json;benchmark",
            "needs a comma before `benchmark`",
        ),
        (
            "perfetto=t.json; Benchmark=b",
            "needs a comma before `Benchmark`",
        ),
        (
            "perfetto=t.json;bnechmark",
            "needs a comma before `bnechmark`",
        ),
        ("perfetto=t.json:tracy", "needs a comma before `tracy`"),
        ("perfetto=t.json，tracy", "needs a comma before `tracy`"),
        ("perfetto=\"a b\" tracy", "needs a comma before `tracy`"),
        ("benchmark=out warmup=3", "needs a comma before `warmup`"),
        ("max-depth=3 all-spans", "needs a comma before `all-spans`"),
        ("hitches=20ms", "`20ms` is a time"),
        ("puffin-file=on", "`puffin-file` needs `=` and a path"),
        ("perfetto=\"a,b", "a double quote is never closed"),
    ] {
        let message = error(settings);
        assert!(message.contains(expected), "{settings}: {message}");
    }
}

#[test]
fn a_sink_is_refused_exactly_when_its_feature_is_off() {
    for (name, feature, on) in [
        ("tracy", "tracy", cfg!(feature = "tracy-custom")),
        ("puffin", "puffin", cfg!(feature = "puffin")),
        ("perfetto", "reports", cfg!(feature = "reports")),
    ] {
        let refusal = Settings::parse(&[name], &mut Default::default()).err();
        let expected =
            format!("`{name}` needs a build with the feature `{feature}` of tracing-vulkan");
        assert_eq!(refusal, (!on).then_some(expected));
    }
}

#[test]
fn a_path_may_hold_commas_and_backslashes_or_start_at_home() {
    let words = words::split(r#"a="x, y=z.json",b=C:\out\t.json,c=~/t.json"#, |_| false).unwrap();
    let paths: Vec<_> = words.iter().map(|word| word.path().ok()).collect();
    let home = env::home_dir().map(|home| home.join("t.json"));
    assert_eq!(
        paths,
        [
            Some("x, y=z.json".into()),
            Some(r"C:\out\t.json".into()),
            home
        ]
    );
}

#[cfg(feature = "reports")]
#[test]
fn a_path_means_what_was_typed() {
    for (text, path) in [
        ("benchmark=my runs/first try", "my runs/first try"),
        ("benchmark=my benchmark/new", "my benchmark/new"),
        ("benchmark = benchmark", "benchmark"),
        ("benchmark=\"my benchmark\"", "my benchmark"),
        ("benchmark=runs/size=4", "runs/size=4"),
        ("benchmark=./off", "./off"),
        ("benchmark=2024", "2024"),
        ("benchmark='out'", "out"),
        ("benchmark=“out”", "out"),
        ("benchmark=out;", "out"),
        ("benchmark=out\rall-spans", "out"),
        ("\"benchmark=out,all-spans\"", "out"),
        ("\u{feff}benchmark=out\r\nall-spans\r\n", "out"),
    ] {
        let settings = Settings::parse(&[text], &mut Builder::default()).unwrap();
        assert_eq!(settings.benchmark, Some(path.into()), "{text}");
    }
}

#[test]
fn off_needs_no_feature_and_wins_over_tuning_and_over_the_programs_breadcrumbs() {
    let with = |settings| {
        let breadcrumbs = crate::crash::Breadcrumbs::new().watchdog(Duration::from_secs(1));
        let builder = Builder::default().breadcrumbs(breadcrumbs);
        builder.with_settings(settings).unwrap().breadcrumbs
    };
    assert!(with("breadcrumbs=off,watchdog=5s").is_none());
    assert_eq!(with("breadcrumbs=on,watchdog=off").unwrap().watchdog, None);
    assert_eq!(with("breadcrumbs=true").unwrap().file, None);
    assert!(with("tracy=off,puffin=no,benchmark=off,warm-up=3").is_some());
    assert!(with("OFF").is_some());
}
