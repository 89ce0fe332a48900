#!/usr/bin/env bash
# Make a virtual environment that holds real QIIME 2, this package and its test tools.
#   scripts/setup-env.sh FOLDER [active|debian|rachis]
# With no second argument: the active QIIME 2, else Debian's (lane A), else rachis (lane B).
set -euo pipefail
cd "$(dirname "$0")/.."
mkdir -p "$1"
VENV=$(cd "$1" && pwd)
LANE=${2:-}
source scripts/apt.sh

DEBIAN_PACKAGES=(qiime q2cli q2-types q2templates q2-feature-table q2-diversity-lib q2-emperor
    python3-venv python3-statsmodels python3-sklearn)

# What a Python's `qiime` command calls, as MODULE:FUNCTION. The module was q2cli, and is now rachis_cli.
command_line_of() {
    "$1" -c 'from importlib.metadata import entry_points
print(entry_points(group="console_scripts")["qiime"].value)'
}

# The Python behind the `qiime` on PATH, unless that is ours or Debian's.
active_python() {
    local folder
    folder=$(dirname "$(command -v qiime || echo /usr/bin/qiime)")
    [[ $folder != /usr/bin && $folder != /bin && $folder != "$VENV/bin" ]] &&
        "$folder/python" -c 'import qiime2, q2_types' 2>/dev/null &&
        command_line_of "$folder/python" >/dev/null 2>&1 && echo "$folder/python"
}

choose_lane() {
    if active_python >/dev/null; then
        echo active
    elif ! command -v apt-get >/dev/null; then
        echo "No QIIME 2 is active, and only Debian's can be installed for you." \
            "Activate a QIIME 2 environment (https://qiime2.org) and run make again." >&2
        return 1
    elif installed q2cli || { apt_update >&2 && apt-cache show q2cli q2-types >/dev/null 2>&1; }; then
        echo debian
    else
        echo rachis
    fi
}

# QIIME 2's compiled packages were built against its NumPy, so pip must not shadow that.
install_beside_qiime() {
    local numpy
    numpy=$("$VENV/bin/python" -c 'import numpy; print(numpy.__version__)')
    # Numba fails to import beside an old `coverage`; pip cannot see Debian's h5py; an old
    # `requests` warns about the urllib3 that Selenium brings.
    "$VENV/bin/python" -m pip install --quiet --prefer-binary \
        "numpy==$numpy" h5py 'coverage>=7.6.1' 'requests>=2.32' -e '.[test]'
}

site_packages() { "$1" -c 'import sysconfig; print(sysconfig.get_path("purelib"))'; }

set_up_active() {
    local python
    python=$(active_python)
    "$python" -m venv "$VENV"
    # Exactly the packages that the active one sees. If that is virtual too, --system-site-packages would give others.
    "$python" -c 'import site
for folder in site.getsitepackages(): print(f"import site; site.addsitedir({folder!r})")' \
        >"$(site_packages "$VENV/bin/python")/active-qiime2.pth"
    install_beside_qiime
}

set_up_debian() {
    apt_install "${DEBIAN_PACKAGES[@]}"
    /usr/bin/python3 -m venv --system-site-packages "$VENV"
    install_beside_qiime
}

# PyPI has the framework alone. Its command line and types come from Debian sid, unpacked, not installed.
set_up_rachis() {
    apt_install python3-venv debian-archive-keyring
    apt_update
    local work=$VENV/sid mirror site
    mkdir -p "$work/lists/partial"
    : >"$work/status"
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sort -u | sed -n 1p)
    echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]" \
        "${mirror:-http://deb.debian.org/debian} sid main" >"$work/sid.list"
    local sid=(-qq -o "Dir::Etc::SourceList=$work/sid.list" -o Dir::Etc::SourceParts=- -o "Dir::Cache=$work"
        -o "Dir::State::Lists=$work/lists" -o "Dir::State::status=$work/status")
    (
        cd "$work"
        apt-get "${sid[@]}" update
        apt-get "${sid[@]}" download q2-types q2cli q2templates libjs-bootstrap libjs-jquery \
            node-normalize.css fonts-glyphicons-halflings
        for package in *.deb; do dpkg-deb -x "$package" unpacked; done
    )
    /usr/bin/python3 -m venv "$VENV"
    "$VENV/bin/python" -m pip install --quiet rachis==2026.4.0 'click<8.2' ijson -e '.[test]'
    site=$(site_packages "$VENV/bin/python")
    cp -rL "$work"/unpacked/usr/lib/python3/dist-packages/* "$site"
    cp scripts/qiime2_alias.py "$site/qiime2.py"
    rm -rf "$work"
}

[[ -n $LANE ]] || LANE=$(choose_lane)
echo "Setting up $1 with QIIME 2 ($LANE). The first time takes a few minutes."
"set_up_$LANE"

# For abaco. Another release may bring several gigabytes of CUDA, or not work with QIIME 2's NumPy.
"$VENV/bin/python" -c 'import torch' 2>/dev/null || "$VENV/bin/python" -m pip install --quiet \
    "torch==2.13.0; sys_platform != 'darwin' or platform_machine != 'x86_64'" \
    "torch==2.2.2; sys_platform == 'darwin' and platform_machine == 'x86_64' and python_version < '3.13'"

# The reports are tested in a real browser, where one can be had.
if command -v apt-get >/dev/null && ! command -v chromedriver >/dev/null && [[ $(id -u) == 0 || $LANE != active ]]; then
    apt_install chromium chromium-driver
fi

# The environment's own launcher: any other `qiime` cannot see this plugin.
COMMAND_LINE=$(command_line_of "$VENV/bin/python")
cat >"$VENV/bin/qiime" <<LAUNCHER
#!/bin/sh
XDG_CONFIG_HOME="$VENV/config" exec "$VENV/bin/python" -c \\
    'import sys; from ${COMMAND_LINE%:*} import ${COMMAND_LINE#*:} as main; sys.argv[0] = "qiime"; sys.exit(main())' "\$@"
LAUNCHER
chmod +x "$VENV/bin/qiime"
