#!/usr/bin/env bash
# Start a Galaxy on loopback with its outbound calls off, run the tests in scripts/galaxy_server, and stop it.
#   scripts/test-galaxy.sh [NAME...]        Jobs run in .venv. Only the tests whose names hold a NAME, if any is given.
#   scripts/test-galaxy.sh conda [NAME...]  Galaxy installs the last commit from a local channel and conda-forge.
#   scripts/test-galaxy.sh serve            Only start it, and wait. Its histories are kept from one time to the next.
set -euo pipefail
cd "$(dirname "$0")/.."
MODE=test
case ${1:-} in conda | serve) MODE=$1 && shift ;; esac
ROOT=$PWD
STORE=$ROOT/.galaxy
BIN=$STORE/venv/bin
RUN=$STORE/run-$MODE
ADDRESS=127.0.0.1:${GALAXY_PORT:-8089}

if curl -s "http://$ADDRESS" >/dev/null; then
    echo "Something is already at $ADDRESS. Stop it, or set GALAXY_PORT." >&2
    exit 1
fi
[[ $MODE == serve ]] || rm -rf "$RUN"
mkdir -p "$RUN/data"
(umask 077 && "$BIN/python" -c 'import secrets; print(secrets.token_hex(16))' >"$RUN/key")

JOB_PATH=$ROOT/.venv/bin:/usr/bin:/bin
RESOLVERS="[]"
if [[ $MODE == conda ]]; then
    source scripts/conda.sh
    [[ -x $STORE/conda/bin/conda ]] || conda_create "$STORE/conda" conda
    # The version's number stays from commit to commit, so conda would take an earlier build for this one.
    rm -rf "$STORE/conda/envs" "$STORE"/conda/pkgs/q2-batchcorrect-*
    scripts/build-conda.sh "$RUN/channel"
    JOB_PATH=/usr/bin:/bin
    if PATH=$JOB_PATH command -v batchcorrect-galaxy; then
        echo "That copy would stand in for a failed install. Remove it first." >&2
        exit 1
    fi
    RESOLVERS="[{type: conda, prefix: $STORE/conda, auto_init: false, auto_install: true,
      ensure_channels: 'file://$RUN/channel,conda-forge'}]"
fi

echo '<tables/>' >"$RUN/tables.xml"  # With no data tables, Galaxy downloads no genome list.
grep -ho '<tool id="[a-z_]*"' galaxy/*.xml | cut -d'"' -f2 >"$RUN/allowed.txt"  # Galaxy shows only these tools' HTML.
echo '<toolbox><tool file="data_source/upload.xml"/></toolbox>' >"$RUN/tools.xml"
sed "s|\${tool_conf_dir}|$ROOT/galaxy|" galaxy/tool_conf.xml.sample >"$RUN/suite.xml"
cat >"$RUN/galaxy.yml" <<CONFIG
galaxy:
  data_dir: $RUN/data
  tool_config_file: $RUN/tools.xml,$RUN/suite.xml
  tool_data_table_config_path: $RUN/tables.xml
  sanitize_allowlist_file: $RUN/allowed.txt
  bootstrap_admin_api_key: "$(cat "$RUN/key")"
  biotools_use_api: false
  conda_auto_init: false
  dependency_resolvers: $RESOLVERS
  enable_mulled_containers: false
  involucro_auto_init: false
  check_job_script_integrity: false
  enable_celery_tasks: true  # Or each upload and job would load all of Galaxy again, to read its datasets.
  metadata_strategy: directory_celery
  calculate_dataset_hash: never
  job_config:
    runners: {local: {load: "galaxy.jobs.runners.local:LocalJobRunner", workers: 3}}
    execution:
      default: local
      environments:
        local:
          runner: local
          env:
          - {name: PATH, value: "$JOB_PATH"}
          - {name: NUMBA_CACHE_DIR, value: $STORE/numba}
          - {name: OPENBLAS_NUM_THREADS, value: "1"}
          - {name: MPLCONFIGDIR, value: $STORE/matplotlib}
CONFIG

start() { cd "$RUN" && source "$BIN/activate" && GALAXY_CONFIG_FILE=$RUN/galaxy.yml exec setsid "$@"; }
start galaxy-web -c galaxy.yml -b "$ADDRESS" >"$RUN/log" 2>&1 &
SERVER=$!
trap 'kill -- -$SERVER ${WORKER:+-$WORKER} 2>/dev/null || true' EXIT
for _ in $(seq 200); do
    curl -sf "http://$ADDRESS/api/version" >/dev/null && break
    kill -0 $SERVER 2>/dev/null || { tail -20 "$RUN/log"; exit 1; }
    sleep 2
done
start celery --app galaxy.celery worker --pool threads --concurrency 2 \
    --queues celery,galaxy.internal,galaxy.external >"$RUN/worker.log" 2>&1 &
WORKER=$!
echo "Galaxy is at http://$ADDRESS, and its log in $RUN/log."
[[ $MODE == serve ]] && { wait $SERVER; exit; }
"$BIN/python" -m scripts.galaxy_server "http://$ADDRESS" "$RUN/key" "$@"
