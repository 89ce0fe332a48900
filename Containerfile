# QIIME 2 and this package in one image, for Galaxy jobs that keep provenance. See docs/install.md.
FROM docker.io/condaforge/miniforge3:latest

COPY pyproject.toml README.md LICENSE /source/
COPY q2_batchcorrect /source/q2_batchcorrect
COPY environment-files /source/environment-files
RUN conda env create --prefix /opt/batchcorrect \
        --file /source/environment-files/q2-batchcorrect-rachis-tiny-2026.10.yml \
    && conda clean --all --yes \
    && rm -rf /source

# Galaxy activates no environment, and runs jobs as a user who can write only to the job's own folders.
ENV PATH=/opt/batchcorrect/bin:$PATH \
    XDG_CONFIG_HOME=/tmp/config \
    MPLCONFIGDIR=/tmp/matplotlib
RUN qiime batchcorrect --help && batchcorrect --help && rm -rf /tmp/*
ENTRYPOINT []
CMD ["qiime", "batchcorrect", "--help"]
