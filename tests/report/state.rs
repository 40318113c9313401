//! The reader's choices last, and the page's parts agree on them.

use testkit::browser::Page;

use crate::{OCCLUSION, ROOTS, engine_study};

/// What the controls say, and what the list and the panel hold.
fn state(page: &mut Page) -> (serde_json::Value, Vec<String>, String, String) {
    let controls = page.eval(
        "[document.querySelector('#tabs [aria-selected=true]').textContent,
          document.querySelector('#filter').value,
          document.querySelector('#grouping:not([hidden])')?.value,
          [...document.querySelectorAll('[aria-sort]')].map(at => at.textContent + at.ariaSort)]",
    );
    (
        controls,
        page.names(),
        page.selected(),
        page.text("#panel > :not(.remark)"),
    )
}

#[test]
fn a_reload_or_a_link_restores_each_step_and_back_undoes_it() {
    let out = tempfile::tempdir().unwrap();
    let mut page = engine_study(out.path());
    let steps: [fn(&mut Page); 9] = [
        |page| page.click(".row bdi", "Whole frame"),
        |page| page.click("#tabs button", "Table"),
        |page| page.filter("cascade"),
        |page| page.click("#list-head button", "Start"),
        |page| page.click(".row .tag", "#3"),
        |page| page.click("#tabs button", "Buckets"),
        |page| page.group("By field index"),
        |page| page.click(".sum bdi", "In no bucket"),
        |page| page.click("#tabs button", "Tree"),
    ];
    let mut earlier = Vec::new();
    for step in steps {
        let before = state(&mut page);
        step(&mut page);
        let after = state(&mut page);
        assert_ne!(before, after);
        page.reload();
        assert_eq!(state(&mut page), after);
        earlier.push((before, after, page.address()));
    }
    for (before, ..) in earlier.iter().rev() {
        page.back();
        assert_eq!(state(&mut page), *before);
    }
    for (_, after, address) in &earlier {
        page.load(address);
        assert_eq!(state(&mut page), *after);
    }
}

#[test]
fn an_address_can_be_written_by_hand_and_a_wrong_one_still_opens() {
    let out = tempfile::tempdir().unwrap();
    let mut page = engine_study(out.path());
    let (file, roots) = (page.address(), ROOTS.join("/"));
    page.load(&format!("{file}#zone={roots}/shadow_cascade&n=2"));
    page.assert_shows("#panel", &["occurrence 2", "index1"]);

    page.load(&format!("{file}#tab=x&sort=y&by=z&n=-1&zone=gone%"));
    page.assert_shows("#panel .remark", &["has no zone gone%", "Selected first"]);
}

#[test]
fn the_panel_the_tree_and_the_tabs_stay_in_step() {
    let out = tempfile::tempdir().unwrap();
    let mut page = engine_study(out.path());
    page.click(".row bdi", "terrain");
    let panel = "document.querySelector('#panel').scrollTop";
    assert_ne!(page.eval(&format!("({panel} = 1e9, {panel})")), 0);
    page.click(".row bdi", "foliage");
    assert_eq!(page.eval(panel), 0);

    page.eval("document.querySelector('#list').scrollTop = 1e9");
    page.click(".row:nth-child(2) .twisty", "▾");
    assert_eq!(page.selected(), ROOTS[0]);
    page.reload();
    assert_eq!(page.names().len(), 3);
    page.click("#tabs button", "Table");
    page.filter(OCCLUSION);
    page.click(".row .name", OCCLUSION);
    page.filter(" ");
    page.click("#tabs button", "Tree");
    assert_eq!(page.selected(), OCCLUSION);
    assert!(page.is_in_view(".row[aria-selected=true] bdi"));

    page.group("By field material");
    page.click(".row bdi", "leaf");
    page.group("By zone");
    assert_eq!([page.selected(), page.text("#panel h2")], ["foliage"; 2]);
    page.assert_shows("#panel", &["with this zone"]);
    page.filter("material=rock");
    assert_eq!(page.names(), ["terrain"]);
    page.group("By field material");
    assert_eq!(page.names(), ["rock"]);
    page.click(".row bdi", "rock");
    page.click("#tabs button", "Tree");
    assert_eq!([page.selected(), page.text("#panel h2")], ["terrain"; 2]);
}
