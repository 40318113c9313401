//! Combined runs, and the noise between them.

use super::*;

/// One quiet run for each speed of the machine, in percent, with `shadow` slower by `slower`.
fn runs(speeds: &[u64], slower: u64) -> Summary {
    let one = |&speed: &u64| {
        let zones = [
            ("lighting", 80 * speed),
            ("shadow", speed * (100 + slower) / 10),
        ];
        run(20, speed, 1, &zones)
    };
    Summary::combine(speeds.iter().map(one)).unwrap()
}

#[test]
fn a_change_within_the_noise_between_runs_is_unsure_though_each_run_is_quiet() {
    let (before, after) = (
        runs(&[100, 140, 95, 105, 130], 0),
        runs(&[125, 98, 135, 128, 104], 0),
    );
    assert_eq!(
        verdicts(&after.runs()[0], &before.runs()[0])[0],
        "scene SLOWER"
    );
    assert_eq!(verdicts(&after, &before)[0], "scene unsure");
    let comparison = after.compare(&before).unwrap();
    comparison.check().unwrap();
    let message = comparison.check_strict().unwrap_err().to_string();
    assert!(message.contains("unsure: `(frame)` from "), "{message}");
}

#[test]
fn a_zone_20_percent_slower_fails_among_steady_runs_and_so_does_a_single_run() {
    let baseline = runs(&[100, 101, 99, 102, 100], 0);
    let same = runs(&[102, 99, 101, 100, 103], 0)
        .compare(&baseline)
        .unwrap();
    same.check_strict().unwrap();
    let heading = "median ms per frame, 5 runs against a baseline of 5 runs\n";
    assert!(same.to_string().starts_with(heading), "{same}");
    for speeds in [&[102, 99, 101, 100, 98][..], &[100]] {
        let expected = ["scene same", "scene/lighting same", "scene/shadow SLOWER"];
        assert_eq!(verdicts(&runs(speeds, 20), &baseline), expected);
        assert_eq!(
            verdicts(&baseline, &runs(speeds, 20))[2],
            "scene/shadow faster"
        );
    }
}

#[test]
fn one_disturbed_run_on_either_side_hides_no_slower_zone() {
    let [quiet, disturbed] = [[100, 101, 99, 102, 100], [100, 101, 160, 102, 99]];
    for (before, after) in [(quiet, disturbed), (disturbed, quiet)] {
        let shadow = |slower| verdicts(&runs(&after, slower), &runs(&before, 0)).remove(2);
        assert_eq!(shadow(0), "scene/shadow same");
        assert_eq!(shadow(20), "scene/shadow SLOWER");
    }
}

#[test]
fn runs_too_few_to_show_their_noise_still_fail_a_zone_that_takes_three_times_as_long() {
    let baseline = runs(&[100, 110], 0);
    let shadow = |slower| verdicts(&runs(&[105], slower), &baseline).remove(2);
    assert_eq!(shadow(50), "scene/shadow unsure");
    assert_eq!(shadow(200), "scene/shadow SLOWER");
}

#[test]
fn hundreds_of_paths_that_each_vary_between_runs_seldom_fail_by_chance() {
    let names = Vec::from_iter((0..300).map(|index| format!("pass {index}")));
    let mut state = 1_u64;
    let mut side = || {
        let runs = (0..5).map(|_| {
            let zones = names.iter().map(|name| {
                state = (state.wrapping_mul(6_364_136_223_846_793_005)).wrapping_add(1);
                (&**name, 600 + (state >> 54) / 2 + (state >> 44) % 512)
            });
            run(5, 0, 0, &Vec::from_iter(zones))
        });
        Summary::combine(runs).unwrap()
    };
    let sides = Vec::from_iter((0..7).map(|_| side()));
    let pairs = sides.iter().flat_map(|a| sides.iter().map(move |b| (a, b)));
    let failures = pairs.filter(|(a, b)| a.compare(b).unwrap().check().is_err());
    assert!(failures.count() <= 2);
}

#[test]
fn combined_runs_add_up_and_those_that_do_not_belong_together_are_refused() {
    let one = |frames, time| run(frames, 0, 0, &[("fog", time)]);
    let two = Summary::combine([one(10, 100), one(10, 200)]).unwrap();
    let three = Summary::combine([two, one(20, 900)]).unwrap();
    assert_eq!(three.runs(), [one(10, 100), one(10, 200), one(20, 900)]);
    let fog = three.find("fog").unwrap().per_frame();
    assert_eq!(
        (
            fog.count(),
            [fog.min(), fog.median(), fog.mean(), fog.max()]
        ),
        (40, [100, 200, 525, 900].map(micros))
    );
    assert!(
        three
            .to_string()
            .contains("\n40 frames in 3 runs on device")
    );
    assert_eq!(Summary::combine([one(5, 1)]).unwrap(), one(5, 1));

    let mut elsewhere = one(5, 1);
    elsewhere.devices = vec!["laptop".to_owned()];
    let message = |other| {
        Summary::combine([one(5, 1), other])
            .unwrap_err()
            .to_string()
    };
    assert!(message(elsewhere).starts_with("run 2: it is from laptop, and run 1 from device"));
    assert!(message(one(0, 1)).starts_with("run 2: no frame was measured"));
    assert!(
        Summary::combine([])
            .unwrap_err()
            .to_string()
            .contains("it is empty")
    );

    let killed = Summary::combine([one(5, 1).unfinished(), one(5, 1)]).unwrap();
    let error = killed.compare(&one(5, 1)).unwrap().check().unwrap_err();
    assert!(error.to_string().contains("had not ended"), "{error}");
    let error = one(5, 1).compare(&killed).unwrap().check().unwrap_err();
    assert!(error.to_string().starts_with("the baseline"), "{error}");
    let short = Summary::combine([one(9, 1), one(2, 1)]).unwrap();
    let error = short.compare(&one(5, 1)).unwrap_err();
    assert!(
        error.to_string().contains("its run 2 has 2 measured"),
        "{error}"
    );
}
