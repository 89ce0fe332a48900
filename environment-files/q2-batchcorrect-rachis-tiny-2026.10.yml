channels:
  - https://packages.qiime2.org/qiime2/2026.10/tiny/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-tiny
  - numba >=0.59
  - pip
  - pip:
      # This checkout. The QIIME 2 Library needs q2-batchcorrect@git+URL here, with the repository's public address.
      - ..
