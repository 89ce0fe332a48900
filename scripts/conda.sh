# Sourced by the scripts that make conda environments.

find_conda() { command -v micromamba || command -v mamba || command -v conda; }

# conda_create FOLDER [--channel CHANNEL] PACKAGE...: nothing but that channel and conda-forge is asked.
conda_create() {
    "$(find_conda)" create --quiet --yes --prefix "$1" --override-channels "${@:2}" --channel conda-forge >&2
}
