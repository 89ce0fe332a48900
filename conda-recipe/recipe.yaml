# For rattler-build; scripts/build-conda.sh runs it. tests/test_packaging.py holds it to pyproject.toml.
package:
  name: q2-batchcorrect
  version: "0.1.0"

source:
  path: ..

build:
  noarch: python
  number: 0
  script: python -m pip install . --no-deps --no-build-isolation
  python:
    entry_points:
      - batchcorrect = q2_batchcorrect.interfaces.command:main
      - batchcorrect-galaxy = q2_batchcorrect.interfaces.galaxy.runner:main

requirements:
  host:
    - python >=3.10
    - pip
    - setuptools >=64
  # All from conda-forge, which has no QIIME 2. The plugin loads wherever QIIME 2 is installed beside it.
  run:
    - python >=3.10
    - biom-format >=2.1.12
    - fonttools
    - h5py
    - jinja2
    - matplotlib-base >=3.6
    - numba >=0.59
    - numpy >=1.23
    - openpyxl
    - orjson >=3.6
    - pandas >=1.5
    - platformdirs
    - scikit-bio >=0.5.8
    - scikit-learn >=1.2
    - scipy >=1.10
    - threadpoolctl
    - tqdm

tests:
  - script:
      - batchcorrect simulate --n-features 50 --output-dir study
      - batchcorrect correct study/table.tsv study/metadata.tsv --batch-column batch --output-dir out
      - test -s out/report/index.html

about:
  license: BSD-3-Clause
  license_file: LICENSE
  summary: Remove batch effects from microbiome and DNA methylation tables, and see whether it worked.
