import html
import json
import os
import re
import shutil
import subprocess

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)
# Runs in a frame, since a headless window cannot be as narrow as a phone.
MEASURE = """<script>onload = () => {
  const all = query => [...document.querySelectorAll(query)], box = each => each.getBoundingClientRect();
  const labels = all("figure text"), outside = (a, b) =>
    a.left < b.left - 2 || a.right > b.right + 2 || a.top < b.top - 2 || a.bottom > b.bottom + 2;
  parent.document.body.append(JSON.stringify({
    spill: document.documentElement.scrollWidth - innerWidth,
    figures: all("figure svg").filter(each => box(each).width > 250 && box(each).height > 100).length,
    cut: labels.filter(each => outside(box(each), box(each.ownerSVGElement))).map(each => each.textContent),
    smallest: Math.min(...labels.map(each => {
      const {a, b} = each.getScreenCTM();
      return parseFloat(getComputedStyle(each).fontSize) * Math.hypot(a, b);
    })),
    labels: labels.map(each => each.textContent).join(" "),
    sorted: [0, 1].map(() => {
      const heading = all(".sortable th")[1];
      heading.scrollIntoView({inline: "center"});
      document.elementFromPoint(box(heading).left + 5, box(heading).top + 5).click();
      const rows = [...heading.closest("table").tBodies[0].rows].sort((a, b) => box(a).top - box(b).top);
      return rows.map(row => parseFloat(row.cells[1].textContent));
    }),
    markup: all("b").length,
    fetched: performance.getEntriesByType("resource").length,
  }) + "\\n");
}</script>"""


@pytest.mark.slow
def test_it_reads_well_on_a_phone_and_a_desktop(named, odd_names, rewrite, tmp_path):
    chromium = shutil.which("chromium") or pytest.skip("needs chromium")
    page = html.escape(
        (rewrite(named.run_result).folder / "report.html").read_text(encoding="utf-8") + MEASURE
    )
    frames = "".join(f'<iframe width="{width}" srcdoc="{page}"></iframe>' for width in (390, 1280))
    (tmp_path / "frames.html").write_text(f'<meta charset="utf-8"><body>{frames}', encoding="utf-8")
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [chromium, *FLAGS.split(), *as_root, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    shown = subprocess.run(
        [*command, (tmp_path / "frames.html").as_uri()], capture_output=True, encoding="utf-8", timeout=120
    )
    views = [json.loads(html.unescape(each)) for each in re.findall(r'\{"spill".*\}', shown.stdout)]
    assert len(views) == 2, shown.stderr
    for view in views:
        assert view["spill"] <= 0 and view["cut"] == [] and view["smallest"] >= 7.5
        assert view["figures"] == len(list(tmp_path.rglob("figures/*/*.svg")))
        assert all(name in view["labels"] for name in odd_names["stations"])
        up, down = view["sorted"]
        assert len(set(up)) == 3 and up == sorted(up) == down[::-1]
        assert view["markup"] == view["fetched"] == 0
