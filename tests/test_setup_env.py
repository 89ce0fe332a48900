"""`make demo` builds on an active QIIME 2, whichever module its command line is. All but Python is a mock."""

import os
import subprocess
import sysconfig
import venv

import pytest

from scripts.generate import ROOT


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)


@pytest.mark.parametrize(("module", "function"), [("q2cli", "qiime"), ("rachis_cli", "rachis")])
def test_an_active_environment_is_used(tmp_path, module, function):
    active = tmp_path / "active"
    venv.create(active, symlinks=True)
    site = active / "lib" / f"python{sysconfig.get_python_version()}" / "site-packages"
    for name in ("qiime2", "q2_types", "torch"):
        write(site / f"{name}.py")
    write(site / module / "__init__.py")
    write(site / module / "__main__.py", f"import sys\ndef {function}(): print('{module}', *sys.argv)")
    write(site / f"{module}-1.dist-info/METADATA", f"Name: {module}\nVersion: 1\n")
    write(site / f"{module}-1.dist-info/entry_points.txt", f"[console_scripts]\nqiime = {module}.__main__:{function}\n")
    write(site / "numpy.py", "__version__ = '2.4.0'")
    write(tmp_path / "mocks/pip.py", "import sys; print('pip', *sys.argv[1:])")
    for name in ("qiime", "chromedriver", "apt-get", "dpkg-query", "sudo"):
        write(active / "bin" / name, "#!/bin/sh\nexit 1\n")

    environment = {"PATH": f"{active / 'bin'}:{os.defpath}", "PYTHONPATH": str(tmp_path / "mocks")}
    command = [ROOT / "scripts/setup-env.sh", tmp_path / "made"]
    said = subprocess.run(command, env=environment, capture_output=True, text=True, check=True).stdout
    assert "(active)" in said and "numpy==2.4.0" in said
    answer = subprocess.check_output([tmp_path / "made/bin/qiime", "info"], env=environment, text=True)
    assert answer == f"{module} qiime info\n"
