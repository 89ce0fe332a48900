#!/usr/bin/env bash
# Build the last commit into a local conda channel.
#   scripts/build-conda.sh FOLDER
#   micromamba create -n batchcorrect --override-channels -c file://FOLDER -c conda-forge q2-batchcorrect
set -euo pipefail
if [[ $# != 1 ]]; then
    echo "Usage: $0 FOLDER" >&2
    exit 2
fi
mkdir -p "$1"
CHANNEL=$(cd "$1" && pwd)
cd "$(dirname "$0")/.."
source scripts/conda.sh
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT

if ! BUILDER=$(command -v rattler-build); then
    if ! find_conda >/dev/null; then
        echo "Building needs rattler-build, or micromamba, mamba or conda to fetch it." >&2
        exit 1
    fi
    conda_create "$WORK/builder" rattler-build
    BUILDER=$WORK/builder/bin/rattler-build
fi

mkdir "$WORK/source"
git archive HEAD | tar -x -C "$WORK/source"
# The recipe's test is a second install, which scripts/test-install.sh does.
if ! "$BUILDER" build --recipe "$WORK/source/conda-recipe/recipe.yaml" --channel conda-forge --test skip \
    --package-format conda:3 --output-dir "$CHANNEL" >"$WORK/log" 2>&1; then
    cat "$WORK/log" >&2
    exit 1
fi
rm -rf "$CHANNEL"/{bld,src_cache,rattler-build-log.txt}
ls "$CHANNEL"/noarch/q2-batchcorrect-*.conda
