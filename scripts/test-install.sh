#!/usr/bin/env bash
# Install outside the checkout, as users do, and run `correct` with its report each time.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/conda.sh
ROOT=$PWD
WORK=$(mktemp -d)
trap 'chmod -R u+w "$WORK"; rm -rf "$WORK"' EXIT
chmod a+rx "$WORK"
git clone -q . "$WORK/source"
cd "$WORK"
cp "$ROOT"/galaxy/test-data/{table.qza,table.tsv,metadata.tsv} .
PYTHON=$ROOT/.venv/bin/python
"$PYTHON" -m pip wheel -q --no-deps -w wheels ./source

# The package in site/ comes ahead of the checkout on the path, beside the same QIIME 2.
correct_through_qiime() {
    rm -rf out
    PYTHONPATH=$WORK/site "$PYTHON" -c "import q2_batchcorrect as q2; assert q2.__file__.startswith('$WORK/site')"
    PYTHONPATH=$WORK/site "$ROOT/.venv/bin/qiime" batchcorrect correct --i-table table.qza --m-metadata-file metadata.tsv \
        --p-batch-column batch --p-covariates group --output-dir out --verbose | grep "The correction worked"
}

for source in wheels/*.whl "git+file://$WORK/source"; do
    rm -rf site
    "$PYTHON" -m pip install -q --no-deps --target site "$source"
    correct_through_qiime
done

PLAIN=("$WORK/plain/bin/batchcorrect" correct table.tsv metadata.tsv --batch-column batch --covariates group --output-dir)
"$PYTHON" -m venv plain
plain/bin/pip install -q wheels/*.whl
plain/bin/python -c 'import importlib.util; assert not importlib.util.find_spec("qiime2")'
"${PLAIN[@]}" plain-out | grep "The correction worked"

# Read-only, with no home. Root could write anyway, so it runs as nobody.
chmod -R a-w,a+rX plain
mkdir -m 777 open
AS_USER=()
[[ $(id -u) != 0 ]] || AS_USER=(setpriv --reuid 65534 --regid 65534 --clear-groups)
"${AS_USER[@]}" env -i HOME=/nonexistent "${PLAIN[@]}" open/out | grep "The correction worked"

if ! find_conda >/dev/null; then
    echo "4 passed, 0 failed, 2 skipped: the conda package needs micromamba, mamba or conda"
    exit
fi

# From a local channel and conda-forge, into an empty environment. It reads an artifact with no QIIME 2.
source/scripts/build-conda.sh channel
conda_create "$WORK/conda" --channel "file://$WORK/channel" q2-batchcorrect
conda/bin/python -c 'import importlib.util; assert not importlib.util.find_spec("qiime2")'
conda/bin/batchcorrect correct table.qza metadata.tsv --batch-column batch --covariates group --output-dir conda-out |
    grep "The correction worked"
test -s conda-out/report/index.html

# The same package's files are a plugin wherever QIIME 2 is.
rm -rf site
mkdir site
cp -r "$(conda/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')"/q2_batchcorrect* site
grep -q 'q2_batchcorrect.plugin_setup:plugin' site/*.dist-info/entry_points.txt
correct_through_qiime
echo "6 passed, 0 failed"
