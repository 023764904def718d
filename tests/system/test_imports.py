import subprocess
import sys

from bayesmodels.system.imports import put_off


def test_a_module_that_was_put_off_works_when_it_is_used(tmp_path, monkeypatch):
    (tmp_path / "heavy").mkdir()
    (tmp_path / "heavy" / "__init__.py").write_text("")
    (tmp_path / "heavy" / "part.py").write_text("ANSWER = 7\n")
    (tmp_path / "eager.py").write_text("import heavy.part as part\n")
    monkeypatch.syspath_prepend(tmp_path)
    with put_off("heavy.part"):
        import eager
    assert "heavy.part" not in sys.modules and not hasattr(sys.modules["heavy"], "part")
    assert eager.part.ANSWER == 7 and sys.modules["heavy.part"] is not eager.part


def test_our_import_leaves_out_what_we_never_use_and_the_libraries_still_work():
    script = """
import sys
from bayesmodels import load
assert not {"soupsieve", "chardet", "numpy.f2py", "numpy.testing"} & sys.modules.keys()
import bs4, numpy
assert bs4.BeautifulSoup("<p><b>x</b></p>", "html.parser").select_one("p b").text == "x"
numpy.testing.assert_equal(numpy.testing.__name__, "numpy.testing")
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
