# The jobs' environment under `--sdm conda`. Snakemake copies this file, so it cannot include
# requirements.txt; a test keeps the two alike. Snakemake and SELOR come from where they were started.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - pip
  - pip:
      - anchor-exp==0.0.2.0
      - chardet==7.7.0
      - filelock==4.7.0
      - jinja2==3.1.6
      - joblib==1.6.0
      - jsonschema==4.26.0
      - kagglehub==1.0.3
      - lime==0.2.0.1
      - markdown-it-py==4.4.0
      - matplotlib==3.11.2
      - numba==0.68.1
      - numpy==2.4.6
      - openpyxl==3.1.5
      - pandas==3.1.2
      - platformdirs==4.16.0
      - pooch==1.9.0
      - pyarrow==27.0.0
      - pyyaml==6.0.5
      - regex==2026.12.23
      - requests==2.34.2
      - safetensors==0.8.0
      - scikit-learn==1.9.1
      - scipy==1.17.1
      - tabulate==0.10.0
      - threadpoolctl==3.8.0
      - torch==2.13.0
      - tqdm==4.70.2
      - transformers==5.27.1
      - wcwidth==0.9.6
