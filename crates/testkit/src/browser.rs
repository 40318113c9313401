//! Headless Chromium, driven through its DevTools pipe with real mouse and key events.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

const FLAGS: [&str; 8] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
];
const PATIENCE: Duration = Duration::from_secs(300);

fn chromium() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut found = std::env::split_paths(&path).flat_map(|dir| names.map(|name| dir.join(name)));
    (std::env::var_os("CHROMIUM").map(PathBuf::from))
        .or_else(|| found.find(|program| program.is_file()))
        .expect("no Chromium on PATH; run scripts/install.sh, or set CHROMIUM to the program")
}

/// A page in a browser of its own. A script error, a dialog or a second request fails the test.
pub struct Page {
    browser: Child,
    messages: Receiver<Value>,
    session: Value,
    calls: u64,
    /// How many more requests may come: one for each time that the page is loaded.
    loads: usize,
    _profile: tempfile::TempDir,
}

impl Page {
    pub fn open(file: &Path) -> Self {
        let profile = tempfile::tempdir().unwrap();
        let is_root = profile.path().metadata().unwrap().uid() == 0;
        // Chromium reads descriptor 3 and writes descriptor 4.
        let mut browser = Command::new("sh")
            .args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 </dev/null >/dev/null"#])
            .arg(chromium())
            .args(FLAGS)
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", profile.path().display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let (sender, messages) = mpsc::channel();
        let output = BufReader::new(browser.stdout.take().unwrap());
        std::thread::spawn(move || {
            let messages = output.split(0).map_while(Result::ok);
            let mut messages = messages.map_while(|bytes| serde_json::from_slice(&bytes).ok());
            messages.try_for_each(|message| sender.send(message))
        });
        let mut page = Self {
            browser,
            messages,
            session: Value::Null,
            calls: 0,
            loads: 0,
            _profile: profile,
        };
        let target = page.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        page.session = page.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Page", "Runtime", "Network", "Log"] {
            page.call(&format!("{domain}.enable"), json!({}));
        }
        page.resize(1500, 950);
        page.load(&format!("file://{}", file.display()));
        page
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    pub fn set_dark(&mut self, is_dark: bool) {
        let scheme = if is_dark { "dark" } else { "light" };
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    pub fn address(&mut self) -> String {
        self.eval("location.href").as_str().unwrap().to_owned()
    }

    /// Loads the page anew, as a link from elsewhere does.
    pub fn load(&mut self, address: &str) {
        self.call("Page.navigate", json!({"url": "about:blank"}));
        self.loads = 1;
        self.call("Page.navigate", json!({"url": address}));
        self.eval(
            "document.readyState == 'complete' || new Promise(done => onload = () => done())",
        );
    }

    pub fn reload(&mut self) {
        // The browser learns of a new address a moment after the page has set it.
        let address = self.address();
        crate::wait_until("the address is in the history", || {
            self.history_entry(0) == address
        });
        self.loads = 1;
        self.call("Page.reload", json!({}));
        while self.receive("the reload")["method"] != "Page.loadEventFired" {}
    }

    fn history_entry(&mut self, steps_back: usize) -> Value {
        let mut history = self.call("Page.getNavigationHistory", json!({}));
        let index = history["currentIndex"].as_u64().unwrap() as usize - steps_back;
        history["entries"][index]["url"].take()
    }

    /// Goes one step back. It must stay within the page.
    pub fn back(&mut self) {
        assert_ne!(self.history_entry(1), "about:blank", "Back leaves the page");
        self.eval(
            "new Promise(done => { addEventListener('popstate', () => done()); history.back(); })",
        );
    }

    fn send(&mut self, message: &Value) -> std::io::Result<()> {
        let input = self.browser.stdin.as_mut().unwrap();
        input.write_all(format!("{message}\0").as_bytes())
    }

    fn call(&mut self, method: &str, params: Value) -> Value {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": params});
        if !self.session.is_null() {
            message["sessionId"] = self.session.clone();
        }
        self.send(&message).expect("Chromium has quit");
        loop {
            let mut reply = self.receive(method);
            if reply["id"] == self.calls {
                assert!(reply["error"].is_null(), "{method}: {reply}");
                return reply["result"].take();
            }
        }
    }

    fn receive(&mut self, awaited: &str) -> Value {
        let message = (self.messages.recv_timeout(PATIENCE))
            .unwrap_or_else(|error| panic!("Chromium did not answer {awaited}: {error}"));
        match message["method"].as_str() {
            Some("Network.requestWillBeSent") => {
                assert!(self.loads > 0, "the page loads more than itself: {message}");
                self.loads -= 1;
            }
            Some("Runtime.exceptionThrown" | "Page.javascriptDialogOpening") => panic!("{message}"),
            Some("Log.entryAdded") => {
                assert_ne!(message["params"]["entry"]["level"], "error", "{message}");
            }
            _ => {}
        }
        message
    }

    /// Evaluates an expression, once what came before has been drawn.
    pub fn eval(&mut self, expression: &str) -> Value {
        let drawn = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))";
        let expression = format!("{drawn}.then(() => ({expression}))");
        let request =
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut reply = self.call("Runtime.evaluate", request);
        assert!(reply["exceptionDetails"].is_null(), "{expression}: {reply}");
        reply["result"]["value"].take()
    }

    /// The text of every element that fits a selector.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        serde_json::from_value(self.eval(&format!("{all}.map(at => at.textContent)"))).unwrap()
    }

    pub fn text(&mut self, selector: &str) -> String {
        self.texts(selector).concat()
    }

    #[track_caller]
    pub fn assert_shows(&mut self, selector: &str, parts: &[&str]) {
        let text = self.text(selector);
        for part in parts {
            assert!(text.contains(part), "{selector} lacks {part:?}: {text:?}");
        }
    }

    /// The first column of the list's lines that are in or near view.
    pub fn names(&mut self) -> Vec<String> {
        self.texts(".row > :first-child > bdi")
    }

    /// The list's column with this heading.
    pub fn column(&mut self, heading: &str) -> Vec<String> {
        let headings = self.texts("#list-head > *");
        let index = headings.iter().position(|text| text == heading);
        let index = index.unwrap_or_else(|| panic!("no {heading} among {headings:?}"));
        self.texts(&format!(".row > :nth-child({})", index + 1))
    }

    /// Clicks the middle of the first element that fits the selector and has this text.
    pub fn click(&mut self, selector: &str, text: &str) {
        self.click_within(selector, text, "box.width / 2, box.height / 2");
    }

    /// `place` is the x and y within the element, in terms of its `box`.
    pub fn click_within(&mut self, selector: &str, text: &str, place: &str) {
        let (selector, text) = (json!(selector), json!(text));
        let at = self.eval(&format!(
            "(() => {{
                const target = [...document.querySelectorAll({selector})].find(at => at.textContent == {text});
                target.scrollIntoView({{block: 'nearest', inline: 'nearest'}});
                const box = target.getBoundingClientRect(), [x, y] = [{place}];
                return [box.x + x, box.y + y];
            }})()"
        ));
        let arrival = json!({"type": "mouseMoved", "x": at[0], "y": at[1]});
        self.call("Input.dispatchMouseEvent", arrival);
        for kind in ["mousePressed", "mouseReleased"] {
            let event =
                json!({"type": kind, "x": at[0], "y": at[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn press(&mut self, key: &str) {
        for kind in ["keyDown", "keyUp"] {
            self.call("Input.dispatchKeyEvent", json!({"type": kind, "key": key}));
        }
    }

    /// The name in the selected line of the list.
    pub fn selected(&mut self) -> String {
        self.text("#list [aria-selected=true] > :first-child > bdi")
    }

    /// Whether something fits the selector, and all that does is in the window and not covered.
    pub fn is_in_view(&mut self, selector: &str) -> bool {
        let seen = self.eval(&format!(
            "[...document.querySelectorAll({})].map(at => {{
                const {{left, top, right, bottom}} = at.getBoundingClientRect();
                const corners = [[left + 2, top + 2], [right - 2, bottom - 2]];
                return corners.every(corner => at.contains(document.elementFromPoint(...corner)));
            }})",
            json!(selector)
        ));
        let seen = seen.as_array().unwrap();
        !seen.is_empty() && seen.iter().all(|seen| seen == true)
    }

    /// The text of each element that fits the selector and has no room for it.
    pub fn cut_off(&mut self, selector: &str) -> Vec<String> {
        let all = format!("[...document.querySelectorAll({})]", json!(selector));
        let cut = format!("{all}.filter(at => at.scrollWidth > at.clientWidth)");
        serde_json::from_value(self.eval(&format!("{cut}.map(at => at.textContent)"))).unwrap()
    }

    /// Types over what the filter box holds.
    pub fn filter(&mut self, text: &str) {
        self.click("#filter", "");
        self.eval("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Opens the buckets of the grouping with this label.
    pub fn group(&mut self, label: &str) {
        self.click("#tabs button", "Buckets");
        let labels = self.texts("#grouping option");
        assert!(labels.iter().any(|text| text == label), "{labels:?}");
        let menu = "document.querySelector('#grouping')";
        let change = "dispatchEvent(new Event('change'))";
        self.eval(&format!("{menu}.value = {}, {menu}.{change}", json!(label)));
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        // Only an orderly end takes the browser's own processes with it.
        let _ = self.send(&json!({"id": 0, "method": "Browser.close"}));
        while self.messages.recv_timeout(Duration::from_secs(20)).is_ok() {}
        let _ = self.browser.kill();
        let _ = self.browser.wait();
    }
}
