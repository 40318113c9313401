use std::fs;
use std::sync::mpsc;

use super::*;
use crate::model::fixture;

/// Captures every frame, with no neighbours.
fn every_frame(directory: &Path) -> Hitches {
    let hitches = Hitches::over_budget(Duration::ZERO).debounce(0);
    let hitches = hitches.frames_before(0).frames_after(0);
    hitches.save_to(directory).unwrap()
}

fn slow(index: u64) -> Frame {
    fixture::frame(index, &[(0, "shadow", 0, 9000)])
}

fn listing(directory: &Path) -> Vec<String> {
    let entries = fs::read_dir(directory).unwrap().flatten();
    let mut names: Vec<_> = entries
        .map(|e| e.file_name().display().to_string())
        .collect();
    names.sort();
    names
}

#[test]
fn only_the_newest_captures_stay_across_runs_and_a_users_files_are_never_deleted() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    let mut first_run = every_frame(directory).max_captures(2);
    first_run.frame(&slow(70)).unwrap();
    let annotated = directory.join("hitch-0001-frame-70");
    fs::write(annotated.join("notes.txt"), "mine").unwrap();
    fs::create_dir(directory.join("hitch-0000-frame-0 keep")).unwrap();
    first_run.frame(&slow(80)).unwrap();
    first_run.frame(&slow(90)).unwrap();
    every_frame(directory)
        .max_captures(2)
        .frame(&slow(5))
        .unwrap();

    let expected = [
        "hitch-0000-frame-0 keep",
        "hitch-0001-frame-70",
        "hitch-0003-frame-90",
        "hitch-0004-frame-5",
    ];
    assert_eq!(listing(directory), expected);
    assert_eq!(listing(&annotated), ["notes.txt"]);
}

#[test]
fn the_byte_limit_deletes_old_captures_but_not_for_one_that_could_never_fit() {
    let directory = tempfile::tempdir().unwrap();
    let directory = directory.path();
    every_frame(directory).frame(&slow(1)).unwrap();
    let files = fs::read_dir(directory.join("hitch-0001-frame-1")).unwrap();
    let one: u64 = files
        .flatten()
        .map(|file| file.metadata().unwrap().len())
        .sum();

    let mut hitches = every_frame(directory).max_bytes(one * 5 / 2);
    (2..=4).for_each(|index| hitches.frame(&slow(index)).unwrap());
    let error = hitches.max_bytes(one / 2).frame(&slow(5)).unwrap_err();
    assert!(
        error.to_string().contains("raise `Hitches::max_bytes`"),
        "{error}"
    );
    assert_eq!(
        listing(directory),
        ["hitch-0003-frame-3", "hitch-0004-frame-4"]
    );
}

#[test]
fn a_hitch_that_cannot_be_saved_still_reaches_the_callback() {
    let parent = tempfile::tempdir().unwrap();
    let directory = parent.path().join("hitches");
    let (sender, seen) = mpsc::channel();
    let mut hitches =
        every_frame(&directory).on_hitch(move |hitch| sender.send(hitch.frame().index()).unwrap());
    fs::remove_dir(&directory).unwrap();
    fs::write(&directory, "in the way").unwrap();

    let error = hitches.frame(&slow(3)).unwrap_err().to_string();
    let expected = format!("cannot create the directory {}", directory.display());
    assert!(error.starts_with(&expected), "{error}");
    assert_eq!(seen.try_recv(), Ok(3));
}

#[test]
fn two_writers_in_one_directory_keep_all_their_captures() {
    let directory = tempfile::tempdir().unwrap();
    let together = std::sync::Barrier::new(2);
    let write = || {
        let mut hitches = every_frame(directory.path()).max_captures(100);
        let saved = (0..40).filter(|&index| {
            together.wait();
            hitches.frame(&slow(index)).is_ok()
        });
        saved.count()
    };
    let saved = std::thread::scope(|scope| {
        [scope.spawn(write), scope.spawn(write)].map(|writer| writer.join().unwrap())
    });
    assert_eq!((saved, listing(directory.path()).len()), ([40, 40], 80));
}

#[test]
fn a_multiple_that_would_always_or_never_trigger_is_refused() {
    for multiple in [1.0, -2.0, f64::NAN, f64::INFINITY] {
        let error = Hitches::over_median(multiple).unwrap_err();
        assert!(error.to_string().contains("above 1"), "{error}");
    }
}
