"""The package, installed away from the checkout."""

import re
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_the_demo_runs_from_a_built_wheel(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    assert (tmp_path / "site/oddwire/py.typed").exists()
    assert list(tmp_path.glob("site/oddwire_training/report/templates/*.html"))

    code = "import oddwire.cli as cli; assert 'site/oddwire' in cli.__file__; cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "demo", "--seconds", "5"],
        cwd=tmp_path / "site",
        capture_output=True,
        text=True,
    )

    assert done.returncode == 0, done.stderr
    assert re.search(r"Broker +127.0.0.1:\d+.*\nMetrics +http://127.0.0.1:\d+/metrics", done.stdout)
    assert re.search(r"^ALERT .* score \d", done.stdout, re.MULTILINE)
    assert re.search(r"Summary\n(.*\n)* +Recall +\d+%", done.stdout)
