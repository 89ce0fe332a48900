channels:
  - https://packages.qiime2.org/qiime2/2026.10/qiime2/released
  - conda-forge
  - bioconda
dependencies:
  - rachis-qiime2
  - numba >=0.59
  - pip
  - pip:
      # This checkout. The QIIME 2 Library needs q2-batchcorrect@git+URL here, with the repository's public address.
      - ..
