"""Measures the page of a large profile: its size, the time to open it, and the time to answer.

Usage: viewer.py QUERN [PROFILE]. Without PROFILE it records clang -O2 on a C++ file.
Exits 1 if a target is missed.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from viewer_page import Page

ROUNDS = 5
MOST_MEGABYTES, MOST_OPEN_MS, MOST_CLICK_MS = 15, 2000, 100

SOURCE = """
#include <map>
#include <regex>
std::map<std::string, int> count_words(const std::string &text)
{
    static const std::regex word("[a-z]+");
    std::map<std::string, int> counts;
    for (std::sregex_iterator at(text.begin(), text.end(), word), end; at != end; ++at)
        counts[at->str()]++;
    return counts;
}
"""

# Acts on an element, and gives the time until the frame that shows the answer has been painted.
TIME_ACTION = """
const [selector, typed, done] = arguments;
const element = document.querySelector(selector);
const main = document.querySelector("main");
const start = performance.now();
new MutationObserver((_, observer) => {
  if (main.ariaBusy === "true") return;
  observer.disconnect();
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - start)));
}).observe(main, { attributeFilter: ["aria-busy"] });
if (typed === null) {
  element.dispatchEvent(new MouseEvent("click", { bubbles: true }));
} else {
  element.value = typed;
  element.dispatchEvent(new Event("input"));
}
"""

# In this order on a freshly opened page, so that each view pays for its first use.
ACTIONS = [
    ("sort by name", "#sort-name", None),
    ("sort by self cost", "#sort-self", None),
    ("search", "#search", "pass run"),
    ("clear the search", "#search", ""),
    ("select a function", ".functions .rows .row", None),
    ("follow a caller", ".callers .rows .row", None),
    ("open the flame graph", "#tab-flame", None),
    ("zoom", ".flame .rows .row:nth-child(8) .frame", None),
    ("zoom out", "#zoom-out", None),
    ("select again", ".functions .rows .row", None),
    ("open the call graph", "#tab-graph", None),
    ("move in the call graph", ".node:not(.selected)", None),
    ("open the source", "#tab-source", None),
    ("open the assembly", "#tab-assembly", None),
    ("assembly of another function", ".functions .rows .row:nth-child(12)", None),
]


def record_clang(quern: str, folder: Path) -> Path:
    source, profile = folder / "words.cc", folder / "clang.prof"
    source.write_text(SOURCE)
    subprocess.run([quern, "record", "-o", str(profile), "--", "clang", "-O2", "-c", str(source),
                    "-o", str(folder / "words.o")], check=True)
    return profile


def measure(path: Path) -> dict[str, list[float]]:
    """Milliseconds for each round, by action."""
    times: dict[str, list[float]] = {}
    page = Page()
    try:
        for _ in range(ROUNDS):
            page.open(path)
            times.setdefault("open", []).append(page.run("return performance.now()"))
            for name, selector, typed in ACTIONS:
                time.sleep(0.3)  # Nobody clicks faster.
                taken = page.driver.execute_async_script(TIME_ACTION, selector, typed)
                times.setdefault(name, []).append(taken)
    finally:
        page.driver.quit()
    return times


def judge(name: str, value: float, unit: str, target: float, remark: str = "") -> bool:
    verdict = "ok" if value <= target else f"over {target} {unit}"
    print(f"{name:30} {value:7.1f} {unit}  {remark:16} {verdict}")
    return value <= target


def main(quern: str, given: str = "") -> int:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(given) if given else record_clang(quern, Path(folder))
        report = json.loads(subprocess.check_output([quern, "report", "--json", str(profile)]))
        path = Path(folder) / "page.html"
        start = time.monotonic()
        subprocess.run([quern, "view", str(profile), "-o", str(path)], check=True)
        seconds = time.monotonic() - start
        print(f"{len(report['functions']):,} functions; written in {seconds:.1f} s")
        met = [judge("size", path.stat().st_size / 1e6, "MB", MOST_MEGABYTES)]
        for name, times in measure(path).items():
            target = MOST_OPEN_MS if name == "open" else MOST_CLICK_MS
            met.append(judge(name, statistics.median(times), "ms", target,
                             f"(worst {max(times):.0f})"))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
